/* Turns a draft into a group, merging neighbouring axes that are contiguous in every access:
 *
 *     x[8*a0 + a1] over 5x8   ->   x[a1] over 40
 */
#include "lower/draft.h"

struct merger {
    struct arena *arena;
    const struct draft *draft;
    uint32_t joined; /* the axes that vanish into the next one */
    int new_axis[MAX_AXES];
    struct extent scale[MAX_AXES]; /* how many points of the merged axis one step of an old one is */
    struct pool *pool;
    const struct expr **copies;
};

static void keep_apart(struct merger *merger, const struct affine *affine)
{
    FOR_AXES (axis, merger->joined) {
        struct extent inner = merger->draft->axes[axis + 1].extent;
        struct extent next = extent_multiply(merger->arena, affine_coefficient(affine, axis + 1), inner);
        if (!extent_equal(affine_coefficient(affine, axis), next))
            merger->joined &= ~axis_bit(axis);
    }
}

/* A piece that spans several segments is found by comparing bounds, so no named size may scale them. */
static void keep_bounds_constant(struct merger *merger, const struct expr *pieces)
{
    const struct draft *draft = merger->draft;
    if (pieces->operand_count == draft->axes[pieces->axis].segment_count)
        return;
    for (int axis = pieces->axis; merger->joined & axis_bit(axis); axis++)
        if (!extent_is_constant(draft->axes[axis + 1].extent))
            merger->joined &= ~axis_bit(axis);
}

static bool check_expr(void *context, const struct expr *expr)
{
    if (expr->kind == EXPR_PIECES)
        keep_bounds_constant(context, expr);
    if (expr->access.index)
        keep_apart(context, expr->access.index);
    return true;
}

static void find_joins(struct merger *merger)
{
    const struct draft *draft = merger->draft;
    for (int axis = 0; axis + 1 < draft->axis_count; axis++)
        if ((draft->reduced >> axis & 1) == (draft->reduced >> (axis + 1) & 1)
            && draft->axes[axis + 1].segment_count == 1)
            merger->joined |= axis_bit(axis);
    struct visit visit = visit_begin(draft->pool, check_expr, merger);
    for (int i = 0; i < draft->root_count; i++) {
        const struct root *root = &draft->roots[i];
        keep_apart(merger, root->store.access.index);
        visit_expr(&visit, root->kind == ROOT_REDUCE ? root->reducer.operand : root->store.value);
    }
    visit_end(&visit);
}

static const struct extent *scale_bounds(struct merger *merger, int axis, const struct extent *bounds, int count)
{
    struct extent *scaled = ARENA_NEW(merger->arena, struct extent, count);
    for (int i = 0; i < count; i++)
        scaled[i] = extent_multiply(merger->arena, bounds[i], merger->scale[axis]);
    return scaled;
}

static void merge_axes(struct merger *merger, struct group *group)
{
    const struct draft *draft = merger->draft;
    group->axis_count = draft->axis_count - __builtin_popcount(merger->joined);
    struct axis *axes = ARENA_NEW(merger->arena, struct axis, group->axis_count);
    for (int old = draft->axis_count - 1, next = group->axis_count; old >= 0; old--) {
        const struct axis *part = &draft->axes[old];
        if (!(merger->joined & axis_bit(old)))
            axes[--next] = (struct axis){.extent = extent_of(1), .tuned = 1, .name = part->name};
        struct axis *axis = &axes[next];
        merger->new_axis[old] = next;
        merger->scale[old] = axis->extent;
        axis->extent = extent_multiply(merger->arena, axis->extent, part->extent);
        axis->tuned *= part->tuned;
        axis->segment_count = part->segment_count;
        axis->cuts = scale_bounds(merger, old, part->cuts, part->segment_count + 1);
        *(draft->reduced & axis_bit(old) ? &group->reduced : &group->parallel) |= axis_bit(next);
    }
    group->axes = axes;
}

static const struct expr *copy_expr(struct merger *merger, const struct expr *expr);

static const struct affine *copy_affine(struct merger *merger, const struct affine *affine)
{
    const struct affine *copy = affine_constant(merger->pool, affine->offset);
    for (int i = 0; i < affine->term_count; i++) {
        struct term term = affine->terms[i];
        if (term.value)
            term.value = copy_expr(merger, term.value);
        else if (merger->joined & axis_bit(term.axis))
            continue;
        else
            term.axis = merger->new_axis[term.axis];
        copy = affine_add(merger->pool, copy, extent_of(1), affine_term(merger->pool, term));
    }
    return copy;
}

static const struct expr *copy_expr(struct merger *merger, const struct expr *expr)
{
    if (merger->copies[expr->id])
        return merger->copies[expr->id];
    struct expr copy = *expr;
    const struct expr **operands = ARENA_NEW(merger->arena, const struct expr *, expr->operand_count);
    for (int i = 0; i < expr->operand_count; i++)
        operands[i] = copy_expr(merger, expr->operands[i]);
    copy.operands = operands;
    copy.axes = 0;
    FOR_AXES (axis, expr->axes)
        copy.axes |= axis_bit(merger->new_axis[axis]);
    if (expr->access.index)
        copy.access = (struct access){expr->access.buffer, copy_affine(merger, expr->access.index), NULL};
    if (expr->kind == EXPR_PIECES) {
        copy.axis = merger->new_axis[expr->axis];
        copy.bounds = scale_bounds(merger, expr->axis, expr->bounds, expr->operand_count + 1);
    }
    return merger->copies[expr->id] = expr_intern(merger->pool, copy);
}

static struct root copy_root(struct merger *merger, const struct lowering *lowering, struct root root)
{
    root.store.access = (struct access){root.buffer, copy_affine(merger, root.store.access.index), NULL};
    root.store.value = copy_expr(merger, root.store.value);
    if (root.kind != ROOT_REDUCE)
        return root;
    root.reducer.operand = copy_expr(merger, root.reducer.operand);
    root.reducer.result = copy_expr(merger, root.reducer.result);
    if (root.reducer.position)
        root.reducer.position = copy_affine(merger, root.reducer.position);
    root.is_final = lowering->nodes[root.node->id].memory.is_loaded && !root.is_crosswise;
    return root;
}

/* A copy is not needed after all if its readers joined its group, and computed it there. */
static void drop_unread_copies(const struct lowering *lowering, struct draft *draft)
{
    int kept = 0;
    for (const struct root *root = draft->roots; root < draft->roots + draft->root_count; root++)
        if (root->kind != ROOT_COPY || lowering->nodes[root->node->id].copy.is_loaded)
            draft->roots[kept++] = *root;
    draft->root_count = kept ? kept : draft->root_count;
}

struct group finish_group(struct lowering *lowering, struct draft *draft)
{
    struct arena *arena = lowering->arena;
    drop_unread_copies(lowering, draft);
    struct merger merger = {.arena = arena, .draft = draft, .pool = pool_create(arena)};
    merger.copies = ARENA_NEW(arena, const struct expr *, draft->pool->expr_count);
    struct group group = {
        .name = draft->roots[0].name, .pool = merger.pool, .after = draft->after, .after_count = draft->after_count};
    find_joins(&merger);
    merge_axes(&merger, &group);
    struct root *roots = ARENA_NEW(arena, struct root, draft->root_count);
    for (int i = 0; i < draft->root_count; i++)
        roots[i] = copy_root(&merger, lowering, draft->roots[i]);
    for (int i = 0; i < draft->root_count; i++)
        group.reads_own_stores |=
            roots[i].kind == ROOT_UPDATE && draft_reads(draft, draft->root_count, roots[i].buffer);
    stages_arrange(arena, &group, roots, draft->root_count);
    return group;
}
