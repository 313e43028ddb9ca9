/* Runs a kernel in this process, as an exported library would. The files decide the named sizes of the call, and --dim
 * decides which tuned kernel gets it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "measure/loader.h"
#include "ops/npy.h"
#include "runtime/runtime.h"
#include "tuner/cli/cli.h"

struct call {
    struct cli *cli;
    struct settings settings;
    struct tensor *tensors; /* the inputs, then the results */
    int tensor_count;
    const struct graph *graph; /* at the sizes of this call */
};

static bool read_inputs(struct call *call, struct error *error)
{
    const struct option_values *paths = &call->cli->options.values[OPTION_IN];
    for (int i = 0; i < paths->count; i++) {
        struct tensor tensor;
        if (!npy_read(paths->texts[i], &tensor, error))
            return false;
        ARENA_PUSH(call->cli->arena, call->tensors, call->tensor_count, tensor);
    }
    return true;
}

/* The graph that takes inputs like these, whatever --dim says of the sizes in their shapes. */
static const struct graph *graph_for(struct cli *cli, const struct tensor *inputs, struct error *error)
{
    const struct option_values *paths = &cli->options.values[OPTION_IN];
    struct known_input *known = ARENA_NEW(cli->arena, struct known_input, paths->count);
    for (int i = 0; i < paths->count; i++)
        known[i] = (struct known_input){paths->texts[i], inputs[i].type, inputs[i].rank, inputs[i].extents};
    struct workload_spec spec = request_spec(&cli->options);
    const char **dims = NULL;
    int dim_count = 0;
    for (int i = 0; i < spec.dim_count; i++)
        if (!options_mention(&cli->options, OPTION_SHAPE, options_dim_name(cli->arena, spec.dims[i])) || !paths->count)
            ARENA_PUSH(cli->arena, dims, dim_count, spec.dims[i]);
    spec.dims = dims;
    spec.dim_count = dim_count;
    spec.known = paths->count ? known : NULL;
    spec.known_count = paths->count;
    struct workload workload;
    if (!workload_build(cli->arena, &spec, &workload, error))
        return NULL;
    if (workload.graph_count == 1)
        return workload.graphs[0];
    error_format(error, ERROR_INPUT, "a size that no file decides needs one value to run at; give one in its --dim");
    return NULL;
}

static double ratio(int64_t a, int64_t b)
{
    return fabs(log(fmax((double)a, 0.5) / fmax((double)b, 0.5)));
}

/* Moves `size` to the nearest of the values in "n=1,64,4096". */
static bool move_to_nearest(const char *dim, int64_t *size, struct error *error)
{
    int64_t called = *size;
    const char *next = strchr(dim, '=');
    for (bool first = true; next && *next == (first ? '=' : ','); first = false) {
        char *end = NULL;
        int64_t value = strtoll(next + 1, &end, 10);
        if (end == next + 1 || value < 0)
            break;
        if (first || ratio(value, called) < ratio(*size, called))
            *size = value;
        next = end + strspn(end, " ");
    }
    return (next && !*next) || error_set(error, ERROR_INPUT, "--dim: expected NAME=N[,N...], not '%s'", dim);
}

static const struct graph *tuned_graph(const struct call *call, struct error *error)
{
    struct cli *cli = call->cli;
    const struct graph *graph = call->graph;
    const struct option_values *dims = &cli->options.values[OPTION_DIM];
    size_t named_count = (size_t)graph->named_size_count;
    int64_t *named = arena_copy(cli->arena, graph->tuned, named_count, sizeof *named);
    for (int i = 0; i < dims->count; i++)
        for (size_t size = 0; size < named_count; size++)
            if (strcmp(graph->sizes[size].name, options_dim_name(cli->arena, dims->texts[i])) == 0
                && options_mention(&cli->options, OPTION_SHAPE, graph->sizes[size].name)
                && !move_to_nearest(dims->texts[i], &named[size], error))
                return NULL;
    if (named_count == 0 || memcmp(named, graph->tuned, named_count * sizeof *named) == 0)
        return graph;
    int64_t *sizes = ARENA_NEW(cli->arena, int64_t, graph->size_count);
    if (!graph_bind(graph, named, sizes, error))
        return NULL;
    struct tensor *inputs = ARENA_NEW(cli->arena, struct tensor, graph->input_count);
    for (int i = 0; i < graph->input_count; i++)
        inputs[i] = tensor_of_node(graph_tensor(graph, i), sizes);
    return graph_for(cli, inputs, error);
}

static bool check_files(const struct call *call, struct error *error)
{
    const struct graph *graph = call->graph;
    const struct option_values *outputs = &call->cli->options.values[OPTION_OUT];
    if (call->tensor_count != graph->input_count)
        return error_set(error, ERROR_INPUT, "%s needs %d --in, one for each input, but got %d", graph->signature,
                         graph->input_count, call->tensor_count);
    if (outputs->count != graph->result_count + graph->updated_count)
        return error_set(error, ERROR_INPUT,
                         "%s needs %d --out, one for each result and then each updated input, but got %d",
                         graph->signature, graph->result_count + graph->updated_count, outputs->count);
    for (int i = 0; i < outputs->count; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(outputs->texts[i], outputs->texts[earlier]) == 0 && strcmp(outputs->texts[i], "/dev/null") != 0)
                return error_set(error, ERROR_INPUT, "--out %s is given twice; each output needs its own file",
                                 outputs->texts[i]);
    return true;
}

static bool check_target(const struct call *call, struct error *error)
{
    if (call->settings.target_count > 1)
        return error_set(error, ERROR_INPUT, "`tune run` runs one kernel, so give --target once");
    return cli_require_runnable(call->cli, call->settings.targets, error);
}

static bool allocate_results(struct call *call, struct error *error)
{
    for (int i = 0; i < call->graph->result_count; i++) {
        struct tensor tensor = tensor_of_node(call->graph->results[i], call->graph->tuned);
        if (!tensor_allocate(&tensor, error))
            return false;
        ARENA_PUSH(call->cli->arena, call->tensors, call->tensor_count, tensor);
    }
    return true;
}

static bool explain_status(int32_t status, struct error *error)
{
    switch (status) {
    case TENSORTUNE_OK: return true;
    case TENSORTUNE_BAD_SIZE:
        return error_set(error, ERROR_INPUT, "a named size is negative, overflows, or puts an access out of range");
    case TENSORTUNE_BAD_INDEX:
        return error_set(
            error, ERROR_INPUT,
            "an index given to take is out of range; along an axis of extent N, it must be from -N to N - 1");
    case TENSORTUNE_NO_MEMORY:
        return error_set(error, ERROR_FAILED, "there is not enough memory for the kernel's buffers");
    default: return error_set(error, ERROR_FAILED, "the kernel failed with status %d", (int)status);
    }
}

static bool execute(const struct call *call, const struct candidate *candidate, struct error *error)
{
    struct loaded *loaded = loader_load(candidate->object, candidate->object_bytes, candidate->symbol, error);
    if (!loaded)
        return false;
    void **data = ARENA_NEW(call->cli->arena, void *, call->tensor_count);
    for (int i = 0; i < call->tensor_count; i++)
        data[i] = call->tensors[i].data;
    int32_t status = tensortune_call(loader_code(loaded), data, call->graph->tuned);
    loader_unload(loaded);
    return explain_status(status, error);
}

static bool write_outputs(const struct call *call, const char *schedule, struct error *error)
{
    const struct graph *graph = call->graph;
    const struct option_values *paths = &call->cli->options.values[OPTION_OUT];
    for (int i = 0; i < paths->count; i++) {
        int index = i < graph->result_count ? graph->input_count + i : graph->updated[i - graph->result_count];
        const struct tensor *tensor = &call->tensors[index];
        if (!npy_write(paths->texts[i], tensor, error))
            return false;
        if (call->cli->json)
            cli_print_json(json_pack("{ss ss ss ss}", "workload", graph->key, "schedule", schedule, "out",
                                     paths->texts[i], "tensor", tensor_describe(call->cli->arena, tensor)));
    }
    return true;
}

static bool build_and_run(struct call *call, struct error *error)
{
    struct arena *arena = call->cli->arena;
    const struct graph *tuned = tuned_graph(call, error);
    struct problem problem;
    const char *schedule = NULL;
    struct candidate candidate;
    return tuned && problem_create(arena, tuned, call->settings.targets, &call->settings, &problem, error)
           && (schedule = cli_schedule(call->cli, &problem, error))
           && problem_build(arena, &problem, schedule, &candidate, error) && allocate_results(call, error)
           && execute(call, &candidate, error) && write_outputs(call, schedule, error);
}

bool cli_run(struct cli *cli, struct error *error)
{
    struct call call = {.cli = cli};
    bool ok = settings_read(cli->arena, &cli->options, &cli->host, &call.settings, error) && check_target(&call, error)
              && read_inputs(&call, error) && (call.graph = graph_for(cli, call.tensors, error))
              && check_files(&call, error) && build_and_run(&call, error);
    for (int i = 0; i < call.tensor_count; i++)
        tensor_free(&call.tensors[i]);
    return ok;
}
