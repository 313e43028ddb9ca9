#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/integer.h"
#include "tuner/cli/cli.h"

static bool require_file(const char *path, struct error *error)
{
    return access(path, R_OK) == 0 || error_set(error, ERROR_INPUT, "can't read %s: %s", path, strerror(errno));
}

static bool read_winners(struct arena *arena, const char *path, struct db_winners *winners, struct error *error)
{
    struct db *db = db_open(path, DB_READ, error);
    bool ok = db && db_list_winners(db, arena, (struct db_filter){0}, winners, error);
    db_close(db);
    return ok;
}

/* A winner is of use only if its workload still reads as itself. Its schedule is fitted wherever it is used. */
static bool check_winners(const char *path, struct db_winners winners, enum error_kind kind, struct error *error)
{
    for (int i = 0; i < winners.count; i++) {
        const char *workload = winners.items[i].key.workload;
        struct arena *arena = arena_create();
        const struct graph *graph = graph_from_key(arena, workload, error);
        bool ok = graph && (strcmp(graph->key, workload) == 0 || error_set(error, kind, "it is not in canonical form"));
        arena_destroy(arena);
        if (!ok)
            return error_set(error, kind, "%s has a damaged workload, '%.300s': %s", path, workload, error->message);
    }
    return true;
}

static bool dump(struct cli *cli, struct error *error)
{
    if (cli->json)
        return cli_list(cli, error);
    struct text text = {.arena = cli->arena};
    struct db *db = cli_open_db(cli, DB_READ, error);
    bool ok = db && db_dump(db, &text, error);
    db_close(db);
    if (ok)
        (void)fputs(text_string(&text), stdout);
    return ok;
}

static bool load(struct cli *cli, struct error *error)
{
    const char *path = strcmp(cli->words[1], "-") == 0 ? "/dev/stdin" : cli->words[1];
    struct db_winners winners;
    if (!require_file(path, error) || !read_winners(cli->arena, path, &winners, error)
        || !check_winners(path, winners, ERROR_INPUT, error))
        return false;
    struct db *db = cli_open_db(cli, DB_WRITE, error);
    bool ok = db && db_put_winners(db, winners, error);
    db_close(db);
    if (ok && cli->json)
        cli_print_json(json_pack("{si}", "loaded", winners.count));
    else if (ok)
        printf("loaded %d winner%s into %s\n", winners.count, winners.count == 1 ? "" : "s", cli_db_path(cli));
    return ok;
}

static bool check(struct cli *cli, struct error *error)
{
    const char *path = cli_db_path(cli);
    struct db *db = require_file(path, error) ? cli_open_db(cli, DB_READ, error) : NULL;
    struct db_winners winners;
    bool ok = db && db_check(db, error) && db_list_winners(db, cli->arena, (struct db_filter){0}, &winners, error)
              && check_winners(path, winners, ERROR_FAILED, error);
    db_close(db);
    if (ok && cli->json)
        cli_print_json(json_pack("{ss si}", "status", "ok", "winners", winners.count));
    else if (ok)
        printf("%s is ok, with %d winner%s\n", path, winners.count, winners.count == 1 ? "" : "s");
    return ok;
}

bool cli_db(struct cli *cli, struct error *error)
{
    static const struct {
        const char *name, *arguments;
        bool (*run)(struct cli *cli, struct error *error);
    } actions[] = {{"dump", "", dump}, {"load", " FILE", load}, {"check", "", check}};
    if (cli->word_count == 0)
        return error_set(error, ERROR_INPUT, "`tune db` needs one of dump, load FILE or check");
    for (int i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(cli->words[0], actions[i].name) != 0)
            continue;
        if (cli->word_count != (*actions[i].arguments ? 2 : 1))
            return error_set(error, ERROR_INPUT, "usage: tune db %s%s [--db FILE]", actions[i].name,
                             actions[i].arguments);
        return actions[i].run(cli, error);
    }
    return error_set(error, ERROR_INPUT, "`tune db` takes dump, load FILE or check, not '%s'", cli->words[0]);
}
