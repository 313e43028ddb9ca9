#include "lower/expr.h"

#include <stdlib.h>

#include "base/integer.h"

struct pool *pool_create(struct arena *arena)
{
    struct pool *pool = ARENA_NEW(arena, struct pool, 1);
    *pool = (struct pool){.arena = arena, .affines.arena = arena, .exprs.arena = arena, .key.arena = arena};
    return pool;
}

static void key_int(struct pool *pool, int64_t value)
{
    text_append(&pool->key, &value, sizeof value);
}

static void key_pointer(struct pool *pool, const void *pointer)
{
    key_int(pool, (intptr_t)pointer);
}

static void key_extent(struct pool *pool, struct extent extent)
{
    key_int(pool, extent.constant);
    key_int(pool, extent.overflowed ? -1 : extent.term_count);
    for (int i = 0; i < extent.term_count; i++) {
        const struct monomial *term = &extent.terms[i];
        key_int(pool, term->coefficient);
        key_int(pool, term->degree);
        text_append(&pool->key, term->sizes, (size_t)term->degree * sizeof *term->sizes);
    }
}

static void **take_slot(struct pool *pool, struct map *map)
{
    void **slot = map_slot(map, pool->key.bytes, pool->key.length);
    pool->key.length = 0;
    return slot;
}

/* `terms` is in the arena already. */
static const struct affine *affine_intern(struct pool *pool, struct extent offset, const struct term *terms, int count)
{
    struct affine affine = {.offset = offset, .terms = terms, .term_count = count};
    key_extent(pool, offset);
    for (int i = 0; i < count; i++) {
        key_int(pool, terms[i].axis);
        key_pointer(pool, terms[i].value);
        key_extent(pool, terms[i].coefficient);
        affine.axes |= terms[i].value ? terms[i].value->axes : axis_bit(terms[i].axis);
    }
    void **slot = take_slot(pool, &pool->affines);
    if (!*slot)
        *slot = arena_copy(pool->arena, &affine, 1, sizeof affine);
    return *slot;
}

const struct affine *affine_constant(struct pool *pool, struct extent offset)
{
    return affine_intern(pool, offset, NULL, 0);
}

const struct affine *affine_term(struct pool *pool, struct term term)
{
    return affine_intern(pool, extent_of(0), arena_copy(pool->arena, &term, 1, sizeof term),
                         !extent_is(term.coefficient, 0));
}

const struct affine *affine_axis(struct pool *pool, int axis)
{
    return affine_term(pool, (struct term){.axis = axis, .coefficient = extent_of(1)});
}

static int term_rank(const struct affine *affine, int i)
{
    if (i == affine->term_count)
        return INT32_MAX;
    return affine->terms[i].value ? MAX_AXES + affine->terms[i].value->id : affine->terms[i].axis;
}

const struct affine *affine_add(struct pool *pool, const struct affine *a, struct extent factor, const struct affine *b)
{
    struct arena *arena = pool->arena;
    struct term *terms = ARENA_NEW(arena, struct term, a->term_count + b->term_count);
    int count = 0;
    for (int i = 0, j = 0; i < a->term_count || j < b->term_count;) {
        int a_rank = term_rank(a, i), b_rank = term_rank(b, j);
        struct term term = a_rank <= b_rank ? a->terms[i++] : (struct term){b->terms[j].axis, b->terms[j].value, {0}};
        if (b_rank <= a_rank) {
            struct extent added = extent_multiply(arena, factor, b->terms[j++].coefficient);
            term.coefficient = extent_add(arena, term.coefficient, added);
        }
        if (!extent_is(term.coefficient, 0))
            terms[count++] = term;
    }
    return affine_intern(pool, extent_add(arena, a->offset, extent_multiply(arena, factor, b->offset)), terms, count);
}

struct extent affine_coefficient(const struct affine *affine, int axis)
{
    for (int i = 0; i < affine->term_count; i++)
        if (affine->terms[i].axis == axis)
            return affine->terms[i].coefficient;
    return extent_of(0);
}

static void key_expr(struct pool *pool, const struct expr *expr)
{
    key_int(pool, expr->kind | expr->type << 8 | expr->primitive << 16 | (unsigned)expr->axis << 24);
    key_int(pool, expr->kind == EXPR_RESULT ? expr->reducer : expr->constant.integer);
    for (int i = 0; i < expr->operand_count; i++)
        key_pointer(pool, expr->operands[i]);
    key_pointer(pool, expr->access.index);
    if (expr->kind == EXPR_LOAD) {
        key_pointer(pool, expr->access.buffer);
        key_pointer(pool, expr->source);
        for (int i = 0; expr->access.subscripts && i < expr->access.buffer->shape.rank; i++)
            key_pointer(pool, expr->access.subscripts[i]);
    }
    if (expr->kind == EXPR_CHECKED)
        key_extent(pool, expr->limit);
    for (int i = 0; expr->kind == EXPR_PIECES && i <= expr->operand_count; i++)
        key_extent(pool, expr->bounds[i]);
}

const struct expr *expr_intern(struct pool *pool, struct expr expr)
{
    key_expr(pool, &expr);
    void **slot = take_slot(pool, &pool->exprs);
    if (*slot)
        return *slot;
    expr.id = pool->expr_count++;
    expr.depth = 0;
    expr.operands = arena_copy(pool->arena, expr.operands, (size_t)expr.operand_count, sizeof(void *));
    for (int i = 0; i < expr.operand_count; i++) {
        expr.axes |= expr.operands[i]->axes;
        expr.stage = (int)int_max(expr.stage, expr.operands[i]->stage);
        expr.depth = (int)int_max(expr.depth, expr.operands[i]->depth + 1);
    }
    return *slot = arena_copy(pool->arena, &expr, 1, sizeof expr);
}

const struct expr *expr_constant(struct pool *pool, enum dtype type, union constant constant)
{
    return expr_intern(pool, (struct expr){.kind = EXPR_CONSTANT, .type = type, .constant = constant});
}

static const struct expr *intern_indexed(struct pool *pool, struct expr expr)
{
    const struct affine *index = expr.access.index;
    const struct expr **values = NULL;
    for (int i = 0; i < index->term_count; i++)
        if (index->terms[i].value)
            ARENA_PUSH(pool->arena, values, expr.operand_count, index->terms[i].value);
    expr.operands = values;
    expr.axes = index->axes;
    return expr_intern(pool, expr);
}

const struct expr *expr_index(struct pool *pool, const struct affine *index)
{
    return intern_indexed(pool, (struct expr){.kind = EXPR_INDEX, .type = DTYPE_INT64, .access.index = index});
}

const struct expr *expr_load(struct pool *pool, struct access access, const struct node *source)
{
    struct expr load = {.kind = EXPR_LOAD, .type = access.buffer->type, .access = access, .source = source};
    return intern_indexed(pool, load);
}

const struct expr *expr_cast(struct pool *pool, const struct expr *operand, enum dtype type)
{
    if (operand->type == type)
        return operand;
    bool widened_half = operand->kind == EXPR_CAST && operand->type == DTYPE_FLOAT32 && dtype_is_half(type);
    if (widened_half && operand->operands[0]->type == type)
        return operand->operands[0];
    struct expr cast = {.kind = EXPR_CAST, .type = type, .operand_count = 1, .operands = &operand};
    cast.source = operand->source;
    return expr_intern(pool, cast);
}

const struct expr *expr_rank(struct pool *pool, const struct expr *operand, enum dtype type)
{
    struct expr rank = {.kind = EXPR_RANK, .type = type, .operand_count = 1, .operands = &operand};
    rank.source = operand->source;
    return expr_intern(pool, rank);
}

const struct expr *expr_apply(struct pool *pool, enum primitive primitive, const struct expr *const *operands,
                              int count, const struct node *source)
{
    bool tests = primitive_compares(primitive) || primitive == PRIM_ISNAN || primitive == PRIM_ISINF;
    return expr_intern(pool, (struct expr){.kind = EXPR_APPLY,
                                           .type = tests ? DTYPE_BOOL : operands[count - 1]->type,
                                           .primitive = primitive,
                                           .operands = operands,
                                           .operand_count = count,
                                           .source = source});
}

int expr_cost(const struct expr *expr)
{
    if (expr->kind == EXPR_RANK)
        return 2;
    if (expr->kind != EXPR_APPLY)
        return expr->kind == EXPR_CHECKED ? 6 : expr->kind == EXPR_CAST || expr->kind == EXPR_INDEX;
    switch (expr->primitive) {
    case PRIM_DIVIDE:
    case PRIM_SQRT: return 6;
    case PRIM_RSQRT: return 12;
    case PRIM_EXP: return 16;
    case PRIM_LOG:
    case PRIM_LOG1P:
    case PRIM_TANH:
    case PRIM_SIGMOID: return 24;
    case PRIM_ERF:
    case PRIM_SIN:
    case PRIM_COS:
    case PRIM_FLOOR_DIVIDE:
    case PRIM_REMAINDER: return 40;
    case PRIM_POWER: return expr->operands[1]->axes ? 100 : 8;
    default: return 1;
    }
}

struct visit visit_begin(const struct pool *pool, bool (*enter)(void *, const struct expr *), void *context)
{
    bool *seen = calloc((size_t)pool->expr_count + 1, sizeof *seen);
    if (!seen)
        abort();
    return (struct visit){enter, context, seen};
}

void visit_expr(struct visit *visit, const struct expr *expr)
{
    if (visit->seen[expr->id])
        return;
    visit->seen[expr->id] = true;
    if (visit->enter(visit->context, expr))
        for (int i = 0; i < expr->operand_count; i++)
            visit_expr(visit, expr->operands[i]);
}

void visit_end(struct visit *visit)
{
    free(visit->seen);
}
