#include "tuner/problem.h"

bool problem_create(struct arena *arena, const struct graph *graph, const struct target *target,
                    const struct settings *settings, struct problem *problem, struct error *error)
{
    const struct program *program = lower_graph_for(arena, graph, target, error);
    if (!program)
        return false;
    const struct space *whole = space_create(arena, program, target);
    *problem = (struct problem){graph, settings, records_key(arena, graph, target, settings->cold), whole, whole};
    for (int i = 0; i < settings->fix_count && problem->space; i++)
        problem->space = space_narrow(arena, problem->space, settings->fixes[i], error);
    if (!problem->space && settings->fix_origin)
        error_format(error, error->kind, "%s (given at %s)", error->message, settings->fix_origin);
    return problem->space != NULL;
}

const char *problem_default(struct arena *arena, const struct problem *problem)
{
    return space_text(arena, problem->whole, problem->whole->default_point);
}

const struct kernel *problem_kernel(struct compiler *compiler, struct arena *arena, const struct problem *problem,
                                    const char *schedule, struct error *error)
{
    return compile_schedule(compiler, arena, problem->whole->program, &problem->whole->target, schedule, error);
}

bool candidate_build(struct compiler *compiler, struct arena *arena, const struct kernel *kernel,
                     struct candidate *candidate, struct error *error)
{
    struct text object = {.arena = arena};
    if (!compile_output(compiler, kernel, COMPILE_OBJECT, &object, error))
        return false;
    *candidate = (struct candidate){object.bytes, object.length, arena_string(arena, kernel->symbol), kernel->threads};
    return true;
}

bool problem_build(struct arena *arena, const struct problem *problem, const char *schedule,
                   struct candidate *candidate, struct error *error)
{
    struct compiler *compiler = compiler_create();
    const struct kernel *kernel = problem_kernel(compiler, arena, problem, schedule, error);
    bool ok = kernel && candidate_build(compiler, arena, kernel, candidate, error);
    compiler_destroy(compiler);
    return ok;
}

struct workload_setup problem_setup(const struct problem *problem)
{
    const struct settings *settings = problem->settings;
    return (struct workload_setup){.graph = problem->graph,
                                   .seed = settings->seed,
                                   .cache = settings->cold ? CACHE_COLD : CACHE_HOT,
                                   .timeout = settings->timeout};
}
