#include "tuner/request.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/integer.h"
#include "codegen/export/names.h"
#include "codegen/llvm/llvm.h"
#include "measure/host.h"
#include "tuner/search/search.h"

enum { COMMON_GPU = 80 };

static bool read_targets(struct arena *arena, const struct options *options, const struct target *host,
                         struct settings *settings, struct error *error)
{
    long long threads = host->threads;
    if (!options_integer(options, OPTION_THREADS, 1, HOST_MAX_CPUS, &threads, error))
        return false;
    const struct option_values *given = &options->values[OPTION_TARGET];
    int count = (int)int_max(given->count, 1);
    struct target *targets = ARENA_NEW(arena, struct target, count);
    bool *open = ARENA_NEW(arena, bool, count);
    struct target machine = *host;
    machine.threads = (int)threads;
    for (int i = 0; i < count; i++) {
        const char *text = given->count ? given->texts[i] : "cpu";
        machine.gpu = strcmp(text, "cuda") == 0 ? COMMON_GPU : 0;
        if (!llvm_parse_target(text, &machine, &targets[i], error))
            return options_blame(options, OPTION_TARGET, error);
        open[i] = !strchr(text, ':');
    }
    settings->open_targets = open;
    settings->targets = targets;
    settings->target_count = count;
    settings->target_given = given->count > 0;
    settings->threads_given = options_text(options, OPTION_THREADS) != NULL;
    return true;
}

bool settings_target_is_open(const struct settings *settings, const struct target *target)
{
    return settings->open_targets[target - settings->targets];
}

static bool read_cache(const struct options *options, struct settings *settings, struct error *error)
{
    static const char *const modes[] = {"hot", "cold"};
    int mode = -1;
    bool ok = options_word(options, OPTION_CACHE, modes, COUNT_OF(modes), &mode, error);
    settings->cache_given = mode >= 0;
    settings->cold = mode == 1;
    return ok;
}

static bool read_strategy(struct arena *arena, const struct options *options, struct settings *settings,
                          struct error *error)
{
    const char **names = ARENA_NEW(arena, const char *, strategy_count());
    for (int i = 0; i < strategy_count(); i++)
        names[i] = strategy_name(i);
    int index = -1;
    bool ok = options_word(options, OPTION_STRATEGY, names, strategy_count(), &index, error);
    settings->strategy = index < 0 ? NULL : names[index];
    return ok;
}

static bool read_limits(const struct options *options, struct settings *settings, struct error *error)
{
    long long trials = -1;
    long long workers = 0;
    long long seed = 0;
    settings->seconds = settings->total_seconds = -1;
    bool ok = options_seconds(options, OPTION_TIME, &settings->seconds, error)
              && options_seconds(options, OPTION_TOTAL_TIME, &settings->total_seconds, error)
              && options_seconds(options, OPTION_TIMEOUT, &settings->timeout, error)
              && options_integer(options, OPTION_TRIALS, 0, INT_MAX, &trials, error)
              && options_integer(options, OPTION_WORKERS, 1, HOST_MAX_CPUS, &workers, error)
              && options_integer(options, OPTION_SEED, 0, LLONG_MAX, &seed, error);
    settings->trials = trials;
    settings->workers = (int)workers;
    settings->seed = (uint64_t)seed;
    if (!ok || settings->timeout > 0 || !options_text(options, OPTION_TIMEOUT))
        return ok;
    error_format(error, ERROR_INPUT, "no trial can finish in no time; give more, such as 10s");
    return options_blame(options, OPTION_TIMEOUT, error);
}

bool settings_read(struct arena *arena, const struct options *options, const struct target *host,
                   struct settings *settings, struct error *error)
{
    const struct option_values *fixes = &options->values[OPTION_FIX];
    *settings = (struct settings){.fixes = fixes->texts,
                                  .fix_count = fixes->count,
                                  .fix_origin = fixes->origin,
                                  .resume = options_switch(options, OPTION_RESUME),
                                  .recheck = options_switch(options, OPTION_RECHECK)};
    return read_targets(arena, options, host, settings, error) && read_cache(options, settings, error)
           && read_strategy(arena, options, settings, error) && read_limits(options, settings, error);
}

static const char *find_name_fault(struct arena *arena, const struct options *options)
{
    const char *name = options_text(options, OPTION_NAME), *library = options_text(options, OPTION_LIB);
    struct error error;
    if (!name || names_check_function(arena, name, library ? library : NAMES_USUAL_LIBRARY, &error))
        return NULL;
    options_blame(options, OPTION_NAME, &error);
    return arena_string(arena, error.message);
}

struct workload_spec request_spec(const struct options *options)
{
    return (struct workload_spec){
        .op = options_text(options, OPTION_OP),
        .expr = options_text(options, OPTION_EXPR),
        .shapes = options->values[OPTION_SHAPE].texts,
        .shape_count = options->values[OPTION_SHAPE].count,
        .dtype = options_text(options, OPTION_DTYPE),
        .axis = options_text(options, OPTION_AXIS),
        .wrt = options_text(options, OPTION_WRT),
        .to = options_text(options, OPTION_TO),
        .perm = options_text(options, OPTION_PERM),
        .eps = options_text(options, OPTION_EPS),
        .keepdims = options_switch(options, OPTION_KEEPDIMS),
        .dims = options->values[OPTION_DIM].texts,
        .dim_count = options->values[OPTION_DIM].count,
    };
}

/* The file and line that gave a flag's value, or NULL. */
static const char *flag_origin(const struct options *options, const char *flag)
{
    enum option option = flag ? option_of_flag(flag) : OPTION_COUNT;
    return option < OPTION_COUNT ? options->values[option].origin : NULL;
}

/* A key may be far from the workload that it does not suit, as in the defaults, so then both are named. */
static bool blame_lines(const char *key_origin, const char *origin, struct error *error)
{
    size_t length = key_origin ? strlen(key_origin) : 0;
    if (key_origin && (strncmp(origin, key_origin, length) != 0 || isdigit((unsigned char)origin[length])))
        error_format(error, error->kind, "%s: %s\n  The workload starts at %s.", key_origin, error->message, origin);
    else
        error_prefix(error, "%s: ", origin);
    return false;
}

bool request_read(struct arena *arena, const struct options *options, const char *origin, const struct target *host,
                  struct request *request, struct error *error)
{
    *request = (struct request){.name = options_text(options, OPTION_NAME), .origin = origin, .weight = 1};
    if (!settings_read(arena, options, host, &request->settings, error)
        || !options_real(options, OPTION_WEIGHT, "a number of calls", &request->weight, error))
        return false;
    request->name_fault = find_name_fault(arena, options);
    struct workload_spec spec = request_spec(options);
    struct workload workload;
    if (!workload_build(arena, &spec, &workload, error))
        return origin && blame_lines(flag_origin(options, workload.blamed_flag), origin, error);
    request->graphs = workload.graphs;
    request->graph_count = workload.graph_count;
    return true;
}

const char *settings_fixes_text(struct arena *arena, const struct settings *settings)
{
    struct text text = {.arena = arena};
    for (int i = 0; i < settings->fix_count; i++)
        text_printf(&text, "%s%s", i ? " " : "", settings->fixes[i]);
    return settings->fix_count ? text_string(&text) : NULL;
}
