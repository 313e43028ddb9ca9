/* Polynomials, and arithmetic in twice the precision. Private to this folder. */
#pragma once

#include "codegen/math/formula.h"

/* A polynomial's coefficients, lowest first; or a constant's parts, greatest first. */
struct series {
    int count;
    const double *terms;
};

static inline const struct series *series_for(ir_value x, const struct series *single, const struct series *wide)
{
    return is_single(x) ? single : wide;
}

/* By Horner's rule, which has the fewest operations. Wide vectors hide its latency. */
static inline ir_value polynomial(struct ir *ir, const struct series *series, ir_value x)
{
    ir_value sum = real(ir, x, series->terms[series->count - 1]);
    for (int i = series->count - 2; i >= 0; i--)
        sum = ir_multiply_add(ir, sum, x, real(ir, x, series->terms[i]));
    return sum;
}

/* x - n * constant, a part at a time, so that the leading bits cancel exactly. */
static inline ir_value reduce(struct ir *ir, ir_value x, ir_value n, const struct series *constant)
{
    for (int i = 0; i < constant->count; i++)
        x = add_multiple(ir, n, -constant->terms[i], x);
    return x;
}

/* The unevaluated sum of two float64s, the second far smaller. */
struct pair {
    ir_value high, low;
};

/* Exact if a is 0, or its exponent is no less than b's. */
static inline struct pair exact_sum(struct ir *ir, ir_value a, ir_value b)
{
    ir_value sum = add(ir, a, b);
    return (struct pair){sum, add(ir, subtract(ir, a, sum), b)};
}

/* Two halves of 26 bits, by Veltkamp's method. */
static inline struct pair halves(struct ir *ir, ir_value x)
{
    ir_value spread = multiply(ir, x, real(ir, x, 0x1p27 + 1));
    ir_value high = subtract(ir, spread, subtract(ir, spread, x));
    return (struct pair){high, subtract(ir, x, high)};
}

/* Exact, for operands far from overflow and underflow. */
static inline struct pair exact_product(struct ir *ir, ir_value a, ir_value b)
{
    ir_value product = multiply(ir, a, b);
    ir_value error = negate(ir, product);
    if (ir_has(ir, IR_HAS_FMA))
        return (struct pair){product, ir_multiply_add(ir, a, b, error)};
    struct pair x = halves(ir, a);
    struct pair y = halves(ir, b);
    error = ir_multiply_add(ir, x.high, y.high, error);
    error = ir_multiply_add(ir, x.high, y.low, error);
    error = ir_multiply_add(ir, x.low, y.high, error);
    return (struct pair){product, ir_multiply_add(ir, x.low, y.low, error)};
}

static inline struct pair pair_product(struct ir *ir, struct pair a, struct pair b)
{
    struct pair product = exact_product(ir, a.high, b.high);
    product.low = ir_multiply_add(ir, a.high, b.low, product.low);
    product.low = ir_multiply_add(ir, a.low, b.high, product.low);
    return product;
}
