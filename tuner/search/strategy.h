/* What a strategy implements. Each is one file, and one row of the table in search.c. */
#pragma once

#include "base/map.h"
#include "tuner/search/search.h"

struct search {
    struct arena *arena;
    const struct space *space;
    const struct strategy *strategy;
    void *state; /* the strategy's, zeroed at first */
    struct random random;
    int repeats; /* kernels in a row that had been seen before */

    struct map visited;
    struct probe **starts;
    int start_count, starts_given;
    int *draft; /* where the strategy writes its point */
    int *sweep; /* the next point in counting order */
    bool swept;
    double record; /* the best time, when it last fell by more than noise */
    int stall;
};

struct strategy {
    const char *name;
    size_t state_bytes;

    /* Fills in a probe. It is asked again, with `attempt` one higher, for as long as that point has been visited. When
     * it keeps failing, or is NULL, the search takes the next point in counting order. */
    void (*propose)(struct search *search, int attempt, struct probe *probe);

    /* Takes note of a probe that has its time. May be NULL. */
    void (*observe)(struct search *search, const struct probe *probe);
};

bool search_has_visited(const struct search *search, const int *point);

extern const struct strategy strategy_evolve, strategy_random, strategy_exhaustive;
