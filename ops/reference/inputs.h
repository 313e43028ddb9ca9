/* Input data from a seed, the same on every machine.
 *
 *     inputs_fill(graph, graph->tuned, INPUTS_ORDINARY, seed, tensors);
 *
 * The data is fitted to what the graph does with each input, so that the results say as much as they can about a
 * kernel: an operand of log is positive, the factors of a product are near 1, an index is in range. */
#pragma once

#include "ops/graph.h"

/* Every kind after the first is hostile: ordinary data with some special values in it, few enough that most results of
 * a reduction still depend on the rest. Indices for take stay in range wherever that can be arranged. */
enum input_kind {
    INPUTS_ORDINARY, /* for timing too: finite, no subnormals, and `any` and `all` can't stop at once */
    INPUTS_NAN,      /* NaNs of both signs and several payloads */
    INPUTS_EXTREME,  /* infinities, huge floats, the least and greatest integers */
    INPUTS_TINY,     /* zeros of both signs, subnormals, and the integers 0, 1 and -1 */
    INPUTS_TIES,     /* a few small values, so that most extremes are tied, and sums are exact */
    INPUTS_KIND_COUNT
};

/* For messages: "ordinary data", "data with NaNs". */
const char *input_kind_name(enum input_kind kind);

/* Fills inputs[i], the data of each of the graph's inputs. `sizes` is graph->tuned, or comes from graph_bind. */
void inputs_fill(const struct graph *graph, const int64_t *sizes, enum input_kind kind, uint64_t seed,
                 void *const *inputs);
