/* What the files of db/ share: the handle, and queries whose first failure sticks.
 *
 *     db_begin(db);
 *     int64_t id = DB_RUN(db, "SELECT id FROM workloads WHERE key = ?", sql_text(key));
 *     DB_RUN(db, "DELETE FROM records WHERE workload_id = ?", sql_integer(id));
 *     return db_commit(db, error);
 *
 * After a failure queries do nothing, until db_commit or db_finish reports it. */
#pragma once

#include <sqlite3.h>

#include "base/integer.h"
#include "base/map.h"
#include "db/db.h"

enum {
    DB_APPLICATION_ID = 0x5474756e, /* "Ttun" */
    DB_FORMAT = 1,
};

struct db {
    struct arena *arena;
    const char *path;
    sqlite3 *sqlite;
    struct map statements; /* by the address of their SQL */
    struct error failure;
};

struct sql_value {
    int type; /* SQLITE_TEXT and the like; 0 ends a list */
    const char *text;
    int64_t integer;
    double real;
};

static inline struct sql_value sql_text(const char *text)
{
    return (struct sql_value){.type = text ? SQLITE_TEXT : SQLITE_NULL, .text = text};
}

static inline struct sql_value sql_integer(int64_t integer)
{
    return (struct sql_value){.type = SQLITE_INTEGER, .integer = integer};
}

/* 0, which stands for a missing measurement, is stored as NULL. */
static inline struct sql_value sql_measured(double real)
{
    return (struct sql_value){.type = real > 0 ? SQLITE_FLOAT : SQLITE_NULL, .real = real};
}

static inline struct sql_value sql_real(double real)
{
    return (struct sql_value){.type = SQLITE_FLOAT, .real = real};
}

/* `sql` must be a constant. The statement is NULL after a failure, and is to be stepped through with db_next. */
sqlite3_stmt *db_query(struct db *db, const char *sql, const struct sql_value *values);
bool db_next(struct db *db, sqlite3_stmt *statement);

/* Runs a statement to its end, and returns the first integer that it gave, or 0. */
int64_t db_run(struct db *db, const char *sql, const struct sql_value *values);
void db_script(struct db *db, const char *sql);

/* The values for workload, target, threads and cache. */
#define SQL_KEY(key) \
    sql_text((key)->workload), sql_text((key)->target), sql_integer((key)->threads), \
        sql_text((key)->cold ? "cold" : "hot")

#define DB_QUERY(db, sql, ...) db_query(db, sql, (const struct sql_value[]){__VA_ARGS__, {0}})
#define DB_RUN(db, sql, ...) db_run(db, sql, (const struct sql_value[]){__VA_ARGS__, {0}})

void db_begin(struct db *db);

/* Commits, or rolls back if anything failed. */
bool db_commit(struct db *db, struct error *error);

/* Reports and forgets any failure so far. */
bool db_finish(struct db *db, struct error *error);

bool db_create_schema(struct db *db, struct error *error);

/* Whether a file that begins with these bytes is a dump. */
bool dump_recognise(const char *bytes, size_t length);
bool dump_parse(struct arena *arena, const char *path, const struct text *dump, struct db_winners *winners,
                struct error *error);
