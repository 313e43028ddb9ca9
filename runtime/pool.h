/* The threads that help callers. A caller reserves idle ones for its call, so calls made at once share the pool out,
 * and none waits for another.
 *
 *     struct team team;
 *     pool_reserve(&team, 3);    // team.size is 0 to 3
 *     pool_run(&team, job);      // once for each phase
 *     pool_release(&team);
 */
#pragma once

#include "runtime/job.h"

enum { POOL_WORDS = MOST_THREADS / 64 };

struct team {
    int size;
    uint64_t members[POOL_WORDS];  /* a bit for each thread of the pool */
    uint8_t helpers[MOST_THREADS]; /* the same threads, in the order of seats 1, 2 ... */
};

/* Starts threads if the pool has too few. A lone caller gets the same ones every time. */
PRIVATE void pool_reserve(struct team *team, int wanted);
PRIVATE void pool_release(const struct team *team);

/* Works in seat 0 and offers the others, of which there are 1 to team->size. Returns when the job is finished. */
PRIVATE void pool_run(const struct team *team, struct job *job);
