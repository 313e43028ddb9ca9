/* The schedules that a workload has on a target.
 *
 * A space is a list of choices, each with a few values, and a point picks one value of each. Every point is legal and
 * right, though two may give the same kernel. A schedule travels as text:
 *
 *     v2: block=a1:32v width=256 accumulators=4 tile.a0=16 threads=2
 *
 * A space is immutable, lives in its arena, and may be shared by threads. */
#pragma once

#include "base/random.h"
#include "base/target.h"
#include "lower/lower.h"

enum choice_kind { CHOICE_TILING, CHOICE_VECTORS, CHOICE_BUFFERS };

struct choice {
    const char *name; /* "v2.tile.a0": the value that names its group, then the choice */
    enum choice_kind kind;
    int group;       /* a kernel's time is about the sum of its groups' times, so each can be searched on its own */
    int value_count; /* at least 2, until the space is narrowed */
    const char *const *values;
};

bool choice_is_block(const struct choice *choice);

struct space {
    const struct program *program;
    struct target target;
    int choice_count, group_count;
    const struct choice *choices;
    const int *default_point;  /* a heuristic's, which does not depend on the machine that computes it */
    const double *group_share; /* a guess at each group's share of the time */
    const char *base;          /* the default schedule, which also sets what is no choice here */
};

const struct space *space_create(struct arena *arena, const struct program *program, const struct target *target);

/* Applies one --fix, "CHOICE=VALUE[,VALUE]". A choice without its group's name stands for that of every group. */
const struct space *space_narrow(struct arena *arena, const struct space *space, const char *fix, struct error *error);

/* Whether a group transposes on a CPU. Its best schedule then hangs on how often two divides the sizes. */
bool space_has_transpose(const struct space *space);

/* The number of points, which may pass any integer type. */
double space_size(const struct space *space);

/* A point is an array of choice_count indices. space_next counts up from all zeros, and is false when it wraps. */
bool space_next(const struct space *space, int *point);
void space_sample(const struct space *space, struct random *random, int *point);

/* The choices in which two points differ. */
int space_changes(const struct space *space, const int *a, const int *b);

/* Moves one choice to another value, more likely a similar one. Does nothing if it has only one. */
void space_mutate(const struct space *space, struct random *random, int index, int *point);

/* The schedule's text. */
const char *space_text(struct arena *arena, const struct space *space, const int *point);

/* The point nearest to a schedule of this or a similar workload or target. Any text gives some point. */
int *space_nearest(struct arena *arena, const struct space *space, const char *text);

/* Fits a stored schedule to this workload and target. One that is valid here comes back in its normal text, with
 * `changes` empty; else `changes` lists what had to change. */
const char *space_fit(struct arena *arena, const struct space *space, const char *text, const char **changes);

/* Checks a typed schedule, which need not be a point of the space. Returns its normal text, or NULL. */
const char *space_validate(struct arena *arena, const struct space *space, const char *text, struct error *error);
