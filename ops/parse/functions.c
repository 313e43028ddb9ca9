#include "ops/parse/functions.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "ops/parse/arithmetic.h"
#include "ops/parse/library.h"

struct function {
    const char *name;
    const struct node *(*body)(const struct call *call); /* NULL for span, which gives no tensor */
    const char *parameters[MAX_PARAMETERS];
    int required, positional; /* the rest are optional, and the rest are given by keyword only */
    enum { NO_METHOD, METHOD, METHOD_OF_MANY } method; /* the last takes x.reshape(2, 3) for x.reshape((2, 3)) */
    int variant;
};

static const struct function FUNCTIONS[] = {
    {"astype", library_astype, {"x", "dtype"}, 2, 2, METHOD, 0},
    {"clip", library_clip, {"x", "min", "max"}, 1, 3, METHOD, 0},
    {"full", library_full, {"shape", "fill_value", "dtype"}, 2, 3, NO_METHOD, 0},
    {"arange", library_arange, {"start", "stop", "step", "dtype"}, 0, 4, NO_METHOD, 0},
    {"concatenate", library_concatenate, {"arrays", "axis"}, 1, 2, NO_METHOD, 0},
    {"reshape", library_reshape, {"x", "shape"}, 2, 2, METHOD_OF_MANY, 0},
    {"transpose", library_transpose, {"x", "axes"}, 1, 2, METHOD_OF_MANY, 0},
    {"broadcast_to", library_broadcast_to, {"x", "shape"}, 2, 2, NO_METHOD, 0},
    {"diagonal", library_diagonal, {"x", "offset", "axis1", "axis2"}, 1, 4, METHOD, 0},
    {"take", library_take, {"x", "indices", "axis"}, 2, 3, METHOD, 0},
    {"matmul", library_matmul, {"a", "b"}, 2, 2, NO_METHOD, 0},
    {"softmax", library_softmax, {"x", "axis"}, 1, 2, NO_METHOD, 0},
    {"log_softmax", library_log_softmax, {"x", "axis"}, 1, 2, NO_METHOD, 0},
    {"span", NULL, {"start", "count", "step"}, 2, 3, NO_METHOD, 0},
};

enum { FUNCTION_COUNT = COUNT_OF(FUNCTIONS) + PRIM_COUNT + REDUCE_COUNT };

struct synonym {
    const char *name, *meaning;
};

/* NumPy's other names for functions, and for parameters. */
static const struct synonym SYNONYMS[] = {
    {"absolute", "abs"},  {"amax", "max"},  {"amin", "min"},           {"concat", "concatenate"},
    {"mod", "remainder"}, {"pow", "power"}, {"true_divide", "divide"}, {"numpy", "np"},
};
static const struct synonym PARAMETER_SYNONYMS[] = {{"a_min", "min"}, {"a_max", "max"}, {"newshape", "shape"}};

static const struct {
    const char *name;
    struct value value;
} CONSTANTS[] = {
    {"inf", {.kind = VALUE_REAL, .real = INFINITY}},
    {"nan", {.kind = VALUE_REAL, .real = NAN}},
    {"pi", {.kind = VALUE_REAL, .real = M_PI}},
    {"newaxis", {.kind = VALUE_NONE}},
    {"np", {.kind = VALUE_MODULE}},
};

static const char *const PROPERTIES[] = {"T", "shape", "ndim", "size", "dtype"};

static struct function function_at(int index)
{
    if (index < PRIM_COUNT) {
        const struct primitive_info *info = primitive_info((enum primitive)index);
        static const char *const parameters[][3] = {{"x"}, {"x1", "x2"}, {"condition", "x", "y"}};
        const char *const *names = parameters[info->arity - 1];
        return (struct function){
            info->name, library_primitive, {names[0], names[1], names[2]}, info->arity, info->arity, NO_METHOD, index};
    }
    index -= PRIM_COUNT;
    if (index >= REDUCE_COUNT)
        return FUNCTIONS[index - REDUCE_COUNT];
    const char *name = reduction_name((enum reduction)index);
    if (index <= REDUCE_MEAN)
        return (struct function){name, library_reduce, {"x", "axis", "dtype", "keepdims"}, 1, 3, METHOD, index};
    return (struct function){name, library_reduce, {"x", "axis", "keepdims"}, 1, 2, METHOD, index};
}

static const char *resolve(const char *name, const struct synonym *synonyms, int count)
{
    for (int i = 0; i < count; i++)
        if (strcmp(name, synonyms[i].name) == 0)
            return synonyms[i].meaning;
    return name;
}

bool builtin_find(struct arena *arena, const char *name, struct value *value)
{
    name = resolve(name, SYNONYMS, COUNT_OF(SYNONYMS));
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        struct function function = function_at(i);
        if (strcmp(name, function.name) == 0) {
            *value =
                (struct value){.kind = VALUE_FUNCTION, .function = arena_copy(arena, &function, 1, sizeof function)};
            return true;
        }
    }
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (strcmp(name, CONSTANTS[i].name) == 0) {
            *value = CONSTANTS[i].value;
            return true;
        }
    *value = (struct value){.kind = VALUE_TYPE};
    return dtype_parse(name, &value->type);
}

const char **builtin_names(struct arena *arena, bool with_functions, int *count)
{
    const char **names = NULL;
    *count = 0;
    for (int i = 0; with_functions && i < FUNCTION_COUNT; i++)
        ARENA_PUSH(arena, names, *count, function_at(i).name);
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        ARENA_PUSH(arena, names, *count, CONSTANTS[i].name);
    for (int i = 0; i < DTYPE_COUNT; i++)
        ARENA_PUSH(arena, names, *count, dtype_name((enum dtype)i));
    ARENA_PUSH(arena, names, *count, "True");
    ARENA_PUSH(arena, names, *count, "False");
    ARENA_PUSH(arena, names, *count, "None");
    return names;
}

const char *builtin_suggestion(struct arena *arena, const char *word, const char *const *candidates, int count)
{
    const char *nearest = text_nearest(word, candidates, count);
    return nearest ? arena_format(arena, "; did you mean '%s'?", nearest) : "";
}

static struct value shape_tuple(struct builder *builder, struct shape shape)
{
    struct value *items = ARENA_NEW(builder->arena, struct value, shape.rank);
    for (int i = 0; i < shape.rank; i++) {
        items[i] = value_of_extent(shape.extents[i]);
        items[i].offset = builder->blamed;
    }
    return (struct value){.kind = VALUE_TUPLE, .items = items, .count = shape.rank};
}

static bool read_property(struct builder *builder, const struct node *x, const char *name, struct value *result)
{
    if (strcmp(name, "T") == 0)
        *result = value_of_node(library_transpose(&(struct call){.builder = builder, .arguments = {value_of_node(x)}}));
    else if (strcmp(name, "shape") == 0)
        *result = shape_tuple(builder, x->shape);
    else if (strcmp(name, "ndim") == 0)
        *result = value_of_integer(x->shape.rank);
    else if (strcmp(name, "size") == 0)
        *result = value_of_extent(shape_elements(builder->arena, x->shape));
    else if (strcmp(name, "dtype") == 0)
        *result = (struct value){.kind = VALUE_TYPE, .type = x->type};
    else
        return false;
    return true;
}

static bool refuse_method(struct builder *builder, const char *name)
{
    const char **names = NULL;
    int count = 0;
    for (int i = 0; i < FUNCTION_COUNT; i++)
        if (function_at(i).method != NO_METHOD)
            ARENA_PUSH(builder->arena, names, count, function_at(i).name);
    for (int i = 0; i < COUNT_OF(PROPERTIES); i++)
        ARENA_PUSH(builder->arena, names, count, PROPERTIES[i]);
    return builder_fail(builder, "a tensor has no attribute '%.80s'%s", name,
                        builtin_suggestion(builder->arena, name, names, count));
}

bool builtin_attribute(struct builder *builder, struct value object, const char *name, struct value *result)
{
    if (object.kind == VALUE_MODULE) {
        if (builtin_find(builder->arena, name, result))
            return true;
        int count = 0;
        const char **names = builtin_names(builder->arena, true, &count);
        return builder_fail(builder, "np.%.80s is not supported%s", name,
                            builtin_suggestion(builder->arena, name, names, count));
    }
    if (object.kind != VALUE_TENSOR)
        return builder_fail(builder, "%s has no attribute '%.80s'", value_describe(builder, object), name);
    if (read_property(builder, object.node, name, result))
        return result->kind != VALUE_TENSOR || result->node;
    if (!builtin_find(builder->arena, name, result) || result->kind != VALUE_FUNCTION)
        return refuse_method(builder, name);
    if (result->function->method == NO_METHOD)
        return builder_fail(builder, "%s is a function, not a method; write %s(x)", name, name);
    result->receiver = arena_copy(builder->arena, &object, 1, sizeof object);
    return true;
}

static const char *usage(struct arena *arena, const struct function *function)
{
    struct text text = {.arena = arena};
    for (int i = 0; i < MAX_PARAMETERS && function->parameters[i]; i++)
        text_printf(&text, "%s%s%s", i ? ", " : "", function->parameters[i], i >= function->positional ? "=..." : "");
    return arena_format(arena, "%s(%s)", function->name, text_string(&text));
}

static int find_parameter(const struct function *function, const char *keyword)
{
    keyword = resolve(keyword, PARAMETER_SYNONYMS, COUNT_OF(PARAMETER_SYNONYMS));
    for (int i = 0; i < MAX_PARAMETERS && function->parameters[i]; i++)
        if (strcmp(keyword, function->parameters[i]) == 0)
            return i;
    return -1;
}

static bool bind_argument(struct call *call, const struct function *function, int position, const char *keyword,
                          struct value argument)
{
    struct builder *builder = call->builder;
    int index = keyword ? find_parameter(function, keyword) : position;
    if (index < 0)
        return value_fail(builder, argument, "%s has no argument '%.80s'; it is %s", function->name, keyword,
                          usage(builder->arena, function));
    if (!keyword && index >= function->positional)
        return value_fail(builder, argument, "too many arguments for %s", usage(builder->arena, function));
    if (call->given[index])
        return value_fail(builder, argument, "%s was given '%s' twice", function->name, function->parameters[index]);
    call->arguments[index] = argument;
    call->given[index] = true;
    return true;
}

static bool bind_arguments(struct call *call, struct value callee, const struct value *arguments,
                           const char *const *keywords, int count)
{
    const struct function *function = callee.function;
    int first = callee.receiver != NULL;
    for (int i = 0; i < MAX_PARAMETERS; i++)
        call->arguments[i].offset = call->builder->blamed;
    if (callee.receiver && !bind_argument(call, function, 0, NULL, *callee.receiver))
        return false;
    if (callee.receiver && function->method == METHOD_OF_MANY && count > 1 && !keywords[count - 1])
        return bind_argument(call, function, 1, NULL,
                             (struct value){VALUE_TUPLE, arguments->offset, .items = arguments, .count = count});
    for (int i = 0; i < count; i++)
        if (!bind_argument(call, function, first + i, keywords[i], arguments[i]))
            return false;
    for (int i = 0; i < function->required; i++)
        if (!call->given[i])
            return builder_fail(call->builder, "the argument '%s' is missing from %s", function->parameters[i],
                                usage(call->builder->arena, function));
    return true;
}

static bool make_span(const struct call *call, struct value *result)
{
    struct builder *builder = call->builder;
    struct slice *span = ARENA_NEW(builder->arena, struct slice, 1);
    span->step = 1;
    *result = (struct value){.kind = VALUE_SPAN, .span = span};
    return value_as_extent(builder, call->arguments[0], "a span's start", &span->start)
           && value_as_extent(builder, call->arguments[1], "a span's count", &span->count)
           && (!call->given[2] || value_as_integer(builder, call->arguments[2], "a span's step", &span->step))
           && ((span->step != 0 && span->step >= -2 * MAX_ELEMENTS && span->step <= 2 * MAX_ELEMENTS)
               || builder_fail(builder, "a span's step cannot be 0, or longer than 2**57"));
}

/* Python's own min(a, b) or max(a, b). */
static bool choose_number(struct builder *builder, bool larger, const struct value *pair, struct value *result)
{
    if (value_is_literal(pair[0]) && value_is_literal(pair[1])) {
        struct value keeps_second;
        arithmetic_fold(builder, larger ? PRIM_LESS : PRIM_GREATER, pair, &keeps_second);
        *result = pair[keeps_second.integer != 0];
        return true;
    }
    struct extent a, b;
    if (!value_as_extent(builder, pair[0], "what is compared with a size", &a)
        || !value_as_extent(builder, pair[1], "what is compared with a size", &b))
        return false;
    struct extent chosen = sizes_minimum(&builder->sizes, a, b);
    if (larger)
        chosen = extent_subtract(builder->arena, extent_add(builder->arena, a, b), chosen);
    *result = value_of_extent(chosen);
    return builder_check_extent(builder, chosen);
}

static bool chooses_number(const struct function *function, const struct value *arguments, const char *const *keywords,
                           int count)
{
    return function->body == library_reduce && (function->variant == REDUCE_MAX || function->variant == REDUCE_MIN)
           && count == 2 && !keywords[1] && value_is_weak(arguments[0]) && value_is_weak(arguments[1]);
}

bool builtin_call(struct builder *builder, struct value callee, const struct value *arguments,
                  const char *const *keywords, int count, struct value *result)
{
    if (callee.kind == VALUE_TYPE && count == 1 && !keywords[0]) {
        *result =
            value_of_node(library_astype(&(struct call){.builder = builder, .arguments = {arguments[0], callee}}));
        return result->node != NULL;
    }
    if (callee.kind == VALUE_TYPE)
        return builder_fail(builder, "%s takes one value to cast", dtype_name(callee.type));
    if (callee.kind != VALUE_FUNCTION)
        return builder_fail(builder, "this is %s, and cannot be called", value_describe(builder, callee));
    const struct function *function = callee.function;
    if (!callee.receiver && chooses_number(function, arguments, keywords, count))
        return choose_number(builder, function->variant == REDUCE_MAX, arguments, result);
    struct call call = {.builder = builder, .name = function->name, .variant = function->variant};
    if (!bind_arguments(&call, callee, arguments, keywords, count))
        return false;
    if (!function->body)
        return make_span(&call, result);
    *result = value_of_node(function->body(&call));
    return result->node != NULL;
}
