/* The floats that a right kernel may hold at some point of its work, and the primitives on such sets.
 *
 *     exp([1, 1]) = [2.7182809, 2.7182828]        sqrt([-1e-9, 1e-9]) = [-0, 3.2e-5] or NaN
 *
 * Ends are doubles, and -0 comes before +0. The result of a primitive is not yet rounded to its type: rounding keeps
 * order, so rounding both ends to nearest, as storing does, loses no member that the type has. */
#pragma once

#include <math.h>

#include "ops/dtype.h"
#include "ops/primitive.h"
#include "ops/reference/item.h"

/* The arithmetic that a type is computed in. */
struct format {
    bool single;
    double epsilon, least, least_normal, greatest;
};

const struct format *format_of(enum dtype type);

static inline struct interval interval_of(double value)
{
    return (struct interval){value, value, value != value};
}

static inline struct interval interval_any(void)
{
    return (struct interval){-INFINITY, INFINITY, true};
}

static inline bool interval_is_nan(struct interval a)
{
    return a.low != a.low;
}

static inline bool interval_has_zero(struct interval a)
{
    /* Asked first since it is nearly always false, whereas signs are random. */
    return !(a.low * a.high > 0) && a.low <= 0 && a.high >= 0;
}

static inline double interval_magnitude(struct interval a)
{
    return -a.low > a.high ? -a.low : fabs(a.high);
}

/* For results whose zero may have either sign. */
static inline struct interval interval_either_zero(struct interval a)
{
    return (struct interval){a.low == 0 ? -0.0 : a.low, a.high == 0 ? 0.0 : a.high, a.nan};
}

bool interval_contains(struct interval a, double value);
struct interval interval_join(struct interval a, struct interval b);

/* With `fused`, the result also holds the unrounded product, which is what a multiply-add passes on. */
void intervals_multiply(const struct format *format, union item *a, const union item *b, int64_t count, bool fused);

/* Any other primitive from floats to a float. Results replace `a`. `b` is ignored by primitives of one operand. */
void intervals_apply(enum primitive primitive, const struct format *format, union item *a, const union item *b,
                     int64_t count);
