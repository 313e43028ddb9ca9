/* Final rounds of the default and one finalist, on workers that follow a script and keep their own clock. */
#include "tuner/round.h"

#include <criterion/criterion.h>
#include <string.h>

#include "base/integer.h"
#include "measure/stopwatch.h"
#include "tests/support/fixture/fixture.h"

enum { DEFAULT, FINALIST, ENTRANTS, LAPS = 20 };

struct scripted_race {
    double seconds[ENTRANTS];
    bool busy;
};

static const struct scripted_race TIE = {.seconds = {1, 1.01}}, FINALIST_LEADS = {.seconds = {1.15, 1}};

/* The last race of the script goes on repeating. */
static const struct scripted_race *script;
static int script_length, races, races_in_second_worker;
static double now;

static struct turn turn;
static struct station stations[2];
static struct entry entries[ENTRANTS];
static struct round final_round;

bool __wrap_worker_race(struct worker *worker, const struct candidate *candidates, int count, double seconds,
                        struct trial *trials, bool *busy, struct error *failure);
bool __wrap_worker_verify(struct worker *worker, const struct candidate *candidates, int count, struct trial *trials,
                          struct error *failure);
bool __wrap_lab_prepare(const struct lab *lab, struct station *station, const struct workload_setup *setup,
                        const atomic_bool *enough, struct error *failure);
double __wrap_ledger_seconds(const struct ledger *ledger);

/* A candidate's size is its entrant's number. */
bool __wrap_worker_race(struct worker *worker, const struct candidate *candidates, int count, double seconds,
                        struct trial *trials, bool *busy, struct error *failure)
{
    (void)failure;
    const struct scripted_race *race = &script[int_min(races++, script_length - 1)];
    for (int i = 0; i < count; i++) {
        trials[i] = (struct trial){.timing.sample_count = LAPS};
        for (int lap = 0; lap < LAPS; lap++)
            trials[i].timing.samples[lap] = race->seconds[candidates[i].object_bytes];
        timing_summarize(&trials[i].timing);
    }
    races_in_second_worker += worker == stations[1].worker;
    now += seconds;
    *busy = race->busy;
    return true;
}

bool __wrap_worker_verify(struct worker *worker, const struct candidate *candidates, int count, struct trial *trials,
                          struct error *failure)
{
    (void)worker, (void)candidates, (void)failure;
    memset(trials, 0, (size_t)count * sizeof *trials);
    return true;
}

bool __wrap_lab_prepare(const struct lab *lab, struct station *station, const struct workload_setup *setup,
                        const atomic_bool *enough, struct error *failure)
{
    (void)lab, (void)station, (void)setup, (void)enough, (void)failure;
    return true;
}

double __wrap_ledger_seconds(const struct ledger *ledger)
{
    (void)ledger;
    return now;
}

/* The search has seen the finalist well ahead. */
static void set_up(void)
{
    static struct site site = {.is_this_cpu = true};
    static struct station *const crew[] = {&stations[0], &stations[1]};
    static struct tuning tuning = {.turn = &turn, .crew = {&site, crew, 2, 2}};
    fixture_begin();
    stations[1].worker = (struct worker *)&site;
    turn.allowance = (struct allowance){.seconds = -1, .trials = -1};
    final_round = (struct round){&tuning, arena, .count = ENTRANTS, .stored = -1, .yardstick = -1};
    final_round.showings = ARENA_NEW(arena, struct showing, ENTRANTS);
    for (int i = 0; i < ENTRANTS; i++) {
        entries[i].candidate.object_bytes = (size_t)i;
        final_round.entrants[i] = &entries[i];
        final_round.showings[i].searched = FINALIST_LEADS.seconds[i];
    }
}

TestSuite(round, .init = set_up, .fini = fixture_end);

static int hold(const struct scripted_race *races_to_come, int count)
{
    script = races_to_come;
    script_length = count;
    final_round.plan = budget_final(&turn.allowance, &final_round.tuning->costs);
    int winner = -1;
    cr_assert(round_hold(&final_round, &winner, &error));
    return winner;
}

Test(round, two_races_are_enough_if_they_agree_with_the_search)
{
    cr_expect_eq(hold(&FINALIST_LEADS, 1), FINALIST);
    cr_expect(races == 2 && entries[FINALIST].is_verified);
}

Test(round, rematches_go_on_in_both_workers_until_a_tie_is_broken)
{
    cr_expect_eq(hold((struct scripted_race[]){TIE, TIE, TIE, FINALIST_LEADS}, 4), FINALIST);
    cr_expect(races == 4 && races_in_second_worker == 2, "%d and %d", races, races_in_second_worker);
    cr_expect_float_eq(entries[DEFAULT].trial.timing.seconds, (1 + 1 + 1.15) / 3, 1e-9);
}

Test(round, a_lasting_tie_has_six_rematches)
{
    cr_expect(hold(&TIE, 1) == DEFAULT && races == 8);
}

Test(round, rematches_end_before_the_answer_is_due)
{
    now = 3;
    cr_expect(hold(&TIE, 1) == DEFAULT && races > 2 && now <= 4.4, "%d races until %g", races, now);
}

Test(round, a_full_heat_settles_but_its_repeats_are_brief_once_no_time_is_spare)
{
    while (final_round.count <= MOST_FINALISTS)
        final_round.entrants[final_round.count++] = &entries[DEFAULT];
    final_round.showings = ARENA_NEW(arena, struct showing, final_round.count);
    now = 3;
    hold(&(struct scripted_race){.seconds = {1, 1}, .busy = true}, 1);
    const struct final_plan *plan = &final_round.plan;
    double heats = stopwatch_settled_seconds(final_round.count) + 2 * plan->heat_seconds;
    cr_expect_float_eq(now, 3 + heats + plan->runoff_seconds, 1e-9, "%d races until %g", races, now);
}

Test(round, rematches_are_no_longer_for_time_that_a_search_has_left_over)
{
    turn.allowance.seconds = 24;
    cr_expect(hold(&TIE, 1) == DEFAULT && races == 8 && now < turn.allowance.seconds / 3, "%g", now);
}

Test(round, a_rival_that_is_well_behind_gets_no_rematch)
{
    cr_expect(hold((struct scripted_race[]){{.seconds = {1, 0.94}}, {.seconds = {1, 1.2}}}, 2) == DEFAULT
              && races == 2);
}

Test(round, a_disturbed_rematch_counts_for_nothing)
{
    cr_expect_eq(hold((struct scripted_race[]){TIE, TIE, {{3, 1}, .busy = true}, TIE}, 4), DEFAULT);
    cr_expect(!final_round.busy && entries[DEFAULT].trial.timing.seconds == 1);
}

Test(round, a_stored_winner_that_held_the_heat_stays_unless_it_loses_twice)
{
    final_round.holder = &(struct db_winner){0};
    final_round.stored = DEFAULT;
    cr_expect(hold((struct scripted_race[]){TIE, FINALIST_LEADS, TIE}, 3) == DEFAULT && races == 3);
    races = 0;
    cr_expect(hold((struct scripted_race[]){TIE, FINALIST_LEADS}, 2) == FINALIST && races == 3);
    races = 0;
    cr_expect(hold(&FINALIST_LEADS, 1) == FINALIST && races == 2);
    races = 0;
    now = 0;
    cr_expect(hold(&TIE, 1) == DEFAULT && races == 2);
}
