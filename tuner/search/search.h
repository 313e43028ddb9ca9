/* Which point of a space to try next. It knows nothing of compilers or clocks, so it can be replayed on recorded times.
 *
 *     struct search *search = search_create(arena, space, NULL, seed);
 *     search_start_from(search, space->default_point);
 *     for (struct probe *probe; !search_converged(search) && (probe = search_next(search));)
 *         search_report(search, probe, seconds_of(probe->point));
 *
 * No point is given twice. Any number of probes may be out at once, and come back in any order. One thread uses a
 * search at a time. */
#pragma once

#include "space/space.h"

struct probe {
    int *point;
    bool is_start;
    double seconds;             /* 0 until it is reported */
    const struct probe *parent; /* the point that a strategy made it from, if any */
    int lineage;                /* the strategy's own mark */
};

int strategy_count(void);
const char *strategy_name(int index);

/* `strategy` is one of those names, or NULL for the one that suits the space. The search lives in `arena`. */
struct search *search_create(struct arena *arena, const struct space *space, const char *strategy, uint64_t seed);
const char *search_strategy(const struct search *search);

/* Adds a point to try before any of the strategy's, unless it has been added already. */
void search_start_from(struct search *search, const int *point);

/* NULL once the space has no more to give. */
struct probe *search_next(struct search *search);

/* `seconds` is INFINITY for a kernel that failed. */
void search_report(struct search *search, struct probe *probe, double seconds);

/* Says that a probe gave a kernel that had been seen before. */
void search_report_repeat(struct search *search);

/* The reports since the best time last fell by more than noise, and whether they are enough to give up on more. */
int search_stall(const struct search *search);
bool search_converged(const struct search *search);
