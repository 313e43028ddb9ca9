#include "tuner/final.h"

#include <string.h>

enum { MOST_ENTRANTS = LEDGER_LEADERS + 2 };

/* A kernel whose brief timing was this many times the best is no rival. */
static const double OUT_OF_REACH = 1.3;

struct round {
    struct tuning *tuning;
    struct arena *arena;
    struct final_plan plan;
    struct entry *entrants[MOST_ENTRANTS]; /* the finalists, borrowed from the ledger, then those built here */
    int count, finalists;
    struct entry *by_default, *stored; /* among the entrants; `stored` may be NULL */
    bool busy;
};

static void enter_finalists(struct round *round)
{
    const struct ledger *ledger = &round->tuning->ledger;
    for (int i = 0; i < ledger->leader_count && i < round->plan.finalists; i++)
        if (ledger->leaders[i]->trial.timing.seconds <= OUT_OF_REACH * ledger->tally.best_seconds)
            round->entrants[round->count++] = ledger->leaders[i];
    round->finalists = round->count;
}

/* Returns the entrant that has this schedule's kernel, which it builds if there is none. */
static struct entry *enter_schedule(struct round *round, const char *schedule)
{
    for (int i = 0; i < round->count; i++)
        if (strcmp(round->entrants[i]->schedule, schedule) == 0)
            return round->entrants[i];
    struct lab *lab = round->tuning->lab;
    struct entry *entry = entry_create(schedule);
    entry_lower(entry, lab->stations[0].compiler, round->tuning->problem);
    for (int i = 0; i < round->count && entry->kernel; i++)
        if (round->entrants[i]->kernel && round->entrants[i]->kernel->hash == entry->kernel->hash) {
            entry_destroy(entry);
            return round->entrants[i];
        }
    entry_compile(entry, lab->stations[0].compiler, lab->builder);
    return round->entrants[round->count++] = entry;
}

/* It is read only now, since another campaign may have crowned one meanwhile. */
static bool enter_stored(struct round *round, struct error *error)
{
    const struct tuning *tuning = round->tuning;
    const struct db_winner *winner = NULL;
    if (!db_find_winner(tuning->ledger.db, round->arena, &tuning->problem->key, &winner, error))
        return false;
    const char *changes = NULL;
    if (winner && !winner->provisional)
        round->stored =
            enter_schedule(round, space_fit(round->arena, tuning->problem->whole, winner->schedule, &changes));
    return true;
}

struct field {
    struct entry *entries[MOST_ENTRANTS];
    struct candidate candidates[MOST_ENTRANTS];
    struct trial trials[MOST_ENTRANTS];
    int count;
};

static void gather_sound(struct entry *const *entries, int count, struct field *field)
{
    memset(field, 0, sizeof *field);
    for (int i = 0; i < count; i++)
        if (entry_is_sound(entries[i])) {
            field->entries[field->count] = entries[i];
            field->candidates[field->count++] = entries[i]->candidate;
        }
}

static struct worker *judge(const struct round *round)
{
    return round->tuning->lab->stations[0].worker;
}

/* The thorough check. Those that pass keep their timings. */
static bool verify(const struct round *round, struct entry *const *entries, int count, struct error *error)
{
    struct field field;
    gather_sound(entries, count, &field);
    if (!worker_verify(judge(round), field.candidates, field.count, field.trials, error))
        return false;
    for (int i = 0; i < field.count; i++) {
        field.entries[i]->is_verified = true;
        if (field.trials[i].status != TRIAL_OK)
            field.entries[i]->trial = field.trials[i];
    }
    return true;
}

static bool race_once(struct round *round, struct error *error)
{
    struct field field;
    gather_sound(round->entrants, round->count, &field);
    if (!worker_race(judge(round), field.candidates, field.count, round->plan.race_seconds, field.trials, &round->busy,
                     error))
        return false;
    for (int i = 0; i < field.count; i++)
        field.entries[i]->trial = field.trials[i];
    return true;
}

/* A race that other programs disturbed is run once more, if there is time. */
static bool race(struct round *round, struct error *error)
{
    if (!race_once(round, error))
        return false;
    double budget = round->tuning->problem->settings->seconds;
    bool has_time = budget < 0 || ledger_seconds(&round->tuning->ledger) + round->plan.race_seconds <= budget;
    return !round->busy || !has_time || race_once(round, error);
}

/* Where --fix has ruled out the default, it runs only to be compared with. */
static bool may_win(const struct round *round, const struct entry *entry)
{
    const struct space *space = round->tuning->problem->space;
    if (!entry || !entry_is_sound(entry))
        return false;
    if (entry != round->by_default || entry == round->stored || entry->probe)
        return true;
    return strcmp(entry->schedule, space_text(round->arena, space, space->default_point)) == 0;
}

int final_choose(const struct timing *timings, int count, int incumbent)
{
    int winner = incumbent;
    for (int i = 0; i < count; i++)
        if ((incumbent < 0 || timing_beats(&timings[i], &timings[incumbent]))
            && (winner < 0 || timings[i].seconds < timings[winner].seconds))
            winner = i;
    return winner;
}

static struct entry *front_runner(const struct round *round)
{
    const struct entry *holder = may_win(round, round->stored) ? round->stored : round->by_default;
    struct entry *field[MOST_ENTRANTS];
    struct timing timings[MOST_ENTRANTS];
    int count = 0;
    int incumbent = -1;
    for (int i = 0; i < round->count; i++) {
        if (!may_win(round, round->entrants[i]))
            continue;
        incumbent = round->entrants[i] == holder ? count : incumbent;
        field[count] = round->entrants[i];
        timings[count++] = round->entrants[i]->trial.timing;
    }
    return count ? field[final_choose(timings, count, incumbent)] : NULL;
}

static bool verify_front_runner(const struct round *round, struct error *error)
{
    for (struct entry *entry; (entry = front_runner(round)) && !entry->is_verified;)
        if (!verify(round, &entry, 1, error))
            return false;
    return true;
}

static struct db_trials list_rows(const struct round *round)
{
    struct ledger *ledger = &round->tuning->ledger;
    struct db_trial *rows = ARENA_NEW(round->arena, struct db_trial, round->count);
    for (int i = 0; i < round->count; i++) {
        rows[i] = entry_row(round->arena, round->entrants[i], ledger_seconds(ledger));
        if (!rows[i].reason)
            continue;
        ledger->tally.failed += round->entrants[i]->is_new;
        ledger->observer->failure(ledger->observer->context, &rows[i]);
    }
    return (struct db_trials){rows, round->count};
}

static bool conclude(const struct round *round, struct tuned *outcome, struct error *error)
{
    struct tuning *tuning = round->tuning;
    struct ledger *ledger = &tuning->ledger;
    const struct entry *winner = front_runner(round);
    struct db_progress progress = {.finals = list_rows(round), .seconds = ledger_seconds(ledger), .finished = winner};
    if (winner) {
        struct db_trial row = entry_row(round->arena, winner, 0);
        double default_seconds = entry_is_sound(round->by_default) ? round->by_default->trial.timing.seconds : 0;
        outcome->winner = ledger_winner(ledger, &row, default_seconds);
        outcome->kept = winner == round->stored;
        outcome->busy = round->busy;
        progress.winner = &outcome->winner;
    }
    atomic_store(&tuning->lab->unsaved, true);
    bool ok = db_save(ledger->db, &ledger->search, &progress, error);
    atomic_store(&tuning->lab->unsaved, false);
    return ok
           && (winner
               || error_set(error, ERROR_FAILED, "no kernel passed its checks, so there is no winner; the first: %s",
                            progress.finals.items[0].reason));
}

static void announce(const struct ledger *ledger)
{
    struct tally tally = ledger->tally;
    tally.seconds = ledger_seconds(ledger);
    tally.in_final_round = true;
    ledger->observer->progress(ledger->observer->context, &tally);
}

bool final_run(struct tuning *tuning, struct arena *arena, struct tuned *outcome, struct error *error)
{
    struct round round = {tuning, arena,
                          .plan = budget_final(tuning->problem->settings, &tuning->costs, LEDGER_LEADERS)};
    announce(&tuning->ledger);
    enter_finalists(&round);
    round.by_default = enter_schedule(&round, tuning->ledger.default_schedule);
    bool ok = enter_stored(&round, error)
              && (!round.plan.verify_all || verify(&round, round.entrants, round.count, error)) && race(&round, error)
              && verify_front_runner(&round, error) && conclude(&round, outcome, error);
    for (int i = round.finalists; i < round.count; i++)
        entry_destroy(round.entrants[i]);
    return ok;
}
