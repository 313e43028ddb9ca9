/* Leases on physical cores, so that compiling, checking and timing run side by side without meeting.
 *
 *     struct lease lease;
 *     if (cores_acquire(cores, 1, NULL, &lease)) {
 *         compile();
 *         cores_release(cores, &lease);
 *     }
 *
 * Requests are served in order of arrival, so one for many cores is not starved by those for one. A thread holds one
 * lease at a time. Any number of threads may share the cores. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "measure/host.h"

struct lease {
    int core_count;
    int cpu_count;
    int cpus[HOST_MAX_CPUS]; /* the first CPU of each core, then their other hardware threads */
};

/* The cores that this process may use. Call it outside a lease. */
struct cores *cores_create(void);

/* The given cores, for tests and for a caller that wants only some. */
struct cores *cores_create_from(const struct core *list, int count);
void cores_destroy(struct cores *cores);
int cores_count(const struct cores *cores);

/* Waits for `count` cores, or for all if there are fewer, and pins the calling thread to them. False, with nothing
 * leased, once `*cancelled` is true; it may be NULL. */
bool cores_acquire(struct cores *cores, int count, const atomic_bool *cancelled, struct lease *lease);

/* Gives them back, and unpins the calling thread. */
void cores_release(struct cores *cores, const struct lease *lease);

/* Makes the threads that wait look at their `cancelled` again. Call it after setting one. */
void cores_wake(struct cores *cores);

/* How many threads wait for a lease now. */
int cores_waiting(struct cores *cores);
