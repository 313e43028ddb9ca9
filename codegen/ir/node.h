/* The finished IR, as the printer and the back ends read it.
 *
 * A module is one flat list, so that nothing needs recursion to walk it. Markers bracket the regions:
 *
 *     FUNCTION PARAMETER* ... END
 *     LOOP CARRIED* ... END RESULT*
 *     IF ... ELSE ... END RESULT*
 *
 * Constants, tables and dials belong to no region, and are met only as operands. Other operands come before their
 * users, but for those marked "later" below, which are read at the END. A function comes before its callers. */
#pragma once

#include "codegen/ir/ir.h"

/* Beside each: its operands; and the other fields that it uses. Their numbers are hashed, so new ones go last. */
enum ir_kind {
    NODE_CONSTANT,     /* see ir_lane_bits */
    NODE_TABLE,        /* `data` */
    NODE_UNARY,        /* a; `op` */
    NODE_BINARY,       /* a, b; `op` */
    NODE_MULTIPLY_ADD, /* a, b, c, of a float type: rounded once */
    NODE_SELECT,       /* mask, a, b */
    NODE_ANY,          /* mask */
    NODE_CONVERT,      /* a: never to a mask, nor between integers of one size */
    NODE_BITCAST,      /* a */
    NODE_SHUFFLE,      /* a, and perhaps b; `data` has an int for each lane */
    NODE_INSERT,       /* vector, scalar; `number` is the lane */
    NODE_FUNNEL,       /* low, high, count */
    NODE_WORD,         /* the position of one of an entry's words */
    NODE_COORDINATE,   /* `number` is an ir_coordinate */
    NODE_OFFSET,       /* pointer, bytes */
    NODE_LOAD,         /* pointer, and on a GPU perhaps a mask; `number` lanes, `access` */
    NODE_STORE,        /* pointer, value, and likewise; `number` lanes, `access` */
    NODE_PREFETCH,     /* pointer */
    NODE_FENCE,
    NODE_BARRIER,
    NODE_AWAIT,
    NODE_EXCHANGE,  /* a; `number` is the distance */
    NODE_SHARED,    /* `number` bytes */
    NODE_STACK,     /* `number` bytes */
    NODE_CALL,      /* the arguments; `function` */
    NODE_FUNCTION,  /* the result (later), unless it is an entry; `function` */
    NODE_PARAMETER, /* `number` is its position; `opener` */
    NODE_LOOP,      /* from, to, and perhaps stop (later); `number` is the step. Its value is the index. */
    NODE_CARRIED,   /* the first value, the next (later); `opener` */
    NODE_IF,        /* condition; `number` is 1 if it rarely holds */
    NODE_ELSE,      /* `opener` */
    NODE_END,       /* `opener` */
    NODE_RESULT,    /* its value if the loop or first branch ran, and if it did not; `opener` */
    NODE_COMMENT,   /* `name` */
    NODE_DIAL,      /* `number` is its value, and `data` its name */
};

enum ir_coordinate { COORDINATE_THREAD, COORDINATE_BLOCK, COORDINATE_BLOCK_COUNT };

struct ir_node {
    enum ir_kind kind;
    enum ir_op op;
    enum ir_access access;
    struct ir_type type;
    bool is_entered; /* of a LOOP: whether its bounds show that it runs */
    int id;          /* unique in the module, and below the listing's id_count */
    int operand_count;
    ir_value *operands;
    int64_t number;
    const void *data;
    size_t size; /* of `data`, in bytes */
    const struct ir_function *function;
    ir_value opener;                /* the FUNCTION, LOOP or IF that it is a part of */
    const struct ir_region *region; /* the innermost that it lies in, or NULL */
    const char *name;               /* or NULL */
    uint64_t hash;                  /* of a numbered node; a constant's or table's depends on its contents alone */
};

struct ir_function {
    const char *name;
    bool exported;
    bool has_effects;
    const struct ir_type *parameters;
    int parameter_count;
    struct ir_type result;
    int threads, word_count, resident_blocks; /* of a GPU's entry; else 0 */
    ir_value opener;
};

/* What is left of a module without its dead code. */
struct ir_listing {
    const struct target *target;
    ir_value *nodes;
    int count;
    int operation_count; /* without the comments */
    int id_count;
    const int *uses; /* by id: how often it is an operand; for a FUNCTION, how often it is called */
    ir_value *dials; /* in order of first use */
    int dial_count;
};

/* Every function must have ended. The result lives in the module's arena. */
const struct ir_listing *ir_list(struct ir *ir);

/* A lane of a constant: an integer extended to 64 bits as its signedness says, or a float's bits. */
static inline uint64_t ir_lane_bits(ir_value constant, int lane)
{
    const uint64_t *bits = constant->data;
    return bits[constant->size == sizeof *bits ? 0 : lane];
}

/* The same of a float32 or float64 constant, as a number. */
double ir_lane_float(ir_value constant, int lane);

static inline bool ir_same_type(struct ir_type a, struct ir_type b)
{
    return a.element == b.element && a.lanes == b.lanes && a.pointer == b.pointer;
}

static inline int ir_type_bytes(struct ir_type type)
{
    return type.pointer ? (int)sizeof(int64_t) : dtype_bytes(type.element) * type.lanes;
}

static inline bool ir_is_splat(ir_value value)
{
    return value->kind == NODE_SHUFFLE && value->operand_count == 1 && value->operands[0]->type.lanes == 1;
}

/* What a pointer was made from. On a GPU, all that are selected or carried together lie in one kind of memory. */
static inline ir_value ir_origin(ir_value pointer)
{
    while (pointer->kind == NODE_OFFSET || pointer->kind == NODE_SELECT || pointer->kind == NODE_CARRIED
           || pointer->kind == NODE_RESULT)
        pointer = pointer->operands[pointer->kind == NODE_SELECT];
    return pointer;
}

/* Of a load or a store: the mask that it depends on, or NULL. */
static inline ir_value ir_access_mask(ir_value access)
{
    int position = access->kind == NODE_STORE ? 2 : 1;
    return access->operand_count > position ? access->operands[position] : NULL;
}

/* Whether it depends on its operands alone, and changes nothing. */
static inline bool ir_is_pure(ir_value value)
{
    return value->kind <= NODE_OFFSET || (value->kind == NODE_LOAD && value->access == IR_READ_ONLY);
}
