/* What a graph asks of each value's data, worked out from the outputs back to the inputs.
 *
 *     log(sum(x * y))   ->   x and y: positive, small enough for the sum to be moderate, few enough bits for it to be
 * exact
 *
 * This is guesswork. A wrong guess makes a check say less, and never makes it wrong. */
#pragma once

#include "ops/graph.h"

/* How most elements stand to a threshold, so that `any` or `all` has to read on. */
enum stance { STANCE_FREE, STANCE_EQUAL, STANCE_UNEQUAL, STANCE_BELOW, STANCE_ABOVE };

struct need {
    int sign;       /* 1 or -1, or 0 for both */
    bool divisor;   /* it must not cancel to zero */
    bool small;     /* an integer's value counts, not just its bits */
    bool stepped;   /* a float is cut to a whole number, so it should span several */
    double scale;   /* the typical magnitude of a float */
    double bits;    /* a float is a whole number of this many bits, times a power of two */
    double reach;   /* one element in this many is enough to touch every result */
    double rivals;  /* the length of a max or argmax over it, or 0 */
    double factors; /* the length of a product over it, or 0 */
    double limit;   /* it is an index or a shift count, and must be less than this; or infinity */
    bool wraps;     /* and it may be as low as -limit */
    bool indexes;   /* it is an index, so not even hostile data may pass the limit */
    enum stance stance;
    double threshold, deciders; /* of the stance; and the length of the `any` or `all` */
};

/* One for each node, by id. */
const struct need *needs_find(struct arena *arena, const struct graph *graph, const int64_t *sizes);
