/* The parts that generate.c builds workloads from: random shapes, operands, and expressions of one operation. */
#pragma once

#include "base/integer.h"
#include "tests/property/generate.h"

enum {
    MOST_STATEMENTS = 7,
    MOST_PIECES = 13,
    MOST_VALUES = 128, /* more than that many statements can make */
    SIZE_NAMES = 3,
};

/* A value that later statements can use. */
struct term {
    const char *name;
    enum dtype type;
    int rank;
    const char *extents[MAX_RANK]; /* a number or a size's name; NULL for anything longer */
    int64_t tuned[MAX_RANK];
    bool is_input, is_used;
};

/* All that a refused statement has to undo. */
struct draft {
    const char *statements;
    const char *shapes[MOST_VALUES], *dims[SIZE_NAMES];
    struct term terms[MOST_VALUES];
    int shape_count, dim_count, term_count;
    bool updates;
};

struct generator {
    struct arena *arena;
    struct random *random;
    enum dtype usual_type;
    bool names_sizes, mixes_types;
    bool stresses_loops; /* few functions, and many reductions, pieces and updates of the same tensors */
    struct draft draft;
};

#define FORMAT(...) arena_format(generator->arena, __VA_ARGS__)
#define PICK(array) ((array)[below(generator, COUNT_OF(array))])

static inline int below(struct generator *generator, int64_t bound)
{
    return (int)random_below(generator->random, bound);
}

static inline bool one_in(struct generator *generator, int count)
{
    return below(generator, count) == 0;
}

enum dtype any_type(struct generator *generator);
const char *new_extent(struct generator *generator);
const char *tuple(struct generator *generator, const char *const *items, int count);
const char *shape_text(struct generator *generator, const struct term *term);
struct term new_shape(struct generator *generator, int least_rank);
struct term shape_within(struct generator *generator, const struct term *term);
const char *new_input(struct generator *generator, struct term term);
struct term *any_term(struct generator *generator);
const char *use(struct term *term);
const char *partner(struct generator *generator, const struct term *term);
int any_axis(struct generator *generator, const struct term *term);
const char *any_axes(struct generator *generator, const struct term *term);
const char *any_permutation(struct generator *generator, int rank);
const char *subscripts(struct generator *generator, const struct term *x, bool new_axes);
const char *slice(struct generator *generator, const struct term *x);

/* Writes an expression of `x`, declaring any inputs and sizes that it adds. The parser may refuse it. */
typedef const char *(*statement_form)(struct generator *generator, const struct term *x);

statement_form any_form(struct generator *generator);
