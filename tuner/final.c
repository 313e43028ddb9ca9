#include "tuner/final.h"

#include <math.h>
#include <string.h>

#include "tuner/round.h"

static void enter_finalists(struct round *round)
{
    round->count = round->finalists =
        ledger_list_finalists(&round->tuning->ledger, round->plan.finalists, round->entrants);
    for (int i = 0; i < round->finalists; i++)
        round->showings[i].searched = round->entrants[i]->probe->seconds;
}

/* Returns the entrant that has this schedule's kernel, which it builds if there is none. */
static int enter_schedule(struct round *round, const char *schedule)
{
    for (int i = 0; i < round->count; i++)
        if (strcmp(round->entrants[i]->schedule, schedule) == 0)
            return i;
    const struct lab *lab = round->tuning->lab;
    struct entry *entry = entry_create(schedule);
    entry_lower(entry, lab->compilers[0], round->tuning->turn->problem);
    for (int i = 0; i < round->count && entry->kernel; i++)
        if (round->entrants[i]->kernel_hash == entry->kernel_hash) {
            entry_destroy(entry);
            return i;
        }
    entry_compile(entry, lab->compilers[0], lab->order.builder);
    round->entrants[round->count] = entry;
    return round->count++;
}

/* Where --fix has ruled out the default, it runs only to be compared with. */
static void enter_default(struct round *round)
{
    const struct space *space = round->tuning->turn->problem->space;
    round->by_default = enter_schedule(round, round->tuning->ledger.default_schedule);
    round->fallback = enter_schedule(round, space_text(round->arena, space, space->default_point));
    bool is_ruled_out = round->by_default >= round->finalists && round->by_default != round->fallback;
    round->yardstick = is_ruled_out ? round->by_default : -1;
    if (round->tuning->search && round->fallback >= round->finalists)
        round->showings[round->fallback].searched = search_first_seconds(round->tuning->search);
}

/* They are read only now, since another campaign may have crowned one meanwhile. An emulator can't judge real ones. */
static bool enter_contenders(struct round *round, struct error *error)
{
    const struct ledger *ledger = &round->tuning->ledger;
    const struct problem *problem = round->tuning->turn->problem;
    struct db_winners all;
    if (!db_list_contenders(ledger->db, round->arena, &problem->key, &all, error))
        return false;
    struct db_winner *raced = ARENA_NEW(round->arena, struct db_winner, MOST_CONTENDERS);
    round->raced = (struct db_winners){raced, 0};
    for (const struct db_winner *at = all.items; at < all.items + all.count && round->raced.count < MOST_CONTENDERS;
         at++) {
        bool is_own = at->provisional && strcmp(at->campaign.uuid, ledger->search.campaign.uuid) == 0;
        if (is_own || (ledger->tally.emulated && !at->campaign.emulated))
            continue;
        const char *changes = NULL;
        int entrant = enter_schedule(round, space_fit(round->arena, problem->whole, at->schedule, &changes));
        round->yardstick = entrant == round->yardstick ? -1 : round->yardstick;
        raced[round->raced.count++] = *at;
        if (!round->holder && !at->provisional && at->campaign.emulated == ledger->tally.emulated) {
            round->holder = at;
            round->stored = entrant;
        }
    }
    return true;
}

/* If every entrant has failed, the kernels that seemed out of reach of them are the best that is left. */
static bool hold_for_others(struct round *round, int *winner, struct error *error)
{
    const struct ledger *ledger = &round->tuning->ledger;
    int entered = round->count;
    for (int i = 0; i < ledger->leader_count && round->count < MOST_ENTRANTS; i++)
        enter_schedule(round, ledger->leaders[i]->schedule);
    return round->count == entered || round_hold(round, winner, error);
}

static struct db_trials list_rows(const struct round *round)
{
    struct ledger *ledger = &round->tuning->ledger;
    struct db_trial *rows = ARENA_NEW(round->arena, struct db_trial, round->count);
    for (int i = 0; i < round->count; i++) {
        rows[i] = entry_row(round->arena, round->entrants[i], ledger_seconds(ledger));
        if (!rows[i].reason)
            continue;
        ledger->tally.failed += round->entrants[i]->is_new || round->tuning->turn->only_rechecks;
        ledger->observer->failure(ledger->observer->context, &rows[i]);
    }
    return (struct db_trials){rows, round->count};
}

/* A winner that stays keeps the times it had in peace, rather than take those of a disturbed round. */
static struct db_winner make_claim(const struct round *round, int winner)
{
    const struct db_winner *holder = round->holder;
    const struct entry *by_default = round->entrants[round->by_default];
    struct db_trial row = entry_row(round->arena, round->entrants[winner], 0);
    struct db_winner claim =
        ledger_winner(&round->tuning->ledger, &row, entry_is_sound(by_default) ? by_default->trial.timing.seconds : 0);
    claim.busy = round->busy;
    if (!holder || strcmp(holder->campaign.machine, claim.campaign.machine) != 0)
        return claim;
    if (claim.busy && !holder->busy && holder->time_us > 0 && holder->object_hash == claim.object_hash
        && !round->tuning->turn->only_rechecks) {
        claim.time_us = holder->time_us;
        claim.spread = holder->spread;
        claim.default_time_us = holder->default_time_us;
        claim.limit_us = holder->limit_us;
        claim.busy = false;
    }
    claim.limit_us = claim.limit_us > 0 ? claim.limit_us : fmin(holder->limit_us, claim.time_us);
    return claim;
}

static bool conclude(const struct round *round, int winner, struct tuned *outcome, struct error *error)
{
    struct tuning *tuning = round->tuning;
    struct ledger *ledger = &tuning->ledger;
    double allowed = ledger->tally.allowed_seconds;
    struct db_winner claim = winner < 0 ? (struct db_winner){0} : make_claim(round, winner);
    struct db_progress progress = {
        .finals = list_rows(round),
        .winner = winner < 0 ? NULL : &claim,
        .raced = &round->raced,
        .seconds = ledger_seconds(ledger),
        .finished = winner >= 0,
        .stopped = ending_name(tuning->ending),
        .budget_seconds = allowed < 0 ? 0 : tuning->turn->resumed_seconds + allowed,
        .limit_us = ledger->limit.seconds * 1e6,
        .bytes_per_second = ledger->limit.bytes_per_second,
        .multiply_adds_per_second = ledger->limit.multiply_adds_per_second,
    };
    outcome->kept = winner >= 0 && winner == round->stored;
    outcome->busy = round->busy;
    atomic_store(&tuning->lab->unsaved, true);
    bool ok = db_save(ledger->db, &ledger->search, &progress, error);
    atomic_store(&tuning->lab->unsaved, false);
    const char *reason = progress.finals.items[0].reason;
    return ok
           && (winner >= 0
               || error_set(error, ERROR_FAILED, "no kernel passed its checks, so there is no winner%s%s",
                            reason ? "; the first: " : "", reason ? reason : ""));
}

static void announce(const struct ledger *ledger)
{
    struct tally tally = ledger->tally;
    tally.seconds = ledger_seconds(ledger);
    tally.in_final_round = true;
    ledger->observer->progress(ledger->observer->context, &tally);
}

bool final_run(struct tuning *tuning, struct tuned *outcome, struct error *error)
{
    struct round round = {tuning, tuning->ledger.arena, budget_final(&tuning->turn->allowance, &tuning->costs),
                          .stored = -1};
    round.showings = ARENA_NEW(round.arena, struct showing, MOST_ENTRANTS);
    announce(&tuning->ledger);
    enter_finalists(&round);
    enter_default(&round);
    int winner = -1;
    bool ok = enter_contenders(&round, error) && round_hold(&round, &winner, error)
              && (winner >= 0 || hold_for_others(&round, &winner, error)) && conclude(&round, winner, outcome, error);
    for (int i = round.finalists; i < round.count; i++)
        entry_destroy(round.entrants[i]);
    return ok;
}
