/* The elementwise primitives and the reductions. Each means what NumPy 2 says.
 *
 * A primitive is a row of the table in primitive.c, a case in the reference evaluator and one in codegen/math. */
#pragma once

#include <stdbool.h>

enum primitive {
    PRIM_ABS,
    PRIM_NEGATIVE,
    PRIM_SIGN,
    PRIM_INVERT, /* ~, which is `not` on bool */
    PRIM_EXP,
    PRIM_LOG,
    PRIM_LOG1P,
    PRIM_SQRT,
    PRIM_RSQRT,
    PRIM_TANH,
    PRIM_SIGMOID,
    PRIM_ERF,
    PRIM_SIN,
    PRIM_COS,
    PRIM_FLOOR,
    PRIM_CEIL,
    PRIM_RINT,
    PRIM_ISNAN,
    PRIM_ISINF,

    PRIM_ADD, /* `or` on bool */
    PRIM_SUBTRACT,
    PRIM_MULTIPLY, /* `and` on bool */
    PRIM_DIVIDE,
    PRIM_FLOOR_DIVIDE,
    PRIM_REMAINDER,
    PRIM_POWER, /* an integer to a negative power is truncated: 0, unless the base is 1 or -1 */
    PRIM_MAXIMUM,
    PRIM_MINIMUM,
    PRIM_AND,
    PRIM_OR,
    PRIM_XOR,
    PRIM_SHIFT_LEFT, /* a count that is negative, or not below the width, shifts every bit out */
    PRIM_SHIFT_RIGHT,
    PRIM_EQUAL,
    PRIM_NOT_EQUAL,
    PRIM_LESS,
    PRIM_LESS_EQUAL,
    PRIM_GREATER,
    PRIM_GREATER_EQUAL,

    PRIM_WHERE,
    PRIM_COUNT
};

enum reduction {
    REDUCE_SUM,
    REDUCE_PROD,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_ALL,
    REDUCE_ANY,
    REDUCE_ARGMAX,
    REDUCE_ARGMIN,
    REDUCE_COUNT
};

static inline bool primitive_compares(enum primitive primitive)
{
    return primitive >= PRIM_EQUAL && primitive <= PRIM_GREATER_EQUAL;
}

/* How a primitive's operand and result types follow from the operands' common type. */
enum type_rule {
    RULE_SAME,       /* the common type */
    RULE_NUMBER,     /* the same, and bool is an error */
    RULE_WIDEN_BOOL, /* the same, and bool becomes int8 */
    RULE_FLOAT,      /* dtype_as_float */
    RULE_DIVIDE,     /* the same for floats, else float64 */
    RULE_BITS,       /* the same, and a float is an error */
    RULE_SHIFT,      /* that, and bool becomes int8 */
    RULE_FLOAT_TEST, /* operands dtype_as_float, result bool */
    RULE_COMPARE,    /* operands the same, result bool */
    RULE_SELECT,     /* the common type of all but the first operand */
};

struct primitive_info {
    const char *name;   /* NumPy's: "floor_divide" */
    const char *symbol; /* Python's operator, "//", or NULL */
    int arity;
    enum type_rule rule;
};

const struct primitive_info *primitive_info(enum primitive primitive);

/* NumPy's names: "floor_divide", "argmax". */
const char *primitive_name(enum primitive primitive);
const char *reduction_name(enum reduction reduction);
