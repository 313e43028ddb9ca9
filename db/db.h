/* The store of trials and winners: one SQLite file, whose schema is in schema.c.
 *
 * A record is a workload on a target with a thread limit and a cache mode. Each campaign that tunes it adds a search,
 * with its trials and its final round, and may replace the record's one winner.
 *
 *     struct db *db = db_open("tune.db", DB_READ, error);
 *     bool ok = db && db_find_winner(db, arena, &key, &winner, error);
 *
 * Results live in the arena that the caller gives. One thread uses a handle at a time; any number of processes may
 * use one file. Every write is one transaction, so it happens whole or not at all. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum db_mode {
    DB_READ,  /* a missing file is empty, and a dump is read like a database */
    DB_WRITE, /* a missing file is created */
};

/* The first four members identify a record. The others describe its workload, to find similar ones. */
struct db_key {
    const char *workload; /* the canonical text */
    const char *target;   /* "cpu:znver1": the architecture, the CPU model and its level */
    int threads;
    bool cold;
    const char *family;
    const char *op; /* the operator, or "expr" */
    const char *signature;
    const char *sizes; /* the inputs' extents, then the named sizes' values: "8 5776 6 8 2166 6" */
};

/* The campaign that made a measurement. */
struct db_campaign {
    const char *uuid;    /* the same in every database that the campaign is copied to */
    const char *started; /* UTC: "2026-01-31T12:00:00Z" */
    const char *tensortune_version, *llvm_version;
    const char *machine; /* the processor's own name for itself */
};

/* A check and timing of one kernel. */
struct db_trial {
    const char *schedule;
    uint64_t kernel_hash; /* of the IR and the target; 0 if it could not be built */
    uint64_t object_hash; /* hash_bytes(0, ...) of the object; 0 if it could not be built */
    const char *status;   /* "ok", "wrong", "crashed", "timeout" or "unbuilt" */
    const char *reason;   /* of a failure, else NULL */
    double time_us;       /* 0 for a failure */
    double spread;        /* of the samples, as a fraction of the time */
    double at_seconds;    /* since its search began */
};

struct db_winner {
    struct db_key key;
    const char *schedule;
    uint64_t kernel_hash, object_hash;
    double time_us, spread;
    double default_time_us; /* the default schedule's, beside it; 0 if that failed */
    bool provisional;       /* its campaign was cut short of the thorough check and the final round */
    struct db_campaign campaign;
};

struct db_winners {
    const struct db_winner *items;
    int count;
};

struct db_trials {
    const struct db_trial *items;
    int count;
};

/* A member that is NULL matches everything. */
struct db_filter {
    const char *workload, *family, *op;
};

struct db;

/* Returns NULL with `error` set. A file that is not ours, or is from a newer release, is refused untouched. */
struct db *db_open(const char *path, enum db_mode mode, struct error *error);
void db_close(struct db *db);

/* Reading. */

/* Sets `winner` to NULL if the record has none. */
bool db_find_winner(struct db *db, struct arena *arena, const struct db_key *key, const struct db_winner **winner,
                    struct error *error);

/* Sorted by workload, target, threads and cache mode. */
bool db_list_winners(struct db *db, struct arena *arena, struct db_filter filter, struct db_winners *winners,
                     struct error *error);

/* The record's trials from all campaigns: the sound ones from fastest to slowest, then the failures. */
bool db_list_trials(struct db *db, struct arena *arena, const struct db_key *key, struct db_trials *trials,
                    struct error *error);

/* Writing. */

struct db_search {
    struct db_key key;
    struct db_campaign campaign;
    const char *strategy;
    uint64_t seed;
};

/* What has happened in a search since it was last saved. */
struct db_progress {
    struct db_trials trials;
    struct db_trials finals; /* the final round. A kernel that is wrong here loses its trials' times and its crown. */

    /* May be NULL. A provisional winner replaces only a slower provisional one. */
    const struct db_winner *winner;
    double seconds; /* spent in all */
    bool finished;
};

/* Adds to a search, which the first call creates. */
bool db_save(struct db *db, const struct db_search *search, const struct db_progress *progress, struct error *error);

/* Dumps, and upkeep. */

/* Appends the winners as sorted text, a block of lines for each. */
bool db_dump(struct db *db, struct text *out, struct error *error);

/* Stores all of the winners in place of their records' present ones. */
bool db_put_winners(struct db *db, struct db_winners winners, struct error *error);

/* Checks the file's structure and the references between its tables. */
bool db_check(struct db *db, struct error *error);
