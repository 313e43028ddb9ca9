/* Seeded random numbers, the same on every machine: `struct random random = {seed};` */
#pragma once

#include "base/hash.h"

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
    random->state += 0x632be59bd9b4e019U;
    return hash_mix(0, random->state);
}

/* In [0, bound), for a positive bound. */
static inline int64_t random_below(struct random *random, int64_t bound)
{
    return (int64_t)(random_next(random) % (uint64_t)bound);
}

/* In [0, 1). */
static inline double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}
