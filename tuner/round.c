#include "tuner/round.h"

#include <math.h>
#include <string.h>

/* A kernel that took this many times the best in the heat is no rival, even once they have settled. */
static const double OUT_OF_RUNOFF = 1.15;

/* A set of entrants, a bit for each. */
typedef uint32_t entrant_set;
_Static_assert(MOST_ENTRANTS < 32, "entrants are bits of an entrant_set");

static entrant_set only(int entrant)
{
    return entrant < 0 ? 0 : (entrant_set)1 << entrant;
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

static double race_seconds(const struct round *round, int number)
{
    const struct tuning *tuning = round->tuning;
    if (number == HEAT)
        return budget_heat(&tuning->turn->allowance, &tuning->costs, round->count, tuning_seconds(tuning));
    if (number == RUNOFF)
        return budget_runoff(&tuning->turn->allowance, &tuning->costs, tuning_seconds(tuning));
    return round->plan.rematch_seconds;
}

/* The race of that number. They take turns between the two workers. A disturbed heat or runoff is run again. */
static bool race(struct round *round, entrant_set set, int number, struct error *error)
{
    struct worker *worker = (number % 2 ? runoff_station(round) : round->judge)->worker;
    const struct tuning *tuning = round->tuning;
    double seconds = race_seconds(round, number);
    for (;; round->repeats++) {
        struct field field;
        bool busy;
        gather_sound(round, set, &field);
        if (!worker_race(worker, field.candidates, field.count, seconds, field.trials, &busy, error))
            return false;
        for (int i = 0; i < field.count; i++) {
            round->showings[field.entrants[i]].races[number] = field.trials[i].timing;
            record_trial(round, field.entrants[i], &field.trials[i]);
        }
        /* The time that was spare for this heat may not be for another. */
        seconds = number == HEAT ? race_seconds(round, HEAT) : seconds;
        struct repeat repeat = {find_disturbance(round, &field, busy), round->repeats, seconds,
                                budget_after_race(&round->plan, number != HEAT)};
        if (number > RUNOFF || !budget_allows_repeat(&tuning->turn->allowance, tuning_seconds(tuning), repeat)) {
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
    if (!entry_is_sound(entry) || entrant == round->yardstick)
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
            && (fastest < 0
                || verdict_ratio(&round->showings[i].races[HEAT], &round->showings[fastest].races[HEAT]) < 1))
            fastest = i;
    return fastest;
}

static entrant_set runoff_field(const struct round *round)
{
    int first = next_fastest(round, 0);
    entrant_set set = only(first);
    for (int taken = 1, next; taken < round->plan.challengers && (next = next_fastest(round, set)) >= 0; taken++)
        if (verdict_ratio(&round->showings[next].races[HEAT], &round->showings[first].races[HEAT]) <= OUT_OF_RUNOFF)
            set |= only(next);
    return set | only(round->stored) | only(round->by_default);
}

static int front_runner(struct round *round)
{
    for (int i = 0; i < round->count; i++) {
        round->showings[i].is_barred = !may_win(round, i);
        round->showings[i].is_crowned = i == round->stored;
    }
    bool stored_holds = round->holder && may_win(round, round->stored);
    return verdict_choose(round->showings, round->count, stored_holds ? round->stored : round->by_default);
}

static void forget_races(struct round *round, int first)
{
    for (int i = 0; i < round->count; i++)
        for (int number = first; number < MOST_RACES; number++)
            round->showings[i].races[number] = (struct timing){0};
}

static bool wants_rematch(const struct round *round, int winner)
{
    const struct tuning *tuning = round->tuning;
    return winner >= 0 && !round->busy && !tuning->ledger.tally.emulated
           && verdict_is_contested(round->showings, round->count, winner)
           && budget_allows_rematch(&tuning->turn->allowance, &tuning->costs, tuning_seconds(tuning));
}

/* The round could do without a rematch, so one that is disturbed is dropped, and does not make it busy. */
static bool hold_runoffs(struct round *round, int *winner, struct error *error)
{
    const entrant_set field = runoff_field(round);
    forget_races(round, RUNOFF);
    if (!race(round, field, RUNOFF, error))
        return false;
    *winner = front_runner(round);
    for (int number = RUNOFF + 1; number < MOST_RACES && wants_rematch(round, *winner); number++) {
        if (!race(round, field, number, error))
            return false;
        if (round->busy)
            forget_races(round, number);
        round->busy = false;
        *winner = front_runner(round);
    }
    for (int i = 0; i < round->count; i++)
        if ((field & only(i)) && entry_is_sound(round->entrants[i]))
            round->entrants[i]->trial.timing = verdict_timing(&round->showings[i]);
    return true;
}

static bool decide(struct round *round, int *winner, struct error *error)
{
    const entrant_set all = only(round->count) - 1;
    round->busy = false;
    recall_trials(round);
    if ((round->plan.verify_all && !verify(round, all, error)) || !race(round, all, HEAT, error))
        return false;
    for (*winner = -1; next_fastest(round, 0) >= 0; *winner = -1) {
        if (!hold_runoffs(round, winner, error) || !verify(round, only(*winner), error))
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

bool round_hold(struct round *round, int *winner, struct error *error)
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
