/* The flags of `tune`, which are also the keys of campaign files. Help, and the checks of both, come from one table.
 *
 * `struct options` holds the values as text, each with the place it came from, so that the command line, a
 * workload's entry and a file's defaults can be laid over each other before any value is read. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum option {
    /* What to compute. */
    OPTION_OP,
    OPTION_EXPR,
    OPTION_SHAPE,
    OPTION_DTYPE,
    OPTION_DIM,
    OPTION_AXIS,
    OPTION_KEEPDIMS,
    OPTION_WRT,
    OPTION_TO,
    OPTION_PERM,
    OPTION_EPS,
    OPTION_CONFIG,
    /* Where it runs. */
    OPTION_TARGET,
    OPTION_THREADS,
    OPTION_CACHE,
    /* How to search. */
    OPTION_TIME,
    OPTION_TRIALS,
    OPTION_STRATEGY,
    OPTION_FIX,
    OPTION_SEED,
    OPTION_WORKERS,
    OPTION_TIMEOUT,
    /* Of a campaign as a whole. */
    OPTION_TOTAL_TIME,
    OPTION_RESUME,
    OPTION_RECHECK,
    OPTION_WORKER_CMD,
    OPTION_SHARD,
    OPTION_SLURM,
    /* Of single commands. */
    OPTION_SCHEDULE,
    OPTION_TOP,
    OPTION_CSV,
    OPTION_LIST,
    OPTION_EMIT,
    OPTION_IN,
    OPTION_OUT,
    OPTION_NAME,
    OPTION_LIB,
    OPTION_SHARED,
    OPTION_REQUIRE_TUNED,
    OPTION_NO_PORTABLE,
    OPTION_MAN,
    OPTION_COMPLETION,
    /* Of all commands. */
    OPTION_DB,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    /* Of campaign files alone. */
    OPTION_WEIGHT,
    OPTION_NOTE,
    OPTION_COUNT
};

/* What is done to a value as it is taken in. */
enum option_form {
    OPTION_PASTED,   /* its typography is undone: see typography.h */
    OPTION_ANY_CASE, /* that, and it is put in lower case */
    OPTION_VERBATIM, /* nothing: it is a path or a command */
};

struct option_info {
    const char *name;  /* "require-tuned" */
    const char *value; /* what help calls its value, or NULL for a switch */
    enum option_form form;
    bool repeats;
    bool in_files;      /* may be a key of a campaign file */
    bool defaults_only; /* but not of one workload, so all of a file's requests agree on it */
    const char *help;
};

const struct option_info *option_info(enum option option);

/* The option of a word such as "--time" or "--time=5s", or OPTION_COUNT. */
enum option option_of_flag(const char *word);

struct option_values {
    const char **texts; /* "true" or "false" for a switch */
    int count;
    const char *origin; /* "kernels.yaml:12", or NULL for the command line */
};

struct options {
    struct option_values values[OPTION_COUNT];
};

/* Adds the text in the option's form. The "n=3,m=5" of --dim is added as two values. */
void options_add(struct arena *arena, struct options *options, enum option option, const char *text);

/* The option's last value, or NULL if it was not given. */
const char *options_text(const struct options *options, enum option option);
bool options_switch(const struct options *options, enum option option);

/* "true" or "false" for a word such as "yes" or "0", else NULL. */
const char *options_switch_text(const char *word);

/* These leave `value` as it is if the option was not given. */
bool options_integer(const struct options *options, enum option option, long long least, long long most,
                     long long *value, struct error *error);
bool options_seconds(const struct options *options, enum option option, double *value, struct error *error);

/* A number that is not negative. `wanted` is for the message: "a number of calls". */
bool options_real(const struct options *options, enum option option, const char *wanted, double *value,
                  struct error *error);

/* Sets `index` to the place of the option's value, in any letter case, among `count` words. */
bool options_word(const struct options *options, enum option option, const char *const *words, int count, int *index,
                  struct error *error);

/* Says before the error's message which flag, or which key on which line, is at fault. Returns false. */
bool options_blame(const struct options *options, enum option option, struct error *error);
