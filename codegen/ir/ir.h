/* The kernel IR: small, typed, structured SSA.
 *
 *     ir_value sum = ir_float(ir, ir_vector(DTYPE_FLOAT32, 8), 0);
 *     ir_value i = ir_loop_begin(ir, ir_index(ir, 0), n, 32, &sum, 1);
 *     sum = ir_binary(ir, IR_ADD, sum, ir_load(ir, ir_type_of(sum), ir_offset(ir, x, i), 8, IR_READ_ONLY));
 *     ir_loop_end(ir, &sum, NULL);
 *
 * The builder folds constants and numbers values: asking again for a pure operation gives the same value while the
 * first is in scope. It never changes a floating-point result. A value may be used in the region that made it and in
 * those inside; constants anywhere. Operations stay in the order in which they were built, but that shuffles and
 * read-only loads move down to their first use; unused ones are dropped. Everything lives in the arena. Operands of the
 * wrong type are our own bug, and assert. */
#pragma once

#include <stdint.h>

#include "base/target.h"
#include "base/text.h"
#include "ops/dtype.h"

enum { IR_MAX_LANES = 256 };

/* One lane is a scalar; more are a power of two. DTYPE_BOOL is a mask, and is never loaded or stored. The half types
 * are only moved (load, store, shuffle, select, bitcast), apart from IR conversions where ir_has says so. */
struct ir_type {
    enum dtype element;
    int lanes;
    bool pointer;
};

#define IR_POINTER ((struct ir_type){DTYPE_UINT8, 1, true})
#define IR_INDEX ((struct ir_type){DTYPE_INT64, 1, false})

static inline struct ir_type ir_vector(enum dtype element, int lanes)
{
    return (struct ir_type){element, lanes, false};
}

/* Operands have one type, whose signedness selects the instruction. Integers wrap. */
enum ir_op {
    IR_NEGATE,
    IR_ABS,
    IR_NOT,
    IR_SQRT,
    IR_FLOOR, /* these three need IR_HAS_ROUNDING */
    IR_CEIL,
    IR_RINT,
    IR_SATURATE,            /* to [0, 1], with NaN giving 0. These five are for float32, and need IR_HAS_ESTIMATES. */
    IR_ESTIMATE_EXP2,       /* within 2 ulp, and exact at 0; a subnormal result is 0 */
    IR_ESTIMATE_RECIPROCAL, /* within 1 ulp, and exact at powers of two; a subnormal operand or result is 0 */
    IR_ESTIMATE_SQRT,       /* within a part in 2^23 */
    IR_ESTIMATE_RSQRT,      /* within a part in 2^22.9 */

    IR_ADD,
    IR_SUBTRACT,
    IR_MULTIPLY,
    IR_DIVIDE,    /* integers truncate; dividing them by 0, or the lowest by -1, is undefined */
    IR_REMAINDER, /* integers only, likewise */
    IR_MIN,       /* a < b ? a : b, so b if either is NaN */
    IR_MAX,       /* a > b ? a : b */
    IR_LEAST,     /* NaN if either is, and -0 is below 0. These two are for float32, and need IR_HAS_EXTREMES. */
    IR_GREATEST,
    IR_AND,
    IR_OR,
    IR_XOR,
    IR_SHIFT_LEFT, /* by less than the width */
    IR_SHIFT_RIGHT,
    IR_SCALE, /* a * 2^floor(b), rounded once; needs IR_HAS_SCALE */

    IR_EQUAL, /* these give masks; only IR_NOT_EQUAL and IR_UNORDERED hold for NaN */
    IR_NOT_EQUAL,
    IR_LESS,
    IR_LESS_EQUAL,
    IR_UNORDERED,
    IR_OP_COUNT
};

/* What the target does in instructions. Without them codegen/math builds the same from others. */
enum ir_feature {
    IR_HAS_FMA,
    IR_HAS_ROUNDING,
    IR_HAS_FLOAT16_CONVERSION,
    IR_HAS_BFLOAT16_ROUNDING,
    IR_HAS_SATURATION,
    IR_HAS_SCALE,
    IR_HAS_ESTIMATES,
    IR_HAS_EXTREMES,
    IR_HAS_MASKED_ACCESS,
    IR_HAS_MASKED_ARITHMETIC, /* a select between an operation and its operand costs nothing */
};

enum ir_access {
    IR_PLAIN,
    IR_READ_ONLY, /* a load of memory that nothing writes during the call: it is numbered, and may leave its loop */
    IR_STREAMING, /* a store around the caches: all lanes, 16 bytes or more, aligned to min(its size, a register's) */
};

struct ir;
typedef const struct ir_node *ir_value;

struct ir *ir_create(struct arena *arena, const struct target *target);
bool ir_has(const struct ir *ir, enum ir_feature feature);
struct ir_type ir_type_of(ir_value value);

/* Whether the value is an integer or mask constant with all lanes equal; or a float one. */
bool ir_is_int(ir_value value, int64_t *constant);
bool ir_is_float(ir_value value, double *constant);

/* Functions. An exported one is the symbol PREFIX_name, with the prefix given when the module is compiled. One that is
 * not can be called by functions begun later. `parameters` receives the values. Every function ends with a result. */
struct ir_function *ir_function_begin(struct ir *ir, const char *name, bool exported, const struct ir_type *types,
                                      ir_value *parameters, int count);
void ir_function_end(struct ir *ir, ir_value result);
ir_value ir_call(struct ir *ir, const struct ir_function *function, const ir_value *arguments, int count);

/* Constants. ir_int wraps to the type, and gives the bits of a half type. ir_float rounds to float32 or float64. */
ir_value ir_int(struct ir *ir, struct ir_type type, int64_t value);
ir_value ir_float(struct ir *ir, struct ir_type type, double value);
ir_value ir_index(struct ir *ir, int64_t value);
ir_value ir_ints(struct ir *ir, struct ir_type type, const int64_t *lanes);
ir_value ir_table(struct ir *ir, const void *bytes, size_t size); /* a pointer to a read-only copy, aligned to 64 */

/* An index that a CPU's code reads from its object's constants, so that the same code serves for any other value. It is
 * numbered by its name and value, and never folded. */
ir_value ir_dial(struct ir *ir, const char *name, int64_t value);

ir_value ir_unary(struct ir *ir, enum ir_op op, ir_value a);
ir_value ir_binary(struct ir *ir, enum ir_op op, ir_value a, ir_value b);
ir_value ir_multiply_add(struct ir *ir, ir_value a, ir_value b, ir_value c); /* rounded once with IR_HAS_FMA */
ir_value ir_select(struct ir *ir, ir_value mask, ir_value a, ir_value b);    /* the mask has 1 lane, or theirs */
ir_value ir_any(struct ir *ir, ir_value mask);                               /* one lane: whether any is set */

/* As in C, keeping the lanes: a mask gives 0 or 1, and to a mask is `!= 0`. A float out of an integer's range gives
 * some value; but with IR_HAS_SATURATION, float32 to int32 or uint32 gives the nearest, and 0 for NaN. Between float16
 * and float32 it needs IR_HAS_FLOAT16_CONVERSION, and from float32 to bfloat16 IR_HAS_BFLOAT16_ROUNDING. */
ir_value ir_convert(struct ir *ir, ir_value value, enum dtype element);
ir_value ir_bitcast(struct ir *ir, ir_value value, struct ir_type type); /* of equal size; a pointer to IR_INDEX too */

/* Lane i of the result is lane `picks[i]` of a followed by b, or any value for -1. `b` is NULL or has a's type. Either
 * side may have one lane, so this also extracts, widens and joins. */
ir_value ir_shuffle(struct ir *ir, ir_value a, ir_value b, const int *picks, int lanes);
ir_value ir_join(struct ir *ir, const ir_value *parts, int count); /* a power of two of equal vectors, end to end */
ir_value ir_splat(struct ir *ir, ir_value scalar, int lanes);
ir_value ir_extract(struct ir *ir, ir_value vector, int lane);
ir_value ir_insert(struct ir *ir, ir_value vector, ir_value scalar, int lane);

/* Memory needs only its element's alignment. An access touches the first `count` lanes and no byte beyond; a load
 * gives 0 in the rest. Fewer than all lanes need IR_HAS_MASKED_ACCESS. IR_POINTER can be loaded too. */
ir_value ir_offset(struct ir *ir, ir_value pointer, ir_value bytes);
ir_value ir_load(struct ir *ir, struct ir_type type, ir_value pointer, int count, enum ir_access access);
void ir_store(struct ir *ir, ir_value pointer, ir_value value, int count, enum ir_access access);
void ir_prefetch(struct ir *ir, ir_value pointer); /* any address */
void ir_fence(struct ir *ir);                      /* orders earlier streaming stores before later stores */
ir_value ir_stack(struct ir *ir, int bytes);       /* a small slot that lasts as long as the function; aligned to 64 */

/* for (i = from; i < to; i += step), on IR_INDEX, with a positive step. Returns i. `carried` is read and rewritten by
 * both calls: first values to those inside, then next values to the last ones. The loop also ends after an iteration
 * in which the one-lane mask `stop` is set, if that is not NULL. */
ir_value ir_loop_begin(struct ir *ir, ir_value from, ir_value to, int64_t step, ir_value *carried, int count);
void ir_loop_end(struct ir *ir, ir_value *carried, ir_value stop);

/* ir_else, which is optional, takes the first branch's `carried` and puts back those given to ir_if_begin. */
void ir_if_begin(struct ir *ir, ir_value condition, const ir_value *carried, int count);
void ir_if_rarely_begin(struct ir *ir, ir_value condition, const ir_value *carried, int count); /* put out of line */
void ir_else(struct ir *ir, ir_value *carried);
void ir_if_end(struct ir *ir, ir_value *carried);

/* For whoever reads the printed IR; neither is part of the hash. A value keeps its first name, and a constant has none.
 */
void ir_comment(struct ir *ir, const char *remark);
void ir_name(struct ir *ir, ir_value value, const char *name);

/* Of the finished module. The hash covers the target's architecture, level and CPU, and is the same on every run. */
uint64_t ir_hash(struct ir *ir);
uint64_t ir_code_hash(struct ir *ir);                     /* of all but the values of its dials */
const int64_t *ir_dial_values(struct ir *ir, int *count); /* in the order of its object */
void ir_print(struct ir *ir, struct text *text);
