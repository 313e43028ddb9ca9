/* A half value stays in its 16 bits, and a bool from memory in its byte, until arithmetic needs more, so that data
 * which is only moved keeps its bits and its width. */
#include "lower/inline.h"

#include <assert.h>
#include <string.h>

#include "base/integer.h"

/* A value wanted at more places than this, as by a wide stencil, is stored instead. */
enum { MOST_RECOMPUTATIONS = 12 };

static const struct expr *ask_to_store(struct inliner *inliner, const struct node *node)
{
    inliner->obstacle = (struct obstacle){.kind = OBSTACLE_STORE, .node = node};
    return NULL;
}

bool inline_find_subscripts(struct inliner *inliner, const struct node *node, struct shape shape, struct index *index)
{
    inliner->obstacle = index_find_subscripts(inliner->draft, shape, index);
    inliner->obstacle.node = node;
    /* A split could take apart the axis that chooses the piece. */
    if (inliner->obstacle.kind && inliner->pieces_entered)
        inliner->obstacle.kind = OBSTACLE_STORE;
    return !inliner->obstacle.kind;
}

static const struct expr *cast(struct inliner *inliner, const struct expr *value, enum dtype type)
{
    return value ? expr_cast(inliner->pool, value, type) : NULL;
}

static const struct expr *zero_of(struct inliner *inliner, const struct node *node)
{
    return expr_constant(inliner->pool, dtype_computed(node->type), (union constant){0});
}

/* An operand of `user`, broadcast to `shape`. */
static const struct expr *inline_broadcast(struct inliner *inliner, const struct node *user, struct shape shape,
                                           const struct node *operand, struct index index)
{
    struct arena *arena = inliner->pool->arena;
    struct extent elements = shape_elements(arena, operand->shape);
    if (extent_is(elements, 1))
        return inline_node(inliner, operand, index_over_axes(inliner->draft, 0));
    if (shape_equal(shape, operand->shape))
        return inline_node(inliner, operand, index);
    if (extent_equal(elements, shape_elements(arena, shape)))
        return inline_node(inliner, operand, index_reshape(inliner->pool, index, shape, operand->shape));
    if (!inline_find_subscripts(inliner, user, shape, &index))
        return NULL;
    return inline_node(inliner, operand, index_broadcast(inliner->pool, index, shape, operand->shape));
}

/* Converts values to the node's arithmetic type, unless all are already in its storage type. */
static void unify(struct inliner *inliner, const struct node *node, const struct expr **values, int count)
{
    bool stored = true;
    for (int i = 0; i < count; i++)
        stored &= values[i]->type == (node->type == DTYPE_BOOL ? DTYPE_UINT8 : node->type);
    for (int i = 0; i < count && !stored; i++)
        values[i] = cast(inliner, values[i], dtype_computed(node->type));
}

static const struct expr *multiply_by_reciprocal(struct pool *pool, const struct node *node,
                                                 const struct expr **operands)
{
    assert(operands[1]);
    const struct expr *fraction[] = {expr_constant(pool, operands[1]->type, (union constant){.real = 1}), operands[1]};
    operands[1] = expr_apply(pool, PRIM_DIVIDE, fraction, 2, node->operands[1]);
    return expr_apply(pool, PRIM_MULTIPLY, operands, 2, node);
}

static const struct expr *inline_elementwise(struct inliner *inliner, const struct node *node, struct index index)
{
    const struct expr *operands[3] = {0};
    for (int i = 0; i < node->operand_count; i++) {
        operands[i] = inline_broadcast(inliner, node, node->shape, node->operands[i], index);
        if (!operands[i])
            return NULL;
    }
    enum primitive primitive = node->primitive;
    assert(operands[0]);
    if (primitive == PRIM_WHERE) {
        assert(operands[1] && operands[2]);
        operands[0] = cast(inliner, operands[0], DTYPE_BOOL);
        unify(inliner, node, &operands[1], 2);
    } else if ((primitive == PRIM_ABS || primitive == PRIM_NEGATIVE) && dtype_is_half(node->type)) {
        unify(inliner, node, operands, 1);
    } else {
        bool mixed = primitive_compares(primitive) && node->operand_type == DTYPE_INT64;
        for (int i = 0; i < node->operand_count; i++)
            if (!mixed || operands[i]->type != DTYPE_UINT64)
                operands[i] = cast(inliner, operands[i], dtype_computed(node->operand_type));
    }
    if (primitive == PRIM_DIVIDE && softmax_is_sum(node->operands[1]))
        return multiply_by_reciprocal(inliner->pool, node, operands);
    return expr_apply(inliner->pool, primitive, operands, node->operand_count, node);
}

const struct expr *inline_term(struct inliner *inliner, const struct node *node, struct index index)
{
    if (node->kind == NODE_REDUCE)
        return cast(inliner, inline_node(inliner, node->operands[0], index), dtype_computed(node->operand_type));
    const struct expr *factors[2];
    int rank = node->shape.rank;
    for (int side = 0; side < 2; side++) {
        const struct affine *subscripts[MAX_RANK];
        memcpy(subscripts, index.subscripts, (size_t)rank * sizeof(void *));
        subscripts[rank - 1 - side] = index.subscripts[rank];
        const struct node *operand = node->operands[side];
        struct index at =
            index_broadcast(inliner->pool, (struct index){.subscripts = subscripts}, node->shape, operand->shape);
        factors[side] = cast(inliner, inline_node(inliner, operand, at), dtype_computed(node->type));
        if (!factors[side])
            return NULL;
    }
    return expr_apply(inliner->pool, PRIM_MULTIPLY, factors, 2, node);
}

static const struct expr *inline_short_reduction(struct inliner *inliner, const struct node *node, struct index index)
{
    struct arena *arena = inliner->pool->arena;
    if (extent_is(reduction_length(arena, node), 0))
        return reduction_of_few(inliner->pool, node, NULL);
    struct shape domain = root_domain(arena, &(struct root){.kind = ROOT_REDUCE, .node = node});
    index = index_reshape(inliner->pool, index, node->shape, domain);
    if (node->kind == NODE_MATMUL && !inline_find_subscripts(inliner, node, domain, &index))
        return NULL;
    const struct expr *term = inline_term(inliner, node, index);
    return term ? reduction_of_few(inliner->pool, node, term) : NULL;
}

static const struct expr *load(struct inliner *inliner, const struct node *node, const struct home *home,
                               struct index index)
{
    return expr_load(inliner->pool, (struct access){home->buffer, index.flat, index.subscripts}, node);
}

/* A group can use its own reduction only at the parallel point that produced it. */
static const struct expr *inline_reduction(struct inliner *inliner, const struct node *node, struct index index)
{
    const struct node_state *state = &inliner->lowering->nodes[node->id];
    struct draft *draft = inliner->draft;
    if (!reduction_needs_loops(inliner->pool->arena, node))
        return inline_short_reduction(inliner, node, index);
    if (state->memory.writer != draft->id || draft->roots[state->reducer].is_crosswise)
        return load(inliner, node, &state->memory, index);
    const struct root *producer = &draft->roots[state->reducer];
    struct access read = {state->memory.buffer, index.flat, index.subscripts};
    uint32_t parallel = draft_all_axes(draft) & ~draft->reduced;
    if (dependence_exists(inliner->lowering, draft, producer->store.access, read, parallel, false)) {
        inliner->obstacle.kind = OBSTACLE_MISFIT;
        return NULL;
    }
    return reduction_finish(inliner->pool, node, &producer->reducer);
}

/* The values of an axis in [0, extent) for which `subscript` is in [start, end). */
static void solve_range(const struct affine *subscript, int64_t extent, int64_t start, int64_t end, int64_t range[2])
{
    int64_t offset = subscript->offset.constant;
    int64_t step = subscript->term_count ? subscript->terms[0].coefficient.constant : 1;
    range[0] = step > 0 ? int_ceil_div(start - offset, step) : int_floor_div(offset - end, -step) + 1;
    range[1] = step > 0 ? int_ceil_div(end - offset, step) : int_floor_div(offset - start, -step) + 1;
    range[0] = int_max(range[0], 0);
    range[1] = int_min(range[1], extent);
}

static const struct expr *inline_piece(struct inliner *inliner, const struct node *node, int piece, struct extent start,
                                       struct index index)
{
    struct pool *pool = inliner->pool;
    const struct affine *subscripts[MAX_RANK];
    memcpy(subscripts, index.subscripts, (size_t)node->shape.rank * sizeof(void *));
    subscripts[node->axis] = affine_add(pool, subscripts[node->axis], extent_of(-1), affine_constant(pool, start));
    const struct node *operand = node->operands[piece];
    inliner->pieces_entered++;
    const struct expr *value = inline_node(inliner, operand, index_from_subscripts(pool, operand->shape, subscripts));
    inliner->pieces_entered--;
    return value;
}

static const struct extent *piece_starts(struct arena *arena, const struct node *node, bool *are_constant)
{
    struct extent *starts = ARENA_NEW(arena, struct extent, node->operand_count + 1);
    for (int i = 0; i < node->operand_count; i++) {
        starts[i + 1] = extent_add(arena, starts[i], node->operands[i]->shape.extents[node->axis]);
        *are_constant &= extent_is_constant(starts[i + 1]);
    }
    return starts;
}

/* A concatenation cuts the one axis that its subscript follows. With named sizes, it must be that axis exactly. */
static const struct expr *inline_concatenate(struct inliner *inliner, const struct node *node, struct index index)
{
    struct pool *pool = inliner->pool;
    const struct affine *subscript = index.subscripts[node->axis];
    struct term term = subscript->term_count ? subscript->terms[0] : (struct term){.coefficient = extent_of(1)};
    if (subscript->term_count > 1 || term.value)
        return ask_to_store(inliner, node);
    struct extent extent = subscript->term_count ? inliner->draft->axes[term.axis].extent : extent_of(1);
    bool constant =
        extent_is_constant(extent) && extent_is_constant(subscript->offset) && extent_is_constant(term.coefficient);
    const struct extent *starts = piece_starts(pool->arena, node, &constant);
    int count = node->operand_count, live = 0;
    if (!constant && (subscript != affine_axis(pool, term.axis) || !extent_equal(extent, starts[count])))
        return ask_to_store(inliner, node);

    const struct expr **values = ARENA_NEW(pool->arena, const struct expr *, count);
    struct extent *bounds = ARENA_NEW(pool->arena, struct extent, count + 1);
    for (int i = 0; i < count; i++) {
        int piece = term.coefficient.constant < 0 ? count - 1 - i : i;
        int64_t range[2] = {0, !extent_equal(starts[piece], starts[piece + 1])};
        if (constant)
            solve_range(subscript, extent.constant, starts[piece].constant, starts[piece + 1].constant, range);
        if (range[0] >= range[1])
            continue;
        bounds[live] = constant ? extent_of(range[0]) : starts[piece];
        values[live] = inline_piece(inliner, node, piece, starts[piece], index);
        if (!values[live++])
            return NULL;
    }
    bounds[0] = extent_of(0);
    bounds[live] = extent;
    unify(inliner, node, values, live);
    if (live < 2) /* with none, an enclosing piece never gets here */
        return live ? values[0] : zero_of(inliner, node);
    return expr_intern(pool, (struct expr){.kind = EXPR_PIECES,
                                           .type = values[0]->type,
                                           .operands = values,
                                           .operand_count = live,
                                           .axis = term.axis,
                                           .axes = axis_bit(term.axis),
                                           .bounds = bounds,
                                           .source = node});
}

static const struct expr *inline_lookup(struct inliner *inliner, const struct node *node, struct index index,
                                        const struct expr *pick, bool is_pinned)
{
    struct pool *pool = inliner->pool;
    const struct node *table = node->operands[0], *picks = node->operands[1];
    struct expr checked = {.kind = EXPR_CHECKED, .type = DTYPE_INT64, .operands = &pick, .operand_count = 1};
    checked.limit = table->shape.extents[node->axis];
    checked.constant.integer = is_pinned;
    const struct affine *subscripts[MAX_RANK];
    for (int i = 0; i < table->shape.rank; i++)
        subscripts[i] = i == node->axis ? affine_term(pool, (struct term){-1, expr_intern(pool, checked), extent_of(1)})
                                        : index.subscripts[i < node->axis ? i : i + picks->shape.rank - 1];
    return inline_node(inliner, table, index_from_subscripts(pool, table->shape, subscripts));
}

static const struct expr *inline_take(struct inliner *inliner, const struct node *node, struct index index)
{
    const struct node *picks = node->operands[1];
    if (extent_is(node->operands[0]->shape.extents[node->axis], 0)) /* the kernel's plan refuses every call */
        return zero_of(inliner, node);
    const struct expr *pick =
        inline_node(inliner, picks, index_from_subscripts(inliner->pool, picks->shape, index.subscripts + node->axis));
    if (!pick)
        return NULL;
    pick = pick->type == DTYPE_UINT64 ? pick : cast(inliner, pick, DTYPE_INT64);
    const struct expr *value = inline_lookup(inliner, node, index, pick, false);
    /* Where it is the same all along a named axis, that may be empty, and then nothing may be looked up at all. */
    FOR_AXES (axis, value ? index.flat->axes & ~value->axes : 0)
        if (!extent_is_constant(inliner->draft->axes[axis].extent))
            return inline_lookup(inliner, node, index, pick, true);
    return value;
}

static struct index index_permute(struct pool *pool, const struct node *node, struct index index)
{
    const struct affine *subscripts[MAX_RANK];
    struct shape shape = node->operands[0]->shape;
    for (int i = 0, next = 0; i < shape.rank; i++) {
        if (node->kind == NODE_TRANSPOSE)
            subscripts[node->permutation[i]] = index.subscripts[i];
        else
            subscripts[i] = index.subscripts[i == node->axis || i == node->second_axis ? shape.rank - 2 : next++];
    }
    return index_from_subscripts(pool, shape, subscripts);
}

static const struct expr *inline_view(struct inliner *inliner, const struct node *node, struct index index)
{
    const struct node *operand = node->operands[0];
    if (!inline_find_subscripts(inliner, node, node->shape, &index))
        return NULL;
    switch (node->kind) {
    case NODE_CONCATENATE: return inline_concatenate(inliner, node, index);
    case NODE_TAKE: return inline_take(inliner, node, index);
    case NODE_SLICE:
        return inline_node(inliner, operand, index_slice(inliner->pool, index, node->slices, operand->shape));
    default: return inline_node(inliner, operand, index_permute(inliner->pool, node, index));
    }
}

bool update_is_whole(const struct node *node)
{
    bool whole = true;
    for (int i = 0; i < node->shape.rank; i++) {
        const struct slice *slice = &node->slices[i];
        whole &= extent_is(slice->start, 0) && slice->step == 1 && extent_equal(slice->count, node->shape.extents[i]);
    }
    return whole;
}

const struct expr *inline_update(struct inliner *inliner, const struct node *node, struct shape domain,
                                 struct index index)
{
    const struct node *operand = node->operands[1];
    const struct expr *value = inline_broadcast(inliner, node, domain, operand, index);
    return operand->type == DTYPE_BOOL && node->type == DTYPE_BOOL ? value : cast(inliner, value, node->type);
}

static const struct expr *inline_kind(struct inliner *inliner, const struct node *node, struct index index)
{
    struct pool *pool = inliner->pool;
    const struct home *memory = &inliner->lowering->nodes[node->id].memory;
    switch (node->kind) {
    case NODE_INPUT: return load(inliner, node, memory, index);
    case NODE_CONSTANT: return expr_constant(pool, dtype_computed(node->type), node->constant);
    case NODE_SIZE:
        return cast(inliner, expr_index(pool, affine_constant(pool, node->size)), dtype_computed(node->type));
    case NODE_ARANGE: return expr_index(pool, index.flat);
    case NODE_ELEMENTWISE: return inline_elementwise(inliner, node, index);
    case NODE_CAST: return cast(inliner, inline_node(inliner, node->operands[0], index), node->type);
    case NODE_REDUCE:
    case NODE_MATMUL: return inline_reduction(inliner, node, index);
    case NODE_BROADCAST: return inline_broadcast(inliner, node, node->shape, node->operands[0], index);
    case NODE_RESHAPE:
        return inline_node(inliner, node->operands[0],
                           index_reshape(pool, index, node->shape, node->operands[0]->shape));
    case NODE_UPDATE:
        return update_is_whole(node) ? inline_update(inliner, node, node->shape, index)
                                     : load(inliner, node, memory, index);
    default: return inline_view(inliner, node, index);
    }
}

/* Whether it is written out with operands of its own, so that a chain of such nodes can double at each step. */
static bool branches(const struct inliner *inliner, const struct node *node)
{
    if (node->kind == NODE_MATMUL)
        return !reduction_needs_loops(inliner->pool->arena, node);
    return node->kind == NODE_ELEMENTWISE || node->kind == NODE_CONCATENATE || node->kind == NODE_TAKE;
}

/* Whether computing the node here once more would let the code outgrow the graph. */
static bool is_too_repetitive(struct inliner *inliner, const struct node *node)
{
    const struct node_state *state = &inliner->lowering->nodes[node->id];
    bool is_new = inliner->root->order == inliner->lowering->root_count;
    bool is_root = inliner->root->kind == ROOT_COPY && node == inliner->root->node;
    if (!branches(inliner, node) || !is_new || is_root)
        return false;
    void **slot = map_slot(inliner->draft->values, &node->id, sizeof node->id);
    int *times = *slot = *slot ? *slot : ARENA_NEW(inliner->pool->arena, int, 1);
    return ++*times > MOST_RECOMPUTATIONS || (state->inlined_in && state->inlined_in != inliner->draft->id + 1);
}

const struct expr *inline_node(struct inliner *inliner, const struct node *node, struct index index)
{
    const void *key[MAX_RANK + 2] = {node, index.flat};
    int rank = index.subscripts ? node->shape.rank : 0;
    for (int i = 0; i < rank; i++)
        key[2 + i] = index.subscripts[i];
    const struct home *copy = &inliner->lowering->nodes[node->id].copy;
    if (copy->buffer && copy->since < inliner->root->order && copy->writer != inliner->draft->id)
        return load(inliner, node, copy, index);
    if (lowering_is_exhausted(inliner->lowering)) {
        inliner->obstacle.kind = OBSTACLE_MISFIT;
        return NULL;
    }
    void **slot = map_slot(inliner->draft->values, key, (size_t)(rank + 2) * sizeof *key);
    if (!*slot)
        *slot = (void *)(is_too_repetitive(inliner, node) ? ask_to_store(inliner, node)
                                                          : inline_kind(inliner, node, index));
    return *slot;
}
