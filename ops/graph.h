/* A workload, checked: a graph of typed, shaped values.
 *
 *     sum(sqrt(exp(x)), axis=1)   ->   x0 = input;  v0 = exp(x0);  v1 = sqrt(v0);  v2 = sum(v1, axes {1})
 *
 * The graph is in canonical form. Equal nodes are one node, every node but an input is needed by an output, and the
 * order and names of nodes do not depend on how the user named or ordered statements. softmax, log_softmax, clip, full
 * and integer indices are written out in the kinds below. A graph is immutable and lives in its arena.
 *
 * A value of type float16 or bfloat16 is held in float32. Only NODE_CAST, NODE_UPDATE and being a result round it. */
#pragma once

#include "base/error.h"
#include "ops/dtype.h"
#include "ops/extent.h"
#include "ops/primitive.h"

enum { MAX_RANK = 16 };

/* Of any value, not counting axes of extent 0, so that strides and offsets in bytes are far from overflowing. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

struct shape {
    int rank;
    const struct extent *extents;
};

/* To "convert" an operand is to cast it to dtype_computed of the type, so without rounding to a half type. */
enum node_kind {
    NODE_INPUT,       /* graph->inputs[input] as it was at the call */
    NODE_CONSTANT,    /* rank 0: `constant` */
    NODE_SIZE,        /* rank 0: the int64 value of `size`, cast to `type` as a conversion is */
    NODE_ARANGE,      /* rank 1, int64: 0, 1, 2 ... */
    NODE_ELEMENTWISE, /* `primitive` of the operands, broadcast and converted to `operand_type` */
    NODE_CAST,        /* astype */
    NODE_REDUCE,      /* `reduction` over `axes` of the operand, converted to `operand_type` */
    NODE_MATMUL,      /* [..., M, K] by [..., K, N], both of rank 2 or more, converted to `type`; batches broadcast */
    NODE_RESHAPE,     /* the same elements in row-major order */
    NODE_BROADCAST,   /* right-aligned, to `shape` */
    NODE_TRANSPOSE,   /* axis i is the operand's axis `permutation[i]` */
    NODE_SLICE,       /* same rank: element i of an axis is the operand's `start + i * step` */
    NODE_DIAGONAL,    /* of the operand's `axis` and `second_axis`, as the last axis; offsets are sliced off before */
    NODE_CONCATENATE, /* along `axis`, of one or more operands, converted to `type` */
    NODE_TAKE,   /* operand 0 indexed along `axis` by the integers of operand 1; negative ones count from the end */
    NODE_UPDATE, /* operand 0, an input or an update of it, with `slices` set to operand 1, broadcast and cast */
};

struct slice {
    struct extent start, count;
    int64_t step;
};

union constant {
    int64_t integer; /* bool and the integer types, in range; the bits of a uint64 */
    double real;     /* exactly a value of dtype_computed of the type */
};

struct node {
    enum node_kind kind;
    int id;           /* its index in graph->nodes */
    const char *name; /* in the canonical text: "x0", "v3". Empty for a constant or size, written where it is used. */
    enum dtype type;
    struct shape shape;
    int operand_count;
    const struct node *const *operands;

    /* Two exceptions to NODE_ELEMENTWISE. The condition of PRIM_WHERE is converted to bool. And a comparison of a
     * signed integer with a uint64 has DTYPE_INT64 here, and compares the true values. */
    enum dtype operand_type;
    enum primitive primitive;
    enum reduction reduction; /* argmax and argmin give the int64 row-major index within the reduced axes */
    uint32_t axes;            /* a bit for each reduced axis of the operand; may be none */
    bool keepdims;
    int input; /* also of NODE_UPDATE */
    int axis, second_axis;
    const int *permutation;
    const struct slice *slices; /* one for each axis of operand 0 */
    union constant constant;
    struct extent size;
    bool weak; /* a Python number, or arithmetic on nothing else. Only type checking cares. */
};

/* A variable of extents. Named ones come first, in order of first use, and are the kernel's arguments. The others
 * follow from earlier ones, and give what a polynomial can't: the extent of `x[::2]`, or of a diagonal. None is
 * ever negative. */
enum size_kind { SIZE_NAMED, SIZE_MINIMUM, SIZE_FLOOR_DIVIDE };

struct size {
    enum size_kind kind;
    const char *name;   /* the user's, of SIZE_NAMED */
    struct extent a, b; /* min(a, b), or floor(a / b) with b a positive constant */
    int64_t tuned;      /* its value in this workload */
};

/* A call whose sizes make `at_least_zero` negative is refused. */
struct guard {
    struct extent at_least_zero;
    const char *reason; /* "t <= 63, for a slice to stay within its axis" */
    bool asserted;      /* no node implies it, so the canonical text states it */
};

struct input {
    const char *name; /* the user's */
    const struct node *node;
    const struct node *updated; /* its last NODE_UPDATE, or NULL */
};

/* A kernel's tensors are the inputs, then the results. Its outputs are the results, then the updated inputs. */
struct graph {
    int node_count, input_count, result_count, updated_count, size_count, named_size_count, guard_count;
    const struct node *const *nodes; /* operands before their users */
    const struct input *inputs;
    const struct node *const *results;
    const int *updated; /* indices of inputs, in order of first update */
    const struct size *sizes;
    const struct guard *guards;
    const int64_t *tuned; /* sizes[i].tuned, for extent_value */

    const char *key;        /* the canonical text, on one line: inputs, expression and the named sizes' values */
    const char *family;     /* the key without its extents and sizes' values: equal for similar workloads */
    const char *expression; /* the canonical expression alone, which parses back */
    const char *signature;  /* for people, in the user's names: "(x: float16[8, n]) -> float16[8]" */
    const char *operator;   /* the catalogue's name for it if it was given by one, else "expr" */
};

static inline int graph_tensor_count(const struct graph *graph)
{
    return graph->input_count + graph->result_count;
}

static inline const struct node *graph_tensor(const struct graph *graph, int tensor)
{
    return tensor < graph->input_count ? graph->inputs[tensor].node : graph->results[tensor - graph->input_count];
}

/* The graph that has this `key`, or NULL with `error` set. */
const struct graph *graph_from_key(struct arena *arena, const char *key, struct error *error);

/* Fills `values` (size_count) from `named` (named_size_count). Fails if a size is negative, a guard does not hold, or
 * a value's bytes overflow. */
bool graph_bind(const struct graph *graph, const int64_t *named, int64_t *values, struct error *error);

struct extent shape_elements(struct arena *arena, struct shape shape);
int64_t shape_elements_at(struct shape shape, const int64_t *values);
bool shape_equal(struct shape a, struct shape b);
