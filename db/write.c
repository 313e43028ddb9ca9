#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "db/internal.h"

struct hash_text {
    char digits[sizeof "0123456789abcdef"];
};

static struct sql_value sql_hash(struct hash_text *text, uint64_t hash)
{
    (void)snprintf(text->digits, sizeof text->digits, "%016" PRIx64, hash);
    return sql_text(hash ? text->digits : NULL);
}

static int64_t put_record(struct db *db, const struct db_key *key)
{
    /* An operator and its expression share a workload, which keeps the more telling of the two names. */
    DB_RUN(db,
           "INSERT INTO workloads (key, family, operator, signature, sizes) VALUES (?, ?, ?, ?, ?)"
           " ON CONFLICT (key) DO UPDATE SET operator = excluded.operator"
           " WHERE operator = 'expr' AND excluded.operator != 'expr'",
           sql_text(key->workload), sql_text(key->family), sql_text(key->op), sql_text(key->signature),
           sql_text(key->sizes));
    DB_RUN(db,
           "INSERT INTO records (workload_id, target, threads, cache) SELECT id, ?2, ?3, ?4 FROM workloads"
           " WHERE key = ?1 ON CONFLICT DO NOTHING",
           SQL_KEY(key));
    return DB_RUN(db,
                  "SELECT records.id FROM workloads JOIN records ON workload_id = workloads.id"
                  " WHERE key = ? AND target = ? AND threads = ? AND cache = ?",
                  SQL_KEY(key));
}

static int64_t put_campaign(struct db *db, const struct db_campaign *campaign)
{
    DB_RUN(db,
           "INSERT INTO campaigns (uuid, started, tensortune_version, llvm_version, machine) VALUES (?, ?, ?, ?, ?)"
           " ON CONFLICT DO NOTHING",
           sql_text(campaign->uuid), sql_text(campaign->started), sql_text(campaign->tensortune_version),
           sql_text(campaign->llvm_version), sql_text(campaign->machine));
    return DB_RUN(db, "SELECT id FROM campaigns WHERE uuid = ?", sql_text(campaign->uuid));
}

static int64_t put_search(struct db *db, int64_t record, const struct db_search *search,
                          const struct db_progress *progress)
{
    int64_t campaign = put_campaign(db, &search->campaign);
    DB_RUN(db,
           "INSERT INTO searches (record_id, campaign_id, strategy, seed, seconds, finished) VALUES (?, ?, ?, ?, ?, ?)"
           " ON CONFLICT (record_id, campaign_id) DO UPDATE SET seconds = ?5, finished = ?6",
           sql_integer(record), sql_integer(campaign), sql_text(search->strategy), sql_integer((int64_t)search->seed),
           sql_real(progress->seconds), sql_integer(progress->finished));
    return DB_RUN(db, "SELECT id FROM searches WHERE record_id = ? AND campaign_id = ?", sql_integer(record),
                  sql_integer(campaign));
}

#define INSERT_INTO(table) \
    "INSERT INTO " table \
    " (search_id, number, schedule, kernel_hash, object_hash, status, reason, time_us, spread, at_seconds)" \
    " VALUES (?1, (SELECT ifnull(max(number), 0) + 1 FROM " table " WHERE search_id = ?1), ?, ?, ?, ?, ?, ?, ?, ?)"

static void put_trials(struct db *db, const char *sql, int64_t search, struct db_trials trials)
{
    for (int i = 0; i < trials.count; i++) {
        const struct db_trial *trial = &trials.items[i];
        struct hash_text kernel;
        struct hash_text object;
        DB_RUN(db, sql, sql_integer(search), sql_text(trial->schedule), sql_hash(&kernel, trial->kernel_hash),
               sql_hash(&object, trial->object_hash), sql_text(trial->status), sql_text(trial->reason),
               sql_measured(trial->time_us), trial->time_us > 0 ? sql_real(trial->spread) : sql_text(NULL),
               sql_real(trial->at_seconds));
    }
}

/* A timeout says as much about the machine as about the kernel, so it condemns nothing. */
static void condemn(struct db *db, int64_t record, const struct db_trial *final)
{
    if (strcmp(final->status, "wrong") != 0 && strcmp(final->status, "crashed") != 0)
        return;
    struct hash_text text;
    struct sql_value kernel = sql_hash(&text, final->kernel_hash);
    DB_RUN(db,
           "UPDATE trials SET status = ?, reason = ?, time_us = NULL, spread = NULL"
           " WHERE kernel_hash = ? AND search_id IN (SELECT id FROM searches WHERE record_id = ?)",
           sql_text(final->status), sql_text(final->reason), kernel, sql_integer(record));
    DB_RUN(db, "DELETE FROM winners WHERE record_id = ? AND (kernel_hash = ? OR schedule = ?)", sql_integer(record),
           kernel, sql_text(final->schedule));
}

static void put_winner(struct db *db, const struct db_winner *winner)
{
    int64_t record = put_record(db, &winner->key);
    int64_t campaign = put_campaign(db, &winner->campaign);
    struct hash_text kernel;
    struct hash_text object;
    DB_RUN(db,
           "REPLACE INTO winners (record_id, campaign_id, schedule, kernel_hash, object_hash, time_us, spread,"
           " default_time_us, provisional) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
           sql_integer(record), sql_integer(campaign), sql_text(winner->schedule),
           sql_hash(&kernel, winner->kernel_hash), sql_hash(&object, winner->object_hash), sql_real(winner->time_us),
           sql_real(winner->spread), sql_measured(winner->default_time_us), sql_integer(winner->provisional));
}

static bool may_replace(struct db *db, int64_t record, const struct db_winner *winner)
{
    return !winner->provisional
           || !DB_RUN(db, "SELECT 1 FROM winners WHERE record_id = ? AND (NOT provisional OR time_us <= ?)",
                      sql_integer(record), sql_real(winner->time_us));
}

bool db_save(struct db *db, const struct db_search *search, const struct db_progress *progress, struct error *error)
{
    db_begin(db);
    int64_t record = put_record(db, &search->key);
    int64_t id = put_search(db, record, search, progress);
    put_trials(db, INSERT_INTO("trials"), id, progress->trials);
    put_trials(db, INSERT_INTO("finals"), id, progress->finals);
    for (int i = 0; i < progress->finals.count; i++)
        condemn(db, record, &progress->finals.items[i]);
    if (progress->winner && may_replace(db, record, progress->winner))
        put_winner(db, progress->winner);
    return db_commit(db, error);
}

bool db_put_winners(struct db *db, struct db_winners winners, struct error *error)
{
    db_begin(db);
    for (int i = 0; i < winners.count; i++)
        put_winner(db, &winners.items[i]);
    return db_commit(db, error);
}
