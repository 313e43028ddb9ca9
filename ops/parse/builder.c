#include "ops/parse/builder.h"

#include "base/integer.h"

struct builder builder_start(struct arena *arena, struct error *error)
{
    return (struct builder){.arena = arena,
                            .error = error,
                            .bytes_before = arena_bytes(arena),
                            .sizes.arena = arena,
                            .interned.arena = arena,
                            .identity.arena = arena};
}

const char *builder_shape_text(const struct builder *builder, struct shape shape)
{
    return sizes_shape_text(&builder->sizes, shape);
}

bool builder_check_effort(const struct builder *builder)
{
    return arena_bytes(builder->arena) - builder->bytes_before <= MAX_READING_BYTES
           || builder_fail(
               builder,
               "the workload takes more than %d MiB to read; split it into several, simplify its arithmetic on sizes, "
               "or give --dim fewer values",
               MAX_READING_BYTES >> 20);
}

bool builder_check_extent(struct builder *builder, struct extent extent)
{
    if (extent.overflowed)
        return builder_fail(builder,
                            "this arithmetic on sizes is too large: it must fit 64 bits, %d terms of degree %d, and "
                            "%d distinct minimums and quotients",
                            EXTENT_MAX_TERMS, EXTENT_MAX_DEGREE, MAX_SIZES);
    return builder_check_effort(builder);
}

bool builder_check_rank(struct builder *builder, int rank)
{
    return rank <= MAX_RANK || builder_fail(builder, "a tensor may have at most %d axes, not %d", MAX_RANK, rank);
}

static bool check_shape(struct builder *builder, struct shape shape)
{
    int64_t elements = 1;
    for (int i = 0; i < shape.rank; i++) {
        struct extent extent = shape.extents[i];
        if (!builder_check_extent(builder, extent))
            return false;
        if (!extent_is_constant(extent))
            continue;
        if (extent.constant < 0)
            return builder_fail(builder, "the shape %s has a negative size", builder_shape_text(builder, shape));
        if (__builtin_mul_overflow(elements, int_max(extent.constant, 1), &elements) || elements > MAX_ELEMENTS)
            return builder_fail(builder, "the shape %s is too large: a tensor may have at most 2**56 elements",
                                builder_shape_text(builder, shape));
    }
    return builder_check_extent(builder, shape_elements(builder->arena, shape));
}

static void write_integer(struct text *identity, int64_t integer)
{
    text_append(identity, &integer, sizeof integer);
}

static void write_extent(struct text *identity, struct extent extent)
{
    write_integer(identity, extent.constant);
    extent_write_terms(identity, extent);
}

/* Bytes that are equal exactly for equal nodes. */
static void write_identity(struct text *identity, const struct node *node)
{
    const int fields[] = {node->kind,      node->type,        node->operand_type, node->primitive,
                          node->reduction, (int)node->axes,   node->keepdims,     node->input,
                          node->axis,      node->second_axis, node->shape.rank,   node->operand_count};
    identity->length = 0;
    text_append(identity, fields, sizeof fields);
    write_integer(identity, node->constant.integer);
    write_extent(identity, node->size);
    for (int i = 0; i < node->operand_count; i++)
        write_integer(identity, node->operands[i]->id);
    for (int i = 0; i < node->shape.rank; i++) {
        write_extent(identity, node->shape.extents[i]);
        if (node->permutation)
            write_integer(identity, node->permutation[i]);
        if (node->slices) {
            write_extent(identity, node->slices[i].start);
            write_extent(identity, node->slices[i].count);
            write_integer(identity, node->slices[i].step);
        }
    }
}

static struct node *copy_node(struct arena *arena, const struct node *draft)
{
    struct node *node = arena_copy(arena, draft, 1, sizeof *draft);
    size_t rank = (size_t)draft->shape.rank;
    node->shape.extents = arena_copy(arena, draft->shape.extents, rank, sizeof(struct extent));
    node->operands = (const struct node *const *)arena_copy(arena, (const void *)draft->operands,
                                                            (size_t)draft->operand_count, sizeof(struct node *));
    if (draft->permutation)
        node->permutation = arena_copy(arena, draft->permutation, rank, sizeof(int));
    if (draft->slices)
        node->slices = arena_copy(arena, draft->slices, rank, sizeof(struct slice));
    return node;
}

const struct node *builder_intern(struct builder *builder, const struct node *draft)
{
    if (!check_shape(builder, draft->shape) || !builder_check_extent(builder, draft->size))
        return NULL;
    write_identity(&builder->identity, draft);
    void **slot = map_slot(&builder->interned, builder->identity.bytes, builder->identity.length);
    if (*slot)
        return *slot;
    if (builder->node_count == MAX_NODES)
        return builder_refuse(builder, "the workload has more than %d values; split it into several", MAX_NODES);
    struct node *node = copy_node(builder->arena, draft);
    node->id = builder->node_count++;
    *slot = node;
    return node;
}

bool builder_assert(struct builder *builder, struct extent at_least_zero, const char *purpose)
{
    if (!builder_check_extent(builder, at_least_zero))
        return false;
    if (sizes_prove_at_least(&builder->sizes, at_least_zero, extent_of(0)))
        return true;
    if (extent_is_constant(at_least_zero))
        return builder_fail(builder, "this is false for every value of the sizes");
    ARENA_PUSH(builder->arena, builder->assertions, builder->assertion_count,
               (struct guard){at_least_zero, purpose, true});
    return true;
}

static struct extent extent_from_right(struct shape shape, int position)
{
    return position < shape.rank ? shape.extents[shape.rank - 1 - position] : extent_of(1);
}

bool shape_broadcasts_to(struct shape from, struct shape to)
{
    for (int i = 0; i < from.rank; i++) {
        struct extent extent = extent_from_right(from, i);
        if (!extent_is(extent, 1) && !extent_equal(extent, extent_from_right(to, i)))
            return false;
    }
    return from.rank <= to.rank;
}

static bool refuse_broadcast(struct builder *builder, const char *operation, struct shape a, struct shape b,
                             int position)
{
    struct extent left = extent_from_right(a, position), right = extent_from_right(b, position);
    bool named = !extent_is_constant(left) || !extent_is_constant(right);
    return builder_fail(builder, "%s cannot broadcast %s with %s: on axis %d, %s and %s must be equal%s, or one be 1",
                        operation, builder_shape_text(builder, a), builder_shape_text(builder, b), -1 - position,
                        sizes_extent_text(&builder->sizes, left), sizes_extent_text(&builder->sizes, right),
                        named ? " for all values of the named sizes" : "");
}

bool builder_broadcast_shapes(struct builder *builder, const char *operation, struct shape *shape, struct shape other)
{
    if (shape_broadcasts_to(other, *shape))
        return true;
    int rank = (int)int_max(shape->rank, other.rank);
    struct extent *extents = ARENA_NEW(builder->arena, struct extent, rank);
    for (int i = 0; i < rank; i++) {
        struct extent a = extent_from_right(*shape, i), b = extent_from_right(other, i);
        if (!extent_equal(a, b) && !extent_is(a, 1) && !extent_is(b, 1))
            return refuse_broadcast(builder, operation, *shape, other, i);
        extents[rank - 1 - i] = extent_is(a, 1) ? b : a;
    }
    *shape = (struct shape){rank, extents};
    return true;
}
