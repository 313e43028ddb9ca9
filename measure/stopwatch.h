/* Decides which calls to time, and for how long.
 *
 * A sample is a batch of calls, long enough that the clock's own cost is lost in it, and follows a warm-up that fills
 * the caches and wakes the pool. The calls themselves go through `run`, so the rules can be tested without a clock. */
#pragma once

#include <stdint.h>

#include "measure/timing.h"

/* A CPU's prefetchers adapt to a kernel, and take milliseconds to adapt to the next. Until then, one that reads a
 * shared cache can be a fifth faster or slower than it will be. So a race that has time for enough rounds gives each
 * contestant turns of this length, and times only their last third. */
#define STOPWATCH_SETTLED_TURN 6e-3
enum { STOPWATCH_LEAST_SETTLED_ROUNDS = 6 };

/* The shortest race in which so many contestants settle. */
static inline double stopwatch_settled_seconds(int count)
{
    return STOPWATCH_LEAST_SETTLED_ROUNDS * count * STOPWATCH_SETTLED_TURN;
}

struct stopwatch {
    /* Calls a contestant `calls` times, and returns the seconds that took, which are positive. */
    double (*run)(void *context, int contestant, int64_t calls);
    void *context;
    bool threaded;         /* some contestant uses the pool */
    const int64_t *grains; /* for each contestant, a number of calls that its batches are multiples of; or NULL */
    bool adapts;           /* the machine does, as a CPU */
    /* Moves the tensors to other memory, and returns the seconds that took; or NULL. A race between rivals calls it
     * between rounds if they have time to settle, which also brings the tensors back into the caches. */
    double (*move)(void *context);
};

/* Times contestant 0 for about a millisecond, or three calls. Returns whether it stopped sooner, being clearly slower
 * than `to_beat`, which is 0 if there is nothing to beat. */
bool stopwatch_trial(const struct stopwatch *stopwatch, double to_beat, struct timing *timing);

/* Times the contestants in turn, round after round, for about `seconds`. Each gets a sample from every round. */
void stopwatch_race(const struct stopwatch *stopwatch, int count, double seconds, struct timing *timings);
