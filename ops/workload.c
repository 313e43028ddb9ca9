#include "ops/workload.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "ops/catalogue.h"
#include "ops/parse/canonical.h"
#include "ops/parse/functions.h"
#include "ops/parse/known.h"
#include "ops/parse/token.h"

struct reading {
    struct builder builder;
    const struct workload_spec *spec;
    bool from_key; /* which lists the named sizes in their order, used or not */
    struct declarations inputs;
    struct dims dims;
    const int64_t *known_sizes;
    const char *source;
    struct program program;
};

static bool read_flags(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    const struct workload_spec *spec = reading->spec;
    if (!spec->op == !spec->expr)
        return builder_fail(builder, "%s",
                            spec->op ? "give either --op or --expr, not both"
                                     : "the workload is missing; give --op NAME or --expr EXPRESSION");
    bool read = catalogue_check_flags(builder, spec);
    for (int i = 0; read && i < spec->dim_count; i++)
        read = flags_read_dims(builder, spec->dims[i], &reading->dims);
    struct extent unused;
    for (int i = 0; read && reading->from_key && i < reading->dims.count; i++)
        read = flags_name_size(builder, reading->dims.items[i].name, &unused);
    for (int i = 0; read && i < spec->shape_count; i++)
        read = flags_read_shapes(builder, "--shape", spec->shapes[i], &reading->inputs);
    return read;
}

static bool settle_types(struct reading *reading)
{
    const struct workload_spec *spec = reading->spec;
    enum dtype fallback = DTYPE_FLOAT32;
    if (spec->dtype && !type_from_text(&reading->builder, spec->dtype, &fallback))
        return builder_blame_flag(&reading->builder, "--dtype");
    for (int i = 0; i < reading->inputs.count; i++) {
        if (!spec->dtype && i < spec->known_count)
            fallback = spec->known[i].type;
        if (!reading->inputs.items[i].has_type)
            reading->inputs.items[i].type = fallback;
    }
    return true;
}

/* An operator's expression is hidden from the user, so its errors have no place. */
static bool blame_source(struct reading *reading)
{
    if (!reading->spec->expr)
        return false;
    token_point_at(reading->builder.error, reading->source, reading->builder.blamed);
    return builder_blame_flag(&reading->builder, "--expr");
}

static bool read_operator(struct reading *reading)
{
    const struct workload_spec *spec = reading->spec;
    for (int i = 0; spec->shape_count == 0 && i < spec->known_count; i++)
        if (!known_declare(&reading->builder, &spec->known[i], NULL, &reading->inputs))
            return false;
    if (!settle_types(reading))
        return false;
    reading->source = catalogue_expand(&reading->builder, spec, &reading->inputs);
    return reading->source && program_parse(&reading->builder, reading->source, &reading->program);
}

/* Gives an undefined name to the next input that has none, from `*next` on. With no input left, evaluation will report
 * the name. */
static bool name_input(struct reading *reading, const char *name, int *next)
{
    struct declarations *inputs = &reading->inputs;
    while (*next < inputs->count && inputs->items[*next].name)
        ++*next;
    if (*next < inputs->count)
        inputs->items[*next].name = name;
    else if (*next < reading->spec->known_count)
        return known_declare(&reading->builder, &reading->spec->known[*next], name, inputs);
    return true;
}

/* A function's name that is not called, as in `x - mean`, may be an input's. */
static bool is_constant(struct arena *arena, const char *name)
{
    struct value builtin;
    return builtin_find(arena, name, &builtin) && builtin.kind != VALUE_FUNCTION;
}

/* Finds the sizes and the inputs among the expression's undefined names. */
static bool adopt_names(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    struct map declared = {.arena = builder->arena};
    for (int i = 0; i < reading->inputs.count; i++)
        if (reading->inputs.items[i].name)
            *map_slot(&declared, reading->inputs.items[i].name, strlen(reading->inputs.items[i].name)) = reading;
    int count = 0, next = 0;
    const char **names = program_free_names(builder->arena, &reading->program, &count);
    bool adopted = true;
    for (int i = 0; adopted && i < count; i++) {
        struct extent size;
        if (dims_find(&reading->dims, names[i]) || sizes_find(&builder->sizes, names[i]) >= 0)
            adopted = flags_name_size(builder, names[i], &size);
        else if (!map_find(&declared, names[i], strlen(names[i])) && !is_constant(builder->arena, names[i]))
            adopted = name_input(reading, names[i], &next);
    }
    return adopted;
}

static bool read_expression(struct reading *reading)
{
    reading->source = reading->spec->expr;
    if (!program_parse(&reading->builder, reading->source, &reading->program))
        return blame_source(reading);
    return adopt_names(reading) && settle_types(reading);
}

static bool check_name_length(struct builder *builder, const char *name)
{
    return strnlen(name, MAX_NAME_BYTES + 1) <= MAX_NAME_BYTES
           || builder_fail(builder, "the name '%.40s...' is longer than %d characters; shorten it", name,
                           MAX_NAME_BYTES);
}

static bool check_names(struct reading *reading)
{
    struct builder *builder = &reading->builder;
    for (int i = 0; i < builder->sizes.count; i++)
        if (!check_name_length(builder, builder->sizes.items[i].name))
            return false;
    if (reading->inputs.count > MAX_INPUTS)
        return builder_fail(builder, "a workload may have at most %d inputs", MAX_INPUTS);
    struct map seen = {.arena = builder->arena};
    for (int i = 0; i < reading->inputs.count; i++) {
        const struct declaration *input = &reading->inputs.items[i];
        if (!input->name)
            return builder_fail(builder,
                                "the expression has no input left for the shape %s; write each as --shape NAME=SHAPE",
                                builder_shape_text(builder, input->shape));
        if (!check_name_length(builder, input->name))
            return false;
        if (sizes_find(&builder->sizes, input->name) >= 0)
            return builder_fail(builder, "'%.80s' names both an input and a size; rename one", input->name);
        void **slot = map_slot(&seen, input->name, strlen(input->name));
        if (*slot)
            return builder_fail(builder, "two inputs are named '%.80s'; rename one", input->name);
        *slot = reading;
    }
    return true;
}

static bool match_known(struct reading *reading)
{
    const struct workload_spec *spec = reading->spec;
    if (spec->known_count == 0)
        return true;
    reading->known_sizes =
        known_match(&reading->builder, spec->known, spec->known_count, &reading->inputs, &reading->dims);
    return reading->known_sizes != NULL;
}

static bool evaluate(struct reading *reading, struct outline *outline)
{
    struct builder *builder = &reading->builder;
    struct arena *arena = builder->arena;
    int input_count = reading->inputs.count, count = input_count + builder->sizes.count;
    struct binding *bindings = ARENA_NEW(arena, struct binding, count);
    *outline = (struct outline){.inputs = ARENA_NEW(arena, struct input, input_count), .input_count = input_count};
    for (int i = 0; i < input_count; i++) {
        const struct declaration *input = &reading->inputs.items[i];
        const struct node *node = build_input(builder, i, input->type, input->shape);
        if (!node)
            return false;
        outline->inputs[i] = (struct input){.name = input->name, .node = node};
        bindings[i] =
            (struct binding){reading->spec->op ? arena_format(arena, "x%d", i) : input->name, value_of_node(node)};
    }
    for (int i = 0; i < builder->sizes.count; i++)
        bindings[input_count + i] =
            (struct binding){reading->spec->op ? arena_format(arena, "n%d", i) : builder->sizes.items[i].name,
                             value_of_extent(extent_of_size(arena, i))};
    return program_evaluate(builder, &reading->program, bindings, count, outline) || blame_source(reading);
}

static bool refuse_missing_dim(struct builder *builder, const char *name)
{
    return builder_fail(builder, "the size '%.80s' has no value; give one with --dim %.80s=VALUE%s", name, name,
                        name[0] && strchr(name + 1, 'x') ? ", or if it is several sizes, separate them by commas" : "");
}

/* Lists the values of each named size, in the graph's order. */
static bool order_dims(struct reading *reading, const struct graph *graph, struct dim *ordered)
{
    struct builder *builder = &reading->builder;
    for (int i = 0; i < graph->named_size_count; i++) {
        const char *name = graph->sizes[i].name;
        const struct dim *dim = dims_find(&reading->dims, name);
        if (!dim && (!reading->known_sizes || reading->known_sizes[i] < 0))
            return refuse_missing_dim(builder, name);
        ordered[i] =
            dim ? *dim
                : (struct dim){name, arena_copy(builder->arena, &reading->known_sizes[i], 1, sizeof(int64_t)), 1};
    }
    for (int i = 0; i < reading->dims.count; i++)
        if (sizes_find(&builder->sizes, reading->dims.items[i].name) < 0)
            return builder_fail_at(builder, "--dim", "--dim gives the size '%.80s', which no shape or expression uses",
                                   reading->dims.items[i].name);
    return true;
}

static const struct graph *tune_at(struct builder *builder, const struct graph *general, const int64_t *named)
{
    struct arena *arena = builder->arena;
    int64_t *values = ARENA_NEW(arena, int64_t, general->size_count);
    if (!graph_bind(general, named, values, builder->error))
        return NULL;
    struct graph *graph = arena_copy(arena, general, 1, sizeof *general);
    struct size *sizes = arena_copy(arena, general->sizes, (size_t)general->size_count, sizeof *sizes);
    struct text suffix = {.arena = arena};
    for (int i = 0; i < general->size_count; i++) {
        sizes[i].tuned = values[i];
        if (i < general->named_size_count)
            text_printf(&suffix, " n%d=%" PRId64, i, values[i]);
    }
    graph->sizes = sizes;
    graph->tuned = values;
    graph->key = arena_format(arena, "%s%s", general->key, text_string(&suffix));
    return graph;
}

/* The last size varies fastest. */
static bool tune_at_each(struct builder *builder, const struct graph *general, const struct dim *dims,
                         struct workload *workload)
{
    int count = 1;
    for (int i = 0; i < general->named_size_count; i++) {
        count *= dims[i].count;
        if (count > WORKLOAD_MAX_GRAPHS)
            return builder_fail_at(
                builder, "--dim",
                "the values of --dim make more than %d combinations; give fewer, since a call takes the nearest",
                WORKLOAD_MAX_GRAPHS);
    }
    const struct graph **graphs = ARENA_NEW(builder->arena, const struct graph *, count);
    int64_t named[MAX_NAMED_SIZES];
    for (int combination = 0; combination < count; combination++) {
        for (int i = general->named_size_count - 1, rest = combination; i >= 0; rest /= dims[i--].count)
            named[i] = dims[i].values[rest % dims[i].count];
        graphs[combination] = tune_at(builder, general, named);
        if (!graphs[combination] || !builder_check_effort(builder))
            return false;
    }
    workload->graphs = graphs;
    workload->graph_count = count;
    return true;
}

static const int64_t *known_sizes_or_none(const struct reading *reading, int count)
{
    int64_t *values = ARENA_NEW(reading->builder.arena, int64_t, count);
    for (int i = 0; i < count; i++)
        values[i] = reading->known_sizes ? reading->known_sizes[i] : -1;
    return values;
}

static bool read_workload(struct reading *reading, struct workload *workload)
{
    struct builder *builder = &reading->builder;
    const struct workload_spec *spec = reading->spec;
    struct outline outline;
    bool read = read_flags(reading) && (spec->op ? read_operator(reading) : read_expression(reading))
                && check_names(reading) && match_known(reading) && evaluate(reading, &outline);
    if (!read)
        return false;
    struct graph *graph = canonical_graph(builder, &outline);
    if (!graph)
        return false;
    if (strlen(graph->expression) > MAX_SOURCE_BYTES)
        return builder_fail(builder,
                            "written out, the expression is longer than %d MiB; split it into several workloads",
                            MAX_SOURCE_BYTES >> 20);
    graph->operator= spec->op ? arena_string(builder->arena, spec->op) : "expr";
    workload->known_sizes = known_sizes_or_none(reading, graph->named_size_count);
    struct dim *dims = ARENA_NEW(builder->arena, struct dim, graph->named_size_count);
    return order_dims(reading, graph, dims) && tune_at_each(builder, graph, dims, workload);
}

bool workload_build(struct arena *arena, const struct workload_spec *spec, struct workload *workload,
                    struct error *error)
{
    struct reading reading = {.builder = builder_start(arena, error), .spec = spec};
    bool ok = read_workload(&reading, workload);
    workload->blamed_flag = reading.builder.blamed_flag;
    return ok;
}

static const char **split_words(struct arena *arena, const char *text, int *count)
{
    const char **words = NULL;
    char *rest = arena_string(arena, text ? text : "");
    *count = 0;
    for (const char *word = strsep(&rest, " "); word; word = strsep(&rest, " "))
        if (*word)
            ARENA_PUSH(arena, words, *count, word);
    return words;
}

const struct graph *graph_parse(struct arena *arena, const char *expr, const char *inputs, const char *dims,
                                struct error *error)
{
    struct workload_spec spec = {.expr = expr};
    spec.shapes = split_words(arena, inputs, &spec.shape_count);
    spec.dims = split_words(arena, dims, &spec.dim_count);
    struct workload workload;
    return workload_build(arena, &spec, &workload, error) ? workload.graphs[0] : NULL;
}

const struct graph *graph_from_key(struct arena *arena, const char *key, struct error *error)
{
    char *expression = arena_string(arena, key), *separator = strstr(expression, KEY_SEPARATOR " ");
    int count = 0;
    const char **words = split_words(arena, separator ? separator + strlen(KEY_SEPARATOR) : NULL, &count);
    if (separator)
        *separator = '\0';
    struct workload_spec spec = {.expr = expression, .shapes = words};
    while (spec.shape_count < count && *words[spec.shape_count] == 'x')
        spec.shape_count++;
    spec.dim_count = count - spec.shape_count;
    spec.dims = spec.dim_count ? words + spec.shape_count : NULL;
    struct reading reading = {.builder = builder_start(arena, error), .spec = &spec, .from_key = true};
    struct workload workload;
    return read_workload(&reading, &workload) ? workload.graphs[0] : NULL;
}

/* The catalogue's examples are pairs of a flag and its value. */
static struct workload_spec read_example(struct arena *arena, struct operator_description description)
{
    int count = 0;
    const char **words = split_words(arena, description.example, &count), **shapes = NULL;
    struct workload_spec spec = {.op = description.name};
    const struct {
        const char *flag, **value;
    } options[] = {{"--axis", &spec.axis}, {"--wrt", &spec.wrt}, {"--to", &spec.to},
                   {"--perm", &spec.perm}, {"--eps", &spec.eps}, {"--dtype", &spec.dtype}};
    for (int i = 0; i + 1 < count; i += 2) {
        if (strcmp(words[i], "--shape") == 0)
            ARENA_PUSH(arena, shapes, spec.shape_count, words[i + 1]);
        for (size_t j = 0; j < sizeof options / sizeof options[0]; j++)
            if (strcmp(words[i], options[j].flag) == 0)
                *options[j].value = words[i + 1];
    }
    spec.shapes = shapes;
    return spec;
}

struct operator_description operator_describe(struct arena *arena, int index)
{
    struct operator_description description = catalogue_describe(arena, index);
    struct workload_spec spec = read_example(arena, description);
    struct error error;
    struct reading reading = {.builder = builder_start(arena, &error), .spec = &spec};
    struct workload workload;
    description.expression = read_workload(&reading, &workload) ? reading.source : NULL;
    assert(description.expression);
    return description;
}
