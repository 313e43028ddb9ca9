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

static inline double least(double a, double b)
{
    return a < b ? a : b;
}

static inline double most(double a, double b)
{
    return a > b ? a : b;
}

/* These two tell the zeros apart. */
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
    double result = value - (fabs(value) * relative + absolute);
    if (fabs(value) > 2 * absolute && fabs(value) <= DBL_MAX)
        return result;
    return isinf(value) ? value : result <= 0 && !signbit(value) ? -0.0 : result;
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

/* The range of a product or quotient that is sure of its sign, or else NaN. This is the usual case, and has no branch
 * on a sign, which would be taken at random. */
static inline struct interval signed_corners(double (*function)(double, double), struct interval a, struct interval b)
{
    double p = function(a.low, b.low), q = function(a.low, b.high);
    double r = function(a.high, b.low), s = function(a.high, b.high);
    double low = least(least(p, q), least(r, s)), high = most(most(p, q), most(r, s));
    return low * high > 0 && isfinite(p + q + r + s) ? (struct interval){low, high, a.nan || b.nan} : interval_of(NAN);
}

static inline struct interval multiply(const struct format *format, struct interval a, struct interval b, bool fused)
{
    struct interval product = signed_corners(times, a, b);
    if (interval_is_nan(product)) {
        if ((!is_bounded(a) && interval_has_zero(b)) || (!is_bounded(b) && interval_has_zero(a)))
            return a.low == a.high && b.low == b.high ? interval_of(NAN) : interval_any();
        product = corners(times, a, b);
    }
    if (fused && format->single)
        return (struct interval){single_below(product.low), -single_below(-product.high), product.nan};
    if (fused && !is_exact_product(a, b, product.low))
        return (struct interval){double_below(product.low), -double_below(-product.high), product.nan};
    return product;
}

static inline struct interval divide(const struct format *format, struct interval a, struct interval b)
{
    struct interval quotient = signed_corners(over, a, b);
    if (interval_is_nan(quotient)) {
        if ((interval_has_zero(a) && interval_has_zero(b)) || (!is_bounded(a) && !is_bounded(b)))
            return a.low == a.high && b.low == b.high ? interval_of(NAN) : interval_any();
        if (signbit(b.low) && !signbit(b.high))
            return (struct interval){-INFINITY, INFINITY, a.nan || b.nan};
        quotient = corners(over, a, b);
    }
    double ulps = DIVIDE_ULPS + !format->single;
    return widen_by(quotient, ulps * format->epsilon, ulps * format->least);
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

static inline double quick_pow(double a, double b)
{
    return b == 2 ? a * a : b == 3 ? a * a * a : pow(a, b);
}

static struct interval power_of_numbers(struct interval a, struct interval b)
{
    if (!signbit(a.low))
        return corners(quick_pow, a, b);
    if (b.low != b.high)
        return interval_any();
    struct interval result = corners(quick_pow, (struct interval){a.low, lesser(a.high, -0.0), false}, b);
    if (!signbit(a.high))
        result = join(result, corners(quick_pow, (struct interval){0, a.high, false}, b));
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

/* Loses a few of a double's digits, and none of a float's. */
static double quick_tanh(double x)
{
    return fabs(x) < 0x1p-10 ? tanh(x) : copysign(1 - 2 / (exp(2 * fabs(x)) + 1), x);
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
    return (struct interval){interval_has_zero(a) ? 0 : least(fabs(a.low), fabs(a.high)),
                             most(fabs(a.low), fabs(a.high)), a.nan};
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

static inline struct interval signum(struct interval a)
{
    struct interval result = stepped(sign, a);
    return interval_has_zero(a) && signbit(a.low) ? interval_either_zero(result) : result;
}

/* Some powers of NaN are numbers. */
__attribute__((flatten)) static void apply_power(const struct format *format, union item *a, const union item *b,
                                                 int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        item_set_real(&a[i], power(format, a[i].real, b[i].real));
}

/* A loop for each primitive, with all that it calls inlined, keeps intervals in registers. */
#define EACH(operands, result) \
    for (int64_t i = 0; i < count; i++) { \
        struct interval x = a[i].real, y = (operands) == 2 ? b[i].real : x; \
        item_set_real(&a[i], interval_is_nan(x) || interval_is_nan(y) ? interval_of(NAN) : (result)); \
    } \
    return

__attribute__((flatten)) void intervals_multiply(const struct format *format, union item *a, const union item *b,
                                                 int64_t count, bool fused)
{
    EACH(2, multiply(format, x, y, fused));
}

__attribute__((flatten)) static void apply_common(enum primitive primitive, const struct format *format, union item *a,
                                                  const union item *b, int64_t count)
{
    switch (primitive) {
    case PRIM_ABS: EACH(1, absolute(x));
    case PRIM_NEGATIVE: EACH(1, negative(x));
    case PRIM_EXP: EACH(1, rising(format, exp, -INFINITY, x));
    case PRIM_LOG: EACH(1, rising(format, log, -0.0, x));
    case PRIM_SQRT: EACH(1, rising(format, sqrt, -0.0, x));
    case PRIM_TANH: EACH(1, rising(format, format->single ? quick_tanh : tanh, -INFINITY, x));
    case PRIM_SIGMOID: EACH(1, rising(format, sigmoid, -INFINITY, x));
    case PRIM_ERF: EACH(1, rising(format, erf, -INFINITY, x));
    case PRIM_ADD: EACH(2, add(x, y));
    case PRIM_SUBTRACT: EACH(2, add(x, negative(y)));
    case PRIM_DIVIDE: EACH(2, divide(format, x, y));
    case PRIM_MAXIMUM: EACH(2, maximum(x, y));
    case PRIM_MINIMUM: EACH(2, negative(maximum(negative(x), negative(y))));
    default: assert(!"a primitive that gives no float");
    }
}

void intervals_apply(enum primitive primitive, const struct format *format, union item *a, const union item *b,
                     int64_t count)
{
    switch (primitive) {
    case PRIM_SIGN: EACH(1, signum(x));
    case PRIM_LOG1P: EACH(1, rising(format, log1p, -1, x));
    case PRIM_RSQRT: EACH(1, reciprocal_root(format, x));
    case PRIM_SIN: EACH(1, wave(format, sin, x));
    case PRIM_COS: EACH(1, wave(format, cos, x));
    case PRIM_FLOOR: EACH(1, stepped(floor, x));
    case PRIM_CEIL: EACH(1, stepped(ceil, x));
    case PRIM_RINT: EACH(1, stepped(rint, x));
    case PRIM_FLOOR_DIVIDE: EACH(2, floor_divide(format, x, y));
    case PRIM_REMAINDER: EACH(2, modulo(format, x, y));
    case PRIM_POWER: apply_power(format, a, b, count); return;
    default: apply_common(primitive, format, a, b, count);
    }
}
