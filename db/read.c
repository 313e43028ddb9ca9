#include <stdlib.h>
#include <string.h>

#include "db/internal.h"

#define SELECT_WINNERS \
    "SELECT workload, target, threads, cache, family, operator, signature, sizes, schedule, kernel_hash," \
    " object_hash, time_us, spread, default_time_us, provisional, campaign, started, tensortune_version," \
    " llvm_version, machine FROM best "
#define IN_ORDER " ORDER BY workload, target, threads, cache"

/* Reads a row's columns from left to right. */
struct row {
    struct arena *arena;
    sqlite3_stmt *statement;
    int column;
};

static const char *next_text(struct row *row)
{
    const char *text = (const char *)sqlite3_column_text(row->statement, row->column++);
    return arena_string(row->arena, text ? text : "");
}

static uint64_t next_hash(struct row *row)
{
    const char *text = (const char *)sqlite3_column_text(row->statement, row->column++);
    return text ? strtoull(text, NULL, 16) : 0;
}

static int next_integer(struct row *row)
{
    return sqlite3_column_int(row->statement, row->column++);
}

static double next_real(struct row *row)
{
    return sqlite3_column_double(row->statement, row->column++);
}

static struct db_winner read_winner(struct row row)
{
    struct db_winner winner;
    winner.key.workload = next_text(&row);
    winner.key.target = next_text(&row);
    winner.key.threads = next_integer(&row);
    winner.key.cold = strcmp(next_text(&row), "cold") == 0;
    winner.key.family = next_text(&row);
    winner.key.op = next_text(&row);
    winner.key.signature = next_text(&row);
    winner.key.sizes = next_text(&row);
    winner.schedule = next_text(&row);
    winner.kernel_hash = next_hash(&row);
    winner.object_hash = next_hash(&row);
    winner.time_us = next_real(&row);
    winner.spread = next_real(&row);
    winner.default_time_us = next_real(&row);
    winner.provisional = next_integer(&row);
    winner.campaign.uuid = next_text(&row);
    winner.campaign.started = next_text(&row);
    winner.campaign.tensortune_version = next_text(&row);
    winner.campaign.llvm_version = next_text(&row);
    winner.campaign.machine = next_text(&row);
    return winner;
}

static bool read_winners(struct db *db, struct arena *arena, sqlite3_stmt *statement, struct db_winners *winners,
                         struct error *error)
{
    struct db_winner *items = NULL;
    int count = 0;
    while (db_next(db, statement))
        ARENA_PUSH(arena, items, count, read_winner((struct row){arena, statement, 0}));
    *winners = (struct db_winners){items, count};
    return db_finish(db, error);
}

bool db_find_winner(struct db *db, struct arena *arena, const struct db_key *key, const struct db_winner **winner,
                    struct error *error)
{
    struct db_winners winners;
    sqlite3_stmt *statement =
        DB_QUERY(db, SELECT_WINNERS "WHERE workload = ? AND target = ? AND threads = ? AND cache = ?", SQL_KEY(key));
    bool ok = read_winners(db, arena, statement, &winners, error);
    *winner = winners.items;
    return ok;
}

bool db_list_winners(struct db *db, struct arena *arena, struct db_filter filter, struct db_winners *winners,
                     struct error *error)
{
    /* SQLite can use an index only for a plain comparison. */
#define REST " AND ifnull(family = ?2, 1) AND ifnull(operator = ?3, 1)" IN_ORDER
    const char *sql = filter.workload ? SELECT_WINNERS "WHERE workload = ?1" REST
                      : filter.family ? SELECT_WINNERS "WHERE family = ?2" REST
                                      : SELECT_WINNERS "WHERE 1" REST;
#undef REST
    sqlite3_stmt *statement =
        DB_QUERY(db, sql, sql_text(filter.workload), sql_text(filter.family), sql_text(filter.op));
    return read_winners(db, arena, statement, winners, error);
}

static struct db_trial read_trial(struct row row)
{
    struct db_trial trial;
    trial.schedule = next_text(&row);
    trial.kernel_hash = next_hash(&row);
    trial.object_hash = next_hash(&row);
    trial.status = next_text(&row);
    const char *reason = next_text(&row);
    trial.reason = *reason ? reason : NULL;
    trial.time_us = next_real(&row);
    trial.spread = next_real(&row);
    trial.at_seconds = next_real(&row);
    return trial;
}

bool db_list_trials(struct db *db, struct arena *arena, const struct db_key *key, struct db_trials *trials,
                    struct error *error)
{
    sqlite3_stmt *statement =
        DB_QUERY(db,
                 "SELECT schedule, kernel_hash, object_hash, status, reason, time_us, spread, at_seconds"
                 " FROM workloads JOIN records ON workload_id = workloads.id"
                 " JOIN searches ON record_id = records.id JOIN trials ON search_id = searches.id"
                 " WHERE key = ? AND target = ? AND threads = ? AND cache = ?"
                 " ORDER BY status != 'ok', time_us, schedule",
                 SQL_KEY(key));
    struct db_trial *items = NULL;
    int count = 0;
    while (db_next(db, statement))
        ARENA_PUSH(arena, items, count, read_trial((struct row){arena, statement, 0}));
    *trials = (struct db_trials){items, count};
    return db_finish(db, error);
}
