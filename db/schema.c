/* The format of the file, which docs/database.md documents. A change needs a new DB_FORMAT and a migration.
 *
 * Row ids are private to a file. Every row also has a natural key that is the same in any file it is copied to: a
 * workload's text, a campaign's uuid, a trial's number within its search. */
#include "db/internal.h"

#define MEASUREMENT_COLUMNS \
    "    search_id INTEGER NOT NULL REFERENCES searches,\n" \
    "    number INTEGER NOT NULL,\n" \
    "    schedule TEXT NOT NULL,\n" \
    "    kernel_hash TEXT,\n" \
    "    object_hash TEXT,\n" \
    "    status TEXT NOT NULL,\n" \
    "    reason TEXT,\n" \
    "    time_us REAL,\n" \
    "    spread REAL,\n" \
    "    at_seconds REAL NOT NULL,\n" \
    "    PRIMARY KEY (search_id, number)"

static const char schema[] = "CREATE TABLE workloads (\n"
                             "    id INTEGER PRIMARY KEY,\n"
                             "    key TEXT NOT NULL UNIQUE,\n"
                             "    family TEXT NOT NULL,\n"
                             "    operator TEXT NOT NULL,\n"
                             "    signature TEXT NOT NULL,\n"
                             "    sizes TEXT NOT NULL);\n"
                             "CREATE INDEX workloads_by_family ON workloads (family);\n"

                             "CREATE TABLE records (\n"
                             "    id INTEGER PRIMARY KEY,\n"
                             "    workload_id INTEGER NOT NULL REFERENCES workloads,\n"
                             "    target TEXT NOT NULL,\n"
                             "    threads INTEGER NOT NULL CHECK (threads > 0),\n"
                             "    cache TEXT NOT NULL CHECK (cache IN ('hot', 'cold')),\n"
                             "    UNIQUE (workload_id, target, threads, cache));\n"

                             "CREATE TABLE campaigns (\n"
                             "    id INTEGER PRIMARY KEY,\n"
                             "    uuid TEXT NOT NULL UNIQUE,\n"
                             "    started TEXT NOT NULL,\n"
                             "    tensortune_version TEXT NOT NULL,\n"
                             "    llvm_version TEXT NOT NULL,\n"
                             "    machine TEXT NOT NULL);\n"

                             "CREATE TABLE searches (\n"
                             "    id INTEGER PRIMARY KEY,\n"
                             "    record_id INTEGER NOT NULL REFERENCES records,\n"
                             "    campaign_id INTEGER NOT NULL REFERENCES campaigns,\n"
                             "    strategy TEXT NOT NULL,\n"
                             "    seed INTEGER NOT NULL,\n"
                             "    seconds REAL NOT NULL,\n"
                             "    finished INTEGER NOT NULL,\n"
                             "    UNIQUE (record_id, campaign_id));\n"

                             "CREATE TABLE trials (\n" MEASUREMENT_COLUMNS ");\n"
                             "CREATE TABLE finals (\n" MEASUREMENT_COLUMNS ");\n"

                             "CREATE TABLE winners (\n"
                             "    record_id INTEGER PRIMARY KEY REFERENCES records,\n"
                             "    campaign_id INTEGER NOT NULL REFERENCES campaigns,\n"
                             "    schedule TEXT NOT NULL,\n"
                             "    kernel_hash TEXT,\n"
                             "    object_hash TEXT,\n"
                             "    time_us REAL NOT NULL,\n"
                             "    spread REAL NOT NULL,\n"
                             "    default_time_us REAL,\n"
                             "    provisional INTEGER NOT NULL);\n"

                             "CREATE VIEW best AS SELECT\n"
                             "    workloads.key AS workload, target, schedule, time_us, spread, default_time_us,\n"
                             "    threads, cache, provisional, operator, signature, family, sizes,\n"
                             "    kernel_hash, object_hash, uuid AS campaign, started,\n"
                             "    tensortune_version, llvm_version, machine\n"
                             "FROM workloads\n"
                             "JOIN records ON workload_id = workloads.id\n"
                             "JOIN winners ON record_id = records.id\n"
                             "JOIN campaigns ON campaign_id = campaigns.id;\n";

bool db_create_schema(struct db *db, struct error *error)
{
    db_begin(db);
    /* Another campaign may have got here first. */
    if (db_run(db, "PRAGMA user_version", NULL) == 0) {
        db_script(db, schema);
        db_script(db, arena_format(db->arena, "PRAGMA application_id = %d; PRAGMA user_version = %d", DB_APPLICATION_ID,
                                   DB_FORMAT));
    }
    return db_commit(db, error);
}

bool db_check(struct db *db, struct error *error)
{
    const char *problem = NULL;
    sqlite3_stmt *structure =
        db_query(db, "SELECT * FROM pragma_integrity_check(1) WHERE integrity_check != 'ok'", NULL);
    while (db_next(db, structure))
        problem = arena_string(db->arena, (const char *)sqlite3_column_text(structure, 0));
    sqlite3_stmt *references = db_query(db, "SELECT \"table\", parent FROM pragma_foreign_key_check LIMIT 1", NULL);
    while (db_next(db, references))
        problem = arena_format(db->arena, "a row of %s refers to a missing row of %s",
                               sqlite3_column_text(references, 0), sqlite3_column_text(references, 1));
    if (!db_finish(db, error))
        return false;
    return !problem
           || error_set(error, ERROR_FAILED, "%s is damaged: %s; restore it, or load its dump into a new database",
                        db->path, problem);
}
