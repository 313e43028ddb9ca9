#include "tests/property/generate.h"

#include <string.h>

#include "tests/property/forms.h"

enum { MOST_ELEMENTS = 60000, MOST_PRODUCTS = 2000000, MOST_RANK = 6 };

int64_t sample_size(struct random *random)
{
    static const int64_t usual[] = {1, 2, 2, 3, 3, 4, 5, 7, 7, 8, 16, 17, 21, 32, 33, 64, 130};
    int64_t draw = random_below(random, 50);
    return draw == 0 ? 0 : draw < 4 ? 200 + random_below(random, 5000) : usual[random_below(random, COUNT_OF(usual))];
}

bool sample_is_affordable(const struct graph *graph, const int64_t *sizes)
{
    for (int id = 0; id < graph->node_count; id++) {
        const struct node *node = graph->nodes[id];
        int64_t elements = shape_elements_at(node->shape, sizes);
        if (elements > MOST_ELEMENTS || node->shape.rank > MOST_RANK)
            return false;
        if (node->kind == NODE_MATMUL) {
            struct shape left = node->operands[0]->shape;
            if (elements * extent_value(left.extents[left.rank - 1], sizes) > MOST_PRODUCTS)
                return false;
        }
    }
    return true;
}

static struct workload_spec spec_of(const struct draft *draft, const char *expr)
{
    return (struct workload_spec){.expr = expr,
                                  .shapes = draft->shapes,
                                  .shape_count = draft->shape_count,
                                  .dims = draft->dims,
                                  .dim_count = draft->dim_count};
}

static const struct graph *build(struct generator *generator, const struct workload_spec *spec)
{
    struct workload workload;
    struct error error;
    if (!workload_build(generator->arena, spec, &workload, &error))
        return NULL;
    return sample_is_affordable(workload.graphs[0], workload.graphs[0]->tuned) ? workload.graphs[0] : NULL;
}

static const char *extent_text(struct generator *generator, const struct graph *graph, struct extent extent)
{
    if (extent_is_constant(extent))
        return FORMAT("%lld", (long long)extent.constant);
    const struct monomial *term = &extent.terms[0];
    bool plain = extent.term_count == 1 && extent.constant == 0 && term->coefficient == 1 && term->degree == 1;
    return plain && term->sizes[0] < graph->named_size_count ? graph->sizes[term->sizes[0]].name : NULL;
}

/* Gives the term the type and shape of an expression, if that is valid after the statements so far. */
static bool describe(struct generator *generator, const char *expression, struct term *term)
{
    struct workload_spec spec = spec_of(&generator->draft, FORMAT("%s%s", generator->draft.statements, expression));
    const struct graph *graph = build(generator, &spec);
    if (!graph)
        return false;
    const struct node *node = graph->results[0];
    term->type = node->type;
    term->rank = node->shape.rank;
    for (int axis = 0; axis < term->rank; axis++) {
        term->extents[axis] = extent_text(generator, graph, node->shape.extents[axis]);
        term->tuned[axis] = extent_value(node->shape.extents[axis], graph->tuned);
    }
    return true;
}

/* What an update stores: often the target's own elements, from elsewhere. */
static const char *update(struct generator *generator, const struct term *x)
{
    static const char *const shifts[][2] = {
        {"1:", ":-1"},        {":-1", "1:"},   {"...", "::-1"}, {"..., 2:", "..., :-2"},
        {"...", "..., ::-1"}, {"::2", "1::2"}, {"...", "0"},    {"..., :-1", "..., 1:"}};
    struct term part = {0};
    const char *target = one_in(generator, 2) ? FORMAT("%s[...]", x->name) : subscripts(generator, x, false);
    int draw = below(generator, 6), shift = below(generator, COUNT_OF(shifts));
    if (draw == 0)
        return FORMAT("%s[%s] = %s[%s]", x->name, shifts[shift][0], x->name, shifts[shift][1]);
    if (draw == 1)
        return FORMAT("%s = %s", target, one_in(generator, 2) ? FORMAT("%s.T", x->name) : slice(generator, x));
    if (!describe(generator, target, &part))
        return NULL;
    return FORMAT("%s = %s%s", target, draw == 2 ? FORMAT("%s + ", target) : "", partner(generator, &part));
}

static bool try_update(struct generator *generator)
{
    struct draft *draft = &generator->draft;
    struct term *x = generator->stresses_loops ? &draft->terms[0] : any_term(generator);
    const char *statement = x->is_input && describe(generator, x->name, x) ? update(generator, x) : NULL;
    if (!statement)
        return false;
    draft->statements = FORMAT("%s%s; ", draft->statements, statement);
    draft->updates = true;
    return describe(generator, x->name, x);
}

static bool try_value(struct generator *generator, statement_form form)
{
    struct draft *draft = &generator->draft;
    struct term *x = one_in(generator, 4) ? any_term(generator) : &draft->terms[draft->term_count - 1];
    if (generator->stresses_loops && one_in(generator, 3))
        x = &draft->terms[0];
    if (!describe(generator, use(x), x))
        return false;
    const char *expression = form(generator, x);
    struct term term = {.name = FORMAT("t%d", draft->term_count)};
    if (!describe(generator, expression, &term))
        return false;
    /* Slices are easily empty, and then all that follows is too. */
    for (int axis = 0; axis < term.rank; axis++)
        if (term.tuned[axis] == 0 && !one_in(generator, 4))
            return false;
    draft->statements = FORMAT("%s%s = %s; ", draft->statements, term.name, expression);
    draft->terms[draft->term_count++] = term;
    return true;
}

static void add_statement(struct generator *generator)
{
    /* A form gets several tries, or those that are often refused would be rare. */
    statement_form form = one_in(generator, generator->stresses_loops ? 5 : 14) ? NULL : any_form(generator);
    struct draft before = generator->draft;
    for (int tries = 0; tries < 6; tries++) {
        if (form ? try_value(generator, form) : try_update(generator))
            return;
        generator->draft = before;
    }
}

static struct workload_spec expression_spec(struct generator *generator)
{
    struct draft *draft = &generator->draft;
    new_input(generator, new_shape(generator, generator->stresses_loops ? 2 : 0));
    for (int left = 1 + below(generator, MOST_STATEMENTS); left > 0; left--)
        add_statement(generator);
    const char *results[MOST_VALUES];
    int count = 0;
    for (int i = 0; i < draft->term_count; i++)
        if (!draft->terms[i].is_used || one_in(generator, 16))
            results[count++] = draft->terms[i].name;
    if (count == 0 && !draft->updates)
        results[count++] = draft->terms[draft->term_count - 1].name;
    return spec_of(draft, FORMAT("%s%s", draft->statements, count ? tuple(generator, results, count) : ""));
}

/* Gives the operator inputs and options like those of its example. */
static struct workload_spec operator_spec(struct generator *generator, struct operator_description entry)
{
    struct draft *draft = &generator->draft;
    struct term x = new_shape(generator, 1);
    bool joins = strncmp(entry.name, "concat", strlen("concat")) == 0;
    int axis = any_axis(generator, &x), count = 1 + below(generator, joins ? 9 : 3);
    for (int i = 0; i < count; i++) {
        struct term shape = i == 0 || joins ? x : shape_within(generator, &x);
        if (joins && one_in(generator, 2))
            shape.extents[axis] = new_extent(generator);
        if (i == 1 && strcmp(entry.name, "matmul") == 0)
            shape = (struct term){.rank = 2, .extents = {x.extents[x.rank - 1], new_extent(generator)}};
        draft->shapes[draft->shape_count++] = shape_text(generator, &shape);
    }
    struct workload_spec spec = spec_of(draft, NULL);
    struct term smaller = shape_within(generator, &x);
    spec.op = entry.name;
    spec.dtype = dtype_name(generator->usual_type);
    spec.axis = joins ? FORMAT("%d", axis) : one_in(generator, 2) ? any_axes(generator, &x) : NULL;
    spec.keepdims = one_in(generator, 4);
    spec.wrt = !strstr(entry.name, "_ad") ? NULL : one_in(generator, 2) ? "all" : FORMAT("%d", below(generator, count));
    spec.to = strstr(entry.example, "--to") ? shape_text(generator, &smaller) : NULL;
    spec.perm = strstr(entry.example, "--perm") ? any_permutation(generator, x.rank) : NULL;
    return spec;
}

static const char *flags_of(struct generator *generator, const struct workload_spec *spec)
{
    struct text text = {.arena = generator->arena};
    const char *const options[][2] = {{"op", spec->op},     {"expr", spec->expr}, {"dtype", spec->dtype},
                                      {"axis", spec->axis}, {"wrt", spec->wrt},   {"to", spec->to},
                                      {"perm", spec->perm}};
    for (int i = 0; i < COUNT_OF(options); i++)
        if (options[i][1])
            text_printf(&text, " --%s '%s'", options[i][0], options[i][1]);
    for (int i = 0; i < spec->shape_count; i++)
        text_printf(&text, " --shape '%s'", spec->shapes[i]);
    for (int i = 0; i < spec->dim_count; i++)
        text_printf(&text, " --dim %s", spec->dims[i]);
    return FORMAT("%s%s", text_string(&text) + 1, spec->keepdims ? " --keepdims" : "");
}

bool sample_is_primitive(const char *name)
{
    for (int primitive = 0; primitive < PRIM_COUNT; primitive++)
        if (strcmp(name, primitive_name((enum primitive)primitive)) == 0)
            return true;
    return false;
}

/* Expressions have the elementwise functions often enough, so the catalogue's other operators are favoured. */
static struct operator_description any_operator(struct generator *generator)
{
    for (;;) {
        struct operator_description entry = operator_describe(generator->arena, below(generator, operator_count()));
        if (!sample_is_primitive(entry.name) || one_in(generator, 4))
            return entry;
    }
}

struct sample sample_generate(struct arena *arena, struct random *random)
{
    struct generator *generator = ARENA_NEW(arena, struct generator, 1);
    *generator = (struct generator){.arena = arena, .random = random};
    struct operator_description entry = any_operator(generator);
    bool from_catalogue = one_in(generator, 5);
    generator->stresses_loops = one_in(generator, 2);
    for (int tries = 0;; tries++) {
        generator->draft = (struct draft){.statements = ""};
        generator->usual_type = any_type(generator);
        generator->names_sizes = one_in(generator, 3);
        generator->mixes_types = one_in(generator, 3);
        struct workload_spec spec =
            from_catalogue && tries < 100 ? operator_spec(generator, entry) : expression_spec(generator);
        const struct graph *graph = build(generator, &spec);
        if (graph)
            return (struct sample){graph, flags_of(generator, &spec)};
    }
}
