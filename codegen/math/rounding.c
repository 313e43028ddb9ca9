/* Floats rounded to whole numbers, and their floor division. */
#include <math.h>

#include "codegen/math/exact.h"
#include "codegen/math/formula.h"

ir_value math_rint(struct ir *ir, ir_value x)
{
    if (ir_has(ir, IR_HAS_ROUNDING))
        return ir_unary(ir, IR_RINT, x);
    /* From `threshold` on floats are whole, so adding it rounds a smaller one, and a larger one needs nothing. */
    ir_value threshold = real(ir, x, ldexp(1, fraction_bits(x)));
    ir_value size = magnitude(ir, x);
    ir_value shifter = ir_select(ir, less(ir, size, threshold), threshold, real(ir, x, 0));
    return flip_sign(ir, subtract(ir, add(ir, size, shifter), shifter), x);
}

ir_value math_floor(struct ir *ir, ir_value x)
{
    if (ir_has(ir, IR_HAS_ROUNDING))
        return ir_unary(ir, IR_FLOOR, x);
    ir_value nearest = math_rint(ir, x);
    return subtract(ir, nearest, ir_select(ir, less(ir, x, nearest), real(ir, x, 1), real(ir, x, 0)));
}

ir_value math_ceil(struct ir *ir, ir_value x)
{
    if (ir_has(ir, IR_HAS_ROUNDING))
        return ir_unary(ir, IR_CEIL, x);
    return negate(ir, math_floor(ir, negate(ir, x)));
}

/* A step of long division finds a quotient of up to this many bits, and one more. */
static int digit_bits(struct ir *ir, ir_value x)
{
    return (ir_has(ir, IR_HAS_FMA) ? fraction_bits(x) : fraction_bits(x) / 2) - 1;
}

/* a - digit * divisor, exactly. Without FMA the divisor goes in two halves, whose products with a digit are exact. */
static ir_value take_away(struct ir *ir, ir_value a, ir_value digit, ir_value divisor)
{
    if (ir_has(ir, IR_HAS_FMA))
        return ir_multiply_add(ir, negate(ir, digit), divisor, a);
    ir_value high = as_float(ir, keep_bits(ir, as_unsigned(ir, divisor), ~low_bits((fraction_bits(a) + 1) / 2)));
    ir_value partial = subtract(ir, a, multiply(ir, digit, high));
    return subtract(ir, partial, multiply(ir, digit, subtract(ir, divisor, high)));
}

/* In [1, 2), for subnormals too. */
static ir_value significand_of(struct ir *ir, ir_value size)
{
    ir_value subnormal = less(ir, size, real(ir, size, ldexp(1, 1 - exponent_bias(size))));
    ir_value scaled = multiply(ir, size, real(ir, size, ldexp(1, fraction_bits(size))));
    ir_value fraction =
        keep_bits(ir, as_unsigned(ir, ir_select(ir, subnormal, scaled, size)), low_bits(fraction_bits(size)));
    return as_float(ir, bit_or(ir, fraction, as_unsigned(ir, real(ir, size, 1))));
}

/* C's fmod of two magnitudes, by long division. Ordinary quotients take one step. */
static ir_value exact_remainder(struct ir *ir, ir_value a, ir_value b)
{
    ir_value zero = real(ir, a, 0);
    ir_value exponent_field = as_unsigned(ir, real(ir, a, INFINITY));
    ir_value unit = multiply(ir, significand_of(ir, b), real(ir, a, ldexp(1, -digit_bits(ir, a))));
    ir_value rest = ir_select(ir, equal(ir, b, zero), real(ir, a, NAN), a);

    int binades = 2 * exponent_bias(a) + fraction_bits(a); /* every step passes at least one */
    ir_loop_begin(ir, ir_index(ir, 0), ir_index(ir, binades), 1, &rest, 1);
    /* b times the least power of two that leaves a quotient of one digit */
    ir_value leading_bit = as_float(ir, bit_and(ir, as_unsigned(ir, rest), exponent_field));
    ir_value divisor = ir_binary(ir, IR_MAX, multiply(ir, unit, leading_bit), b);
    ir_value next = take_away(ir, rest, math_floor(ir, divide(ir, rest, divisor)), divisor);
    next = add(ir, next, ir_select(ir, less(ir, next, zero), divisor, zero)); /* the division may have rounded up */
    rest = ir_select(ir, less(ir, rest, b), rest, next);
    ir_loop_end(ir, &rest, bit_not(ir, ir_any(ir, ir_binary(ir, IR_LESS_EQUAL, b, rest))));
    return rest;
}

/* Rounds where NumPy does, so the results have the same bits. */
struct division math_divide_floats(struct ir *ir, ir_value a, ir_value b)
{
    ir_value zero = real(ir, a, 0);
    ir_value one = real(ir, a, 1);
    ir_value dividend = magnitude(ir, a);
    ir_value rest = exact_remainder(ir, dividend, magnitude(ir, b));
    ir_value remainder = flip_sign(ir, rest, a);
    ir_value quotient = divide(ir, subtract(ir, a, remainder), b);

    ir_value ratio = divide(ir, a, b);
    ir_value signs_differ = has_sign(ir, flip_sign(ir, a, b));
    ir_value rounded_up = bit_and(ir, signs_differ, less(ir, zero, rest));
    remainder = copy_sign(ir, add(ir, remainder, ir_select(ir, rounded_up, b, zero)), b);
    quotient = subtract(ir, quotient, ir_select(ir, rounded_up, one, zero));

    /* The quotient is whole but for rounding errors. */
    ir_value below = math_floor(ir, quotient);
    ir_value nearer_above = less(ir, real(ir, a, 0.5), subtract(ir, quotient, below));
    quotient = copy_sign(ir, add(ir, below, ir_select(ir, nearer_above, one, zero)), ratio);
    return (struct division){ir_select(ir, equal(ir, b, zero), ratio, quotient), remainder};
}
