/* The equipment that lasts for a whole campaign: the cores, and stations that each have a compiler and a worker. */
#pragma once

#include <pthread.h>

#include "tuner/problem.h"

struct station {
    struct compiler *compiler;
    struct worker *worker;
};

struct lab {
    struct host host;
    struct cores *cores;
    candidate_builder *builder;
    atomic_bool interrupted;
    atomic_bool unsaved; /* there may be trials that the database does not have yet */

    pthread_mutex_t mutex; /* over the stations, which lab_interrupt reads from another thread */
    struct station stations[HOST_MAX_CPUS];
    int station_count;
};

void lab_open(struct lab *lab, candidate_builder *builder);
void lab_close(struct lab *lab);

/* Sets up the stations that a problem can use, and returns how many. 0, with `error` set, if memory is too short. */
int lab_equip(struct lab *lab, const struct problem *problem, struct error *error);

/* Makes all waiting and measuring fail at once, now and from now on. For any thread. */
void lab_interrupt(struct lab *lab);

/* False, with `error` set, after that. */
bool lab_may_continue(const struct lab *lab, struct error *error);
