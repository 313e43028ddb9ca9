/* Makes checked nodes, each only once.
 *
 *     const struct node *total = build_reduce(builder, REDUCE_SUM, build_cast(builder, x, DTYPE_INT32), ...);
 *
 * A function that fails sets builder->error and returns NULL, and NULL operands flow through to one check. A view that
 * changes nothing returns its operand. Ids are provisional, until canonical.h puts the live nodes in order. */
#pragma once

#include "base/map.h"
#include "ops/parse/sizes.h"

struct builder {
    struct arena *arena;
    struct error *error;
    size_t bytes_before;     /* what the arena held at the start */
    int blamed;              /* the offset in the source that an error should point at */
    const char *blamed_flag; /* whose value an error is about, such as "--axis", or NULL */
    struct sizes sizes;
    struct guard *assertions;
    int assertion_count, node_count;
    struct map interned;
    struct text identity;
};

/* Set an error in the user's input, and are false or NULL. */
#define builder_fail(builder, ...) error_set((builder)->error, ERROR_INPUT, __VA_ARGS__)
#define builder_refuse(builder, ...) (error_format((builder)->error, ERROR_INPUT, __VA_ARGS__), (void *)0)

/* These lay an error on a flag's value, and are false. The first takes the error that is set. */
static inline bool builder_blame_flag(struct builder *builder, const char *flag)
{
    builder->blamed_flag = flag;
    return false;
}
#define builder_fail_at(builder, flag, ...) (builder_fail(builder, __VA_ARGS__) || builder_blame_flag(builder, flag))

struct builder builder_start(struct arena *arena, struct error *error);

/* The node equal to `draft`, whose arrays are copied. */
const struct node *builder_intern(struct builder *builder, const struct node *draft);

/* Requires `at_least_zero >= 0` of every call. `purpose` goes on from it: "as the expression asserts". */
bool builder_assert(struct builder *builder, struct extent at_least_zero, const char *purpose);

/* Fails once reading has taken MAX_READING_BYTES. Checking an extent or making a node checks this too. */
bool builder_check_effort(const struct builder *builder);

bool builder_check_extent(struct builder *builder, struct extent extent);
bool builder_check_rank(struct builder *builder, int rank);
const char *builder_shape_text(const struct builder *builder, struct shape shape);

/* Replaces `*shape` by what it and `other` broadcast to. */
bool builder_broadcast_shapes(struct builder *builder, const char *operation, struct shape *shape, struct shape other);
bool shape_broadcasts_to(struct shape from, struct shape to);

/* The shape of a concatenation. A message calls the pieces by `noun`. */
bool builder_join_shapes(struct builder *builder, const char *operation, const char *noun, const struct shape *shapes,
                         int count, int axis, struct shape *joined);

/* What must be at least 0 for a slice to stay within an axis of `length`. */
enum { SLICE_CONDITIONS = 3 };
void slice_conditions(struct arena *arena, struct slice slice, struct extent length,
                      struct extent conditions[SLICE_CONDITIONS]);
bool slice_is_whole(struct slice slice, struct extent length);

/* The type of a reduction of `operand` that names no dtype. */
enum dtype reduction_default_type(enum reduction reduction, enum dtype operand);
bool reduction_needs_elements(enum reduction reduction);

/* Axes are in range and not negative. */
const struct node *build_input(struct builder *builder, int input, enum dtype type, struct shape shape);
const struct node *build_arange(struct builder *builder, struct extent count);
const struct node *build_cast(struct builder *builder, const struct node *x, enum dtype type);
const struct node *build_reduce(struct builder *builder, enum reduction reduction, const struct node *x, uint32_t axes,
                                bool keepdims, enum dtype type);
const struct node *build_matmul(struct builder *builder, const struct node *a, const struct node *b);
const struct node *build_reshape(struct builder *builder, const struct node *x, struct shape shape);
const struct node *build_flatten(struct builder *builder, const struct node *x);
const struct node *build_broadcast(struct builder *builder, const struct node *x, struct shape shape);
const struct node *build_transpose(struct builder *builder, const struct node *x, const int *permutation);
const struct node *build_slice(struct builder *builder, const struct node *x, const struct slice *slices);
const struct node *build_diagonal(struct builder *builder, const struct node *x, int axis, int second_axis);
const struct node *build_concatenate(struct builder *builder, const struct node *const *pieces, int count, int axis);
const struct node *build_take(struct builder *builder, const struct node *x, const struct node *indices, int axis);
const struct node *build_update(struct builder *builder, const struct node *target, const struct slice *slices,
                                const struct node *value);
