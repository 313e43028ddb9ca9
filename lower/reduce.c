/* The graph's reductions and matrix products, as the few reducers that code generation knows. */
#include <math.h>

#include "base/integer.h"
#include "lower/draft.h"

static struct extent matmul_length(const struct node *node)
{
    struct shape left = node->operands[0]->shape;
    return left.extents[left.rank - 1];
}

/* A matrix product runs over its result's axes and then the summed one. */
static struct shape reduction_domain(struct arena *arena, const struct node *node)
{
    if (node->kind == NODE_REDUCE)
        return node->operands[0]->shape;
    struct extent *extents = ARENA_NEW(arena, struct extent, node->shape.rank + 1);
    for (int i = 0; i < node->shape.rank; i++)
        extents[i] = node->shape.extents[i];
    extents[node->shape.rank] = matmul_length(node);
    return (struct shape){node->shape.rank + 1, extents};
}

struct shape root_domain(struct arena *arena, const struct root *root)
{
    const struct node *node = root->node;
    if (root->kind == ROOT_REDUCE)
        return reduction_domain(arena, node);
    if (root->kind != ROOT_UPDATE)
        return node->shape;
    struct extent *extents = ARENA_NEW(arena, struct extent, node->shape.rank);
    for (int i = 0; i < node->shape.rank; i++)
        extents[i] = node->slices[i].count;
    return (struct shape){node->shape.rank, extents};
}

uint32_t reduction_dimensions(const struct node *node)
{
    return node->kind == NODE_REDUCE ? node->axes : axis_bit(node->shape.rank);
}

struct extent reduction_length(struct arena *arena, const struct node *node)
{
    struct shape domain = reduction_domain(arena, node);
    struct extent length = extent_of(1);
    FOR_AXES (i, reduction_dimensions(node))
        length = extent_multiply(arena, length, domain.extents[i]);
    return length;
}

bool reduction_needs_loops(struct arena *arena, const struct node *node)
{
    struct extent length = reduction_length(arena, node);
    return !extent_is(length, 0) && !extent_is(length, 1);
}

/* Partial results live in memory, so there must be far fewer of them than terms. They take any number of terms: a
 * float32 sum has float64 ones, and a long float64 sum has nothing wider. */
bool reduction_suits_crosswise(struct arena *arena, const struct node *node)
{
    enum { LEAST_LENGTH = 16 };
    if (node->kind != NODE_REDUCE || reduction_has_position(node->reduction))
        return false;
    struct extent length = reduction_length(arena, node);
    bool is_sum = node->reduction == REDUCE_SUM || node->reduction == REDUCE_MEAN;
    bool is_long = !extent_is_constant(length) || length.constant > MOST_SUM_TERMS;
    return is_long ? !is_sum || node->operand_type != DTYPE_FLOAT64 : length.constant >= LEAST_LENGTH;
}

/* On bools, a sum or a maximum is `any`, and a product or a minimum is `all`. */
static enum reduction reduction_of(const struct node *node)
{
    enum reduction reduction = node->kind == NODE_MATMUL ? REDUCE_SUM : node->reduction;
    if (node->type != DTYPE_BOOL)
        return reduction;
    return reduction == REDUCE_SUM || reduction == REDUCE_MAX || reduction == REDUCE_ANY ? REDUCE_ANY : REDUCE_ALL;
}

/* An unsigned integer that is 0 just where `test` is false, as wide as what was tested so that lanes don't move. */
static const struct expr *as_unsigned(struct pool *pool, const struct expr *test)
{
    test = expr_cast(pool, test, DTYPE_BOOL);
    if (test->kind == EXPR_CAST && dtype_is_integer(test->operands[0]->type))
        test = test->operands[0];
    const struct expr *tested = test;
    while (tested->type == DTYPE_BOOL && tested->operand_count)
        tested = tested->operands[0];
    return expr_cast(pool, test, dtype_integer(dtype_bytes(dtype_computed(tested->type)), false));
}

static bool is_zero_or_one(const struct expr *expr)
{
    return expr->kind == EXPR_LOAD ? expr->source && expr->source->type == DTYPE_BOOL
                                   : expr->kind == EXPR_CAST && expr->operands[0]->type == DTYPE_BOOL;
}

/* A CPU finds the extreme of halves among their ranks, which fill twice the lanes and need no test for NaN. But where
 * the terms are widened anyway, to have their maximum subtracted, that saves nothing. */
static bool goes_by_rank(const struct lowering *lowering, const struct node *node, const struct expr *term)
{
    bool is_extreme = reduction_of(node) == REDUCE_MAX || reduction_of(node) == REDUCE_MIN;
    bool is_widened = term->kind == EXPR_CAST && dtype_is_float(term->type) && dtype_is_half(term->operands[0]->type);
    return is_extreme && is_widened && !lowering->is_for_gpu && !softmax_subtracts_maximum(lowering->graph, node);
}

struct reducer reduction_start(const struct lowering *lowering, struct pool *pool, const struct node *node,
                               const struct expr *term)
{
    enum reduction reduction = reduction_of(node);
    if (goes_by_rank(lowering, node, term)) {
        enum dtype order = reduction == REDUCE_MAX ? DTYPE_INT16 : DTYPE_UINT16;
        return (struct reducer){.reduction = REDUCE_MAX, .operand = expr_rank(pool, term->operands[0], order)};
    }
    switch (reduction) {
    case REDUCE_ANY:
        return (struct reducer){.reduction = REDUCE_MAX, .operand = as_unsigned(pool, term), .is_bitwise = true};
    case REDUCE_ALL:
        term = as_unsigned(pool, term);
        return (struct reducer){.reduction = REDUCE_MIN, .operand = term, .is_bitwise = is_zero_or_one(term)};
    case REDUCE_MEAN: return (struct reducer){.reduction = REDUCE_SUM, .operand = term};
    default:
        term = term->type == DTYPE_BOOL ? expr_cast(pool, term, DTYPE_UINT8) : term;
        return (struct reducer){.reduction = reduction, .operand = term};
    }
}

const struct expr *reduction_finish(struct pool *pool, const struct node *node, const struct reducer *reducer)
{
    const struct expr *result = reducer->result;
    if (reducer->operand->kind == EXPR_RANK)
        result = expr_rank(pool, result, reducer->operand->operands[0]->type);
    if (reduction_of(node) == REDUCE_MEAN) {
        const struct expr *length = expr_index(pool, affine_constant(pool, reduction_length(pool->arena, node)));
        enum dtype type = dtype_is_float(result->type) ? result->type : DTYPE_FLOAT64;
        const struct expr *operands[] = {expr_cast(pool, result, type), expr_cast(pool, length, type)};
        result = expr_apply(pool, PRIM_DIVIDE, operands, COUNT_OF(operands), node);
    }
    return expr_cast(pool, result, dtype_computed(node->type));
}

/* Of one term, or of none if it is NULL. */
const struct expr *reduction_of_few(struct pool *pool, const struct node *node, const struct expr *only_term)
{
    enum reduction reduction = reduction_of(node);
    enum dtype type = dtype_computed(node->type);
    if (only_term && !reduction_has_position(reduction))
        return expr_cast(pool, only_term, type);
    double value = reduction == REDUCE_MEAN ? NAN : (double)(reduction == REDUCE_PROD || reduction == REDUCE_ALL);
    return expr_cast(pool, expr_constant(pool, DTYPE_FLOAT64, (union constant){.real = value}), type);
}
