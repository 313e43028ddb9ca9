#include "ops/catalogue.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/integer.h"
#include "ops/entries.h"

#define append(expansion, ...) (text_printf(&(expansion)->text, __VA_ARGS__), true)

static void write_extent(struct expansion *expansion, struct extent extent)
{
    struct builder *builder = expansion->builder;
    while (expansion->size_count < builder->sizes.count)
        ARENA_PUSH(builder->arena, expansion->size_names, expansion->size_count,
                   arena_format(builder->arena, "n%d", expansion->size_count));
    extent_print(&expansion->text, extent, expansion->size_names);
}

static void write_axes(struct expansion *expansion, const int *axes, int count)
{
    text_printf(&expansion->text, "%s", count == 1 ? "" : "(");
    for (int i = 0; i < count; i++)
        text_printf(&expansion->text, "%s%d", i ? ", " : "", axes[i]);
    text_printf(&expansion->text, "%s", count == 1 ? "" : ")");
}

static void write_inputs(struct expansion *expansion)
{
    for (int i = 0; i < expansion->inputs->count; i++)
        text_printf(&expansion->text, "%sx%d", i ? ", " : "", i);
}

static bool read_axes(struct expansion *expansion, const char *flag, const char *text, int *axes, int *count)
{
    struct value tuple;
    if (!flags_read_integers(expansion->builder, flag, text, &tuple))
        return false;
    if (value_as_axes(expansion->builder, tuple, expansion->shape, axes, count))
        return true;
    error_prefix(expansion->builder->error, "%s %.60s: ", flag, text);
    return builder_blame_flag(expansion->builder, flag);
}

static bool read_one_axis(struct expansion *expansion, const char *fallback, int *axis)
{
    const char *text = expansion->spec->axis ? expansion->spec->axis : fallback;
    int axes[MAX_RANK], count = 0;
    if (expansion->shape.rank == 0 && !expansion->spec->axis)
        return builder_fail(expansion->builder, "%s works along an axis, and a scalar has none", expansion->spec->op);
    if (!read_axes(expansion, "--axis", text, axes, &count))
        return false;
    if (count != 1)
        return builder_fail_at(expansion->builder, "--axis", "%s takes one axis, not --axis %.60s", expansion->spec->op,
                               text);
    *axis = axes[0];
    return true;
}

static bool check_equal_shapes(struct expansion *expansion)
{
    struct builder *builder = expansion->builder;
    const struct declaration *inputs = expansion->inputs->items;
    return shape_equal(inputs[0].shape, inputs[1].shape)
           || builder_fail(builder, "%s needs equal shapes, but %s is %s and %s is %s", expansion->spec->op,
                           inputs[0].name, builder_shape_text(builder, inputs[0].shape), inputs[1].name,
                           builder_shape_text(builder, inputs[1].shape));
}

static bool expand_call(struct expansion *expansion)
{
    text_printf(&expansion->text, "%s(", expansion->spec->op);
    write_inputs(expansion);
    return append(expansion, ")");
}

static bool join_inputs(struct expansion *expansion, int *axis, struct shape *joined)
{
    int count = expansion->inputs->count;
    struct shape *shapes = ARENA_NEW(expansion->builder->arena, struct shape, count);
    for (int i = 0; i < count; i++)
        shapes[i] = expansion->inputs->items[i].shape;
    return read_one_axis(expansion, "0", axis)
           && builder_join_shapes(expansion->builder, expansion->spec->op, "input", shapes, count, *axis, joined);
}

static bool expand_concat(struct expansion *expansion)
{
    int axis = 0;
    struct shape joined;
    if (!join_inputs(expansion, &axis, &joined))
        return false;
    text_printf(&expansion->text, "concatenate([");
    write_inputs(expansion);
    return append(expansion, "], axis=%d)", axis);
}

/* Sets `wanted` to -1 for all. */
static bool read_wrt(struct expansion *expansion, long *wanted)
{
    const char *text = expansion->spec->wrt ? expansion->spec->wrt : "0";
    char *end = NULL;
    *wanted = strcmp(text, "all") == 0 ? -1 : strtol(text, &end, 10);
    return !end || (end != text && !*end && *wanted >= 0 && *wanted < expansion->inputs->count)
           || builder_fail_at(expansion->builder, "--wrt",
                              "--wrt must be 'all' or the number of an input, from 0 to %d, not '%.60s'",
                              expansion->inputs->count - 1, text);
}

static bool expand_concat_ad(struct expansion *expansion)
{
    struct declarations *inputs = expansion->inputs;
    int axis = 0;
    long wanted = 0;
    struct shape joined;
    if (expansion->spec->shape_count == 0)
        return builder_fail(expansion->builder, "concat_ad needs a --shape for each of the forward concat's inputs");
    if (!join_inputs(expansion, &axis, &joined) || !read_wrt(expansion, &wanted))
        return false;
    struct extent start = extent_of(0);
    enum dtype type = inputs->items[0].type;
    for (int i = 0; i < inputs->count && expansion->text.length <= MAX_SOURCE_BYTES; i++) {
        struct extent stop = extent_add(expansion->builder->arena, start, inputs->items[i].shape.extents[axis]);
        if (wanted < 0 || wanted == i) {
            text_printf(&expansion->text, "%sx0[", expansion->text.length ? ", " : "");
            for (int j = 0; j < axis; j++)
                text_printf(&expansion->text, ":, ");
            write_extent(expansion, start);
            text_printf(&expansion->text, ":");
            write_extent(expansion, stop);
            text_printf(&expansion->text, "]");
        }
        start = stop;
        type = dtype_promote(type, inputs->items[i].type);
    }
    inputs->items[0] = (struct declaration){"gradient", joined, true, type};
    inputs->count = 1;
    return true;
}

static bool expand_assign(struct expansion *expansion)
{
    return check_equal_shapes(expansion) && append(expansion, "x0[...] = x1");
}

static bool expand_matrix_diag_part(struct expansion *expansion)
{
    struct builder *builder = expansion->builder;
    struct shape shape = expansion->shape;
    if (shape.rank < 2)
        return builder_fail(builder, "matrix_diag_part needs at least two axes, but x is %s",
                            builder_shape_text(builder, shape));
    if (expansion->inputs->count == 1)
        return append(expansion, "diagonal(x0, axis1=-2, axis2=-1)");
    struct extent rows = shape.extents[shape.rank - 2], columns = shape.extents[shape.rank - 1];
    bool tall = sizes_prove_at_least(&builder->sizes, rows, columns);
    if (!tall && !sizes_prove_at_least(&builder->sizes, columns, extent_add(builder->arena, rows, extent_of(1))))
        return builder_fail(
            builder,
            "matrix_diag_part with a mask sums over the longer of the last two axes, which in %s depends "
            "on the call; choose it with --expr 'sum(x * mask, axis=-1)'",
            builder_shape_text(builder, shape));
    enum dtype type = dtype_promote(expansion->inputs->items[0].type, expansion->inputs->items[1].type);
    return check_equal_shapes(expansion)
           && append(expansion, "sum(x0 * x1, axis=%d, dtype=%s)", tall ? -2 : -1, dtype_name(type));
}

static bool has_axis(const struct expansion *expansion)
{
    const char *axis = expansion->spec->axis;
    return axis && strcasecmp(axis, "all") != 0 && strcasecmp(axis, "None") != 0;
}

/* Writes a reduction's call, but for its last parenthesis. */
static bool open_reduction(struct expansion *expansion)
{
    text_printf(&expansion->text, "%s(x0", expansion->spec->op);
    if (has_axis(expansion)) {
        int axes[MAX_RANK], count = 0;
        if (!read_axes(expansion, "--axis", expansion->spec->axis, axes, &count))
            return false;
        text_printf(&expansion->text, ", axis=");
        write_axes(expansion, axes, count);
    }
    return append(expansion, "%s", expansion->spec->keepdims ? ", keepdims=True" : "");
}

static bool expand_reduction(struct expansion *expansion)
{
    return open_reduction(expansion) && append(expansion, ")");
}

static bool expand_keeping_type(struct expansion *expansion)
{
    return open_reduction(expansion) && append(expansion, ", dtype=%s)", dtype_name(expansion->inputs->items[0].type));
}

static bool expand_index_search(struct expansion *expansion)
{
    int axis = 0;
    if (has_axis(expansion) && !read_one_axis(expansion, NULL, &axis))
        return false;
    struct extent extent = has_axis(expansion) ? expansion->shape.extents[axis]
                                               : shape_elements(expansion->builder->arena, expansion->shape);
    bool narrow = extent_is_constant(extent) && extent.constant - 1 <= INT32_MAX;
    return append(expansion, "astype(") && open_reduction(expansion)
           && append(expansion, "), %s)", narrow ? "int32" : "int64");
}

static bool read_collapsed_shape(struct expansion *expansion, struct shape *to)
{
    struct builder *builder = expansion->builder;
    struct declarations targets = {0};
    if (!expansion->spec->to)
        return builder_fail(builder, "collapse_sum needs --to SHAPE, the shape of its result");
    if (!flags_read_shapes(builder, "--to", expansion->spec->to, &targets))
        return false;
    if (targets.count != 1 || targets.items[0].name || targets.items[0].has_type)
        return builder_fail_at(builder, "--to", "--to takes one shape, with no name or type, not '%.60s'",
                               expansion->spec->to);
    *to = targets.items[0].shape;
    return shape_broadcasts_to(*to, expansion->shape)
           || builder_fail_at(
               builder, "--to",
               "collapse_sum cannot turn %s into --to %s: from the right, each size of --to must be x's, or 1",
               builder_shape_text(builder, expansion->shape), builder_shape_text(builder, *to));
}

static bool expand_collapse_sum(struct expansion *expansion)
{
    struct shape to;
    if (!read_collapsed_shape(expansion, &to))
        return false;
    int axes[MAX_RANK], count = 0, leading = expansion->shape.rank - to.rank;
    for (int i = 0; i < expansion->shape.rank; i++)
        if (i < leading || extent_is(to.extents[i - leading], 1))
            axes[count++] = i;
    text_printf(&expansion->text, "reshape(sum(x0, axis=");
    write_axes(expansion, axes, count);
    text_printf(&expansion->text, ", dtype=%s), (", dtype_name(expansion->inputs->items[0].type));
    for (int i = 0; i < to.rank; i++) {
        text_printf(&expansion->text, "%s", i ? ", " : "");
        write_extent(expansion, to.extents[i]);
    }
    return append(expansion, "%s))", to.rank == 1 ? "," : "");
}

static bool expand_transpose(struct expansion *expansion)
{
    int axes[MAX_RANK], count = 0;
    if (!expansion->spec->perm)
        return append(expansion, "transpose(x0)");
    if (!read_axes(expansion, "--perm", expansion->spec->perm, axes, &count))
        return false;
    if (count != expansion->shape.rank)
        return builder_fail_at(expansion->builder, "--perm", "--perm %.60s must list each of the %d axes of %s once",
                               expansion->spec->perm, expansion->shape.rank,
                               builder_shape_text(expansion->builder, expansion->shape));
    text_printf(&expansion->text, "transpose(x0, ");
    write_axes(expansion, axes, count);
    return append(expansion, ")");
}

static bool expand_softmax(struct expansion *expansion)
{
    int axis = 0;
    return read_one_axis(expansion, "-1", &axis) && append(expansion, "%s(x0, axis=%d)", expansion->spec->op, axis);
}

/* Normalises `value` by its root mean square, then scales and shifts it. */
static bool write_norm(struct expansion *expansion, const char *value)
{
    struct builder *builder = expansion->builder;
    const char *text = expansion->spec->eps ? expansion->spec->eps : "1e-5";
    char *end = NULL;
    double eps = strtod(text, &end);
    if (end == text || *end || !isfinite(eps) || eps < 0)
        return builder_fail_at(builder, "--eps",
                               "--eps must be a number that is not negative, such as 1e-5, not '%.60s'", text);
    if (expansion->shape.rank == 0)
        return builder_fail(builder, "%s works along the last axis, and a scalar has none", expansion->spec->op);
    for (int i = 1; i < expansion->inputs->count; i++) {
        const struct declaration *input = &expansion->inputs->items[i];
        if (!shape_broadcasts_to(input->shape, expansion->shape))
            return builder_fail(builder, "%s needs a %s that fits the last axis of x, but x is %s and %s is %s",
                                expansion->spec->op, input->name, builder_shape_text(builder, expansion->shape),
                                input->name, builder_shape_text(builder, input->shape));
    }
    const char *digits = arena_format(builder->arena, "%g", eps);
    return append(expansion, "%s * rsqrt(mean(%s * %s, axis=-1, keepdims=True) + %s) * x1%s", value, value, value,
                  strtod(digits, NULL) == eps ? digits : arena_format(builder->arena, "%.17g", eps),
                  expansion->inputs->count > 2 ? " + x2" : "");
}

static bool expand_layer_norm(struct expansion *expansion)
{
    return append(expansion, "d = x0 - mean(x0, axis=-1, keepdims=True); ") && write_norm(expansion, "d");
}

static bool expand_rms_norm(struct expansion *expansion)
{
    return write_norm(expansion, "x0");
}

#define ROWS "--shape 128x1024 --axis 1"
#define NORM "--shape 128x768 --shape 768"

/* clang-format off */
static const struct entry ENTRIES[] = {
    {"concat", expand_concat, 1, MANY, {0}, AXIS,
     "--shape 8x5776x6 --shape 8x2166x6 --axis 1", "joins its inputs along an axis"},
    {"concat_ad", expand_concat_ad, 1, MANY, {0}, AXIS | WRT,
     "--shape 8x5776x6 --shape 8x2166x6 --axis 1 --wrt 1", "an input's slice of the gradient of concat's result"},
    {"assign", expand_assign, 2, 2, {"ref", "value"}, 0,
     "--shape 128x1024 --shape 128x1024", "overwrites ref with value, in place"},
    {"matrix_diag_part", expand_matrix_diag_part, 1, 2, {"x", "mask"}, 0,
     "--shape 32x128x128", "the diagonal of the last two axes, or with a mask its masked sum"},
    {"sum", expand_keeping_type, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS, "the sum over axes, in x's type"},
    {"prod", expand_keeping_type, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS, "the product over axes, in x's type"},
    {"mean", expand_reduction, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS, "the mean over axes"},
    {"max", expand_reduction, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS, "the largest element over axes"},
    {"min", expand_reduction, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS, "the smallest element over axes"},
    {"all", expand_reduction, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS " --dtype bool", "whether every element is true"},
    {"any", expand_reduction, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS " --dtype bool", "whether some element is true"},
    {"argmax", expand_index_search, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS, "the index of the first largest element"},
    {"argmin", expand_index_search, 1, 1, {"x"}, AXIS | KEEPDIMS, ROWS, "the index of the first smallest element"},
    {"collapse_sum", expand_collapse_sum, 1, 1, {"x"}, TO,
     "--shape 64x128x1024 --to 128x1", "sums x down to a shape that broadcasts to it"},
    {"transpose", expand_transpose, 1, 1, {"x"}, PERM, "--shape 8x128x64 --perm 0,2,1", "permutes the axes"},
    {"softmax", expand_softmax, 1, 1, {"x"}, AXIS, "--shape 128x1024", "exp(x) over its sum along an axis"},
    {"log_softmax", expand_softmax, 1, 1, {"x"}, AXIS, "--shape 128x1024", "the logarithm of softmax"},
    {"layer_norm", expand_layer_norm, 2, 3, {"x", "scale", "bias"}, EPS,
     NORM " --shape 768", "normalises the last axis to mean 0 and variance 1"},
    {"rms_norm", expand_rms_norm, 2, 3, {"x", "scale", "bias"}, EPS,
     NORM, "divides the last axis by its root mean square"},
    {"matmul", expand_call, 2, 2, {"a", "b"}, 0,
     "--shape 128x768 --shape 768x3072", "the matrix product; batch axes broadcast"},
    {"clip", expand_call, 3, 3, {"x", "low", "high"}, 0,
     "--shape 128x1024 --shape scalar --shape scalar", "limits each element to a range"},
};
/* clang-format on */

int operator_count(void)
{
    return COUNT_OF(ENTRIES) + PRIM_COUNT;
}

/* After the table, every elementwise primitive is an operator. */
struct entry catalogue_entry(struct arena *arena, int index)
{
    static const struct entry by_arity[] = {
        {.inputs = {"x"}, .example = "--shape 128x1024"},
        {.inputs = {"a", "b"}, .example = "--shape 128x1024 --shape 1024"},
        {.inputs = {"condition", "a", "b"}, .example = "--shape 128x1024:bool --shape 128x1024 --shape scalar"},
    };
    if (index < COUNT_OF(ENTRIES))
        return ENTRIES[index];
    const struct primitive_info *info = primitive_info((enum primitive)(index - COUNT_OF(ENTRIES)));
    struct entry entry = by_arity[info->arity - 1];
    entry.name = info->name;
    entry.expand = expand_call;
    entry.least = entry.most = info->arity;
    entry.summary = arena_format(arena, "elementwise %s", info->symbol ? info->symbol : info->name);
    if (info->rule == RULE_BITS || info->rule == RULE_SHIFT)
        entry.example = arena_format(arena, "%s --dtype int32", entry.example);
    return entry;
}
