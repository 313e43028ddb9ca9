/* Gives a root its store or reducer, and its stage. */
#include "base/integer.h"
#include "lower/inline.h"

static bool inline_store(struct inliner *inliner, struct root *root, struct shape domain, struct index index)
{
    const struct node *node = root->node;
    bool is_partial = root->kind == ROOT_UPDATE && !update_is_whole(node);
    if (is_partial && !inline_find_subscripts(inliner, node, domain, &index))
        return false;
    const struct expr *value =
        root->kind == ROOT_UPDATE ? inline_update(inliner, node, domain, index) : inline_node(inliner, node, index);
    if (!value)
        return false;
    if (root->kind == ROOT_COPY && root->order == inliner->lowering->root_count)
        root->buffer->type = value->type == DTYPE_BOOL ? DTYPE_UINT8 : value->type;
    if (is_partial)
        index = index_slice(inliner->pool, index, node->slices, node->shape);
    index_find_subscripts(inliner->draft, node->shape, &index);
    root->store = (struct store){{root->buffer, index.flat, index.subscripts},
                                 expr_cast(inliner->pool, value, root->buffer->type)};
    root->stage = root->is_final ? (int)int_max(value->stage - 1, 0) : value->stage;
    return true;
}

static enum dtype result_type(struct arena *arena, const struct node *node, const struct reducer *reducer)
{
    if (!reduction_has_position(reducer->reduction))
        return reducer->operand->type;
    struct extent length = reduction_length(arena, node);
    bool fits = extent_is_constant(length) && length.constant <= INT32_MAX / 2;
    return fits && dtype_bytes(reducer->operand->type) <= 4 ? DTYPE_INT32 : DTYPE_INT64;
}

static bool inline_reducer(struct inliner *inliner, struct root *root, struct shape domain, struct index index)
{
    struct draft *draft = inliner->draft;
    const struct node *node = root->node;
    if (!inline_find_subscripts(inliner, node, domain, &index))
        return false;
    uint32_t reduced = 0;
    FOR_AXES (i, reduction_dimensions(node))
        reduced |= index.subscripts[i]->axes;
    /* The group's own reduction must be the one along rows, which needs no memory for its accumulators. */
    root->is_crosswise = draft->reduced && draft->reduced != reduced;
    bool is_along_rows = axes_last(draft->reduced) == draft->axis_count - 1 && draft->axis_count < MAX_AXES;
    bool may_cross = is_along_rows && !inliner->lowering->is_for_gpu;
    if (root->is_crosswise && !(may_cross && reduction_suits_crosswise(inliner->pool->arena, node))) {
        inliner->obstacle.kind = OBSTACLE_MISFIT;
        return false;
    }
    draft->reduced = root->is_crosswise ? draft->reduced : reduced;
    const struct expr *term = inline_term(inliner, node, index);
    if (!term)
        return false;
    uint32_t parallel = draft_all_axes(draft) & ~reduced;
    root->stage = term->stage;
    root->reducer = reduction_start(inliner->lowering, inliner->pool, node, term);
    root->reducer.may_skip_nan = softmax_hides_maximum(inliner->lowering->graph, node);
    if (reduction_has_position(root->reducer.reduction))
        root->reducer.position = index_over_axes(draft, reduced).flat;
    root->reducer.result =
        expr_intern(inliner->pool, (struct expr){
                                       .kind = EXPR_RESULT,
                                       .type = result_type(inliner->pool->arena, node, &root->reducer),
                                       .reducer = root->order,
                                       .axes = parallel,
                                       .stage = root->stage + 1,
                                       .source = node,
                                   });
    struct index at = index_over_axes(draft, parallel);
    index_find_subscripts(draft, node->shape, &at);
    const struct expr *value = reduction_finish(inliner->pool, node, &root->reducer);
    root->store =
        (struct store){{root->buffer, at.flat, at.subscripts}, expr_cast(inliner->pool, value, root->buffer->type)};
    return true;
}

struct obstacle inline_root(struct lowering *lowering, struct draft *draft, struct root *root)
{
    struct inliner inliner = {.lowering = lowering, .draft = draft, .pool = draft->pool, .root = root};
    struct shape domain = root_domain(lowering->arena, root);
    struct index index = index_over_axes(draft, draft_all_axes(draft) & ~(root->is_final ? draft->reduced : 0));
    index_find_subscripts(draft, domain, &index); /* if that needs a split, it can wait until they are wanted */
    bool done = (root->kind == ROOT_REDUCE ? inline_reducer : inline_store)(&inliner, root, domain, index);
    return done ? (struct obstacle){0} : inliner.obstacle;
}
