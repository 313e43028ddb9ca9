#include "tuner/ledger.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/integer.h"

enum { SURE_LEADERS = 3 };

/* A kernel that took this many times the best in its brief timings is no rival. */
static const double OUT_OF_REACH = 1.3;

/* A timeout may have been the machine's fault, or the limit's, so that kernel gets another chance. */
bool ledger_recall(struct ledger *ledger, const struct db_trial *trial)
{
    if (trial->emulated != ledger->search.campaign.emulated
        || strcmp(trial->status, trial_status_name(TRIAL_TIMEOUT)) == 0)
        return false;
    seen_add(trial->reason ? &ledger->spent : &ledger->stored, trial->kernel_hash);
    return true;
}

bool ledger_admit(struct ledger *ledger, struct entry *entry, bool retime)
{
    entry->is_new = true;
    if (!entry->kernel)
        return true;
    bool is_stored = seen_has(&ledger->stored, entry->kernel_hash);
    bool admitted = (retime || !is_stored) && seen_add(&ledger->spent, entry->kernel_hash);
    entry->is_new = admitted && !is_stored;
    return admitted;
}

void ledger_discard(struct ledger *ledger, struct entry *entry)
{
    if (!entry->is_copy)
        search_release(ledger->lender, entry->probe);
    entry_destroy(entry);
}

/* Whether the leader is among the `count` with the least timings, and within reach of them. */
static bool is_sure(const struct ledger *ledger, int index, int count)
{
    double own = ledger->leaders[index]->probe->least_timing;
    for (int i = 0; i < ledger->leader_count; i++) {
        double other = ledger->leaders[i]->probe->least_timing;
        if (own > OUT_OF_REACH * other)
            return false;
        count -= other < own || (other == own && i < index);
    }
    return count > 0;
}

static void drop_last(struct ledger *ledger)
{
    int last = ledger->leader_count - 1;
    while (is_sure(ledger, last, SURE_LEADERS) || probe_is_yardstick(ledger->leaders[last]->probe))
        last--;
    ledger_discard(ledger, ledger->leaders[last]);
    for (ledger->leader_count--; last < ledger->leader_count; last++)
        ledger->leaders[last] = ledger->leaders[last + 1];
}

/* Any report may have changed what the search makes of the leaders' times. */
static void rank(struct ledger *ledger)
{
    struct entry **leaders = ledger->leaders;
    for (int i = 1; i < ledger->leader_count; i++)
        for (int k = i; k > 0 && leaders[k]->probe->seconds < leaders[k - 1]->probe->seconds; k--) {
            struct entry *slower = leaders[k - 1];
            leaders[k - 1] = leaders[k];
            leaders[k] = slower;
        }
    if (ledger->leader_count > SEARCH_LEADERS)
        drop_last(ledger);
    if (ledger->leader_count > 0)
        ledger->tally.best_seconds = leaders[0]->trial.timing.seconds;
}

/* What passed once and has failed since is not to be trusted. */
static void dismiss_leader(struct ledger *ledger, const struct probe *probe)
{
    for (int i = 0; i < ledger->leader_count; i++)
        if (ledger->leaders[i]->probe == probe) {
            ledger_discard(ledger, ledger->leaders[i]);
            ledger->leaders[i] = ledger->leaders[--ledger->leader_count];
            return;
        }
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
    if (!sound)
        dismiss_leader(ledger, entry->probe);
    else if (strcmp(entry->schedule, ledger->default_schedule) == 0)
        tally->default_seconds = entry->trial.timing.seconds;
    if (sound && !entry->is_copy)
        ledger->leaders[ledger->leader_count++] = entry;
    else
        ledger_discard(ledger, entry);
    rank(ledger);
}

const struct entry *ledger_find_leader(const struct ledger *ledger, const struct probe *probe)
{
    for (int i = 0; i < ledger->leader_count; i++)
        if (ledger->leaders[i]->probe == probe)
            return ledger->leaders[i];
    return NULL;
}

int ledger_list_finalists(const struct ledger *ledger, int most, struct entry **finalists)
{
    int sure = (int)int_min(SURE_LEADERS, most / 2), count = 0, room = most;
    for (int i = 0; i < ledger->leader_count; i++)
        room -= is_sure(ledger, i, sure);
    for (int i = 0; i < ledger->leader_count; i++) {
        bool is_near = ledger->leaders[i]->probe->seconds <= OUT_OF_REACH * ledger->leaders[0]->probe->seconds;
        if (is_sure(ledger, i, sure) || (is_near && room-- > 0))
            finalists[count++] = ledger->leaders[i];
    }
    return count;
}

/* The least, since any one trial may have waited for cores, or for a restarted worker to map its tensors. */
double ledger_leader_cost(const struct ledger *ledger)
{
    double least = 0;
    for (int i = 0; i < ledger->leader_count; i++)
        if (i == 0 || ledger->leaders[i]->cost < least)
            least = ledger->leaders[i]->cost;
    return least;
}

/* A kernel that beats the limit shows what the machine allows, unless other programs had slowed the limit's own. */
static double limit_us_beside(const struct tally *tally, double time_us)
{
    double limit_us = tally->limit_seconds * 1e6;
    return limit_us > time_us && tally->limit_is_doubtful ? 0 : fmin(limit_us, time_us);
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
        .limit_us = limit_us_beside(&ledger->tally, row->time_us),
    };
}

struct batch ledger_take(struct ledger *ledger)
{
    struct batch batch = ledger->unsaved;
    ledger->unsaved = (struct batch){0};
    batch.arena = batch.arena ? batch.arena : arena_create();
    if (ledger->leader_count > 0 && ledger->leaders[0]->kernel_hash != ledger->claimed) {
        struct db_trial row = entry_row(batch.arena, ledger->leaders[0], 0);
        struct db_winner leader = ledger_winner(ledger, &row, ledger->tally.default_seconds);
        leader.provisional = true;
        batch.leader = arena_copy(batch.arena, &leader, 1, sizeof leader);
        ledger->claimed = leader.kernel_hash;
    }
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
