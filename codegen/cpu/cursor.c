#include "codegen/cpu/cursor.h"

#include "base/integer.h"

static void assign_divisors(struct layout *layout, uint32_t axes, int *divisor)
{
    for (; axes; axes &= ~axis_bit(axes_last(axes))) {
        layout->divisor[axes_last(axes)] = *divisor;
        *divisor *= layout->block.size[axes_last(axes)];
    }
}

struct layout layout_of(const struct group *group, struct block block, int lanes)
{
    struct layout layout = {.block = block, .axes = block_axes(&block), .lanes = lanes, .lane_points = 1};
    layout.block.lanes &= layout.axes;
    assign_divisors(&layout, layout.block.lanes, &layout.lane_points);
    /* Reduced axes vary slowest, so that consecutive steps go to different accumulators. */
    int rows = 1;
    assign_divisors(&layout, layout.axes & ~block.lanes & group->parallel, &rows);
    assign_divisors(&layout, layout.axes & ~block.lanes & group->reduced, &rows);
    layout.row_vectors = (int)int_ceil_div(layout.lane_points, lanes);
    layout.vector_count = layout.row_vectors * rows;
    return layout;
}

int layout_coordinate(const struct layout *layout, int vector, int lane, int axis)
{
    if (!(layout->axes & axis_bit(axis)))
        return 0;
    int position = layout->block.lanes & axis_bit(axis) ? vector % layout->row_vectors * layout->lanes + lane
                                                        : vector / layout->row_vectors;
    return position / layout->divisor[axis] % layout->block.size[axis];
}

int layout_wrap(const struct layout *layout, int vector, const struct layout *part)
{
    int row = 0;
    FOR_AXES (axis, part->axes & ~part->block.lanes)
        row += layout_coordinate(layout, vector, 0, axis) % part->block.size[axis] * part->divisor[axis];
    return row * part->row_vectors + vector % layout->row_vectors % part->row_vectors;
}

struct cursor cursor_at_origin(struct ir *ir, struct arena *arena, const struct layout *layout)
{
    struct cursor cursor = {.layout = layout, .values.arena = arena};
    ir_value zero = ir_index(ir, 0);
    for (int axis = 0; axis < MAX_AXES; axis++) {
        cursor.origin[axis] = zero;
        cursor.high[axis] = 1;
    }
    return cursor;
}

struct cursor cursor_fresh(const struct cursor *cursor, const struct layout *layout)
{
    struct cursor fresh = *cursor;
    fresh.layout = layout;
    fresh.values = (struct map){.arena = cursor->values.arena};
    return fresh;
}

bool cursor_uses(const struct cursor *cursor, int vector, int lane)
{
    const struct layout *layout = cursor->layout;
    if (vector % layout->row_vectors * layout->lanes + lane >= layout->lane_points)
        return false;
    FOR_AXES (axis, layout->axes) {
        int coordinate = layout_coordinate(layout, vector, lane, axis);
        if (coordinate < cursor->low[axis] || coordinate >= cursor->high[axis])
            return false;
    }
    return true;
}

int cursor_next_vector(const struct cursor *cursor, int vector)
{
    /* With several lane axes, the first lane can be out of use while a later one is not. */
    int lanes = __builtin_popcount(cursor->layout->block.lanes) > 1 ? cursor->layout->lanes : 1;
    for (; vector < cursor->layout->vector_count; vector++)
        for (int lane = 0; lane < lanes; lane++)
            if (cursor_uses(cursor, vector, lane))
                return vector;
    return -1;
}

ir_value cursor_mask(struct ir *ir, const struct cursor *cursor, int vector)
{
    int64_t used[IR_MAX_LANES];
    bool all = true;
    for (int lane = 0; lane < cursor->layout->lanes; lane++)
        all &= used[lane] = cursor_uses(cursor, vector, lane);
    return all ? NULL : ir_ints(ir, ir_vector(DTYPE_BOOL, cursor->layout->lanes), used);
}

int cursor_first_alike(const struct cursor *cursor, int vector, uint32_t axes)
{
    const struct layout *layout = cursor->layout;
    int row = 0;
    FOR_AXES (axis, layout->axes & ~layout->block.lanes)
        row += (axes & axis_bit(axis) ? layout_coordinate(layout, vector, 0, axis) : cursor->low[axis])
               * layout->divisor[axis];
    return row * layout->row_vectors + (axes & layout->block.lanes ? vector % layout->row_vectors : 0);
}

int cursor_lanes(const struct cursor *cursor, uint32_t axes)
{
    return axes & cursor->layout->block.lanes ? cursor->layout->lanes : 1;
}
