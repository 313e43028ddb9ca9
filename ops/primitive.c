#include "ops/primitive.h"

#include <stddef.h>

static const struct primitive_info PRIMITIVES[PRIM_COUNT] = {
    [PRIM_ABS] = {"abs", NULL, 1, RULE_SAME},
    [PRIM_NEGATIVE] = {"negative", "-", 1, RULE_NUMBER},
    [PRIM_SIGN] = {"sign", NULL, 1, RULE_NUMBER},
    [PRIM_INVERT] = {"invert", "~", 1, RULE_BITS},
    [PRIM_EXP] = {"exp", NULL, 1, RULE_FLOAT},
    [PRIM_LOG] = {"log", NULL, 1, RULE_FLOAT},
    [PRIM_LOG1P] = {"log1p", NULL, 1, RULE_FLOAT},
    [PRIM_SQRT] = {"sqrt", NULL, 1, RULE_FLOAT},
    [PRIM_RSQRT] = {"rsqrt", NULL, 1, RULE_FLOAT},
    [PRIM_TANH] = {"tanh", NULL, 1, RULE_FLOAT},
    [PRIM_SIGMOID] = {"sigmoid", NULL, 1, RULE_FLOAT},
    [PRIM_ERF] = {"erf", NULL, 1, RULE_FLOAT},
    [PRIM_SIN] = {"sin", NULL, 1, RULE_FLOAT},
    [PRIM_COS] = {"cos", NULL, 1, RULE_FLOAT},
    [PRIM_FLOOR] = {"floor", NULL, 1, RULE_SAME},
    [PRIM_CEIL] = {"ceil", NULL, 1, RULE_SAME},
    [PRIM_RINT] = {"rint", NULL, 1, RULE_FLOAT},
    [PRIM_ISNAN] = {"isnan", NULL, 1, RULE_FLOAT_TEST},
    [PRIM_ISINF] = {"isinf", NULL, 1, RULE_FLOAT_TEST},

    [PRIM_ADD] = {"add", "+", 2, RULE_SAME},
    [PRIM_SUBTRACT] = {"subtract", "-", 2, RULE_NUMBER},
    [PRIM_MULTIPLY] = {"multiply", "*", 2, RULE_SAME},
    [PRIM_DIVIDE] = {"divide", "/", 2, RULE_DIVIDE},
    [PRIM_FLOOR_DIVIDE] = {"floor_divide", "//", 2, RULE_WIDEN_BOOL},
    [PRIM_REMAINDER] = {"remainder", "%", 2, RULE_WIDEN_BOOL},
    [PRIM_POWER] = {"power", "**", 2, RULE_WIDEN_BOOL},
    [PRIM_MAXIMUM] = {"maximum", NULL, 2, RULE_SAME},
    [PRIM_MINIMUM] = {"minimum", NULL, 2, RULE_SAME},
    [PRIM_AND] = {"bitwise_and", "&", 2, RULE_BITS},
    [PRIM_OR] = {"bitwise_or", "|", 2, RULE_BITS},
    [PRIM_XOR] = {"bitwise_xor", "^", 2, RULE_BITS},
    [PRIM_SHIFT_LEFT] = {"left_shift", "<<", 2, RULE_SHIFT},
    [PRIM_SHIFT_RIGHT] = {"right_shift", ">>", 2, RULE_SHIFT},
    [PRIM_EQUAL] = {"equal", "==", 2, RULE_COMPARE},
    [PRIM_NOT_EQUAL] = {"not_equal", "!=", 2, RULE_COMPARE},
    [PRIM_LESS] = {"less", "<", 2, RULE_COMPARE},
    [PRIM_LESS_EQUAL] = {"less_equal", "<=", 2, RULE_COMPARE},
    [PRIM_GREATER] = {"greater", ">", 2, RULE_COMPARE},
    [PRIM_GREATER_EQUAL] = {"greater_equal", ">=", 2, RULE_COMPARE},

    [PRIM_WHERE] = {"where", NULL, 3, RULE_SELECT},
};

static const char *const REDUCTIONS[REDUCE_COUNT] = {
    [REDUCE_SUM] = "sum", [REDUCE_PROD] = "prod",     [REDUCE_MEAN] = "mean",
    [REDUCE_MAX] = "max", [REDUCE_MIN] = "min",       [REDUCE_ALL] = "all",
    [REDUCE_ANY] = "any", [REDUCE_ARGMAX] = "argmax", [REDUCE_ARGMIN] = "argmin",
};

const struct primitive_info *primitive_info(enum primitive primitive)
{
    return &PRIMITIVES[primitive];
}

const char *primitive_name(enum primitive primitive)
{
    return PRIMITIVES[primitive].name;
}

const char *reduction_name(enum reduction reduction)
{
    return REDUCTIONS[reduction];
}
