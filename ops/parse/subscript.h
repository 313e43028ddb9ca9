/* Subscripts: `x[1:, ..., None, 0]` is one slice of all of x's axes, and then a reshape.
 *
 * Constant bounds clamp to their axis as in NumPy, whatever its extent turns out to be. A slice with a named size in a
 * bound is taken at its word, so that `t:t + 1` has exactly one element, and guards refuse a call where it is out of
 * range. */
#pragma once

#include "ops/parse/value.h"

const struct node *subscript_read(struct builder *builder, const struct node *x, struct value index);

/* `target[index] = value`, where `target` is an input or its latest update. */
const struct node *subscript_update(struct builder *builder, const struct node *target, struct value index,
                                    struct value value);

/* `x[:, ..., :, item]`, with `item` at `axis`. */
const struct node *subscript_axis(struct builder *builder, const struct node *x, int axis, struct value item);

/* Whether a bound or an index counts from the end of its axis. */
bool subscript_counts_from_end(const struct sizes *sizes, struct extent bound);
