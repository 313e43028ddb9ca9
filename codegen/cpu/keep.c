/* Buffers for values that a group keeps, laid out for the block that reads them.
 *
 * Where the lanes run along a parallel axis, a buffer is cut into panels one block wide, each contiguous over all of
 * the reduced axes. For a matrix product, that is the packing of BLAS libraries. */
#include <stdlib.h>

#include "base/integer.h"
#include "codegen/cpu/emitter.h"

enum {
    ALIASING_BYTES = 1024, /* rows a multiple of this apart crowd into few sets of the cache */
    PACKED_ROWS = 8,       /* copied at once, so that a visit to a panel writes several whole cache lines */
    MOST_COPY_COST = 4,
};

/* A block may reach past its tile's end where segments have shifted it. */
static struct extent capacity(const struct emitter *emitter, int axis, uint32_t tiled)
{
    const struct axis *along = &emitter->group->axes[axis];
    if (!(tiled & axis_bit(axis)) || !emitter->tiling.size[axis])
        return along->extent;
    return extent_of(emitter->tiling.size[axis] + (along->segment_count > 1 ? emitter->layout.block.size[axis] : 0));
}

static struct extent padded(const struct kept *kept, struct extent stride)
{
    bool aliases = extent_is_constant(stride) && stride.constant * dtype_bytes(kept->type) % ALIASING_BYTES == 0;
    return aliases ? extent_of(stride.constant + CACHE_LINE_BYTES / dtype_bytes(kept->type)) : stride;
}

static void stack_axes(struct emitter *emitter, struct kept *kept, uint32_t axes)
{
    for (; axes; axes &= ~axis_bit(axes_last(axes))) {
        int axis = axes_last(axes);
        kept->stride[axis] = padded(kept, kept->elements);
        kept->elements = extent_multiply(emitter->arena, kept->stride[axis], capacity(emitter, axis, kept->tiled));
    }
}

static void stack_panels(struct emitter *emitter, struct kept *kept)
{
    int axis = kept->panel_axis, width = emitter->layout.block.size[axis];
    kept->stride[axis] = extent_of(1);
    kept->elements = extent_of(width);
    stack_axes(emitter, kept, kept->axes & emitter->group->reduced);
    kept->panel_stride = kept->elements;
    struct extent points = capacity(emitter, axis, kept->tiled), column;
    if (extent_is_constant(points))
        kept->elements =
            extent_multiply(emitter->arena, kept->elements, extent_of(int_ceil_div(points.constant, width)));
    else if (extent_divide(emitter->arena, kept->elements, extent_of(width), &column))
        kept->elements = extent_multiply(emitter->arena, column, extent_add(emitter->arena, points, extent_of(width)));
    else
        kept->elements = extent_multiply(emitter->arena, kept->elements, points);
    stack_axes(emitter, kept, kept->axes & emitter->group->parallel & ~axis_bit(axis));
}

static struct kept *create(struct emitter *emitter, struct kept plan, int copies)
{
    struct kept *kept = arena_copy(emitter->arena, &plan, 1, sizeof plan);
    kept->type = plan.type == DTYPE_BOOL ? DTYPE_UINT8 : plan.type;
    kept->elements = extent_of(1);
    if (kept->panel_axis >= 0)
        stack_panels(emitter, kept);
    else
        stack_axes(emitter, kept, kept->axes);
    int bytes = dtype_bytes(kept->type);
    if (copies > 1) /* threads must not share a cache line */
        kept->elements = extent_is_constant(kept->elements)
                             ? extent_of(int_round_up(kept->elements.constant, CACHE_LINE_BYTES / bytes))
                             : extent_add(emitter->arena, kept->elements, extent_of(CACHE_LINE_BYTES / bytes));
    struct extent size = extent_multiply(emitter->arena, kept->elements, extent_of((int64_t)bytes * copies));
    kept->region = region_take(emitter, plan.region.is_shared, size);
    return kept;
}

struct kept *kept_partials(struct emitter *emitter, enum dtype type)
{
    uint32_t axes = emitter->group->parallel;
    bool is_shared = emitter->tiling.parts > 1;
    struct kept plan = {
        .type = type, .region.is_shared = is_shared, .axes = axes, .tiled = is_shared ? 0 : axes, .panel_axis = -1};
    return create(emitter, plan, emitter->tiling.parts);
}

struct kept *kept_for(struct emitter *emitter, const struct keep *keep, enum placement placement)
{
    const struct group *group = emitter->group;
    struct kept plan = {.type = keep->value->type,
                        .region.is_shared = placement == PLACE_WHOLE,
                        .axes = keep_axes(group, keep),
                        .panel_axis = -1,
                        .is_copy = keep->cost <= MOST_COPY_COST};
    if (placement == PLACE_TILE)
        plan.tiled = keep->kind == KEEP_OPERAND ? plan.axes : group->parallel;
    uint32_t lanes = emitter->layout.block.lanes;
    int axis = axes_last(lanes);
    if (axis >= 0 && lanes == axis_bit(axis) && lanes & plan.axes & group->parallel & ~group_cut_axes(group)
        && plan.axes & group->reduced && (keep->kind == KEEP_OPERAND || axis != axes_last(plan.axes))) {
        plan.panel_axis = axis;
        emitter->has_panels = true;
    }
    return create(emitter, plan, 1);
}

static bool find_contiguous(void *context, const struct expr *expr)
{
    int *found = context;
    if (expr->kind == EXPR_LOAD && *found < 0)
        FOR_AXES (axis, expr->axes)
            if (extent_is(affine_coefficient(expr->access.index, axis), 1))
                *found = axis;
    return true;
}

/* The axis along which the value's source is contiguous, or else its innermost. */
static int source_axis(const struct emitter *emitter, const struct expr *value)
{
    int found = -1;
    struct visit visit = visit_begin(emitter->group->pool, find_contiguous, &found);
    visit_expr(&visit, value);
    visit_end(&visit);
    return found < 0 ? axes_last(value->axes) : found;
}

/* No more than wanted, and dividing the tile, so that no block straddles two. */
static int size_within(const struct emitter *emitter, const struct kept *kept, int axis, int wanted)
{
    int64_t tile = kept->tiled & axis_bit(axis) ? emitter->tiling.size[axis] : 0;
    return (int)int_min(wanted, tile ? int_power_dividing(tile) : wanted);
}

/* Lanes follow the buffer. If the source runs another way, the block is a few points deep that way, to transpose. */
static struct layout fill_layout(const struct emitter *emitter, const struct kept *kept, int source)
{
    int lanes = target_vector_bits(emitter->target) / 8 / emitter->group->element_bytes;
    int axis = kept->panel_axis < 0 ? axes_last(kept->axes) : kept->panel_axis;
    int depth = axes_last(kept->axes & emitter->group->reduced & ~group_cut_axes(emitter->group));
    struct block block = block_of_one();
    block.lanes = axis_bit(axis);
    block.size[axis] =
        kept->panel_axis < 0 ? size_within(emitter, kept, axis, lanes) : emitter->layout.block.size[axis];
    if (source != axis)
        block.size[source] = size_within(emitter, kept, source, SEGMENT_BYTES / emitter->group->element_bytes);
    else if (kept->panel_axis >= 0 && kept->is_copy && depth >= 0)
        block.size[depth] = size_within(emitter, kept, depth, PACKED_ROWS);
    return layout_of(emitter->group, block, (int)int_min(lanes, int_power_above(block.size[axis])));
}

struct filling {
    const struct expr *value;
    const struct kept *kept;
};

static void fill_block(struct emitter *emitter, struct cursor *cursor, void *context)
{
    const struct filling *filling = context;
    struct output output = {filling->value, place_of_kept(emitter, cursor, filling->kept)};
    value_store_all(emitter, cursor, &output, 1, NULL, NULL);
}

static void fill(struct emitter *emitter, struct filling filling, const struct layout *layout, int source)
{
    ir_comment(emitter->ir, arena_format(emitter->arena, "keep %s", filling.value->source->name));
    struct cursor cursor = cursor_at_origin(emitter->ir, emitter->arena, layout);
    struct nest nest = {.axes = filling.kept->axes, .inner = source, .body = fill_block, .context = &filling};
    nest_emit(emitter, &cursor, &nest);
}

void kept_fill_tile(struct emitter *emitter, const struct expr *value, const struct kept *kept)
{
    int source = source_axis(emitter, value);
    struct layout layout = fill_layout(emitter, kept, source);
    fill(emitter, (struct filling){value, kept}, &layout, source);
}

void kept_fill_whole(struct emitter *emitter, const struct expr *value, const struct kept *kept, ir_value chunk,
                     int chunks)
{
    int source = source_axis(emitter, value), order[MAX_AXES], count = tiling_order(kept->axes, source, order),
        first = 0;
    struct layout layout = fill_layout(emitter, kept, source);
    while (first + 1 < count
           && emitter->group->axes[order[first]].tuned < (int64_t)chunks * layout.block.size[order[first]])
        first++;
    int axis = order[first];
    int64_t sizes[MAX_AXES] = {0}, share = int_ceil_div(int_max(emitter->group->axes[axis].tuned, 1), chunks);
    bool is_spanned = block_spans(&layout.block, emitter->group, axis);
    sizes[axis] = chunks > 1 && !is_spanned ? int_round_up(share, layout.block.size[axis]) : 0;
    tiles_begin(emitter, axis_bit(axis), sizes, chunk, chunks);
    fill(emitter, (struct filling){value, kept}, &layout, source);
    tiles_end(emitter, axis_bit(axis));
}
