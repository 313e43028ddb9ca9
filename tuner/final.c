#include "tuner/final.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "tuner/verdict.h"

enum {
    MOST_CONTENDERS = 8, /* any more that merges have left wait for the next round */
    MOST_ENTRANTS = MOST_FINALISTS + 2 + MOST_CONTENDERS,
};

/* A kernel that took this many times the best, in its brief timings or in the heat, is no rival. */
static const double OUT_OF_REACH = 1.3, OUT_OF_RUNOFF = 1.08;

/* A set of entrants, a bit for each. */
typedef uint32_t entrant_set;
_Static_assert(MOST_ENTRANTS < 32, "entrants are bits of an entrant_set");

struct round {
    struct tuning *tuning;
    struct arena *arena;
    struct final_plan plan;
    struct entry *entrants[MOST_ENTRANTS]; /* the finalists, borrowed from the ledger, then those built here */
    struct showing showings[MOST_ENTRANTS];
    double least_seconds[MOST_ENTRANTS]; /* that each has taken on the judge's machine, or 0 */
    int count, finalists;
    int by_default, stored;         /* entrants; `stored` is -1 if there is no `holder` */
    int fallback;                   /* the entrant that is the default, or what --fix has made of it */
    const struct db_winner *holder; /* the stored winner, if it is crowned */
    struct db_winners raced;
    struct station *judge;
    bool busy;
    int repeats;
};

static entrant_set only(int entrant)
{
    return entrant < 0 ? 0 : (entrant_set)1 << entrant;
}

static void enter_finalists(struct round *round)
{
    const struct ledger *ledger = &round->tuning->ledger;
    for (int i = 0; i < ledger->leader_count && i < round->plan.finalists; i++)
        if (ledger->leaders[i]->probe->seconds <= OUT_OF_REACH * ledger->leaders[0]->probe->seconds)
            round->entrants[round->count++] = ledger->leaders[i];
    round->finalists = round->count;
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
    round->showings[round->by_default].is_barred =
        round->by_default >= round->finalists && round->by_default != round->fallback;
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
        round->showings[entrant].is_barred = false;
        raced[round->raced.count++] = *at;
        if (!round->holder && !at->provisional && at->campaign.emulated == ledger->tally.emulated) {
            round->holder = at;
            round->stored = entrant;
        }
    }
    return true;
}

struct field {
    int entrants[MOST_ENTRANTS];
    struct candidate candidates[MOST_ENTRANTS];
    struct trial trials[MOST_ENTRANTS];
    int count;
};

static void gather_sound(const struct round *round, entrant_set set, struct field *field)
{
    memset(field, 0, sizeof *field);
    for (int i = 0; i < round->count; i++)
        if ((set & only(i)) && entry_is_sound(round->entrants[i])) {
            field->entrants[field->count] = i;
            field->candidates[field->count++] = round->entrants[i]->candidate;
        }
}

static void record_trial(struct round *round, int entrant, const struct trial *trial)
{
    round->entrants[entrant]->trial = *trial;
    round->entrants[entrant]->host = round->judge->host.name;
}

/* The thorough check. Those that pass keep their timings. */
static bool verify(struct round *round, entrant_set set, struct error *error)
{
    for (int i = 0; i < round->count; i++)
        set &= round->entrants[i]->is_verified ? ~only(i) : set;
    struct field field;
    gather_sound(round, set, &field);
    if (field.count > 0 && !worker_verify(round->judge->worker, field.candidates, field.count, field.trials, error))
        return false;
    for (int i = 0; i < field.count; i++) {
        round->entrants[field.entrants[i]]->is_verified = true;
        if (field.trials[i].status != TRIAL_OK)
            record_trial(round, field.entrants[i], &field.trials[i]);
    }
    return true;
}

/* A recheck has no trials, so its yardstick is the time that the same kernel was stored with here, in peace. If the
 * machine has slowed for good, the first recheck is flagged and the second is not. */
static double stored_seconds_here(const struct round *round)
{
    const struct db_winner *holder = round->holder;
    bool is_comparable = holder && !holder->busy && holder->kernel_hash == round->entrants[round->stored]->kernel_hash
                         && holder->campaign.host && strcmp(holder->campaign.host, round->judge->host.name) == 0;
    return is_comparable ? holder->time_us * 1e-6 : 0;
}

static void recall_trials(struct round *round)
{
    for (int i = 0; i < round->count; i++) {
        const struct entry *entry = round->entrants[i];
        bool is_comparable = entry_is_sound(entry) && entry->host && strcmp(entry->host, round->judge->host.name) == 0;
        round->least_seconds[i] = is_comparable ? entry->trial.timing.seconds : 0;
    }
    if (round->tuning->turn->only_rechecks && round->holder)
        round->least_seconds[round->stored] = stored_seconds_here(round);
}

/* An emulator's times mean nothing even in peace. */
static enum disturbance find_disturbance(struct round *round, const struct field *field, bool busy)
{
    if (round->tuning->ledger.tally.emulated)
        return DISTURBANCE_NONE;
    double raced[MOST_ENTRANTS], before[MOST_ENTRANTS];
    for (int i = 0; i < field->count; i++) {
        raced[i] = field->trials[i].timing.seconds;
        before[i] = round->least_seconds[field->entrants[i]];
    }
    if (busy || verdict_is_slow_spell(raced, before, field->count))
        return busy ? DISTURBANCE_PROGRAMS : DISTURBANCE_SPELL;
    for (int i = 0; i < field->count; i++)
        round->least_seconds[field->entrants[i]] = before[i] > 0 ? fmin(before[i], raced[i]) : raced[i];
    return DISTURBANCE_NONE;
}

/* A kernel's speed can hang on which physical pages its tensors were given, and a second worker has others. */
static struct station *runoff_station(const struct round *round)
{
    const struct crew *crew = &round->tuning->crew;
    bool has_second = crew->site->is_this_cpu && crew->station_count > 1 && !crew->stations[1]->is_lost;
    return has_second ? crew->stations[1] : round->judge;
}

static bool race(struct round *round, entrant_set set, bool is_runoff, struct error *error)
{
    struct worker *worker = (is_runoff ? runoff_station(round) : round->judge)->worker;
    const struct tuning *tuning = round->tuning;
    double seconds = is_runoff ? budget_runoff(&tuning->turn->allowance, &tuning->costs, tuning_seconds(tuning))
                               : round->plan.heat_seconds;
    for (;; round->repeats++) {
        struct field field;
        bool busy;
        gather_sound(round, set, &field);
        if (!worker_race(worker, field.candidates, field.count, seconds, field.trials, &busy, error))
            return false;
        for (int i = 0; i < field.count; i++) {
            struct showing *showing = &round->showings[field.entrants[i]];
            *(is_runoff ? &showing->runoff : &showing->heat) = field.trials[i].timing;
            record_trial(round, field.entrants[i], &field.trials[i]);
        }
        struct repeat repeat = {find_disturbance(round, &field, busy), round->repeats, seconds,
                                budget_after_race(&round->plan, is_runoff)};
        if (!budget_allows_repeat(&tuning->turn->allowance, tuning_seconds(tuning), repeat)) {
            round->busy |= repeat.cause != DISTURBANCE_NONE;
            return true;
        }
    }
}

/* Other programs slow a kernel the more, the more threads it has. So a disturbed race can't show that one with other
 * threads is better than a winner that was crowned in peace, nor that one with fewer is better than the default. */
static bool may_win(const struct round *round, int entrant)
{
    const struct entry *entry = round->entrants[entrant];
    if (!entry_is_sound(entry) || round->showings[entrant].is_barred)
        return false;
    if (!round->busy || entrant == round->stored)
        return true;
    if (round->holder && !round->holder->busy && entry_is_sound(round->entrants[round->stored]))
        return entry->candidate.threads == round->entrants[round->stored]->candidate.threads;
    const struct entry *fallback = round->entrants[round->fallback];
    return !entry_is_sound(fallback) || entry->candidate.threads >= fallback->candidate.threads;
}

/* The heat's fastest entrant of those that may win and are not in the set, or -1. */
static int next_fastest(const struct round *round, entrant_set set)
{
    int fastest = -1;
    for (int i = 0; i < round->count; i++)
        if (!(set & only(i)) && may_win(round, i)
            && (fastest < 0 || verdict_ratio(&round->showings[i].heat, &round->showings[fastest].heat) < 1))
            fastest = i;
    return fastest;
}

static entrant_set runoff_field(const struct round *round)
{
    int first = next_fastest(round, 0);
    entrant_set set = only(first);
    for (int taken = 1, next; taken < round->plan.challengers && (next = next_fastest(round, set)) >= 0; taken++)
        if (verdict_ratio(&round->showings[next].heat, &round->showings[first].heat) <= OUT_OF_RUNOFF)
            set |= only(next);
    return set | only(round->stored) | only(round->by_default);
}

static int front_runner(const struct round *round)
{
    struct showing showings[MOST_ENTRANTS];
    for (int i = 0; i < round->count; i++) {
        showings[i] = round->showings[i];
        showings[i].is_barred = !may_win(round, i);
    }
    bool stored_holds = round->holder && may_win(round, round->stored);
    return verdict_choose(showings, round->count, stored_holds ? round->stored : round->by_default);
}

/* Sets `winner` to -1 if no entrant is sound. */
static bool decide(struct round *round, int *winner, struct error *error)
{
    const entrant_set all = only(round->count) - 1;
    round->busy = false;
    recall_trials(round);
    if ((round->plan.verify_all && !verify(round, all, error)) || !race(round, all, false, error))
        return false;
    for (*winner = -1; next_fastest(round, 0) >= 0; *winner = -1) {
        for (int i = 0; i < round->count; i++)
            round->showings[i].runoff = (struct timing){0};
        if (!race(round, runoff_field(round), true, error))
            return false;
        *winner = front_runner(round);
        if (!verify(round, only(*winner), error))
            return false;
        if (*winner >= 0 && entry_is_sound(round->entrants[*winner]))
            break;
    }
    return true;
}

/* One that is connected, or else one that may come back, or else any. */
static struct station *choose_judge(const struct crew *crew)
{
    struct station *judge = crew->stations[0];
    for (int i = 1; i < crew->station_count; i++) {
        struct station *station = crew->stations[i];
        if (station->is_lost + station->is_gone < judge->is_lost + judge->is_gone)
            judge = station;
    }
    return judge;
}

/* If a worker is lost, the races start over, so that no times of two machines are compared. */
static bool hold(struct round *round, int *winner, struct error *error)
{
    const struct tuning *tuning = round->tuning;
    for (;;) {
        round->judge = choose_judge(&tuning->crew);
        if (!lab_prepare(tuning->lab, round->judge, &tuning->setup, NULL, error)) {
            if (!round->judge->is_gone || choose_judge(&tuning->crew)->is_gone)
                return false;
        } else if (decide(round, winner, error)) {
            return true;
        } else if (!lab_notice_loss(tuning->lab, round->judge, error)
                   && !lab_notice_loss(tuning->lab, runoff_station(round), error)) {
            return false;
        }
    }
}

/* If every entrant has failed, the kernels that seemed out of reach of them are the best that is left. */
static bool hold_for_others(struct round *round, int *winner, struct error *error)
{
    const struct ledger *ledger = &round->tuning->ledger;
    int entered = round->count;
    for (int i = 0; i < ledger->leader_count && round->count < MOST_ENTRANTS; i++)
        enter_schedule(round, ledger->leaders[i]->schedule);
    return round->count == entered || hold(round, winner, error);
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
    announce(&tuning->ledger);
    enter_finalists(&round);
    enter_default(&round);
    int winner = -1;
    bool ok = enter_contenders(&round, error) && hold(&round, &winner, error)
              && (winner >= 0 || hold_for_others(&round, &winner, error)) && conclude(&round, winner, outcome, error);
    for (int i = round.finalists; i < round.count; i++)
        entry_destroy(round.entrants[i]);
    return ok;
}
