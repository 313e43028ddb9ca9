#include "ops/parse/known.h"

static struct shape known_shape(struct arena *arena, const struct known_input *known)
{
    struct extent *extents = ARENA_NEW(arena, struct extent, known->rank);
    for (int i = 0; i < known->rank; i++)
        extents[i] = extent_of(known->extents[i]);
    return (struct shape){known->rank, extents};
}

bool known_declare(struct builder *builder, const struct known_input *known, const char *name,
                   struct declarations *inputs)
{
    if (!builder_check_rank(builder, known->rank)) {
        error_prefix(builder->error, "%s: ", known->source);
        return false;
    }
    ARENA_PUSH(builder->arena, inputs->items, inputs->count,
               (struct declaration){.name = name, .shape = known_shape(builder->arena, known)});
    return true;
}

static bool refuse_count(struct builder *builder, int count, const struct declarations *inputs)
{
    enum { MOST_NAMES = 8 };
    struct text names = {.arena = builder->arena};
    for (int i = 0; i < inputs->count && i <= MOST_NAMES; i++)
        text_printf(&names, "%s%s", i ? ", " : " for ", i < MOST_NAMES ? inputs->items[i].name : "...");
    return builder_fail(builder, "the workload takes %d --in%s, but was given %d", inputs->count, text_string(&names),
                        count);
}

/* Each size as its value so far, or as itself. */
struct solver {
    struct arena *arena;
    struct extent *sizes;
    bool progressed;
};

/* Solves `declared = actual` if that has one unknown, of degree 1. False if it cannot hold. */
static bool solve(struct solver *solver, struct extent declared, int64_t actual)
{
    struct extent rest = extent_substitute(solver->arena, declared, solver->sizes);
    if (extent_is_constant(rest))
        return !rest.overflowed && rest.constant == actual;
    const struct monomial *term = &rest.terms[0];
    if (rest.term_count > 1 || term->degree > 1)
        return true;
    if (actual < rest.constant || (actual - rest.constant) % term->coefficient != 0)
        return false;
    solver->sizes[term->sizes[0]] = extent_of((actual - rest.constant) / term->coefficient);
    solver->progressed = true;
    return true;
}

static bool match_input(struct builder *builder, struct solver *solver, const struct known_input *known,
                        const struct declaration *input)
{
    if (known->type != input->type)
        return builder_fail(builder, "%s holds %s, but %s is declared as %s", known->source, dtype_name(known->type),
                            input->name, dtype_name(input->type));
    bool fits = known->rank == input->shape.rank;
    for (int i = 0; fits && i < known->rank; i++)
        fits = solve(solver, input->shape.extents[i], known->extents[i]);
    if (fits)
        return true;
    struct text values = {.arena = builder->arena};
    for (int i = 0; i < builder->sizes.count; i++)
        if (extent_is_constant(solver->sizes[i]))
            text_printf(&values, "%s%s=%s", values.length ? ", " : ", with ", builder->sizes.texts[i],
                        sizes_extent_text(&builder->sizes, solver->sizes[i]));
    return builder_fail(builder, "%s has the shape %s, but %s is declared as %s%s", known->source,
                        builder_shape_text(builder, known_shape(builder->arena, known)), input->name,
                        builder_shape_text(builder, input->shape), text_string(&values));
}

static bool solve_all(struct builder *builder, struct solver *solver, const struct known_input *known,
                      const struct declarations *inputs)
{
    do {
        solver->progressed = false;
        for (int i = 0; i < inputs->count; i++)
            if (!match_input(builder, solver, &known[i], &inputs->items[i]))
                return false;
    } while (solver->progressed);
    return true;
}

static bool has_size(const struct declarations *inputs, int size)
{
    for (int i = 0; i < inputs->count; i++)
        for (int axis = 0; axis < inputs->items[i].shape.rank; axis++) {
            struct extent extent = inputs->items[i].shape.extents[axis];
            for (int j = 0; j < extent.term_count; j++)
                for (int k = 0; k < extent.terms[j].degree; k++)
                    if (extent.terms[j].sizes[k] == size)
                        return true;
        }
    return false;
}

const int64_t *known_match(struct builder *builder, const struct known_input *known, int count,
                           const struct declarations *inputs, const struct dims *dims)
{
    struct solver solver = {.arena = builder->arena,
                            .sizes = ARENA_NEW(builder->arena, struct extent, builder->sizes.count)};
    for (int i = 0; i < builder->sizes.count; i++)
        solver.sizes[i] = extent_of_size(builder->arena, i);
    if ((count != inputs->count && !refuse_count(builder, count, inputs))
        || !solve_all(builder, &solver, known, inputs))
        return NULL;
    /* The data cannot tell n from m in an extent n + m, so there --dim settles one size at a time. */
    for (int i = 0; i < builder->sizes.count; i++) {
        const struct dim *dim = dims_find(dims, builder->sizes.items[i].name);
        if (extent_is_constant(solver.sizes[i]) || !dim || !has_size(inputs, i))
            continue;
        solver.sizes[i] = extent_of(dim->values[0]);
        if (!solve_all(builder, &solver, known, inputs))
            return NULL;
    }
    int64_t *values = ARENA_NEW(builder->arena, int64_t, builder->sizes.count);
    for (int i = 0; i < builder->sizes.count; i++)
        values[i] = extent_is_constant(solver.sizes[i]) ? solver.sizes[i].constant : -1;
    return values;
}
