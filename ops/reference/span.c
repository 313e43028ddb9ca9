#include "ops/reference/span.h"

#include <assert.h>

/* A primitive that keeps no order is tried on every pair of members, if there are at most this many of each. */
enum { ENUMERATED_MEMBERS = 8 };

struct span span_any(enum dtype type)
{
    wide count = type == DTYPE_BOOL ? 2 : (wide)1 << 8 * dtype_bytes(type);
    wide low = dtype_is_signed(type) ? -count / 2 : 0;
    return (struct span){low, low + count - 1};
}

static inline wide wrap(wide value, enum dtype type)
{
    if (type == DTYPE_BOOL)
        return value != 0;
    int spare = 64 - 8 * dtype_bytes(type);
    uint64_t top = (uint64_t)value << spare;
    return dtype_is_signed(type) ? (wide)((int64_t)top >> spare) : (wide)(top >> spare);
}

struct span span_cast(struct span a, enum dtype type)
{
    if (type == DTYPE_BOOL)
        return span_truth(a.low <= 0 && a.high >= 0, a.low != 0 || a.high != 0);
    struct span result = {wrap(a.low, type), wrap(a.high, type)};
    return result.high - result.low == a.high - a.low ? result : span_any(type);
}

static wide saturate(double value, struct span limits)
{
    wide whole = fabs(value) < 0x1p63 ? (int64_t)value : (wide)fmin(fmax(value, -0x1p65), 0x1p65);
    return whole < limits.low ? limits.low : whole > limits.high ? limits.high : whole;
}

struct span span_from_interval(struct interval a, enum dtype type)
{
    if (type == DTYPE_BOOL)
        return span_truth(interval_has_zero(a), a.nan || a.low != 0 || a.high != 0);
    if (interval_is_nan(a))
        return span_of(0);
    struct span limits = span_any(type), result = {saturate(a.low, limits), saturate(a.high, limits)};
    return a.nan ? span_join(result, span_of(0)) : result;
}

/* Rounds once: going through a double would round a long integer twice. */
static double to_float(wide value, enum dtype type)
{
    if (type == DTYPE_FLOAT64)
        return value <= INT64_MAX ? (double)(int64_t)value : (double)(uint64_t)value;
    return value <= INT64_MAX ? (float)(int64_t)value : (float)(uint64_t)value;
}

struct interval span_to_interval(struct span a, enum dtype type)
{
    return (struct interval){to_float(a.low, type), to_float(a.high, type), false};
}

static wide floor_divide(wide a, wide b)
{
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static wide power(wide base, wide exponent)
{
    if (exponent < 0)
        return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
    uint64_t result = 1, square = (uint64_t)base;
    for (; exponent > 0; exponent /= 2, square *= square)
        result *= exponent % 2 ? square : 1;
    return result;
}

static inline bool shifts_out(wide count, enum dtype type)
{
    return count < 0 || count >= 8 * (wide)dtype_bytes(type);
}

/* The result, before it wraps. */
static inline wide exact(enum primitive primitive, enum dtype type, wide a, wide b)
{
    switch (primitive) {
    case PRIM_ABS: return a < 0 ? -a : a;
    case PRIM_NEGATIVE: return -a;
    case PRIM_SIGN: return (a > 0) - (a < 0);
    case PRIM_INVERT: return type == DTYPE_BOOL ? !a : ~a;
    case PRIM_FLOOR:
    case PRIM_CEIL:
    case PRIM_RINT: return a;
    case PRIM_ISNAN:
    case PRIM_ISINF: return 0;
    case PRIM_ADD: return a + b;
    case PRIM_SUBTRACT: return a - b;
    case PRIM_MULTIPLY: return (wide)(uint64_t)((uint64_t)a * (uint64_t)b);
    case PRIM_FLOOR_DIVIDE: return floor_divide(a, b);
    case PRIM_REMAINDER: return b == 0 ? 0 : a - floor_divide(a, b) * b;
    case PRIM_POWER: return power(a, b);
    case PRIM_MAXIMUM: return a > b ? a : b;
    case PRIM_MINIMUM: return a < b ? a : b;
    case PRIM_AND: return a & b;
    case PRIM_OR: return a | b;
    case PRIM_XOR: return a ^ b;
    case PRIM_SHIFT_LEFT: return shifts_out(b, type) ? 0 : (wide)(uint64_t)((uint64_t)a << (int)b);
    case PRIM_SHIFT_RIGHT: return shifts_out(b, type) ? -(a < 0) : a >> (int)b;
    default: assert(!"a primitive that takes no integers"); return 0;
    }
}

/* Given which of a < b, a == b, a > b and "either is NaN" can be so. */
static struct span compare(enum primitive primitive, bool less, bool equal, bool greater, bool unordered)
{
    switch (primitive) {
    case PRIM_EQUAL: return span_truth(less | greater | unordered, equal);
    case PRIM_NOT_EQUAL: return span_truth(equal, less | greater | unordered);
    case PRIM_LESS: return span_truth(equal | greater | unordered, less);
    case PRIM_LESS_EQUAL: return span_truth(greater | unordered, less | equal);
    case PRIM_GREATER: return span_truth(less | equal | unordered, greater);
    default: return span_truth(less | unordered, equal | greater);
    }
}

static struct span test_reals(enum primitive primitive, const struct interval *a, const struct interval *b)
{
    if (primitive == PRIM_ISNAN)
        return span_truth(!interval_is_nan(*a), a->nan);
    if (primitive == PRIM_ISINF)
        return span_truth(a->nan || a->low != a->high || !isinf(a->low), isinf(a->low) || isinf(a->high));
    bool overlap = (a->low <= b->high) & (b->low <= a->high);
    return compare(primitive, a->low<b->high, overlap, a->high> b->low, a->nan || b->nan);
}

__attribute__((noinline)) static struct span enumerate(enum primitive primitive, enum dtype type, struct span a,
                                                       struct span b)
{
    struct span result = span_of(wrap(exact(primitive, type, a.low, b.low), type));
    for (wide x = a.low; x <= a.high; x++)
        for (wide y = b.low; y <= b.high; y++)
            result = span_join(result, span_of(wrap(exact(primitive, type, x, y), type)));
    return result;
}

static struct span corners(enum primitive primitive, enum dtype type, struct span a, struct span b)
{
    struct span result = span_of(exact(primitive, type, a.low, b.low));
    result = span_join(result, span_of(exact(primitive, type, a.low, b.high)));
    result = span_join(result, span_of(exact(primitive, type, a.high, b.low)));
    return span_join(result, span_of(exact(primitive, type, a.high, b.high)));
}

static struct span multiply(enum dtype type, struct span a, struct span b)
{
    const wide half = (wide)1 << 62;
    if (a.low < -half || a.high > half || b.low < -half || b.high > half)
        return span_any(type);
    struct span by_low = span_join(span_of(a.low * b.low), span_of(a.high * b.low));
    return span_join(by_low, span_join(span_of(a.low * b.high), span_of(a.high * b.high)));
}

/* A span around the results, before they wrap. */
__attribute__((noinline)) static struct span estimate(enum primitive primitive, enum dtype type, struct span a,
                                                      struct span b)
{
    bool divisor_has_zero = b.low <= 0 && b.high >= 0;
    switch (primitive) {
    case PRIM_ABS:
        return span_join(corners(primitive, type, a, b), span_of(a.low > 0 ? a.low : a.high < 0 ? -a.high : 0));
    case PRIM_MULTIPLY: return multiply(type, a, b);
    case PRIM_FLOOR_DIVIDE: return divisor_has_zero ? span_any(type) : corners(primitive, type, a, b);
    case PRIM_REMAINDER: return (struct span){b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
    case PRIM_AND: return b.low >= 0 ? (struct span){0, b.high} : span_any(type);
    case PRIM_SHIFT_RIGHT: return b.low >= 0 ? corners(primitive, type, a, b) : span_any(type);
    case PRIM_POWER:
    case PRIM_OR:
    case PRIM_XOR:
    case PRIM_SHIFT_LEFT: return span_any(type);
    default: return corners(primitive, type, a, b);
    }
}

struct span span_apply(enum primitive primitive, enum dtype type, const struct span *a, const struct span *b)
{
    if (primitive_compares(primitive))
        return compare(primitive, a->low < b->high, (a->low <= b->high) & (b->low <= a->high), a->high > b->low, false);
    struct span second = primitive >= PRIM_ADD ? *b : span_of(0);
    if (a->low == a->high && second.low == second.high)
        return span_of(wrap(exact(primitive, type, a->low, second.low), type));
    if (a->high - a->low < ENUMERATED_MEMBERS && second.high - second.low < ENUMERATED_MEMBERS)
        return enumerate(primitive, type, *a, second);
    return span_cast(estimate(primitive, type, *a, second), type);
}

__attribute__((flatten)) void spans_apply(enum primitive primitive, enum dtype type, union item *a, const union item *b,
                                          int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        struct span result = dtype_is_float(type) ? test_reals(primitive, &a[i].real, &b[i].real)
                                                  : span_apply(primitive, type, &a[i].integer, &b[i].integer);
        a[i].integer.low = result.low;
        a[i].integer.high = result.high;
    }
}
