/* What the commands of `tune` share. A command is a file with one function, and a row in commands.c.
 *
 * A command runs on a thread with a stack deep enough to compile on. It returns false with `error` set, and cli_main
 * prints that and exits with its kind. Results go to standard output, and all else to standard error. */
#pragma once

#include <jansson.h>

#include "db/db.h"
#include "tuner/request.h"

struct cli {
    struct arena *arena;
    struct options options; /* only those that the command takes */
    const char **words;     /* the arguments that are not flags, after the command's name */
    int word_count;
    bool json;
    struct target host; /* this machine, with the cores that this process may use as its threads */
};

int cli_main(int argument_count, char **arguments);

bool cli_campaign(struct cli *cli, struct error *error);
bool cli_best(struct cli *cli, struct error *error);
bool cli_list(struct cli *cli, struct error *error);
bool cli_space(struct cli *cli, struct error *error);
bool cli_show(struct cli *cli, struct error *error);
bool cli_check(struct cli *cli, struct error *error);
bool cli_run(struct cli *cli, struct error *error);
bool cli_export(struct cli *cli, struct error *error);
bool cli_db(struct cli *cli, struct error *error);
bool cli_ops(struct cli *cli, struct error *error);

/* The workloads of --config, or else the one that the flags describe. */
bool cli_requests(struct cli *cli, struct requests *requests, struct error *error);

/* Opens --db, $TENSORTUNE_DB or ./tune.db. Returns NULL with `error` set. */
struct db *cli_open_db(const struct cli *cli, enum db_mode mode, struct error *error);
const char *cli_db_path(const struct cli *cli);

/* Prints "tune: ", the message and a newline on standard error. */
void cli_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the object on one line of standard output, and releases it. */
void cli_print_json(json_t *object);

/* "12.3 us", "4.56 ms" */
const char *cli_time_text(struct arena *arena, double microseconds);
