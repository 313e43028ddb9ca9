#include "tuner/ledger.h"

#include <string.h>

#include "base/clock.h"

enum standing { UNSEEN, STORED, SPENT };

static enum standing *standing_of(struct ledger *ledger, uint64_t hash)
{
    void **slot = map_slot(&ledger->kernels, &hash, sizeof hash);
    if (!*slot)
        *slot = ARENA_NEW(ledger->arena, enum standing, 1);
    return *slot;
}

void ledger_recall(struct ledger *ledger, struct db_trials stored)
{
    for (const struct db_trial *trial = stored.items; trial < stored.items + stored.count; trial++) {
        /* A timeout may have been the machine's fault, or the limit's, so that kernel gets another chance. */
        if (strcmp(trial->status, trial_status_name(TRIAL_TIMEOUT)) != 0)
            *standing_of(ledger, trial->kernel_hash) = trial->reason ? SPENT : STORED;
    }
}

bool ledger_admit(struct ledger *ledger, struct entry *entry, bool retime)
{
    entry->is_new = true;
    if (!entry->kernel)
        return true;
    enum standing *standing = standing_of(ledger, entry->kernel->hash);
    entry->is_new = *standing == UNSEEN;
    if (*standing == SPENT || (*standing == STORED && !retime))
        return false;
    *standing = SPENT;
    return true;
}

/* Returns the entry that no longer has a place, if any. */
static struct entry *rank(struct ledger *ledger, struct entry *entry)
{
    bool displacing = false;
    for (int i = 0; i < ledger->leader_count; i++) {
        struct entry *leader = ledger->leaders[i];
        displacing = displacing || entry->trial.timing.seconds < leader->trial.timing.seconds;
        if (displacing) {
            ledger->leaders[i] = entry;
            entry = leader;
        }
    }
    if (ledger->leader_count == LEDGER_LEADERS)
        return entry;
    ledger->leaders[ledger->leader_count++] = entry;
    return NULL;
}

void ledger_enter(struct ledger *ledger, struct entry *entry)
{
    struct tally *tally = &ledger->tally;
    bool sound = entry_is_sound(entry);
    if (entry->is_new || !sound) {
        struct batch *batch = &ledger->unsaved;
        batch->arena = batch->arena ? batch->arena : arena_create();
        ARENA_PUSH(batch->arena, batch->trials, batch->count, entry_row(batch->arena, entry, ledger_seconds(ledger)));
        tally->trials++;
        tally->failed += !sound;
    }
    if (!sound) {
        entry_destroy(entry);
        return;
    }
    if (strcmp(entry->schedule, ledger->default_schedule) == 0)
        tally->default_seconds = entry->trial.timing.seconds;
    struct entry *dropped = rank(ledger, entry);
    ledger->leader_changed |= ledger->leaders[0] == entry;
    tally->best_seconds = ledger->leaders[0]->trial.timing.seconds;
    entry_destroy(dropped);
}

/* The least, since any one trial may have waited for cores, and a worker's first also maps the tensors. */
double ledger_leader_cost(const struct ledger *ledger)
{
    double least = 0;
    for (int i = 0; i < ledger->leader_count; i++)
        if (i == 0 || ledger->leaders[i]->cost < least)
            least = ledger->leaders[i]->cost;
    return least;
}

struct db_winner ledger_winner(const struct ledger *ledger, const struct db_trial *row, double default_seconds)
{
    return (struct db_winner){
        .key = ledger->search.key,
        .schedule = row->schedule,
        .kernel_hash = row->kernel_hash,
        .object_hash = row->object_hash,
        .time_us = row->time_us,
        .spread = row->spread,
        .default_time_us = default_seconds * 1e6,
        .campaign = ledger->search.campaign,
    };
}

struct batch ledger_take(struct ledger *ledger)
{
    struct batch batch = ledger->unsaved;
    ledger->unsaved = (struct batch){0};
    batch.arena = batch.arena ? batch.arena : arena_create();
    if (ledger->leader_changed) {
        struct db_trial row = entry_row(batch.arena, ledger->leaders[0], 0);
        struct db_winner leader = ledger_winner(ledger, &row, ledger->tally.default_seconds);
        leader.provisional = true;
        batch.leader = arena_copy(batch.arena, &leader, 1, sizeof leader);
    }
    ledger->leader_changed = false;
    return batch;
}

bool ledger_save(const struct ledger *ledger, struct batch batch, struct error *error)
{
    struct db_progress progress = {
        .trials = {batch.trials, batch.count}, .winner = batch.leader, .seconds = ledger_seconds(ledger)};
    bool ok = db_save(ledger->db, &ledger->search, &progress, error);
    for (int i = 0; i < batch.count; i++)
        if (batch.trials[i].reason)
            ledger->observer->failure(ledger->observer->context, &batch.trials[i]);
    arena_destroy(batch.arena);
    return ok;
}

double ledger_seconds(const struct ledger *ledger)
{
    return clock_seconds() - ledger->started;
}

void ledger_close(struct ledger *ledger)
{
    for (int i = 0; i < ledger->leader_count; i++)
        entry_destroy(ledger->leaders[i]);
    arena_destroy(ledger->unsaved.arena);
}
