#include "ops/graph.h"

#include <inttypes.h>

#include "base/integer.h"

struct extent shape_elements(struct arena *arena, struct shape shape)
{
    struct extent elements = extent_of(1);
    for (int i = 0; i < shape.rank; i++)
        elements = extent_multiply(arena, elements, shape.extents[i]);
    return elements;
}

int64_t shape_elements_at(struct shape shape, const int64_t *values)
{
    int64_t elements = 1;
    for (int i = 0; i < shape.rank; i++)
        elements *= extent_value(shape.extents[i], values);
    return elements;
}

bool shape_equal(struct shape a, struct shape b)
{
    for (int i = 0; a.rank == b.rank && i < a.rank; i++)
        if (!extent_equal(a.extents[i], b.extents[i]))
            return false;
    return a.rank == b.rank;
}

static bool derive_size(const struct size *size, const int64_t *values, int64_t *value)
{
    int64_t a = 0, b = 0;
    if (!extent_try_value(size->a, values, &a) || !extent_try_value(size->b, values, &b))
        return false;
    *value = size->kind == SIZE_MINIMUM ? int_min(a, b) : int_floor_div(a, b);
    return true;
}

static bool node_fits(const struct node *node, const int64_t *values)
{
    int64_t elements = 1, value = 0;
    for (int i = 0; i < node->shape.rank; i++) {
        if (!extent_try_value(node->shape.extents[i], values, &value)
            || __builtin_mul_overflow(elements, int_max(value, 1), &elements))
            return false;
        if (node->slices
            && (!extent_try_value(node->slices[i].start, values, &value)
                || !extent_try_value(node->slices[i].count, values, &value)))
            return false;
    }
    return elements <= MAX_ELEMENTS && extent_try_value(node->size, values, &value);
}

static bool refuse_overflow(struct error *error)
{
    return error_set(error, ERROR_INPUT, "the sizes are too large: a tensor may have at most 2**56 elements");
}

/* Fills in the derived sizes after the named ones. */
static bool check_sizes(const struct graph *graph, int64_t *values, struct error *error)
{
    for (int i = graph->named_size_count; i < graph->size_count; i++)
        if (!derive_size(&graph->sizes[i], values, &values[i]))
            return refuse_overflow(error);
    for (int i = 0; i < graph->guard_count; i++) {
        int64_t margin = 0;
        if (!extent_try_value(graph->guards[i].at_least_zero, values, &margin))
            return refuse_overflow(error);
        if (margin < 0)
            return error_set(error, ERROR_INPUT, "the sizes are out of range: the workload needs %s",
                             graph->guards[i].reason);
    }
    for (int i = 0; i < graph->node_count; i++)
        if (!node_fits(graph->nodes[i], values))
            return refuse_overflow(error);
    return true;
}

bool graph_bind(const struct graph *graph, const int64_t *named, int64_t *values, struct error *error)
{
    for (int i = 0; i < graph->named_size_count; i++) {
        if (named[i] < 0)
            return error_set(error, ERROR_INPUT, "the size %s cannot be negative, and is %" PRId64,
                             graph->sizes[i].name, named[i]);
        values[i] = named[i];
    }
    if (check_sizes(graph, values, error))
        return true;
    for (int i = graph->named_size_count - 1; i >= 0; i--)
        error_prefix(error, "%s%s=%" PRId64 ", ", i ? "" : "with ", graph->sizes[i].name, named[i]);
    return false;
}
