/* Where a block's accesses lie in memory, and what to prefetch ahead of them. */
#include <stdlib.h>

#include "base/integer.h"
#include "codegen/cpu/emitter.h"

enum {
    MOST_PREFETCHES = 16,
    LEAST_LEAD = 4, /* a loop is prefetched along if it is this many times as long as the distance */
};

static void set_stride(struct emitter *emitter, struct place *place, int axis, struct extent stride)
{
    if (extent_is_constant(stride))
        place->stride[axis] = stride.constant;
    else
        place->named_stride[axis] = emit_extent(emitter, stride);
}

static ir_value stride_of(struct emitter *emitter, const struct place *place, int axis)
{
    return place->named_stride[axis] ? place->named_stride[axis] : ir_index(emitter->ir, place->stride[axis]);
}

static ir_value advance(struct emitter *emitter, const struct place *place, ir_value pointer, ir_value steps,
                        ir_value stride)
{
    ir_value bytes = emit_times(emitter, stride, dtype_bytes(place->type));
    return ir_offset(emitter->ir, pointer, ir_binary(emitter->ir, IR_MULTIPLY, steps, bytes));
}

/* Parallel axes first, since their loops are usually outside and their part can then leave the inner ones. */
static void place_move(struct emitter *emitter, struct place *place, const ir_value *origin, ir_value offset)
{
    place->base = advance(emitter, place, place->base, offset, ir_index(emitter->ir, 1));
    for (int reduced = 0; reduced < 2; reduced++)
        FOR_AXES (axis, place->axes & (reduced ? emitter->group->reduced : emitter->group->parallel))
            place->base = advance(emitter, place, place->base, origin[axis], stride_of(emitter, place, axis));
}

struct place place_of_access(struct emitter *emitter, const struct cursor *cursor, struct access access)
{
    struct place place = {.type = access.buffer->type,
                          .access = access.buffer->read_only ? IR_READ_ONLY : IR_PLAIN,
                          .axes = access.index->axes,
                          .base = map_find(&emitter->pointers, &access.buffer, sizeof(void *)),
                          .data_terms = access.index};
    FOR_AXES (axis, place.axes)
        set_stride(emitter, &place, axis, affine_coefficient(access.index, axis));
    place_move(emitter, &place, cursor->origin, emit_extent(emitter, access.index->offset));
    return place;
}

struct place place_of_kept(struct emitter *emitter, const struct cursor *cursor, const struct kept *kept)
{
    struct ir *ir = emitter->ir;
    struct place place = {.type = kept->type, .axes = kept->axes, .base = region_pointer(emitter, kept->region)};
    ir_value origin[MAX_AXES] = {0}, offset = kept->skip ? kept->skip : ir_index(ir, 0);
    FOR_AXES (axis, kept->axes) {
        set_stride(emitter, &place, axis, kept->stride[axis]);
        origin[axis] = cursor->origin[axis];
        if (kept->tiled & axis_bit(axis) && emitter->tiles[axis].index)
            origin[axis] = ir_binary(ir, IR_SUBTRACT, origin[axis], tile_start(emitter, axis));
        if (axis != kept->panel_axis)
            continue;
        ir_value width = ir_index(ir, emitter->layout.block.size[axis]),
                 panel = ir_binary(ir, IR_DIVIDE, origin[axis], width);
        offset = emit_add(emitter, offset, ir_binary(ir, IR_MULTIPLY, panel, emit_extent(emitter, kept->panel_stride)));
        origin[axis] = ir_binary(ir, IR_REMAINDER, origin[axis], width);
    }
    place_move(emitter, &place, origin, offset);
    return place;
}

static struct address lane_address(struct emitter *emitter, struct cursor *cursor, const struct place *place,
                                   int vector, int lane)
{
    struct address address = {place->base, 0};
    FOR_AXES (axis, place->axes & cursor->layout->axes) {
        int coordinate = layout_coordinate(cursor->layout, vector, lane, axis);
        address.offset += coordinate * place->stride[axis];
        if (place->named_stride[axis])
            address.base =
                advance(emitter, place, address.base, ir_index(emitter->ir, coordinate), place->named_stride[axis]);
    }
    for (int i = 0; place->data_terms && i < place->data_terms->term_count; i++) {
        const struct term *term = &place->data_terms->terms[i];
        if (!term->value)
            continue;
        ir_value index = value_of(emitter, cursor, term->value, vector);
        index = ir_type_of(index).lanes > 1 ? ir_extract(emitter->ir, index, lane) : index;
        address.base = advance(emitter, place, address.base, index, emit_extent(emitter, term->coefficient));
    }
    return address;
}

/* The transfer of one vector, or with -1 of all distinct ones, whose numbers are put in `numbers`. */
static struct transfer transfer_of(struct emitter *emitter, struct cursor *cursor, const struct place *place, int only,
                                   int **numbers)
{
    int lanes = cursor_lanes(cursor, place->axes), most = only < 0 ? cursor->layout->vector_count : 1, count = 0;
    struct address *addresses = ARENA_NEW(emitter->arena, struct address, most * lanes);
    *numbers = ARENA_NEW(emitter->arena, int, most);
    for (int vector = only < 0 ? cursor_next_vector(cursor, 0) : only; vector >= 0;
         vector = only < 0 ? cursor_next_vector(cursor, vector + 1) : -1) {
        if (only < 0 && cursor_first_alike(cursor, vector, place->axes) != vector)
            continue;
        for (int lane = 0; lane < lanes; lane++)
            if (cursor_uses(cursor, vector, lane))
                addresses[count * lanes + lane] = lane_address(emitter, cursor, place, vector, lane);
        (*numbers)[count++] = vector;
    }
    return (struct transfer){emitter->ir,   emitter->arena, ir_vector(place->type, lanes),
                             place->access, addresses,      count};
}

void place_load(struct emitter *emitter, struct cursor *cursor, const struct place *place, int vector,
                ir_value *vectors)
{
    int *numbers;
    struct transfer transfer = transfer_of(emitter, cursor, place, vector, &numbers);
    if (!access_is_consecutive(transfer.addresses, transfer.type.lanes))
        transfer = transfer_of(emitter, cursor, place, -1, &numbers);
    ir_value *loaded = ARENA_NEW(emitter->arena, ir_value, transfer.vector_count);
    access_load(transfer, loaded);
    /* An earlier vector may have been loaded already, and then overwritten in place. */
    for (int i = 0; i < transfer.vector_count; i++)
        vectors[numbers[i]] = vectors[numbers[i]] ? vectors[numbers[i]] : loaded[i];
}

bool place_is_consecutive(struct emitter *emitter, struct cursor *cursor, const struct place *place)
{
    int *numbers;
    struct transfer transfer = transfer_of(emitter, cursor, place, -1, &numbers);
    for (int i = 0; i < transfer.vector_count; i++)
        if (!access_is_consecutive(transfer.addresses + i * transfer.type.lanes, transfer.type.lanes))
            return false;
    return true;
}

void place_store(struct emitter *emitter, struct cursor *cursor, const struct place *place, int vector,
                 const ir_value *vectors)
{
    int *numbers;
    struct transfer transfer = transfer_of(emitter, cursor, place, vector, &numbers);
    ir_value *stored = ARENA_NEW(emitter->arena, ir_value, transfer.vector_count);
    for (int i = 0; i < transfer.vector_count; i++)
        stored[i] = ir_convert(emitter->ir, vectors[numbers[i]], place->type);
    access_store(transfer, stored, target_vector_bits(emitter->target) / 8);
}

/* The bytes from an address to the one that the loops reach when they have read the schedule's distance more, or 0. A
 * loop that would soon run out hands over to the one around it, so this also crosses the gaps between rows. */
static int64_t prefetch_distance(const struct emitter *emitter, const struct cursor *cursor, const struct place *place)
{
    int bytes = dtype_bytes(place->type);
    if (group_points(emitter->group, place->axes) * bytes < LEAST_PREFETCHED_BYTES)
        return 0;
    int64_t read = (int64_t)block_points(&cursor->layout->block, place->axes) * bytes, distance = 0;
    for (const struct sweep *sweep = emitter->sweeps; sweep < emitter->sweeps + emitter->sweep_count; sweep++) {
        int64_t stride = place->stride[sweep->axis] * sweep->step * bytes;
        if (place->named_stride[sweep->axis])
            break;
        if (!stride || sweep->trips == 1)
            continue;
        /* An element alone in its cache line costs the whole line. */
        read = llabs(stride) >= CACHE_LINE_BYTES ? int_max(read, CACHE_LINE_BYTES) : read;
        int64_t steps = int_ceil_div(emitter->schedule->prefetch, read);
        distance = steps * stride;
        if (LEAST_LEAD * steps <= sweep->trips)
            break;
        read *= sweep->trips;
    }
    return distance;
}

void place_prefetch(struct emitter *emitter, struct cursor *cursor, const struct place *place)
{
    int64_t distance = cursor->prefetches ? prefetch_distance(emitter, cursor, place) : 0;
    if (distance)
        place_prefetch_at(emitter, cursor, place, ir_dial(emitter->ir, "ahead", distance));
}

void place_prefetch_at(struct emitter *emitter, struct cursor *cursor, const struct place *place, ir_value distance)
{
    int *numbers, count = 0, line = CACHE_LINE_BYTES / dtype_bytes(place->type);
    struct transfer transfer = transfer_of(emitter, cursor, place, -1, &numbers);
    struct address lines[MOST_PREFETCHES];
    for (int i = 0; i < transfer.vector_count * transfer.type.lanes && count < MOST_PREFETCHES; i++) {
        struct address address = {transfer.addresses[i].base, int_floor_div(transfer.addresses[i].offset, line) * line};
        bool is_new = address.base;
        for (int j = 0; j < count; j++)
            is_new &= lines[j].base != address.base || lines[j].offset != address.offset;
        if (!is_new)
            continue;
        lines[count++] = address;
        address.base = ir_offset(emitter->ir, address.base, distance);
        ir_prefetch(emitter->ir, access_pointer(&transfer, address));
    }
}

struct place place_of_table(struct emitter *emitter, const struct cursor *cursor, const struct expr *const *loads)
{
    struct ir *ir = emitter->ir;
    int count = cursor->table->count;
    ir_value row = cursor->table_row[cursor->table->axis];
    int64_t *tensors = ARENA_NEW(emitter->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        tensors[i] = loads[i]->access.buffer->tensor * (int64_t)sizeof(int64_t);
    struct place place = {.type = loads[0]->type, .access = IR_READ_ONLY, .axes = loads[0]->axes};
    place.base =
        ir_load(ir, IR_POINTER, ir_offset(ir, emitter->tensors, table_look_up(&emitter->sizes, tensors, count, row)), 1,
                IR_READ_ONLY);
    FOR_AXES (axis, place.axes) {
        ir_value stride = table_extent(&emitter->sizes, table_column(emitter->arena, loads, count, axis), count, row);
        if (!ir_is_int(stride, &place.stride[axis]))
            place.named_stride[axis] = stride;
    }
    place_move(emitter, &place, cursor->origin,
               table_extent(&emitter->sizes, table_column(emitter->arena, loads, count, -1), count, row));
    return place;
}
