#include "db/internal.h"

static const char *remedy(int code)
{
    switch (code) {
    case SQLITE_BUSY: return "; another program holds it, so close that and try again";
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN: return "; it and its folder must be writable, or give another with --db";
    case SQLITE_FULL: return "; free some space, and what was stored before is safe";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: return "; restore it from a backup, or load a dump into a new database";
    default: return "";
    }
}

static bool check(struct db *db, int code)
{
    if (code != SQLITE_OK && db->failure.kind == ERROR_NONE)
        error_format(&db->failure, ERROR_FAILED, "%s: %s%s", db->path, sqlite3_errmsg(db->sqlite), remedy(code));
    return db->failure.kind == ERROR_NONE;
}

static int bind(sqlite3_stmt *statement, int index, struct sql_value value)
{
    switch (value.type) {
    case SQLITE_TEXT: return sqlite3_bind_text(statement, index, value.text, -1, SQLITE_STATIC);
    case SQLITE_INTEGER: return sqlite3_bind_int64(statement, index, value.integer);
    case SQLITE_FLOAT: return sqlite3_bind_double(statement, index, value.real);
    default: return sqlite3_bind_null(statement, index);
    }
}

sqlite3_stmt *db_query(struct db *db, const char *sql, const struct sql_value *values)
{
    if (db->failure.kind != ERROR_NONE)
        return NULL;
    void **slot = map_slot(&db->statements, (const void *)&sql, sizeof sql);
    sqlite3_stmt *statement = *slot;
    if (!statement && !check(db, sqlite3_prepare_v2(db->sqlite, sql, -1, &statement, NULL)))
        return NULL;
    *slot = statement;
    for (int i = 0; values && values[i].type; i++)
        if (!check(db, bind(statement, i + 1, values[i])))
            return NULL;
    return statement;
}

bool db_next(struct db *db, sqlite3_stmt *statement)
{
    if (!statement)
        return false;
    if (sqlite3_step(statement) == SQLITE_ROW)
        return true;
    check(db, sqlite3_reset(statement));
    return false;
}

int64_t db_run(struct db *db, const char *sql, const struct sql_value *values)
{
    sqlite3_stmt *statement = db_query(db, sql, values);
    if (!db_next(db, statement))
        return 0;
    int64_t first = sqlite3_column_int64(statement, 0);
    while (db_next(db, statement))
        continue;
    return first;
}

void db_script(struct db *db, const char *sql)
{
    if (db->failure.kind == ERROR_NONE)
        check(db, sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL));
}

void db_begin(struct db *db)
{
    /* Taking the write lock at once lets SQLite wait for other writers, where a later upgrade would deadlock. */
    db_script(db, "BEGIN IMMEDIATE");
}

bool db_commit(struct db *db, struct error *error)
{
    db_script(db, "COMMIT");
    if (!sqlite3_get_autocommit(db->sqlite))
        sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    return db_finish(db, error);
}

bool db_finish(struct db *db, struct error *error)
{
    if (db->failure.kind == ERROR_NONE)
        return true;
    *error = db->failure;
    db->failure.kind = ERROR_NONE;
    return false;
}
