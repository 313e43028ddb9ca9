/* Integer division, power and shifts, defined for every pair of operands. */
#include "codegen/math/exact.h"
#include "codegen/math/formula.h"

/* For a divisor that is not 0 or -1. No vector unit divides integers, but a float with more bits than they have
 * never rounds a quotient across a whole number. */
static ir_value truncated_quotient(struct ir *ir, ir_value a, ir_value b)
{
    int64_t constant;
    if (ir_type_of(a).lanes == 1 || width_of(a) == 64 || ir_is_int(b, &constant))
        return divide(ir, a, b);
    bool narrow = width_of(a) < 32;
    enum dtype exact = narrow ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    ir_value dividend = ir_convert(ir, a, exact);
    ir_value quotient = divide(ir, dividend, ir_convert(ir, b, exact));
    return ir_convert(ir, narrow ? ir_convert(ir, quotient, DTYPE_INT32) : quotient, element_of(a));
}

static struct division divide_by_positive_constant(struct ir *ir, ir_value a, int64_t divisor)
{
    if ((divisor & (divisor - 1)) == 0) {
        ir_value quotient = shift_right(ir, a, __builtin_ctzll((uint64_t)divisor));
        return (struct division){quotient, keep_bits(ir, a, divisor - 1)};
    }
    /* For negative a, floor(a / d) is ~(~a / d). LLVM turns the unsigned division into a multiplication. */
    ir_value flip = dtype_is_signed(element_of(a)) ? shift_right(ir, a, width_of(a) - 1) : whole(ir, a, 0);
    ir_value folded = as_unsigned(ir, bit_xor(ir, a, flip));
    ir_value quotient = bit_xor(ir, view(ir, divide(ir, folded, whole(ir, folded, divisor)), element_of(a)), flip);
    return (struct division){quotient, subtract(ir, a, multiply(ir, quotient, whole(ir, a, divisor)))};
}

static struct division divide_unsigned(struct ir *ir, ir_value a, ir_value b)
{
    ir_value zero = whole(ir, a, 0);
    ir_value by_zero = equal(ir, b, zero);
    ir_value divisor = ir_select(ir, by_zero, whole(ir, a, 1), b);
    ir_value quotient = truncated_quotient(ir, a, divisor);
    ir_value remainder = subtract(ir, a, multiply(ir, quotient, divisor));
    return (struct division){ir_select(ir, by_zero, zero, quotient), remainder};
}

static struct division divide_signed(struct ir *ir, ir_value a, ir_value b)
{
    /* Dividing by 0 or -1 could trap. For both the quotient is a * b, and the remainder that of dividing by 1. */
    ir_value zero = whole(ir, a, 0);
    ir_value one = whole(ir, a, 1);
    ir_value successor = as_unsigned(ir, add(ir, b, one));
    ir_value trapping = less(ir, successor, whole(ir, successor, 2));
    ir_value divisor = ir_select(ir, trapping, one, b);
    ir_value quotient = truncated_quotient(ir, a, divisor);
    ir_value remainder = subtract(ir, a, multiply(ir, quotient, divisor));

    ir_value signs_differ = has_sign(ir, bit_xor(ir, remainder, b));
    ir_value rounded_up = bit_and(ir, signs_differ, unequal(ir, remainder, zero));
    quotient = subtract(ir, quotient, ir_convert(ir, rounded_up, element_of(a)));
    remainder = add(ir, remainder, ir_select(ir, rounded_up, b, zero));
    return (struct division){ir_select(ir, trapping, bit_and(ir, negate(ir, a), b), quotient), remainder};
}

struct division math_divide_integers(struct ir *ir, ir_value a, ir_value b)
{
    int64_t divisor;
    if (ir_is_int(b, &divisor) && divisor > 0)
        return divide_by_positive_constant(ir, a, divisor);
    return dtype_is_signed(element_of(a)) ? divide_signed(ir, a, b) : divide_unsigned(ir, a, b);
}

ir_value math_repeated_product(struct ir *ir, ir_value base, int64_t count)
{
    if (count == 1)
        return base;
    ir_value even = math_repeated_product(ir, multiply(ir, base, base), count / 2);
    return count % 2 ? multiply(ir, even, base) : even;
}

/* Squares and multiplies until no lane has a bit of its exponent left. */
static ir_value power_by_loop(struct ir *ir, ir_value base, ir_value exponent)
{
    enum { PRODUCT, SQUARE, BITS, CARRIED };
    ir_value state[CARRIED] = {whole(ir, base, 1), base, as_unsigned(ir, exponent)};
    ir_value zero = whole(ir, state[BITS], 0);
    ir_loop_begin(ir, ir_index(ir, 0), ir_index(ir, width_of(base)), 1, state, CARRIED);
    ir_value odd = unequal(ir, keep_bits(ir, state[BITS], 1), zero);
    state[PRODUCT] = ir_select(ir, odd, multiply(ir, state[PRODUCT], state[SQUARE]), state[PRODUCT]);
    state[SQUARE] = multiply(ir, state[SQUARE], state[SQUARE]);
    state[BITS] = shift_right(ir, state[BITS], 1);
    ir_loop_end(ir, state, bit_not(ir, ir_any(ir, unequal(ir, state[BITS], zero))));
    return state[PRODUCT];
}

ir_value math_integer_power(struct ir *ir, ir_value base, ir_value exponent)
{
    int64_t constant;
    if (ir_is_int(exponent, &constant) && constant >= 0)
        return constant == 0 ? whole(ir, base, 1) : math_repeated_product(ir, base, constant);
    if (dtype_is_unsigned(element_of(base)))
        return power_by_loop(ir, base, exponent);

    /* Under a negative exponent only 1 and -1 survive, and for those its parity is all that counts. */
    ir_value inverted = has_sign(ir, exponent);
    ir_value power = power_by_loop(ir, base, ir_select(ir, inverted, keep_bits(ir, exponent, 1), exponent));
    ir_value vanishes = bit_and(ir, inverted, unequal(ir, magnitude(ir, base), whole(ir, base, 1)));
    return ir_select(ir, vanishes, whole(ir, base, 0), power);
}

static ir_value shift_in_zeros(struct ir *ir, enum ir_op shift, ir_value x, ir_value count)
{
    ir_value shifted = ir_binary(ir, shift, x, keep_bits(ir, count, width_of(x) - 1));
    ir_value distance = as_unsigned(ir, count);
    return ir_select(ir, less(ir, distance, whole(ir, distance, width_of(x))), shifted, whole(ir, x, 0));
}

ir_value math_shift_left(struct ir *ir, ir_value x, ir_value count)
{
    return shift_in_zeros(ir, IR_SHIFT_LEFT, x, count);
}

ir_value math_shift_right(struct ir *ir, ir_value x, ir_value count)
{
    if (dtype_is_unsigned(element_of(x)))
        return shift_in_zeros(ir, IR_SHIFT_RIGHT, x, count);
    ir_value distance = as_unsigned(ir, count);
    distance = ir_binary(ir, IR_MIN, distance, whole(ir, distance, width_of(x) - 1));
    return ir_binary(ir, IR_SHIFT_RIGHT, x, as_signed(ir, distance));
}
