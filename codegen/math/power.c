/* x^y for floats, with C's special cases: exp(y log |x|) in more than the result's precision, then the sign. */
#include <math.h>
#include <stdlib.h>

#include "codegen/math/exact.h"
#include "codegen/math/functions.h"

/* Up to here a whole exponent takes at most 20 multiplications, under half of the general formula. */
enum { MAX_CHEAP_EXPONENT = 1024 };

/* Unlike sqrt, a power takes -0.0 and -inf as positive. */
static ir_value half_power(struct ir *ir, ir_value x)
{
    ir_value lowest = equal(ir, x, real(ir, x, -INFINITY));
    return ir_unary(ir, IR_SQRT, ir_select(ir, lowest, real(ir, x, INFINITY), add(ir, x, real(ir, x, 0))));
}

static ir_value square(struct ir *ir, ir_value x)
{
    return multiply(ir, x, x);
}

/* For a float32. float64 has the bits and the range to spare for squaring and multiplying. */
static ir_value single_whole_power(struct ir *ir, ir_value x, int y)
{
    ir_value power = math_repeated_product(ir, ir_convert(ir, x, DTYPE_FLOAT64), abs(y));
    return ir_convert(ir, y < 0 ? divide(ir, real(ir, power, 1), power) : power, DTYPE_FLOAT32);
}

/* NULL unless a few roundings, and no early overflow or underflow, give x^y. */
static ir_value power_by_constant(struct ir *ir, ir_value x, double y)
{
    if (!(fabs(y) <= MAX_CHEAP_EXPONENT) || 2 * y != floor(2 * y))
        return NULL;
    ir_value one = real(ir, x, 1);
    switch ((int)(2 * y)) {
    case -4: return square(ir, divide(ir, one, x));
    case -2: return divide(ir, one, x);
    case -1: return divide(ir, one, half_power(ir, x));
    case 0: return one;
    case 1: return half_power(ir, x);
    case 2: return x;
    case 3: return magnitude(ir, multiply(ir, x, half_power(ir, x)));
    case 4: return square(ir, x);
    case 6: return multiply(ir, square(ir, x), x);
    case 8: return square(ir, square(ir, x));
    default: return is_single(x) && y == floor(y) ? single_whole_power(ir, x, (int)y) : NULL;
    }
}

static ir_value single_power(struct ir *ir, ir_value size, ir_value y)
{
    ir_value logarithm = math_coarse_log(ir, ir_convert(ir, size, DTYPE_FLOAT64));
    ir_value exponent = multiply(ir, logarithm, ir_convert(ir, y, DTYPE_FLOAT64));
    return ir_convert(ir, math_coarse_exp(ir, exponent), DTYPE_FLOAT32);
}

static ir_value double_power(struct ir *ir, ir_value size, ir_value y)
{
    struct pair logarithm = math_log_as_pair(ir, size);
    struct pair exponent = exact_product(ir, logarithm.high, y);
    exponent.low = ir_multiply_add(ir, logarithm.low, y, exponent.low);
    return math_exp_of_pair(ir, exponent);
}

/* Turns |x|^y into x^y. */
static ir_value apply_sign(struct ir *ir, ir_value power, ir_value x, ir_value y)
{
    ir_value fractional = unequal(ir, math_rint(ir, y), y);
    ir_value half = multiply(ir, y, real(ir, y, 0.5));
    ir_value odd = bit_and(ir, unequal(ir, math_rint(ir, half), half), bit_not(ir, fractional));
    power = flip_sign(ir, power, ir_select(ir, odd, x, real(ir, x, 0)));

    ir_value negative = less(ir, x, real(ir, x, 0));
    negative = bit_and(ir, negative, less(ir, real(ir, x, -INFINITY), x));
    return ir_select(ir, bit_and(ir, negative, fractional), real(ir, x, NAN), power);
}

ir_value math_power(struct ir *ir, ir_value x, ir_value y)
{
    double constant;
    ir_value power = ir_is_float(y, &constant) ? power_by_constant(ir, x, constant) : NULL;
    if (power)
        return power;

    /* Beyond this limit every exponent is even, and takes any base but 1 and -1 to 0 or infinity. */
    y = clamp(ir, y, -0x1p70, 0x1p70);
    ir_value size = magnitude(ir, x);
    power = apply_sign(ir, is_single(x) ? single_power(ir, size, y) : double_power(ir, size, y), x, y);
    ir_value one = real(ir, x, 1);
    ir_value is_one = equal(ir, x, one);
    return ir_select(ir, bit_or(ir, is_one, equal(ir, y, real(ir, y, 0))), one, power);
}
