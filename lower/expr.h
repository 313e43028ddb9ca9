/* Scalar expressions over the axes of a group, and the affine forms that address memory.
 *
 *     transpose(x)[a0, a1] + 1   ->   APPLY add (LOAD x[1*a0 + 8*a1], CONSTANT 1)
 *
 * Both are interned in the group's pool, so equal ones are one pointer, and "the same value at the same point" is a
 * comparison of pointers. Types are those of the machine: a half type here is 16 bits, and a bool in memory is uint8.
 */
#pragma once

#include "base/map.h"
#include "ops/graph.h"

/* A set of axes is a uint32_t. */
enum { MAX_AXES = 32 };

#define FOR_AXES(axis, set) for (int(axis) = axes_next(set, 0); (axis) < MAX_AXES; (axis) = axes_next(set, (axis) + 1))

/* The set of one axis, or of none for -1. */
static inline uint32_t axis_bit(int axis)
{
    return axis < 0 ? 0 : (uint32_t)1 << axis;
}

static inline int axes_next(uint32_t set, int from)
{
    return from >= 0 && from < MAX_AXES && set >> from ? from + __builtin_ctz(set >> from) : MAX_AXES;
}

/* The innermost of a set, or -1. */
static inline int axes_last(uint32_t set)
{
    return set ? MAX_AXES - 1 - __builtin_clz(set) : -1;
}

/* The last of them that comes before `axis`, or -1. */
static inline int axis_before(uint32_t axes, int axis)
{
    return axes_last(axes & (axis_bit(axis) - 1));
}

struct term {
    int axis;                 /* or -1, and then: */
    const struct expr *value; /* an EXPR_CHECKED, for an index that comes from data */
    struct extent coefficient;
};

struct affine {
    struct extent offset;
    int term_count;
    const struct term *terms; /* axes in order, then values; no coefficient is 0 */
    uint32_t axes;            /* all that it depends on, also through values */
};

struct buffer {
    int tensor; /* the kernel's argument, or -1 for scratch memory */
    enum dtype type;
    struct shape shape;
    bool read_only;
    const char *name;
};

struct access {
    const struct buffer *buffer;
    const struct affine *index;             /* in elements */
    const struct affine *const *subscripts; /* for dependence tests; NULL after a reshape, and in a finished group */
};

enum expr_kind {
    EXPR_CONSTANT,
    EXPR_INDEX,   /* the value of access.index, an int64 */
    EXPR_LOAD,    /* its operands are the values in its index, as with EXPR_INDEX */
    EXPR_APPLY,   /* `primitive`, on operands as math_apply takes them */
    EXPR_CAST,    /* as math_cast */
    EXPR_RANK,    /* as math_rank: from a half type to an integer that sorts as it does, or back */
    EXPR_CHECKED, /* the operand as an index below `limit`: wrapped if negative, and reported and 0 if out of range */
    EXPR_PIECES,  /* operand i where bounds[i] <= `axis` < bounds[i + 1]. Elsewhere it must not be evaluated. */
    EXPR_RESULT,  /* of the group's `reducer`, at this point of the parallel axes */
};

struct expr {
    enum expr_kind kind;
    enum dtype type;
    int operand_count;
    const struct expr *const *operands;

    enum primitive primitive;
    union constant constant; /* of EXPR_CHECKED, 1 if it is pinned: it may not be computed outside the innermost loop */
    struct access access;
    struct extent limit;
    int axis, reducer;
    const struct extent *bounds;
    const struct node *source; /* the graph's value that it first stood for; of a load, the one that it reads */

    int id;        /* from 0, in its pool */
    uint32_t axes; /* that it depends on */
    int stage;     /* the first in which it can be evaluated: one past those of its results */
    int depth;
};

struct pool {
    struct arena *arena;
    struct map affines, exprs;
    int expr_count;
    struct text key;
};

struct pool *pool_create(struct arena *arena);

const struct affine *affine_constant(struct pool *pool, struct extent offset);
const struct affine *affine_term(struct pool *pool, struct term term);
const struct affine *affine_axis(struct pool *pool, int axis);

/* a + factor * b */
const struct affine *affine_add(struct pool *pool, const struct affine *a, struct extent factor,
                                const struct affine *b);
struct extent affine_coefficient(const struct affine *affine, int axis);

/* Interns a copy, with `id` and `depth` filled in, and the operands' `axes` and `stage` added to its own. */
const struct expr *expr_intern(struct pool *pool, struct expr expr);
const struct expr *expr_constant(struct pool *pool, enum dtype type, union constant constant);
const struct expr *expr_index(struct pool *pool, const struct affine *index);
const struct expr *expr_load(struct pool *pool, struct access access, const struct node *source);
const struct expr *expr_cast(struct pool *pool, const struct expr *operand, enum dtype type);
const struct expr *expr_rank(struct pool *pool, const struct expr *operand, enum dtype type);
const struct expr *expr_apply(struct pool *pool, enum primitive primitive, const struct expr *const *operands,
                              int count, const struct node *source);

/* About how many vector instructions the operation itself takes. */
int expr_cost(const struct expr *expr);

/* Calls `enter` once for each distinct expression, users first. Its operands are visited if that returns true. */
struct visit {
    bool (*enter)(void *context, const struct expr *expr);
    void *context;
    bool *seen;
};

struct visit visit_begin(const struct pool *pool, bool (*enter)(void *, const struct expr *), void *context);
void visit_expr(struct visit *visit, const struct expr *expr);
void visit_end(struct visit *visit);
