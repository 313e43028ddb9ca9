/* The cases that a finalist is checked on: ordinary data, then hostile data, then other named sizes.
 *
 * Each case costs a reference, so a large workload gets fewer. The list depends on the graph alone. */
#pragma once

#include "ops/reference/inputs.h"

/* A zeroed struct is the case that every candidate meets. */
struct check_case {
    const int64_t *named; /* NULL for the sizes that the graph is tuned at */
    enum input_kind kind;
    bool thorough; /* with checker_check_thoroughly */
};

/* Whether it has the data that every candidate meets. */
static inline bool case_is_usual(struct check_case check)
{
    return !check.named && check.kind == INPUTS_ORDINARY;
}

struct case_list {
    struct check_case *cases;
    int count;
};

struct case_list cases_plan(struct arena *arena, const struct graph *graph);

/* "on data with NaNs", "at n=0, m=7" */
const char *case_describe(struct arena *arena, const struct graph *graph, struct check_case check);
