/* A workload as the user asked for it, by flags or in a campaign file: checked, and with its settings. */
#pragma once

#include "base/target.h"
#include "ops/workload.h"
#include "tuner/options.h"

struct settings {
    /* One for each --target, or this machine alone. All have the threads of --threads, or else this machine's. */
    const struct target *targets;
    const bool *open_targets; /* see settings_target_is_open */
    int target_count;
    bool cold;
    bool target_given, threads_given, cache_given;

    double seconds; /* negative for no limit */
    int64_t trials; /* negative for no limit */
    int workers;    /* 0 for one on each core */
    uint64_t seed;
    double timeout;       /* for one trial; 0 to derive it from the workload */
    const char *strategy; /* or NULL to choose by the space */
    const char *const *fixes;
    int fix_count;
    const char *fix_origin; /* the file and line that gave them, or NULL */

    /* Of the whole campaign, so the same in all of its requests. */
    double total_seconds; /* negative for no limit */
    bool resume, recheck;
};

struct request {
    const char *name;       /* or NULL */
    const char *name_fault; /* why export would refuse that name, or NULL */
    const char *origin;     /* "kernels.yaml:12", or NULL for the command line */
    double weight;
    const struct graph *const *graphs; /* one for each combination of the named sizes' values */
    int graph_count;
    struct settings settings;
};

struct requests {
    const struct request *items;
    int count;
};

/* Whether one of the settings' targets is a bare `cpu` or `cuda`, and so means whatever hardware measures. Until that
 * is known it is this machine's CPU, or a GPU of a common kind. */
bool settings_target_is_open(const struct settings *settings, const struct target *target);

/* As a search stores them, or NULL if there are none. */
const char *settings_fixes_text(struct arena *arena, const struct settings *settings);

/* The part of the options that says what to compute. */
struct workload_spec request_spec(const struct options *options);

/* `host` describes this machine. */
bool settings_read(struct arena *arena, const struct options *options, const struct target *host,
                   struct settings *settings, struct error *error);
bool request_read(struct arena *arena, const struct options *options, const char *origin, const struct target *host,
                  struct request *request, struct error *error);
