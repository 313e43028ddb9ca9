#include "measure/cost.h"

#include <math.h>

#include "base/integer.h"
#include "measure/workset.h"
#include "ops/reference/reference.h"

/* Caches don't evict in strict order of age, and virtual machines understate their size. With six times its caches in
 * rotation, a Zen 5 runs kernels up to 12% faster than from memory; twelve times leave 3%. Huge caches get less, since
 * each worker has its own copies, and mapping them can take a second. */
enum { ROTATION_CACHES = 12, FEWEST_ROTATION_CACHES = 2 };
enum { LEAST_ROTATION_BYTES = 64 << 20, AMPLE_ROTATION_BYTES = 512 << 20 };

/* Each is far above what a poor kernel on a slow machine needs, since a false timeout loses a candidate, and a true one
 * is a compiler's bug, and rare. */
static const double LEAST_TIMEOUT = 1, SECONDS_A_BYTE = 20e-9, SECONDS_AN_OPERATION = 100e-9, TIMES_THE_BEST = 100;

/* On a GPU a launch may also wait for the driver while that compiles other kernels. */
static const double LEAST_GPU_TIMEOUT = 5;

double cost_operations(const struct graph *graph, const int64_t *sizes)
{
    double operations = 0;
    for (int i = 0; i < graph->node_count; i++) {
        const struct node *node = graph->nodes[i];
        int64_t terms = 1;
        if (node->kind == NODE_MATMUL) {
            struct shape left = node->operands[0]->shape;
            terms += extent_value(left.extents[left.rank - 1], sizes);
        }
        operations += (double)shape_elements_at(node->shape, sizes) * (double)terms;
    }
    return operations;
}

double cost_node_bytes(const struct graph *graph, const struct node *node)
{
    return (double)shape_elements_at(node->shape, graph->tuned) * dtype_bytes(node->type);
}

double cost_tensor_bytes(const struct graph *graph)
{
    double bytes = 0;
    for (int i = 0; i < graph_tensor_count(graph); i++)
        bytes += cost_node_bytes(graph, graph_tensor(graph, i));
    for (int i = 0; i < graph->updated_count; i++)
        bytes += cost_node_bytes(graph, graph->inputs[graph->updated[i]].node);
    return bytes;
}

static double elements_of(const struct graph *graph, const struct node *node)
{
    return (double)shape_elements_at(node->shape, graph->tuned);
}

/* Whether each element that is read of the node reads one of this operand, so that the rest is left alone. */
static bool selects(const struct node *node, int operand)
{
    switch (node->kind) {
    case NODE_SLICE:
    case NODE_DIAGONAL:
    case NODE_RESHAPE:
    case NODE_TRANSPOSE:
    case NODE_CAST:
    case NODE_ELEMENTWISE: return true;
    case NODE_TAKE:
    case NODE_UPDATE: return operand == 0;
    default: return false;
    }
}

static double updated_bytes(const struct graph *graph, const struct node *update)
{
    double bytes = dtype_bytes(update->type);
    for (int axis = 0; axis < update->shape.rank; axis++)
        bytes *= (double)extent_value(update->slices[axis].count, graph->tuned);
    return bytes;
}

double cost_traffic_bytes(const struct graph *graph)
{
    struct arena *arena = arena_create();
    double *read = ARENA_NEW(arena, double, graph->node_count); /* elements of each node */
    double bytes = 0;
    for (int i = 0; i < graph->result_count; i++) {
        const struct node *result = graph->results[i];
        read[result->id] = elements_of(graph, result);
        bytes += read[result->id] * dtype_bytes(result->type);
    }
    for (int id = graph->node_count - 1; id >= 0; id--) {
        const struct node *node = graph->nodes[id];
        double count = fmin(read[id], elements_of(graph, node));
        for (int i = 0; i < node->operand_count; i++)
            read[node->operands[i]->id] += selects(node, i) ? count : elements_of(graph, node->operands[i]);
        if (node->kind == NODE_INPUT)
            bytes += count * dtype_bytes(node->type);
        if (node->kind == NODE_UPDATE)
            bytes += updated_bytes(graph, node);
    }
    arena_destroy(arena);
    return bytes;
}

int64_t cost_rotation_bytes(const struct host *host)
{
    int64_t least = int_max(FEWEST_ROTATION_CACHES * host->all_cache_bytes, LEAST_ROTATION_BYTES);
    return int_max(int_min(ROTATION_CACHES * host->all_cache_bytes, AMPLE_ROTATION_BYTES), least);
}

static bool refuse(double needed, int64_t available, const char *need, const char *memory, const char *remedy,
                   struct error *error)
{
    return error_set(error, ERROR_INPUT, "%s about %.1f GB of %s, but %.1f GB is available; %s", need, needed * 1e-9,
                     memory, (double)available * 1e-9, remedy);
}

bool cost_check_memory(double bytes, const char *need, const char *remedy, struct error *error)
{
    enum { LEAST_ASKED_BYTES = 64 << 20 }; /* finding what is available takes longer than filling a small buffer */
    int64_t available = bytes < LEAST_ASKED_BYTES ? INT64_MAX : host_available_memory();
    return bytes < (double)available || refuse(bytes, available, need, "memory", remedy, error);
}

static bool fits(double needed, int64_t available, bool is_on_gpu, struct error *error)
{
    return needed < (double)available
           || refuse(needed, available, "checking and timing this workload needs",
                     is_on_gpu ? "the GPU's memory" : "memory",
                     is_on_gpu ? "tune a smaller shape, or use a larger GPU"
                               : "tune a smaller shape, or use a larger machine",
                     error);
}

/* A GPU's worker keeps all cases at once: the usual one, a hostile one, and other sizes that add up to half of one. */
static int gpu_capacity(const struct graph *graph, const struct host *host, struct error *error)
{
    static const double CASES = 2.5, RIGS = CASES + 1, TIMED_COPIES = 2;
    double tensors = cost_tensor_bytes(graph), results = 0;
    for (int i = 0; i < graph->result_count; i++)
        results += cost_node_bytes(graph, graph->results[i]);
    bool ok = fits(RIGS * (tensors + results) + TIMED_COPIES * tensors, host->gpu.memory_bytes, true, error)
              && fits(CASES * reference_bytes(graph, graph->tuned) + RIGS * tensors, host->memory_bytes, false, error);
    return ok ? COST_REQUESTS_A_GPU : 0;
}

/* What races need to move the tensors. */
static double further_places_bytes(const struct graph *graph)
{
    double tensors = cost_tensor_bytes(graph);
    return (workset_place_count(tensors) - 1) * tensors;
}

int cost_capacity(const struct graph *graph, enum cache_mode cache, const struct host *host, struct error *error)
{
    if (host->target.gpu)
        return gpu_capacity(graph, host, error);
    /* At most: the usual reference and a hostile one; and tensors to check in, to compare with, and to time in. */
    double needed = 2 * reference_bytes(graph, graph->tuned) + 3 * cost_tensor_bytes(graph)
                    + (cache == CACHE_COLD ? (double)cost_rotation_bytes(host) : further_places_bytes(graph));
    if (!fits(needed + 1, host->memory_bytes, false, error))
        return 0;
    return (int)fmin((double)host->memory_bytes / (needed + 1), HOST_MAX_CPUS);
}

double cost_timeout(const struct graph *graph, const struct host *host, double best)
{
    /* A check does on one core what the best kernel did on all. */
    double running = best > 0 ? TIMES_THE_BEST * best * host->target.threads
                              : SECONDS_AN_OPERATION * cost_operations(graph, graph->tuned);
    return (host->target.gpu ? LEAST_GPU_TIMEOUT : LEAST_TIMEOUT) + SECONDS_A_BYTE * cost_tensor_bytes(graph) + running;
}
