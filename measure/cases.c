#include "measure/cases.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "measure/cost.h"

/* For the hostile data, and again for the other sizes: some tenths of a second of the reference evaluator. */
static const double BUDGET_OPERATIONS = 16e6;

/* Other sizes have other tails, which misaligned tensors may upset. Up to here, the calls to find out are cheap. */
static const double THOROUGH_OPERATIONS = 1e6;

enum { MAX_CASES = 40 };

struct planner {
    struct arena *arena;
    const struct graph *graph;
    struct case_list list;
    double budget;
};

static bool has_float_input(const struct graph *graph)
{
    for (int i = 0; i < graph->input_count; i++)
        if (dtype_is_float(graph->inputs[i].node->type))
            return true;
    return false;
}

static bool only_moves_data(const struct graph *graph)
{
    for (int i = 0; i < graph->node_count; i++) {
        const struct node *node = graph->nodes[i];
        if (node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE || node->kind == NODE_MATMUL)
            return false;
        for (int k = 0; k < node->operand_count; k++)
            if (node->operands[k]->type != node->type)
                return false;
    }
    return true;
}

static void add_hostile_data(struct planner *planner)
{
    static const enum input_kind most_telling_first[] = {INPUTS_NAN, INPUTS_EXTREME, INPUTS_TIES, INPUTS_TINY};
    const struct graph *graph = planner->graph;
    double affordable = BUDGET_OPERATIONS / (cost_operations(graph, graph->tuned) + 1);
    if (!only_moves_data(graph))
        affordable = fmax(affordable, 1);
    for (int i = 0, added = 0; i < COUNT_OF(most_telling_first) && added + 1 <= affordable; i++) {
        if (most_telling_first[i] == INPUTS_NAN && !has_float_input(graph))
            continue;
        ARENA_PUSH(planner->arena, planner->list.cases, planner->list.count,
                   (struct check_case){.kind = most_telling_first[i]});
        added++;
    }
}

/* Gives one named size this value, or all of them if `size` is -1. */
static void add_sizes(struct planner *planner, int size, int64_t value)
{
    const struct graph *graph = planner->graph;
    int64_t *named = arena_copy(planner->arena, graph->tuned, graph->named_size_count, sizeof *named);
    for (int i = 0; i < graph->named_size_count; i++)
        if (size < 0 || size == i)
            named[i] = value;
    for (int i = 0; i < planner->list.count; i++) {
        const int64_t *earlier = planner->list.cases[i].named;
        if (memcmp(earlier ? earlier : graph->tuned, named, graph->named_size_count * sizeof *named) == 0)
            return;
    }
    struct error refusal;
    int64_t *sizes = ARENA_NEW(planner->arena, int64_t, graph->size_count);
    double operations = graph_bind(graph, named, sizes, &refusal) ? cost_operations(graph, sizes) : 0;
    if (operations > planner->budget || planner->list.count == MAX_CASES)
        return;
    planner->budget -= operations;
    ARENA_PUSH(planner->arena, planner->list.cases, planner->list.count,
               (struct check_case){.named = named, .thorough = operations <= THOROUGH_OPERATIONS});
}

static void add_other_sizes(struct planner *planner)
{
    /* One, none, less than a vector, vectors and a tail, and a size to refuse. */
    static const int64_t common[] = {1, 0, 7, 67, -1};
    const struct graph *graph = planner->graph;
    planner->budget = fmax(BUDGET_OPERATIONS, cost_operations(graph, graph->tuned) / 2);
    for (int i = 0; i < COUNT_OF(common); i++)
        add_sizes(planner, -1, common[i]);
    for (int size = 0; size < graph->named_size_count; size++) {
        int64_t tuned = int_min(graph->tuned[size], INT64_MAX / 4);
        const int64_t values[] = {1, 0, tuned + 1, 2 * tuned + 3, tuned - 1};
        for (int i = 0; i < COUNT_OF(values); i++)
            add_sizes(planner, size, values[i]);
    }
}

struct case_list cases_plan(struct arena *arena, const struct graph *graph)
{
    struct planner planner = {.arena = arena, .graph = graph};
    ARENA_PUSH(arena, planner.list.cases, planner.list.count, (struct check_case){.thorough = true});
    add_hostile_data(&planner);
    if (graph->named_size_count > 0)
        add_other_sizes(&planner);
    return planner.list;
}

const char *case_describe(struct arena *arena, const struct graph *graph, struct check_case check)
{
    if (!check.named)
        return arena_format(arena, "on %s", input_kind_name(check.kind));
    struct text text = {.arena = arena};
    for (int i = 0; i < graph->named_size_count; i++)
        text_printf(&text, "%s%s=%" PRId64, i ? ", " : "at ", graph->sizes[i].name, check.named[i]);
    return text_string(&text);
}
