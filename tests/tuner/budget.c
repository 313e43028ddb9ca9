/* How time is shared out, within a turn and between workloads, on a clock that the tests keep. */
#include <criterion/criterion.h>

#include "base/integer.h"
#include "measure/stopwatch.h"
#include "tuner/agenda.h"
#include "tuner/ledger.h"

static const struct allowance TEN_SECONDS = {.seconds = 10, .trials = -1};
static const struct costs CHEAP = {0.01, 0.02, 0.002, 0.002, 1e-5, 0, false},
                          DEAR = {1.5, 0.02, 0.3, 0.15, 0.03, 0, false};

Test(budget, keeps_time_for_the_final_round)
{
    cr_expect(!budget_is_spent(&TEN_SECONDS, &CHEAP, 8.9) && budget_is_spent(&TEN_SECONDS, &CHEAP, 9.5));
    cr_expect(!budget_is_spent(&TEN_SECONDS, &DEAR, 4) && budget_is_spent(&TEN_SECONDS, &DEAR, 7));
    cr_expect_gt(budget_final(&TEN_SECONDS, &CHEAP).finalists, budget_final(&TEN_SECONDS, &DEAR).finalists);
    cr_expect_not(budget_is_spent(&(struct allowance){.seconds = -1}, &DEAR, 1e6));
}

Test(budget, with_none_a_search_ends_in_time_unless_it_has_just_begun_or_gained)
{
    cr_expect(budget_has_stalled(&CHEAP, (struct pace){.spent = 4.2, .trials = 300, .stall = 20}));
    cr_expect_not(budget_has_stalled(&CHEAP, (struct pace){.spent = 3, .trials = 300, .stall = 200}));
    cr_expect_not(budget_has_stalled(&CHEAP, (struct pace){.spent = 4.2, .trials = 300, .stall = 1}));
    cr_expect_not(budget_has_stalled(&DEAR, (struct pace){.spent = 6, .trials = 12, .stall = 11}));
}

Test(budget, with_none_a_noisy_machine_gets_longer_races_and_a_shorter_search)
{
    const struct allowance none = {.seconds = -1, .trials = -1}, counted = {.seconds = -1, .trials = 50};
    struct costs noisy = CHEAP;
    noisy.unrest = 2.5;
    struct final_plan usual = budget_final(&none, &CHEAP), longer = budget_final(&none, &noisy);
    cr_expect(longer.heat_seconds > 1.5 * usual.heat_seconds && longer.runoff_seconds > 1.5 * usual.runoff_seconds);
    struct pace pace = {.spent = 4.5 - longer.seconds, .trials = 300, .stall = 20};
    cr_expect(budget_has_stalled(&noisy, pace) && !budget_has_stalled(&CHEAP, pace));
    cr_expect_eq(budget_final(&counted, &noisy).heat_seconds, budget_final(&counted, &CHEAP).heat_seconds);
}

Test(budget, a_rematch_takes_only_time_that_is_spare)
{
    const struct allowance none = {.seconds = -1, .trials = -1}, counted = {.seconds = -1, .trials = 50};
    cr_expect(budget_allows_rematch(&none, &CHEAP, 3) && !budget_allows_rematch(&none, &CHEAP, 4.3));
    cr_expect(budget_allows_rematch(&TEN_SECONDS, &CHEAP, 9) && !budget_allows_rematch(&TEN_SECONDS, &CHEAP, 9.9));
    cr_expect_not(budget_allows_rematch(&none, &DEAR, 3));
    cr_expect_not(budget_allows_rematch(&counted, &CHEAP, 1));
}

Test(budget, a_heat_settles_in_time_that_is_spare)
{
    enum { ENTRANTS = MOST_FINALISTS + 1 };
    const struct allowance none = {.seconds = -1, .trials = -1}, counted = {.seconds = -1, .trials = 50};
    const struct allowance minute = {.seconds = 60, .trials = -1};
    struct costs gpu = CHEAP;
    gpu.is_gpu = true;
    double settled = stopwatch_settled_seconds(ENTRANTS);
    cr_expect_eq(budget_heat(&none, &CHEAP, ENTRANTS, 3), settled);
    cr_expect_lt(budget_heat(&none, &CHEAP, ENTRANTS, 3.5), settled);
    cr_expect_lt(budget_heat(&counted, &CHEAP, ENTRANTS, 1), settled);
    cr_expect_lt(budget_heat(&none, &gpu, ENTRANTS, 1), settled);
    cr_expect_gt(budget_heat(&minute, &CHEAP, ENTRANTS, 1), settled);
}

Test(budget, the_runoff_is_as_wide_as_its_time_allows)
{
    cr_expect_eq(budget_final(&TEN_SECONDS, &CHEAP).challengers, 8);
    cr_expect_eq(budget_final(&TEN_SECONDS, &DEAR).challengers, 3);
    cr_expect_eq(budget_final(&(struct allowance){.seconds = 1}, &CHEAP).challengers, 3);
}

Test(budget, a_runoff_has_time_for_its_entrants_to_settle)
{
    static const double budgets[] = {-1, 2, 3, 5, 10, 60};
    for (int i = 0; i < COUNT_OF(budgets); i++) {
        struct final_plan plan = budget_final(&(struct allowance){.seconds = budgets[i], .trials = -1}, &CHEAP);
        double lap = (plan.challengers + 2) * STOPWATCH_SETTLED_TURN;
        cr_expect_geq(plan.rematch_seconds, STOPWATCH_LEAST_SETTLED_ROUNDS * lap, "%g s", budgets[i]);
    }
}

Test(budget, a_leader_whose_trial_was_held_up_does_not_end_the_search_early)
{
    struct entry first = {.cost = 1.2};
    struct entry later = {.cost = 0.1};
    struct ledger ledger = {.leaders = {&first, &later}, .leader_count = 2};
    const struct costs costs = {0.8, 0.05, 0.1, ledger_leader_cost(&ledger), 0.01, 0, false};
    cr_expect_eq(costs.leader, later.cost);
    cr_expect_not(budget_is_spent(&TEN_SECONDS, &costs, 7));
}

enum { MOST_WORKLOADS = 3 };

/* A workload whose every turn takes all of its time, and finds `best_us`. */
struct mock {
    double weight, best_us, limit_us;
    double own_seconds; /* 0 for no budget of its own */
    bool gains;
    struct tally tally;
};

/* Returns the time spent. */
static double play(struct mock *mocks, int count, double total)
{
    struct prospect prospects[MOST_WORKLOADS];
    for (int i = 0; i < count; i++)
        prospects[i] = (struct prospect){.weight = mocks[i].weight,
                                         .seconds_left = mocks[i].own_seconds > 0 ? mocks[i].own_seconds : -1,
                                         .trials_left = -1};
    struct agenda agenda = {prospects, count, total};
    struct allowance allowance;
    double spent = 0;
    for (int i; (i = agenda_next(&agenda, spent, &allowance)) >= 0;) {
        spent += allowance.seconds;
        struct mock *mock = &mocks[i];
        struct tuned outcome = {
            .winner = {.time_us = mock->best_us, .limit_us = mock->limit_us},
            .tally = {.trials = mock->tally.trials + 1, .seconds = mock->tally.seconds + allowance.seconds},
            .ending = allowance.ends_at_limit && mock->best_us <= mock->limit_us ? ENDING_LIMIT : ENDING_TIME,
            .overhead_seconds = 0.2,
            .kept = mock->tally.trials > 0 && !mock->gains};
        agenda_report(&agenda, i, &mock->tally, &outcome);
        mock->tally = outcome.tally;
    }
    return spent;
}

Test(agenda, time_goes_where_weight_times_headroom_is_largest)
{
    struct mock mocks[] = {{1, 1000, 990, .gains = true}, {1, 100, 50, .gains = true}, {32, 100, 50, .gains = true}};
    cr_expect_float_eq(play(mocks, 3, 60), 60, 1e-9);
    cr_expect(mocks[2].tally.seconds > 40 && mocks[0].tally.seconds > 0 && mocks[1].tally.seconds > 0);
}

Test(agenda, time_moves_on_from_a_workload_that_gains_nothing)
{
    struct mock mocks[] = {{3, 100, 50, .gains = false}, {1, 100, 50, .gains = true}};
    play(mocks, 2, 100);
    cr_expect(mocks[0].tally.trials == 3 && mocks[1].tally.trials > 1, "%d turns", mocks[0].tally.trials);
}

/* The limit is known only roughly. */
Test(agenda, a_workload_that_dominates_keeps_its_turns_at_the_limit)
{
    struct mock mocks[] = {{24, 1000, 1000, .gains = true}, {1, 100, 50, .gains = true}};
    play(mocks, 2, 100);
    cr_expect_gt(mocks[0].tally.seconds, 2 * mocks[1].tally.seconds);
}

Test(agenda, a_workloads_own_time_still_holds)
{
    struct mock mocks[] = {{100, 100, 1, 15, .gains = true}, {1, 100, 50, .gains = true}};
    play(mocks, 2, 60);
    cr_expect_float_eq(mocks[0].tally.seconds, 15, 1e-9);
    cr_expect_float_eq(mocks[1].tally.seconds, 45, 1e-9);
}

Test(agenda, every_workload_has_one_turn_without_a_total_or_when_it_is_spent)
{
    for (int total = -1; total <= 0; total++) {
        struct mock mocks[] = {{1, 100, 1, 2, .gains = true}, {0, 100, 50, 3, .gains = true}};
        cr_expect_eq(play(mocks, 2, total), total < 0 ? 5 : 0);
        cr_expect(mocks[0].tally.trials == 1 && mocks[1].tally.trials == 1);
    }
}

Test(agenda, resuming_counts_what_was_spent)
{
    struct prospect prospects[] = {{1, .seconds_left = 10, .trials_left = 50},
                                   {1, .seconds_left = 10, .trials_left = 50}};
    struct agenda agenda = {prospects, 2, -1};
    const struct db_winner winner = {.time_us = 1};
    agenda_resume(&agenda, 0, &(struct history){9.8, 30, true, true, true}, &winner);
    agenda_resume(&agenda, 1, &(struct history){.seconds = 4, .trials = 20}, NULL);
    struct allowance allowance;
    cr_assert_eq(agenda_next(&agenda, 0, &allowance), 1);
    cr_expect(allowance.seconds == 6 && allowance.trials == 30 && !allowance.ends_if_converged);
}

Test(budget, a_slow_spell_is_waited_out_for_longer_than_another_program_but_never_past_the_time)
{
    const struct allowance none = {.seconds = -1, .trials = -1}, ten = {.seconds = 10, .trials = -1};
    cr_expect_not(budget_allows_repeat(&ten, 1, (struct repeat){DISTURBANCE_NONE, 0, 0.3, 0}));
    cr_expect(budget_allows_repeat(&ten, 1, (struct repeat){DISTURBANCE_PROGRAMS, 1, 0.3, 0}));
    cr_expect_not(budget_allows_repeat(&ten, 1, (struct repeat){DISTURBANCE_PROGRAMS, 2, 0.3, 0}));
    cr_expect_not(budget_allows_repeat(&ten, 10.5, (struct repeat){DISTURBANCE_PROGRAMS, 0, 0.3, 0}));
    cr_expect(budget_allows_repeat(&none, 3, (struct repeat){DISTURBANCE_SPELL, 5, 0.3, 0}));
    cr_expect_not(budget_allows_repeat(&none, 3, (struct repeat){DISTURBANCE_SPELL, 8, 0.3, 0}));
    cr_expect_not(budget_allows_repeat(&none, 4.6, (struct repeat){DISTURBANCE_SPELL, 0, 0.3, 0}));
}

Test(budget, waiting_out_a_spell_leaves_time_for_the_rest_of_the_round)
{
    const struct allowance none = {.seconds = -1, .trials = -1};
    const struct final_plan plan = {.heat_seconds = 0.25, .runoff_seconds = 0.2, .checking_seconds = 0.8};
    struct repeat heat = {DISTURBANCE_SPELL, 0, plan.heat_seconds, budget_after_race(&plan, false)};
    struct repeat runoff = {DISTURBANCE_SPELL, 0, plan.runoff_seconds, budget_after_race(&plan, true)};
    cr_expect(budget_allows_repeat(&none, 3.3, heat) && !budget_allows_repeat(&none, 3.6, heat));
    cr_expect(budget_allows_repeat(&none, 3.6, runoff) && !budget_allows_repeat(&none, 4, runoff));
}

Test(budget, a_long_search_with_only_a_count_of_trials_waits_out_a_spell)
{
    const struct allowance counted = {.seconds = -1, .trials = 5000};
    cr_expect(budget_allows_repeat(&counted, 60, (struct repeat){DISTURBANCE_SPELL, 7, 0.3, 1}));
    cr_expect_not(budget_allows_repeat(&counted, 60, (struct repeat){DISTURBANCE_SPELL, 8, 0.3, 1}));
}
