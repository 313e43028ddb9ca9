/* What a strategy implements. Each is one file, and one row of the table in search.c. */
#pragma once

#include "tuner/search/precedent.h"
#include "tuner/search/prior.h"
#include "tuner/search/probes.h"
#include "tuner/search/standings.h"

struct search {
    struct arena *arena;
    const struct space *space;
    const struct strategy *strategy;
    const struct prior *prior; /* a benchmark may change it before the first start */
    void *state;               /* the strategy's, zeroed at first */
    struct random random;
    struct standings standings;
    struct precedent precedent;
    int repeats; /* kernels in a row that had been seen before */
    int stall;

    struct probes probes;
    struct probe **starts;
    int start_count, starts_given;
    int *draft; /* where the strategy writes its point */
    int *sweep; /* the next point in counting order */
    bool swept;
    const struct probe *record; /* the best, when it last gained more than noise */
    bool has_gained;            /* since the first start was last asked for */
    double limit;
};

struct strategy {
    const char *name;
    size_t state_bytes;

    /* Fills in a probe. It is asked again, with `attempt` one higher, for as long as that point has been visited. When
     * it keeps failing, or is NULL, the search takes the next point in counting order. */
    void (*propose)(struct search *search, int attempt, struct probe *probe);

    /* Takes note of a probe that has been given out or recalled. May be NULL. */
    void (*expect)(struct search *search, const struct probe *probe);

    /* Takes note of a probe that has its first time. May be NULL. */
    void (*observe)(struct search *search, const struct probe *probe);

    /* Calls probes_spare for each probe that it still points to. NULL if it keeps none. */
    void (*spare)(struct search *search);
};

/* As search_create, for a strategy that need not be in the table. */
struct search *search_create_with(struct arena *arena, const struct space *space, const struct strategy *strategy,
                                  uint64_t seed);

bool search_has_visited(const struct search *search, const int *point);
bool search_some_start_has(const struct search *search, int choice, int value);

static inline bool search_chance(struct search *search, double probability)
{
    return random_unit(&search->random) < probability;
}

/* Its own time or its twin's, or 0 while it has neither. */
static inline double probe_seconds(const struct probe *probe)
{
    return probe->seconds > 0 || !probe->twin ? probe->seconds : probe->twin->seconds;
}

extern const struct strategy strategy_bayes, strategy_evolve, strategy_random, strategy_exhaustive;
