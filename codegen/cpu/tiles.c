/* The loops over a chunk's tiles.
 *
 * Their bounds are on dials, so that a search can try other sizes and chunks without compiling again, unless those also
 * change a buffer's layout. */
#include "base/integer.h"
#include "codegen/cpu/emitter.h"

void sweeps_add(struct emitter *emitter, uint32_t axes, uint32_t tiled, const struct block *block)
{
    int order[MAX_AXES];
    for (int i = tiling_order(axes, emitter->schedule->inner, order) - 1; i >= 0; i--) {
        int axis = order[i];
        int64_t extent = int_max(emitter->group->axes[axis].tuned, 1);
        int64_t tile = tiled & axis_bit(axis) && emitter->tiling.size[axis] ? emitter->tiling.size[axis] : extent;
        int64_t step = block ? block->size[axis] : tile;
        emitter->sweeps[emitter->sweep_count++] =
            (struct sweep){axis, step, int_ceil_div(block ? int_min(tile, extent) : extent, step)};
    }
}

/* The outermost axis with several blocks, if it has no tiles. Given one, it has the code that more would. Else -1. */
static int whole_tile_axis(const struct emitter *emitter, const int *order, int count, const int64_t *sizes)
{
    const struct group *group = emitter->group;
    const struct block *block = &emitter->layout.block;
    for (const int *axis = order; axis < order + count && !sizes[*axis]; axis++)
        if (group->parallel & axis_bit(*axis) && extent_is_constant(group->axes[*axis].extent)
            && group->axes[*axis].tuned > block->size[*axis])
            return *axis;
    return -1;
}

/* Sets the size of the axis's tiles, and returns their number. */
static ir_value cut_axis(struct emitter *emitter, int axis, int64_t points)
{
    struct ir *ir = emitter->ir;
    const struct axis *along = &emitter->group->axes[axis];
    ir_value size = ir_index(ir, points);
    emitter->tiles[axis].size = emit_dial(emitter, arena_format(emitter->arena, "%s_tile", along->name), size);
    size = extent_is_constant(along->extent) ? size : emitter->tiles[axis].size;
    ir_value last = emit_add(emitter, emit_extent(emitter, along->extent), ir_index(ir, -1));
    return ir_binary(ir, IR_DIVIDE, emit_add(emitter, last, size), size);
}

/* Opens the loop over part `part` of `total` tiles. Parts differ by one tile at most. */
static ir_value share_begin(struct emitter *emitter, ir_value total, ir_value part, int parts)
{
    struct ir *ir = emitter->ir;
    int64_t constant;
    if (parts == 1 && ir_is_int(part, &constant))
        return ir_loop_begin(ir, ir_index(ir, 0), emit_dial(emitter, "tiles", total), 1, NULL, 0);
    ir_value divisor = ir_is_int(total, &constant) ? ir_index(ir, parts) : ir_dial(ir, "shares", parts), bounds[2];
    ir_value each = emit_dial(emitter, "tiles_each", ir_binary(ir, IR_DIVIDE, total, divisor)),
             extra = emit_dial(emitter, "tiles_over", ir_binary(ir, IR_REMAINDER, total, divisor));
    for (int i = 0; i < 2; i++) {
        ir_value before = emit_add(emitter, part, ir_index(ir, i));
        bounds[i] = emit_add(emitter, ir_binary(ir, IR_MULTIPLY, before, each), ir_binary(ir, IR_MIN, before, extra));
    }
    return ir_loop_begin(ir, bounds[0], bounds[1], 1, NULL, 0);
}

void tiles_begin(struct emitter *emitter, uint32_t axes, const int64_t *sizes, ir_value part, int parts)
{
    struct ir *ir = emitter->ir;
    int order[MAX_AXES], count = tiling_order(axes, emitter->schedule->inner, order), outermost = count;
    int whole = whole_tile_axis(emitter, order, count, sizes);
    ir_value counts[MAX_AXES] = {0}, total = ir_index(ir, 1);
    for (int i = count - 1; i >= 0; i--) {
        int axis = order[i];
        if (!sizes[axis] && axis != whole)
            continue;
        counts[i] = cut_axis(emitter, axis, axis == whole ? emitter->group->axes[axis].tuned : sizes[axis]);
        total = ir_binary(ir, IR_MULTIPLY, total, counts[i]);
        outermost = i;
    }
    bool is_single = outermost == count && parts == 1;
    ir_value tile =
        is_single ? ir_loop_begin(ir, ir_index(ir, 0), total, 1, NULL, 0) : share_begin(emitter, total, part, parts);
    ir_name(ir, tile, "tile");
    for (int i = count - 1; i >= outermost; i--) {
        if (!counts[i])
            continue;
        const char *name = arena_format(emitter->arena, "%s_tiles", emitter->group->axes[order[i]].name);
        ir_value tiles = emit_dial(emitter, name, counts[i]);
        emitter->tiles[order[i]].index = i == outermost ? tile : ir_binary(ir, IR_REMAINDER, tile, tiles);
        tile = i == outermost ? tile : ir_binary(ir, IR_DIVIDE, tile, tiles);
    }
}

void tiles_end(struct emitter *emitter, uint32_t axes)
{
    ir_loop_end(emitter->ir, NULL, NULL);
    FOR_AXES (axis, axes)
        emitter->tiles[axis] = (struct tile){0};
}
