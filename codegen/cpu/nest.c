/* The loops over a tile's blocks, with the partial blocks at their ends. */
#include "base/integer.h"
#include "codegen/cpu/emitter.h"

enum {
    LEAST_SHIFTED_BLOCKS = 4,
    MANY_LANES = 16, /* from here, a tail goes through quarter vectors before single points */
};

/* One axis of a nest, while its loops are built. */
struct level {
    struct emitter *emitter;
    const struct nest *nest;
    const int *order;
    int depth, count;
    struct cursor cursor;
};

static void emit_level(struct level level);

static void enter_block(void *context, ir_value origin, int size)
{
    struct level inner = *(struct level *)context;
    int axis = inner.order[inner.depth++];
    inner.cursor.origin[axis] = origin;
    inner.cursor.high[axis] = size;
    bool is_full = size == inner.cursor.layout->block.size[axis];
    inner.cursor.prefetches = inner.nest->prefetches && inner.emitter->schedule->prefetch
                              && (is_full || size == inner.emitter->group->axes[axis].tuned);
    emit_level(inner);
}

static int list_sizes(const struct layout *layout, int axis, int *sizes)
{
    int count = 0, size = layout->block.size[axis], lanes = layout->lanes;
    sizes[count++] = size;
    if (layout->block.lanes == axis_bit(axis) && size % lanes == 0) {
        if (size > lanes)
            sizes[count++] = lanes;
        if (lanes >= MANY_LANES)
            sizes[count++] = lanes / 4;
    }
    if (size > 1)
        sizes[count++] = 1;
    return count;
}

/* The bytes that the aligned store moves with a step along the axis, if moving the blocks can align it; else 0. They
 * can't move where a buffer's layout or another stage counts on their places. */
static int64_t aligned_stride(const struct level *level, int axis)
{
    const struct emitter *emitter = level->emitter;
    const struct access *store = level->nest->aligned;
    if (!store || level->depth + 1 < level->count || emitter->has_panels
        || (emitter->tiles[axis].index && emitter->tiling.size[axis] && emitter->group->stage_count > 1))
        return 0;
    struct extent stride = affine_coefficient(store->index, axis);
    int64_t bytes = stride.constant * dtype_bytes(store->buffer->type),
            step = bytes * level->cursor.layout->block.size[axis];
    bool divides = bytes > 0 && step > bytes && step % int_min(int_power_above(step), CACHE_LINE_BYTES) == 0;
    return extent_is_constant(stride) && divides && bytes < CACHE_LINE_BYTES && bytes == int_power_above(bytes) ? bytes
                                                                                                                : 0;
}

struct shifted {
    struct level *level;
    ir_value shift, first, last;
};

static void enter_shifted(void *context, ir_value origin, int size)
{
    const struct shifted *shifted = context;
    struct ir *ir = shifted->level->emitter->ir;
    origin = ir_binary(ir, IR_MAX, ir_binary(ir, IR_SUBTRACT, origin, shifted->shift), shifted->first);
    enter_block(shifted->level, ir_binary(ir, IR_MIN, origin, shifted->last), size);
}

/* Moves all blocks back until their stores are aligned. The first and last are then pushed inside the segment, which
 * has room for one at least, and overlap their neighbours. That takes one loop, where peeling would take several. */
static void emit_shifted(struct level *level, int axis, ir_value start, ir_value end, struct loop_body body)
{
    struct emitter *emitter = level->emitter;
    struct ir *ir = emitter->ir;
    struct cursor at_start = level->cursor;
    at_start.origin[axis] = start;
    int size = at_start.layout->block.size[axis];
    int64_t stride = aligned_stride(level, axis);
    ir_value address = ir_bitcast(ir, place_of_access(emitter, &at_start, *level->nest->aligned).base, IR_INDEX);
    ir_value excess = ir_binary(ir, IR_AND, address, ir_index(ir, int_min(stride * size, CACHE_LINE_BYTES) - 1));
    struct shifted shifted = {level,
                              ir_binary(ir, IR_SHIFT_RIGHT, excess, ir_index(ir, __builtin_ctzll((uint64_t)stride))),
                              start, emit_add(emitter, end, ir_index(ir, -size))};
    end = emit_add(emitter, end, shifted.shift);
    if (emitter->tiles[axis].index) {
        ir_value first = tile_start(emitter, axis), next = tile_end(emitter, axis);
        ir_value is_last = ir_binary(ir, IR_LESS_EQUAL, emit_extent(emitter, emitter->group->axes[axis].extent), next);
        ir_value skipped = ir_binary(ir, IR_MAX, ir_binary(ir, IR_SUBTRACT, first, start), ir_index(ir, 0));
        start = emit_add(emitter, start, emit_times(emitter, index_ceil_div(emitter->ir, skipped, size), size));
        end = ir_select(ir, is_last, end, ir_binary(ir, IR_MIN, end, next));
    }
    body.emit = enter_shifted;
    body.context = &shifted;
    loops_variable(emitter->loops, start, emit_add(emitter, end, ir_index(ir, size - 1)), &size, 1, &body);
}

static void emit_variable(struct level *level, int axis, ir_value start, ir_value end, const struct loop_body *body)
{
    struct emitter *emitter = level->emitter;
    struct ir *ir = emitter->ir;
    int sizes[MOST_LOOP_LEVELS], count = list_sizes(level->cursor.layout, axis, sizes);
    bool shifts = aligned_stride(level, axis);
    if (shifts) {
        ir_if_begin(ir, ir_binary(ir, IR_LESS_EQUAL, emit_add(emitter, start, ir_index(ir, sizes[0])), end), NULL, 0);
        emit_shifted(level, axis, start, end, *body);
        ir_else(ir, NULL);
    }
    if (emitter->tiles[axis].index) {
        start = ir_binary(ir, IR_MAX, start, tile_start(emitter, axis));
        end = ir_binary(ir, IR_MIN, end, tile_end(emitter, axis));
    }
    loops_variable(emitter->loops, start, end, sizes + shifts, count - shifts, body);
    if (shifts)
        ir_if_end(ir, NULL);
}

static void emit_table(struct level *level, int axis, const struct loop_body *body)
{
    struct emitter *emitter = level->emitter;
    struct ir *ir = emitter->ir;
    const struct axis *along = &emitter->group->axes[axis];
    ir_value row =
        ir_loop_begin(ir, ir_index(ir, 0), ir_index(ir, along->segment_count), 1, body->carried, body->carried_count);
    ir_name(ir, row, "piece");
    ir_value start = table_extent(&emitter->sizes, along->cuts, along->segment_count, row);
    ir_value end = table_extent(&emitter->sizes, along->cuts + 1, along->segment_count, row);
    level->cursor.segment[axis] = SEGMENT_IN_TABLE;
    level->cursor.table_row[axis] = row;
    emit_variable(level, axis, start, end, body);
    ir_loop_end(ir, body->carried, NULL);
}

static void emit_segments(struct level *level, int axis, const struct loop_body *body)
{
    struct emitter *emitter = level->emitter;
    const struct axis *along = &emitter->group->axes[axis];
    int64_t size = level->cursor.layout->block.size[axis];
    bool is_fixed = axis_is_constant(along);
    for (int i = 0; i < along->segment_count; i++) {
        ir_value start = emit_extent(emitter, along->cuts[i]), end = emit_extent(emitter, along->cuts[i + 1]);
        struct fixed_range range = {along->cuts[i].constant, along->cuts[i + 1].constant, size};
        level->cursor.segment[axis] = i;
        if (!is_fixed)
            emit_variable(level, axis, start, end, body);
        else if (range.end - range.start >= LEAST_SHIFTED_BLOCKS * size && aligned_stride(level, axis))
            emit_shifted(level, axis, start, end, *body);
        else if (emitter->tiles[axis].index)
            loops_fixed(emitter->loops, range, tile_start(emitter, axis), tile_end(emitter, axis), body);
        else
            loops_fixed(emitter->loops, range, NULL, NULL, body);
    }
}

static void emit_level(struct level level)
{
    struct emitter *emitter = level.emitter;
    if (level.depth == level.count) {
        struct cursor cursor = cursor_fresh(&level.cursor, level.cursor.layout);
        level.nest->body(emitter, &cursor, level.nest->context);
        return;
    }
    int axis = level.order[level.depth];
    const struct axis *along = &emitter->group->axes[axis];
    struct loop_body body = {emitter->ir, along->name, level.nest->carried, level.nest->carried_count,
                             enter_block, &level};
    if (block_spans(&level.cursor.layout->block, emitter->group, axis)) {
        level.cursor.segment[axis] = SEGMENT_SPANNED;
        enter_block(&level, ir_index(emitter->ir, 0), (int)along->extent.constant);
    } else if (emitter->tabled & axis_bit(axis)) {
        emit_table(&level, axis, &body);
    } else {
        emit_segments(&level, axis, &body);
    }
}

void nest_emit(struct emitter *emitter, const struct cursor *outer, const struct nest *nest)
{
    /* Axes that one block covers have no loop, and go first so that the last is the true innermost. */
    const struct block *block = &outer->layout->block;
    uint32_t covered = 0;
    FOR_AXES (axis, nest->axes) {
        const struct axis *along = &emitter->group->axes[axis];
        bool fits = extent_is_constant(along->extent) && along->tuned <= block->size[axis];
        covered |= (fits && along->segment_count == 1) || block_spans(block, emitter->group, axis) ? axis_bit(axis) : 0;
    }
    int order[MAX_AXES], count = tiling_order(covered, -1, order);
    count += tiling_order(nest->axes & ~covered, nest->inner, order + count);
    emit_level((struct level){emitter, nest, order, 0, count, *outer});
}
