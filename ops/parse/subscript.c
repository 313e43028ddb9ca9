#include "ops/parse/subscript.h"

#include <inttypes.h>

/* Further than any axis reaches, and safe to add to itself. */
#define FAR (2 * MAX_ELEMENTS)

/* What a subscript selects. */
struct selection {
    struct slice slices[MAX_RANK];
    int rank;
    struct extent extents[MAX_RANK];
    int origins[MAX_RANK]; /* the tensor's axis for each of `extents`, or -1 for a None */
};

/* A place on an axis as the slice walks it, so a negative step has its start at the axis's end. */
struct bound {
    bool from_end;
    struct extent distance;
};

bool subscript_counts_from_end(const struct sizes *sizes, struct extent bound)
{
    return extent_is_constant(bound) ? bound.constant < 0 : sizes_prove_at_least(sizes, extent_of(0), bound);
}

static struct value limit_magnitude(struct value value)
{
    if (value.kind == VALUE_INTEGER)
        value.integer = value.integer > FAR ? FAR : value.integer < -FAR ? -FAR : value.integer;
    return value;
}

static bool read_bound(struct builder *builder, struct value value, int64_t step, struct bound *bound)
{
    struct arena *arena = builder->arena;
    struct extent place;
    if (value.kind == VALUE_NONE)
        return true;
    if (!value_as_extent(builder, limit_magnitude(value), "a slice's bound", &place))
        return false;
    bool negative = subscript_counts_from_end(&builder->sizes, place);
    struct extent mirrored = extent_subtract(arena, extent_of(-1), place);
    /* NumPy would read the bound otherwise if its sign changed. With a step of 1, a slice in range rules that out. */
    if ((negative || step != 1)
        && !builder_assert(builder, negative ? mirrored : place, "for a slice's bound to keep its sign"))
        return false;
    if (step < 0)
        place = mirrored;
    bound->from_end = negative != (step < 0);
    bound->distance = bound->from_end ? extent_subtract(arena, extent_of(0), place) : place;
    return true;
}

static struct extent position_of(struct builder *builder, struct bound bound, struct extent length, bool clamps)
{
    struct extent distance = bound.distance;
    if (!extent_is(distance, 0) && (clamps || (extent_is_constant(distance) && extent_is_constant(length))))
        distance = sizes_minimum(&builder->sizes, distance, length);
    return bound.from_end ? extent_subtract(builder->arena, length, distance) : distance;
}

/* The number of places between constant bounds, written so that x[2:], x[1:-1] and x[:-2] agree. */
static struct extent clamped_width(struct builder *builder, struct bound start, struct bound stop, struct extent length)
{
    int64_t from = start.distance.constant, to = stop.distance.constant;
    if (!start.from_end && stop.from_end)
        return position_of(builder, (struct bound){true, extent_of(from + to)}, length, true);
    if (start.from_end == stop.from_end ? (start.from_end ? from <= to : to <= from) : to == 0)
        return extent_of(0);
    struct extent first = position_of(builder, start, length, true), end = position_of(builder, stop, length, true);
    if (start.from_end != stop.from_end)
        first = sizes_minimum(&builder->sizes, first, end);
    return extent_subtract(builder->arena, end, first);
}

static bool read_slice(struct builder *builder, struct value value, struct extent length, struct slice *slice)
{
    struct arena *arena = builder->arena;
    int64_t step = 1;
    if (value.items[2].kind != VALUE_NONE
        && !value_as_integer(builder, limit_magnitude(value.items[2]), "a slice's step", &step))
        return false;
    if (step == 0)
        return value_fail(builder, value.items[2], "a slice's step cannot be 0");
    struct bound start = {.from_end = false}, stop = {.from_end = true};
    if (!read_bound(builder, value.items[0], step, &start) || !read_bound(builder, value.items[1], step, &stop))
        return false;
    bool clamps = extent_is_constant(start.distance) && extent_is_constant(stop.distance);
    struct extent first = position_of(builder, start, length, clamps);
    struct extent width = clamps ? clamped_width(builder, start, stop, length)
                                 : extent_subtract(arena, position_of(builder, stop, length, false), first);
    int64_t stride = step < 0 ? -step : step;
    slice->step = step;
    slice->count = sizes_floor_divide(&builder->sizes, extent_add(arena, width, extent_of(stride - 1)), stride);
    slice->start = step > 0 ? first : extent_subtract(arena, extent_add(arena, length, extent_of(-1)), first);
    return true;
}

static bool read_index(struct builder *builder, struct value value, struct shape shape, int axis, struct slice *slice)
{
    struct extent index, length = shape.extents[axis];
    if (!value_as_extent(builder, value, "an index", &index))
        return false;
    if (extent_is_constant(index) && extent_is_constant(length)
        && (index.constant >= length.constant || index.constant < -length.constant))
        return value_fail(builder, value, "index %" PRId64 " is out of range for axis %d of %s", index.constant, axis,
                          builder_shape_text(builder, shape));
    if (subscript_counts_from_end(&builder->sizes, index))
        index = extent_add(builder->arena, length, index);
    *slice = (struct slice){index, extent_of(1), 1};
    return true;
}

static bool check_item(struct builder *builder, struct value item)
{
    if (item.kind == VALUE_TENSOR && !item.node->weak && item.node->type == DTYPE_BOOL)
        return value_fail(builder, item, "indexing with a mask is not supported; use where(mask, a, b)");
    if ((item.kind == VALUE_TENSOR && !item.node->weak) || value_is_sequence(item))
        return value_fail(builder, item, "fancy indexing is not supported; use take(x, indices, axis)");
    return value_is_index(item) || item.kind == VALUE_SLICE || item.kind == VALUE_SPAN || item.kind == VALUE_NONE
           || item.kind == VALUE_ELLIPSIS
           || value_fail(builder, item, "an index must be an integer, a named size, a slice, None or '...', not %s",
                         value_describe(builder, item));
}

/* Finds how many axes '...' stands for. */
static bool count_skipped(struct builder *builder, const struct value *items, int count, struct shape shape,
                          int *skipped)
{
    int named = 0, dropped = 0, added = 0, ellipses = 0;
    for (int i = 0; i < count; i++) {
        if (!check_item(builder, items[i]))
            return false;
        if (items[i].kind == VALUE_ELLIPSIS && ellipses++)
            return value_fail(builder, items[i], "a subscript may have only one '...'");
        added += items[i].kind == VALUE_NONE;
        dropped += value_is_index(items[i]);
        named += items[i].kind != VALUE_NONE && items[i].kind != VALUE_ELLIPSIS;
    }
    if (named > shape.rank)
        return builder_fail(builder, "too many indices: %d for the shape %s, which has rank %d", named,
                            builder_shape_text(builder, shape), shape.rank);
    *skipped = shape.rank - named;
    return builder_check_rank(builder, shape.rank - dropped + added);
}

static void keep_axis(struct selection *selection, int origin)
{
    selection->extents[selection->rank] = origin < 0 ? extent_of(1) : selection->slices[origin].count;
    selection->origins[selection->rank++] = origin;
}

static bool select_item(struct builder *builder, struct value item, struct shape shape, int axis,
                        struct selection *selection)
{
    if (value_is_index(item))
        return read_index(builder, item, shape, axis, &selection->slices[axis]);
    if (item.kind == VALUE_SPAN)
        selection->slices[axis] = *item.span;
    else if (!read_slice(builder, item, shape.extents[axis], &selection->slices[axis]))
        return false;
    keep_axis(selection, axis);
    return true;
}

static bool select_items(struct builder *builder, struct value index, struct shape shape, struct selection *selection)
{
    const struct value *items = index.kind == VALUE_TUPLE ? index.items : &index;
    int count = index.kind == VALUE_TUPLE ? index.count : 1, skipped = 0, axis = 0;
    if (!count_skipped(builder, items, count, shape, &skipped))
        return false;
    for (int i = 0; i < shape.rank; i++)
        selection->slices[i] = (struct slice){extent_of(0), shape.extents[i], 1};
    for (int i = 0; i < count; i++) {
        if (items[i].kind == VALUE_NONE)
            keep_axis(selection, -1);
        else if (items[i].kind == VALUE_ELLIPSIS)
            for (; skipped > 0; skipped--)
                keep_axis(selection, axis++);
        else if (!select_item(builder, items[i], shape, axis++, selection))
            return false;
    }
    while (axis < shape.rank)
        keep_axis(selection, axis++);
    return true;
}

const struct node *subscript_read(struct builder *builder, const struct node *x, struct value index)
{
    struct selection selection = {0};
    if (!x || !select_items(builder, index, x->shape, &selection))
        return NULL;
    return build_reshape(builder, build_slice(builder, x, selection.slices),
                         (struct shape){selection.rank, selection.extents});
}

const struct node *subscript_axis(struct builder *builder, const struct node *x, int axis, struct value item)
{
    static const struct value no_bounds[3] = {{.kind = VALUE_NONE}};
    struct value items[MAX_RANK];
    for (int i = 0; i < axis; i++)
        items[i] = (struct value){.kind = VALUE_SLICE, .items = no_bounds, .count = 3};
    items[axis] = item;
    return subscript_read(builder, x, (struct value){.kind = VALUE_TUPLE, .items = items, .count = axis + 1});
}

/* Reshapes a value that broadcasts to the selection so that it broadcasts to the target's own axes. */
static const struct node *align_value(struct builder *builder, const struct node *value,
                                      const struct selection *selection, int target_rank)
{
    struct shape shape = value->shape;
    while (shape.rank > selection->rank && extent_is(shape.extents[0], 1))
        shape = (struct shape){shape.rank - 1, shape.extents + 1};
    struct shape selected = {selection->rank, selection->extents};
    if (!shape_broadcasts_to(shape, selected))
        return builder_refuse(builder, "cannot assign a value of shape %s to a part of shape %s",
                              builder_shape_text(builder, value->shape), builder_shape_text(builder, selected));
    struct extent extents[MAX_RANK];
    int first = target_rank;
    for (int i = 0; i < target_rank; i++)
        extents[i] = extent_of(1);
    for (int i = shape.rank - 1; i >= 0; i--) {
        int origin = selection->origins[selection->rank - shape.rank + i];
        if (origin >= 0) {
            extents[origin] = shape.extents[i];
            first = origin;
        }
    }
    return build_reshape(builder, value, (struct shape){target_rank - first, extents + first});
}

const struct node *subscript_update(struct builder *builder, const struct node *target, struct value index,
                                    struct value value)
{
    struct selection selection = {0};
    if (!select_items(builder, index, target->shape, &selection))
        return NULL;
    const struct node *node = value_as_operand(builder, value, target->type);
    if (!node)
        return NULL;
    return build_update(builder, target, selection.slices, align_value(builder, node, &selection, target->shape.rank));
}
