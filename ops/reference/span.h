/* The integers that a right kernel may hold, and the primitives on such sets. A bool is the integer 0 or 1.
 *
 * Integer arithmetic is exact, so a span has one member unless it comes from an inexact float:
 *
 *     astype([2.9999998, 3.0000002], int32) = [2, 3]        [2, 3] * [10, 10] = [20, 30]
 */
#pragma once

#include <stdint.h>

#include "ops/reference/interval.h"

static inline struct span span_of(wide value)
{
    return (struct span){value, value};
}

static inline struct span span_join(struct span a, struct span b)
{
    return (struct span){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static inline struct span span_truth(bool may_be_false, bool may_be_true)
{
    return (struct span){!may_be_false, may_be_true};
}

/* Every value of the type. */
struct span span_any(enum dtype type);

/* Casts, as astype does. */
struct span span_cast(struct span a, enum dtype type);
struct span span_from_interval(struct interval a, enum dtype type);
struct interval span_to_interval(struct span a, enum dtype type);

/* Any primitive but where, on operands of `type`. `b` is ignored by those of one operand. */
struct span span_apply(enum primitive primitive, enum dtype type, const struct span *a, const struct span *b);

/* The same for many, with results replacing `a`. Floats may be the operands of a comparison, isnan or isinf. */
void spans_apply(enum primitive primitive, enum dtype type, union item *a, const union item *b, int64_t count);
