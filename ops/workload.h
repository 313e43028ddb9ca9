/* From a workload as the user typed it to its checked graphs.
 *
 *     const char *shapes[] = {"n,4096"}, *dims[] = {"n=1,64"};
 *     struct workload_spec spec = {.op = "sum", .axis = "1", .shapes = shapes, .shape_count = 1,
 *                                  .dims = dims, .dim_count = 1};
 *     struct workload workload;
 *     if (!workload_build(arena, &spec, &workload, &error))
 *         return false;
 *     // workload.graphs[0] is tuned at n=1, and workload.graphs[1] at n=64
 *
 * Every failure is ERROR_INPUT, and its message speaks of the flags. docs/language.md describes what is accepted. */
#pragma once

#include "ops/graph.h"

/* An input whose shape and type are known from its data, such as an .npy file. */
struct known_input {
    const char *source; /* for messages: "a.npy" */
    enum dtype type;
    int rank;
    const int64_t *extents;
};

/* Each string is a flag's value, or NULL if the flag was not given. Lists are "0,2", "(0, 2)" or "[0, 2]". */
struct workload_spec {
    const char *op, *expr;     /* exactly one */
    const char *const *shapes; /* "8x36", "[[8,36],[8,150]]", or for an expression "x=n,4:float16" */
    int shape_count;
    const char *dtype;
    const char *axis, *wrt, *to, *perm, *eps;
    bool keepdims;
    const char *const *dims; /* "n=1,64,4096" */
    int dim_count;

    /* Optional: one for each of the graph's inputs. They supply the shapes, types and named sizes' values that were
     * left out, and must agree with the shapes and types that were given. An expression's inputs are those that
     * `shapes` declares, then its other undefined names in order of first use. */
    const struct known_input *known;
    int known_count;
};

/* One graph for each combination of the named sizes' values. They differ only in those values, and so in `key`. */
struct workload {
    const struct graph *const *graphs;
    int graph_count;

    /* For each named size, the value that the known inputs have, which may differ from its --dim; or -1. */
    const int64_t *known_sizes;

    /* After a failure, the flag whose value is at fault, such as "--axis"; NULL if it is no single one's. */
    const char *blamed_flag;
};

bool workload_build(struct arena *arena, const struct workload_spec *spec, struct workload *workload,
                    struct error *error);

/* The graph of an expression, or NULL with `error` set. `inputs` and `dims` (which may be NULL) are the values of
 * --shape and --dim, separated by spaces:
 *
 *     graph_parse(arena, "sum(x, axis=1) * y", "x=n,33:float16 y=n,", "n=3", &error) */
const struct graph *graph_parse(struct arena *arena, const char *expr, const char *inputs, const char *dims,
                                struct error *error);

/* A named operator, for `tune ops`. */
struct operator_description {
    const char *name;
    const char *summary;    /* one line, starting in lower case */
    const char *example;    /* the flags after --op NAME: "--shape 8x36 --axis 1" */
    const char *expression; /* what that example stands for */
};

int operator_count(void);
struct operator_description operator_describe(struct arena *arena, int index);
