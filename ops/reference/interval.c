#include "ops/reference/interval.h"

#include <assert.h>
#include <float.h>
#include <stdint.h>
#include <string.h>

/* Errors, in units of the last place. */
enum {
    FUNCTION_ULPS = 4, /* the documented accuracy */
    DIVIDE_ULPS = 2,   /* a product with the reciprocal */
    LIBRARY_ULPS =
        3, /* of this file's own results, which matters only where they have no more digits than a kernel's */
};

const struct format *format_of(enum dtype type)
{
    static const struct format single = {true, FLT_EPSILON, FLT_TRUE_MIN, FLT_MIN, FLT_MAX};
    static const struct format full = {false, DBL_EPSILON, DBL_TRUE_MIN, DBL_MIN, DBL_MAX};
    return type == DTYPE_FLOAT64 ? &full : &single;
}

static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double lesser(double a, double b)
{
    return a == b ? double_of(bits_of(a) | bits_of(b)) : a < b ? a : b;
}

static inline double greater(double a, double b)
{
    return a == b ? double_of(bits_of(a) & bits_of(b)) : a > b ? a : b;
}

static inline bool is_point(struct interval a)
{
    return bits_of(a.low) == bits_of(a.high);
}

static inline bool is_bounded(struct interval a)
{
    return a.low >= -DBL_MAX && a.high <= DBL_MAX;
}

static inline struct interval or_nan(struct interval a, bool nan)
{
    a.nan |= nan;
    return a;
}

static inline struct interval negative(struct interval a)
{
    return (struct interval){-a.high, -a.low, a.nan};
}

static inline struct interval join(struct interval a, struct interval b)
{
    if (interval_is_nan(a) || interval_is_nan(b))
        return or_nan(interval_is_nan(a) ? b : a, true);
    return (struct interval){lesser(a.low, b.low), greater(a.high, b.high), a.nan || b.nan};
}

struct interval interval_join(struct interval a, struct interval b)
{
    return join(a, b);
}

bool interval_contains(struct interval a, double value)
{
    if (isnan(value) || interval_is_nan(a))
        return isnan(value) && a.nan;
    return bits_of(lesser(a.low, value)) == bits_of(a.low) && bits_of(greater(a.high, value)) == bits_of(a.high);
}

/* The range of a function that keeps or reverses the order of each operand. */
static inline struct interval corners(double (*function)(double, double), struct interval a, struct interval b)
{
    struct interval result = interval_of(function(a.low, b.low));
    if (!is_point(a))
        result = join(result, interval_of(function(a.high, b.low)));
    if (!is_point(b))
        result = join(result, interval_of(function(a.low, b.high)));
    if (!is_point(a) && !is_point(b))
        result = join(result, interval_of(function(a.high, b.high)));
    return or_nan(result, a.nan || b.nan);
}

/* An error never changes a sign, except that of zero, and an infinity has none. */
static inline double lowered(double value, double relative, double absolute)
{
    if (isinf(value))
        return value;
    double result = value - (fabs(value) * relative + absolute);
    return result <= 0 && !signbit(value) ? -0.0 : result;
}

static inline struct interval widen_by(struct interval a, double relative, double absolute)
{
    return (struct interval){lowered(a.low, relative, absolute), -lowered(-a.high, relative, absolute), a.nan};
}

static inline struct interval widen_function(const struct format *format, struct interval a)
{
    double ulps = FUNCTION_ULPS + (format->single ? 0 : LIBRARY_ULPS);
    if (!is_point(a) || !(fabs(a.low) >= format->least_normal))
        return widen_by(a, ulps * format->epsilon, ulps * format->least);
    /* The last place of one value is known, and is up to half of what the relative bound takes it to be. */
    return widen_by(a, 0, ulps * format->epsilon * double_of(bits_of(a.low) & bits_of(INFINITY)));
}

static inline struct interval add(struct interval a, struct interval b)
{
    double low = a.low + b.low, high = a.high + b.high;
    bool opposed = (a.high == INFINITY && b.low == -INFINITY) || (a.low == -INFINITY && b.high == INFINITY);
    return (struct interval){isnan(low) ? high : low, isnan(high) ? low : high, a.nan || b.nan || opposed};
}

static double times(double a, double b)
{
    return a * b;
}

static double over(double a, double b)
{
    return a / b;
}

/* The greatest float32 that is at most `value`. No branch, since it would be taken at random. */
static inline double single_below(double value)
{
    float rounded = (float)value;
    int32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    bits -= (rounded > value) * (bits >> 31 | 1);
    memcpy(&rounded, &bits, sizeof rounded);
    return rounded;
}

static double double_below(double value)
{
    return bits_of(value) == 0 ? value : nextafter(value, -INFINITY);
}

/* Whether a product of doubles is surely not rounded. */
static bool is_exact_product(struct interval a, struct interval b, double product)
{
    const uint64_t low_half = (1U << 27) - 1;
    if ((a.low == a.high && (a.low == 0 || isinf(a.low))) || (b.low == b.high && (b.low == 0 || isinf(b.low))))
        return true;
    return is_point(a) && is_point(b) && isnormal(product) && !((bits_of(a.low) | bits_of(b.low)) & low_half);
}

struct interval interval_multiply(const struct format *format, struct interval a, struct interval b, bool fused)
{
    if (interval_is_nan(a) || interval_is_nan(b))
        return interval_of(NAN);
    bool undefined = (!is_bounded(a) && interval_has_zero(b)) || (!is_bounded(b) && interval_has_zero(a));
    if (undefined)
        return a.low == a.high && b.low == b.high ? interval_of(NAN) : interval_any();
    struct interval product = corners(times, a, b);
    if (fused && format->single)
        return (struct interval){single_below(product.low), -single_below(-product.high), product.nan};
    if (fused && !is_exact_product(a, b, product.low))
        return (struct interval){double_below(product.low), -double_below(-product.high), product.nan};
    return product;
}

static inline struct interval divide(const struct format *format, struct interval a, struct interval b)
{
    bool undefined = (interval_has_zero(a) && interval_has_zero(b)) || (!is_bounded(a) && !is_bounded(b));
    if (undefined)
        return a.low == a.high && b.low == b.high ? interval_of(NAN) : interval_any();
    if (signbit(b.low) && !signbit(b.high))
        return (struct interval){-INFINITY, INFINITY, a.nan || b.nan};
    double ulps = DIVIDE_ULPS + !format->single;
    return widen_by(corners(over, a, b), ulps * format->epsilon, ulps * format->least);
}

static double python_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double python_floor_divide(double a, double b)
{
    if (b == 0)
        return a / b;
    double rest = fmod(a, b);
    return rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
}

static struct interval floor_divide(const struct format *format, struct interval a, struct interval b)
{
    bool steady = is_bounded(a) && !interval_has_zero(b);
    if (!steady && !(is_point(a) && is_point(b)))
        return interval_any();
    /* Only a quotient with more digits than its type can be off, and then to another whole number. */
    struct interval result = widen_function(format, corners(python_floor_divide, a, b));
    return interval_either_zero((struct interval){ceil(result.low), floor(result.high), result.nan});
}

static struct interval modulo(const struct format *format, struct interval a, struct interval b)
{
    if (!is_point(a) || !is_point(b)) {
        if (!is_bounded(a) || interval_has_zero(b))
            return interval_any();
        struct interval quotient = floor_divide(format, a, b);
        if (quotient.low != quotient.high || isinf(quotient.low))
            return interval_either_zero(join(or_nan(interval_of(0), a.nan), b));
    }
    struct interval result = corners(python_remainder, a, b);
    return widen_function(format, result);
}

static struct interval power_of_numbers(struct interval a, struct interval b)
{
    if (!signbit(a.low))
        return corners(pow, a, b);
    if (b.low != b.high)
        return interval_any();
    struct interval result = corners(pow, (struct interval){a.low, lesser(a.high, -0.0), false}, b);
    if (!signbit(a.high))
        result = join(result, corners(pow, (struct interval){0, a.high, false}, b));
    /* Between -inf and -0, which have powers, lie numbers that have none. And NumPy takes x ** 0.5 for a root. */
    bool may_be_root = a.low < 0 && (a.high > -INFINITY || b.low == 0.5);
    return or_nan(result, may_be_root && b.low != floor(b.low));
}

static struct interval power(const struct format *format, struct interval a, struct interval b)
{
    struct interval result = interval_of(NAN);
    if (interval_is_nan(a) && b.low == 0 && b.high == 0)
        return or_nan(interval_of(1), b.nan);
    if (interval_is_nan(b) && a.low == 1 && a.high == 1)
        return or_nan(interval_of(1), a.nan);
    if (!interval_is_nan(a) && !interval_is_nan(b))
        result = or_nan(power_of_numbers(a, b), a.nan || b.nan);
    if ((a.nan && interval_has_zero(b)) || (b.nan && a.low <= 1 && a.high >= 1))
        result = join(result, interval_of(1));
    /* The relative bound also covers a power of up to 8 that is multiplied out. */
    double ulps = FUNCTION_ULPS + (format->single ? 0 : LIBRARY_ULPS);
    return widen_by(result, ulps * format->epsilon, ulps * format->least);
}

static inline struct interval stepped(double (*function)(double), struct interval a)
{
    double low = function(a.low);
    return (struct interval){low, is_point(a) ? low : function(a.high), a.nan};
}

/* A rising function of the numbers from `start` on. */
static inline struct interval rising(const struct format *format, double (*function)(double), double start,
                                     struct interval a)
{
    if (a.high < start)
        return interval_of(NAN);
    if (a.low < start)
        a = (struct interval){start, a.high, true};
    struct interval result = stepped(function, a);
    /* The library's rounding can put the results of two neighbours out of order. */
    return widen_function(format,
                          result.low > result.high ? (struct interval){result.high, result.low, a.nan} : result);
}

static double sigmoid(double x)
{
    double small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

static double negative_rsqrt(double x)
{
    return -1 / sqrt(fabs(x));
}

static struct interval reciprocal_root(const struct format *format, struct interval a)
{
    struct interval result = negative(rising(format, negative_rsqrt, 0, a));
    if (!signbit(a.low) || a.high < 0)
        return result;
    struct interval of_negative_zero = {-INFINITY, -INFINITY, result.nan};
    return signbit(a.high) ? of_negative_zero : join(of_negative_zero, result);
}

/* sin or cos, whose slope is at most 1. */
static struct interval wave(const struct format *format, double (*function)(double), struct interval a)
{
    if (is_point(a))
        return widen_function(format, or_nan(interval_of(function(a.low)), a.nan));
    if (!is_bounded(a))
        return widen_function(format, (struct interval){-1, 1, true});
    double middle = a.low / 2 + a.high / 2, radius = fmax(a.high - middle, middle - a.low), value = function(middle);
    radius += LIBRARY_ULPS * DBL_EPSILON * fabs(value);
    return widen_function(format, (struct interval){fmax(value - radius, -1), fmin(value + radius, 1), a.nan});
}

static double sign(double x)
{
    return (x > 0) - (x < 0);
}

static inline struct interval absolute(struct interval a)
{
    double low = fabs(a.low), high = fabs(a.high), least = low < high ? low : high;
    return (struct interval){interval_has_zero(a) ? 0 : least, low > high ? low : high, a.nan};
}

static inline struct interval maximum(struct interval a, struct interval b)
{
    struct interval result = {a.low > b.low ? a.low : b.low, a.high > b.high ? a.high : b.high, a.nan || b.nan};
    if (result.low != 0 && result.high != 0)
        return result;
    if (interval_has_zero(a) && interval_has_zero(b))
        return interval_either_zero(result);
    return result;
}

struct interval interval_apply(enum primitive primitive, const struct format *format, const struct interval *a,
                               const struct interval *b)
{
    if (primitive == PRIM_POWER)
        return power(format, *a, *b);
    if (interval_is_nan(*a) || (primitive >= PRIM_ADD && interval_is_nan(*b)))
        return interval_of(NAN);
    switch (primitive) {
    case PRIM_ABS: return absolute(*a);
    case PRIM_NEGATIVE: return negative(*a);
    case PRIM_SIGN:
        return interval_has_zero(*a) && signbit(a->low) ? interval_either_zero(stepped(sign, *a)) : stepped(sign, *a);
    case PRIM_EXP: return rising(format, exp, -INFINITY, *a);
    case PRIM_LOG: return rising(format, log, -0.0, *a);
    case PRIM_LOG1P: return rising(format, log1p, -1, *a);
    case PRIM_SQRT: return rising(format, sqrt, -0.0, *a);
    case PRIM_RSQRT: return reciprocal_root(format, *a);
    case PRIM_TANH: return rising(format, tanh, -INFINITY, *a);
    case PRIM_SIGMOID: return rising(format, sigmoid, -INFINITY, *a);
    case PRIM_ERF: return rising(format, erf, -INFINITY, *a);
    case PRIM_SIN: return wave(format, sin, *a);
    case PRIM_COS: return wave(format, cos, *a);
    case PRIM_FLOOR: return stepped(floor, *a);
    case PRIM_CEIL: return stepped(ceil, *a);
    case PRIM_RINT: return stepped(rint, *a);
    case PRIM_ADD: return add(*a, *b);
    case PRIM_SUBTRACT: return add(*a, negative(*b));
    case PRIM_MULTIPLY: return interval_multiply(format, *a, *b, true);
    case PRIM_DIVIDE: return divide(format, *a, *b);
    case PRIM_FLOOR_DIVIDE: return floor_divide(format, *a, *b);
    case PRIM_REMAINDER: return modulo(format, *a, *b);
    case PRIM_MAXIMUM: return maximum(*a, *b);
    case PRIM_MINIMUM: return negative(maximum(negative(*a), negative(*b)));
    default: assert(!"a primitive that gives no float"); return interval_any();
    }
}
