/* The list of commands, from which the command line is read and help is written. */
#pragma once

#include "tuner/cli/cli.h"

struct command {
    const char *name;  /* empty for a campaign */
    const char *usage; /* what follows the name */
    const char *summary;
    const char *details;
    const char *example;
    bool (*run)(struct cli *cli, struct error *error);
    uint64_t options;  /* a bit for each that it takes */
    const char *words; /* those that may follow its name, for completion; NULL if it takes none */
};

int command_count(void);
const struct command *command_at(int index);

/* NULL with `error` set. */
const struct command *command_find(const char *name, struct error *error);

static inline bool command_takes(const struct command *command, enum option option)
{
    return command->options >> option & 1;
}

/* Reads the command line into `cli`. Returns its command, or NULL with `error` set. */
const struct command *command_parse(struct cli *cli, int argument_count, char **arguments, struct error *error);

void command_print_help(const struct command *command);
