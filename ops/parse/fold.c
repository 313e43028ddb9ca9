/* Python's own arithmetic on bool, int and float. */
#include "ops/parse/arithmetic.h"

#include <math.h>

enum { WIDE_BITS = 127 };

static bool compares_true(enum primitive primitive, bool less, bool equal, bool greater)
{
    switch (primitive) {
    case PRIM_EQUAL: return equal;
    case PRIM_NOT_EQUAL: return !equal;
    case PRIM_LESS: return less;
    case PRIM_LESS_EQUAL: return less || equal;
    case PRIM_GREATER: return greater;
    default: return greater || equal;
    }
}

static bool compare(enum primitive primitive, struct value a, struct value b)
{
    if (a.kind != VALUE_REAL && b.kind != VALUE_REAL)
        return compares_true(primitive, b.integer > a.integer, a.integer == b.integer, a.integer > b.integer);
    /* A long double holds every double and every 64-bit integer. */
    long double x = a.kind == VALUE_REAL ? a.real : (long double)a.integer;
    long double y = b.kind == VALUE_REAL ? b.real : (long double)b.integer;
    return compares_true(primitive, y > x, x == y, x > y);
}

static bool power_overflows(wide_integer base, wide_integer exponent, wide_integer *power)
{
    bool overflows = false;
    for (*power = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2)
            overflows |= __builtin_mul_overflow(*power, base, power);
        if (exponent > 1)
            overflows |= __builtin_mul_overflow(base, base, &base);
    }
    return overflows;
}

static bool integers_overflow(enum primitive primitive, wide_integer a, wide_integer b, wide_integer *result)
{
    switch (primitive) {
    case PRIM_NEGATIVE: return __builtin_sub_overflow(0, a, result);
    case PRIM_ADD: return __builtin_add_overflow(a, b, result);
    case PRIM_SUBTRACT: return __builtin_sub_overflow(a, b, result);
    case PRIM_MULTIPLY: return __builtin_mul_overflow(a, b, result);
    case PRIM_POWER: return power_overflows(a, b, result);
    case PRIM_SHIFT_LEFT: return b >= WIDE_BITS || __builtin_mul_overflow(a, (wide_integer)1 << b, result);
    case PRIM_SHIFT_RIGHT: *result = a >> (b < WIDE_BITS ? b : WIDE_BITS); return false;
    case PRIM_INVERT: *result = ~a; return false;
    case PRIM_AND: *result = a & b; return false;
    case PRIM_OR: *result = a | b; return false;
    case PRIM_XOR: *result = a ^ b; return false;
    default: break;
    }
    if (b == -1)
        return __builtin_sub_overflow(0, primitive == PRIM_REMAINDER ? 0 : a, result);
    bool rounds_up = a % b != 0 && (a < 0) != (b < 0);
    *result = primitive == PRIM_REMAINDER ? a % b + (rounds_up ? b : 0) : a / b - rounds_up;
    return false;
}

static double real_remainder(double a, double b)
{
    double remainder = fmod(a, b);
    if (remainder == 0)
        return copysign(0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static double real_floor_divide(double a, double b)
{
    double truncated = fmod(a, b);
    double quotient = round((a - truncated) / b) - (truncated != 0 && (truncated < 0) != (b < 0));
    return quotient == 0 ? copysign(0, a / b) : quotient;
}

static bool fold_reals(struct builder *builder, enum primitive primitive, double a, double b, struct value *result)
{
    *result = value_of_real(0);
    switch (primitive) {
    case PRIM_NEGATIVE: result->real = -a; return true;
    case PRIM_ADD: result->real = a + b; return true;
    case PRIM_SUBTRACT: result->real = a - b; return true;
    case PRIM_MULTIPLY: result->real = a * b; return true;
    case PRIM_DIVIDE: result->real = a / b; return true;
    case PRIM_FLOOR_DIVIDE: result->real = real_floor_divide(a, b); return true;
    case PRIM_REMAINDER: result->real = real_remainder(a, b); return true;
    case PRIM_POWER:
        result->real = pow(a, b);
        return isfinite(result->real) || !isfinite(a) || !isfinite(b)
               || builder_fail(builder, "(%g) ** %g is not a finite real number", a, b);
    default: return builder_fail(builder, "'%s' needs integers, not floats", primitive_info(primitive)->symbol);
    }
}

bool arithmetic_fold(struct builder *builder, enum primitive primitive, const struct value *operands,
                     struct value *result)
{
    struct value a = operands[0], b = operands[primitive_info(primitive)->arity - 1];
    if (primitive_compares(primitive)) {
        *result = (struct value){.kind = VALUE_BOOL, .integer = compare(primitive, a, b)};
        return true;
    }
    bool divides = primitive == PRIM_DIVIDE || primitive == PRIM_FLOOR_DIVIDE || primitive == PRIM_REMAINDER;
    if (divides && value_real(b) == 0)
        return builder_fail(builder, "division of a constant by zero; write inf or nan if that is meant");
    if (a.kind == VALUE_REAL || b.kind == VALUE_REAL || primitive == PRIM_DIVIDE
        || (primitive == PRIM_POWER && b.integer < 0))
        return fold_reals(builder, primitive, value_real(a), value_real(b), result);
    if (primitive_info(primitive)->rule == RULE_SHIFT && b.integer < 0)
        return builder_fail(builder, "a constant cannot be shifted by a negative count");
    bool logical = primitive == PRIM_AND || primitive == PRIM_OR || primitive == PRIM_XOR;
    *result =
        (struct value){.kind = logical && a.kind == VALUE_BOOL && b.kind == VALUE_BOOL ? VALUE_BOOL : VALUE_INTEGER};
    return !integers_overflow(primitive, a.integer, b.integer, &result->integer)
           || builder_fail(builder, "this integer does not fit 128 bits; write it as a float, as in 1e40");
}
