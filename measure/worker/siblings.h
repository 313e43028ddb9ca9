/* Tells whether a race's threads had a core each. A hypervisor may put two of a machine's cores on the two threads of
 * one of its own, for seconds at a time. The system's accounts then show nothing, yet a second thread gains nothing. */
#pragma once

#include <stdbool.h>

#include "measure/timing.h"

/* Begins as all zeros. */
struct siblings {
    double looked_at;
    int looks, shared_looks;
};

/* Now and then, times a short loop alone and beside the pool's other threads. They must be awake. */
void siblings_look(struct siblings *siblings, int threads);

/* Counts a look, from the loop's two times. */
void siblings_count(struct siblings *siblings, double alone, double together);

/* Whether cores were shared in most looks, and the race's fastest kernel has fewer threads than another, which it may
 * owe to that. A machine that always hides its siblings is thus not always busy. */
bool siblings_swayed_race(const struct siblings *siblings, const struct timing *timings, const int *threads, int count);
