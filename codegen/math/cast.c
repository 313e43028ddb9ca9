/* Casts. The half types go through float32, which holds all their values. */
#include <math.h>

#include "codegen/math/formula.h"
#include "codegen/math/math.h"

enum {
    HALF_SIGN = 0x8000,
    BFLOAT16_DROPPED_BITS = 16, /* of float32's fraction */
    BFLOAT16_QUIET_BIT = 0x40,
    BFLOAT16_INFINITY = 0x7f80,
    FLOAT16_DROPPED_BITS = 13,
    FLOAT16_LEAST_NORMAL = 0x400,
    FLOAT16_INFINITY = 0x7c00,
    FLOAT16_NAN = 0x7e00,
    FLOAT16_REBIAS = (127 - 15) << 23, /* the difference of the exponents' biases, in float32's field */
};

static ir_value widen_bits(struct ir *ir, ir_value half)
{
    return ir_convert(ir, as_unsigned(ir, half), DTYPE_INT32);
}

static ir_value narrow_bits(struct ir *ir, ir_value bits, enum dtype half)
{
    return view(ir, ir_convert(ir, bits, DTYPE_UINT16), half);
}

/* x >> count, rounded to nearest even. A carry out of the fraction lands in the exponent, where it belongs. */
static ir_value shift_right_rounded(struct ir *ir, ir_value x, int count)
{
    ir_value odd = keep_bits(ir, shift_right(ir, x, count), 1);
    return shift_right(ir, add(ir, add(ir, x, whole(ir, x, low_bits(count - 1))), odd), count);
}

static ir_value from_bfloat16(struct ir *ir, ir_value x)
{
    return as_float(ir, shift_left(ir, widen_bits(ir, x), BFLOAT16_DROPPED_BITS));
}

static ir_value to_bfloat16(struct ir *ir, ir_value x)
{
    if (ir_has(ir, IR_HAS_BFLOAT16_ROUNDING))
        return ir_convert(ir, x, DTYPE_BFLOAT16);
    ir_value bits = as_unsigned(ir, x);
    ir_value rounded = shift_right_rounded(ir, bits, BFLOAT16_DROPPED_BITS);
    ir_value quiet = bit_or(ir, shift_right(ir, bits, BFLOAT16_DROPPED_BITS), whole(ir, bits, BFLOAT16_QUIET_BIT));
    return narrow_bits(ir, ir_select(ir, is_nan(ir, x), quiet, rounded), DTYPE_BFLOAT16);
}

static ir_value from_float16(struct ir *ir, ir_value x)
{
    if (ir_has(ir, IR_HAS_FLOAT16_CONVERSION))
        return ir_convert(ir, x, DTYPE_FLOAT32);
    ir_value bits = widen_bits(ir, x);
    ir_value size = keep_bits(ir, bits, HALF_SIGN - 1);
    /* Rebiasing twice takes the highest exponent of float16 to that of float32. */
    ir_value finite = less(ir, size, whole(ir, size, FLOAT16_INFINITY));
    ir_value rebias =
        ir_select(ir, finite, whole(ir, size, FLOAT16_REBIAS), whole(ir, size, (int64_t)2 * FLOAT16_REBIAS));
    ir_value normal = as_float(ir, add(ir, shift_left(ir, size, FLOAT16_DROPPED_BITS), rebias));
    ir_value subnormal = multiply(ir, ir_convert(ir, size, DTYPE_FLOAT32), real(ir, normal, 0x1p-24));
    ir_value value = ir_select(ir, less(ir, size, whole(ir, size, FLOAT16_LEAST_NORMAL)), subnormal, normal);
    return flip_sign(ir, value, shift_left(ir, bits, 16));
}

static ir_value to_float16(struct ir *ir, ir_value x)
{
    if (ir_has(ir, IR_HAS_FLOAT16_CONVERSION))
        return ir_convert(ir, x, DTYPE_FLOAT16);
    ir_value size = at_most(ir, magnitude(ir, x), 0x1p16); /* which has the bits of infinity once rebiased */
    ir_value bits = as_signed(ir, size);
    ir_value normal =
        shift_right_rounded(ir, subtract(ir, bits, whole(ir, bits, FLOAT16_REBIAS)), FLOAT16_DROPPED_BITS);
    /* Floats just above 1/2 are spaced as float16's subnormals are, so the addition does the rounding. */
    ir_value shifter = real(ir, x, 0.5);
    ir_value shifted = as_signed(ir, add(ir, size, shifter));
    ir_value subnormal = subtract(ir, shifted, as_signed(ir, shifter));
    ir_value result = ir_select(ir, less(ir, size, real(ir, x, 0x1p-14)), subnormal, normal);
    result = ir_select(ir, is_nan(ir, x), whole(ir, bits, FLOAT16_NAN), result);
    ir_value sign = keep_bits(ir, shift_right(ir, as_signed(ir, x), 16), HALF_SIGN);
    return narrow_bits(ir, bit_or(ir, result, sign), DTYPE_FLOAT16);
}

/* Clears the low bits, and sets the next if any of them was set. Rounding that to at least two bits fewer gives what
 * rounding the original would, so a value can pass through a narrower float and still be rounded once. */
static ir_value round_to_odd(struct ir *ir, ir_value x, int dropped)
{
    ir_value bits = as_unsigned(ir, x);
    ir_value sticky = add(ir, keep_bits(ir, bits, low_bits(dropped)), whole(ir, bits, low_bits(dropped)));
    return view(ir, keep_bits(ir, bit_or(ir, bits, sticky), ~low_bits(dropped)), element_of(x));
}

/* For an integer of 32 or 64 bits: the float of that width, rounded to odd if it would be inexact. */
static ir_value integer_to_odd_float(struct ir *ir, ir_value x)
{
    enum dtype type = width_of(x) == 32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    int precision = type == DTYPE_FLOAT32 ? 24 : 53;
    ir_value size = as_unsigned(ir, dtype_is_signed(element_of(x)) ? magnitude(ir, x) : x);
    ir_value exact = equal(ir, shift_right(ir, size, precision), whole(ir, size, 0));
    return ir_convert(ir, ir_select(ir, exact, x, round_to_odd(ir, x, width_of(x) - precision)), type);
}

static ir_value to_half(struct ir *ir, ir_value x, enum dtype type)
{
    /* Integers that float32 would round overflow float16 anyway. */
    if (type == DTYPE_BFLOAT16 && dtype_is_integer(element_of(x)) && width_of(x) >= 32)
        x = integer_to_odd_float(ir, x);
    /* 13 bits are two more than float16 has, and few enough to be exact where bfloat16 and float32 are subnormal. */
    if (element_of(x) == DTYPE_FLOAT64)
        x = round_to_odd(ir, x, 53 - 13);
    x = math_cast(ir, x, DTYPE_FLOAT32);
    return type == DTYPE_FLOAT16 ? to_float16(ir, x) : to_bfloat16(ir, x);
}

/* Where the conversion to 32 bits saturates by itself. */
static ir_value saturate_through_word(struct ir *ir, ir_value x, enum dtype type, int value_bits)
{
    ir_value word = ir_convert(ir, x, dtype_is_signed(type) ? DTYPE_INT32 : DTYPE_UINT32);
    if (element_of(word) == type)
        return word;
    word = ir_binary(ir, IR_MIN, word, whole(ir, word, low_bits(value_bits)));
    if (dtype_is_signed(type))
        word = ir_binary(ir, IR_MAX, word, whole(ir, word, ~low_bits(value_bits)));
    return ir_convert(ir, word, type);
}

static ir_value saturate(struct ir *ir, ir_value x, enum dtype type)
{
    int value_bits = 8 * dtype_bytes(type) - dtype_is_signed(type);
    if (is_single(x) && value_bits <= 32 && ir_has(ir, IR_HAS_SATURATION))
        return saturate_through_word(ir, x, type, value_bits);
    double limit = ldexp(1, value_bits);
    ir_value zero = real(ir, x, 0);
    if (dtype_is_signed(type))
        x = at_least(ir, ir_select(ir, is_nan(ir, x), zero, x), -limit);
    else
        x = ir_binary(ir, IR_MAX, x, zero); /* NaN too gives the second operand */

    if (value_bits <= fraction_bits(x)) {
        /* The greatest integer is a float. Every target converts to int32 in one instruction. */
        x = at_most(ir, x, limit - 1);
        return ir_convert(ir, value_bits < 32 ? ir_convert(ir, x, DTYPE_INT32) : x, type);
    }
    ir_value converted = ir_convert(ir, x, type);
    return ir_select(ir, less(ir, x, real(ir, x, limit)), converted, whole(ir, converted, low_bits(value_bits)));
}

ir_value math_cast(struct ir *ir, ir_value value, enum dtype type)
{
    enum dtype source = element_of(value);
    if (source == type)
        return value;
    if (dtype_is_half(source))
        return math_cast(ir, source == DTYPE_FLOAT16 ? from_float16(ir, value) : from_bfloat16(ir, value), type);
    if (dtype_is_half(type))
        return to_half(ir, value, type);
    if (dtype_is_float(source) && dtype_is_integer(type))
        return saturate(ir, value, type);
    return ir_convert(ir, value, type);
}

/* The bits of one sign are in order as they are. Those of the other are subtracted from infinity's, which reverses
 * them, and wraps their NaNs round to the top. Doing so again undoes it. */
ir_value math_rank(struct ir *ir, ir_value value, enum dtype type)
{
    enum dtype half = dtype_is_half(type) ? type : element_of(value);
    bool rises = type == DTYPE_INT16 || element_of(value) == DTYPE_INT16;
    ir_value bits = as_signed(ir, value), is_negative = less(ir, bits, whole(ir, bits, 0));
    ir_value infinity = whole(ir, bits, half == DTYPE_FLOAT16 ? FLOAT16_INFINITY : BFLOAT16_INFINITY);
    ir_value reversed = subtract(ir, infinity, bits);
    return view(ir, ir_select(ir, is_negative, rises ? reversed : bits, rises ? bits : reversed), type);
}
