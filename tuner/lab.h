/* The equipment that lasts for a whole campaign: this machine's cores and compilers, and the workers that measure.
 *
 * A station is one worker. A site is the stations of one kind of machine, whose timings can be compared: this
 * machine's CPU, its like GPUs, or the like machines behind --worker-cmd. A workload is tuned at one site, by a crew.
 *
 *     bool ok = lab_find_sites(lab, false, &sites, error)
 *            && lab_equip(lab, sites.items[0], &problem, most_lanes, &crew, error);
 *
 * One thread uses a lab, but for the calls that say otherwise. */
#pragma once

#include <pthread.h>

#include "tuner/problem.h"

struct lab_order {
    candidate_builder *builder;
    const char *const *commands; /* borrowed. With none, this machine measures. */
    int command_count;
    void (*note)(const char *format, ...) __attribute__((format(printf, 1, 2))); /* for any thread; may be NULL */
};

/* One thread uses a station at a time. */
struct station {
    struct worker *worker;
    const char *command; /* or NULL */
    struct host host;
    int losses; /* of its link, since it last finished a trial */
    bool is_lost;
    bool is_gone; /* for good */
};

struct site {
    struct host host;     /* its first station's */
    struct target target; /* what `cpu` or `cuda` means there, with all of its cores */
    const char *model;    /* of its CPU or GPU */
    struct db_campaign identity;
    bool is_this_cpu;
    struct station **stations; /* one for each command and GPU, and then copies of those, in turn */
    int station_count, original_count;
};

struct sites {
    struct site **items;
    int count;
};

/* A lane is a thread with a compiler. The first lanes have a station each, and any others only compile for those. */
struct crew {
    struct site *site;
    struct station *const *stations;
    int station_count, lanes;
};

struct lab {
    struct arena *arena;
    struct lab_order order;
    struct cores *cores;
    struct compiler *compilers[HOST_MAX_CPUS]; /* for each lane */
    struct stencils *stencils;                 /* which they share */
    struct sites cpus, gpus;                   /* once they have been found */
    atomic_bool interrupted;
    atomic_bool unsaved; /* there may be trials that the database does not have yet */

    pthread_mutex_t mutex; /* over the workers, which lab_interrupt reads from another thread */
    struct worker **workers;
    int worker_count;
};

struct lab *lab_create(const struct lab_order *order);
void lab_destroy(struct lab *lab);

/* The sites with CPUs, or with GPUs. The first call starts their workers, and fails if any of those does. */
bool lab_find_sites(struct lab *lab, bool gpu, struct sites *sites, struct error *error);

/* Whether code built for the target runs there. */
bool site_runs(const struct site *site, const struct target *target);

/* Sets up as many stations as the problem can use. Fails if it does not fit in the site's memory. */
bool lab_equip(struct lab *lab, struct site *site, const struct problem *problem, int most_lanes, struct crew *crew,
               struct error *error);

/* After a call to the station's worker has failed: whether its link is to blame. The station is then lost. For the
 * thread that uses the station, as is the next. */
bool lab_notice_loss(const struct lab *lab, struct station *station, const struct error *cause);

/* Gives the station its workload, reconnecting first if it is lost. Fails with ERROR_INTERRUPTED once `*enough`, which
 * may be NULL, is true. After any other failure, the station is gone or else the workload is at fault. */
bool lab_prepare(const struct lab *lab, struct station *station, const struct workload_setup *setup,
                 const atomic_bool *enough, struct error *error);

/* Makes all waiting and measuring fail at once, now and from now on. For any thread. */
void lab_interrupt(struct lab *lab);

/* False, with `error` set, after that. */
bool lab_may_continue(const struct lab *lab, struct error *error);
