#include "tuner/verdict.h"

#include <criterion/criterion.h>

#include "base/random.h"

/* Laps on a machine that slows to half its speed, with this much noise either way. */
static struct timing laps(double seconds, int count, double noise, struct random *random)
{
    struct timing timing = {.sample_count = count};
    for (int i = 0; i < count; i++)
        timing.samples[i] = seconds * (1 + (double)i / count) * (1 + 2 * noise * (random_unit(random) - 0.5));
    timing_summarize(&timing);
    return timing;
}

static struct showing shown(double heat, double runoff, uint64_t seed)
{
    struct random random = {seed};
    struct showing showing = {.races[HEAT] = laps(heat, 20, 0.02, &random)};
    if (runoff > 0)
        showing.races[RUNOFF] = laps(runoff, 20, 0.02, &random);
    return showing;
}

Test(verdict, the_incumbent_loses_only_by_more_than_noise)
{
    const struct showing showings[] = {shown(1, 1, 1), shown(0.995, 0.995, 2), shown(1.2, 1.2, 3), shown(0.9, 0.9, 4),
                                       shown(0.8, 0.8, 5)};
    cr_expect_eq(verdict_choose(showings, 3, 0), 0);
    cr_expect_eq(verdict_choose(showings, 4, 0), 3);
    cr_expect_eq(verdict_choose(showings, 5, 0), 4);
    cr_expect_eq(verdict_choose(showings + 2, 2, -1), 1);
}

Test(verdict, a_lucky_heat_wins_nothing)
{
    const struct showing showings[] = {shown(1, 1, 1), shown(0.7, 1.05, 2), shown(0.5, 0, 3)};
    cr_expect_eq(verdict_choose(showings, 3, 0), 0);
}

Test(verdict, a_win_in_the_heat_alone_must_leave_a_kernel_ahead_over_all_races)
{
    struct random random = {1};
    struct showing showings[] = {{.races = {laps(1, 20, 0, &random), laps(1, 20, 0, &random)}},
                                 {.races = {laps(0.98, 20, 0, &random), laps(0.995, 20, 0, &random)}}};
    cr_expect_eq(verdict_choose(showings, 2, 0), 0);
    showings[1].races[HEAT] = laps(0.95, 20, 0, &random);
    cr_expect_eq(verdict_choose(showings, 2, 0), 1);
}

Test(verdict, a_clear_runoff_makes_up_for_a_heat_that_was_narrowly_lost)
{
    const struct showing showings[] = {shown(1, 1, 1), shown(1.1, 0.9, 2), shown(1.02, 0.88, 3)};
    cr_expect_eq(verdict_choose(showings, 2, 0), 0);
    cr_expect_eq(verdict_choose(showings, 3, 0), 2);
}

/* The machine flips between two speeds, and the challenger meets the slow one in two laps more. */
Test(verdict, winning_most_laps_is_not_enough_for_a_kernel_that_would_be_stored_as_slower)
{
    struct showing showings[2] = {{.is_crowned = true}};
    for (int i = 0; i < 2; i++) {
        struct timing timing = {.sample_count = 21};
        for (int lap = 0; lap < timing.sample_count; lap++)
            timing.samples[lap] = (lap < 10 + 2 * i ? 1.5 : 1) * (i ? 0.95 : 1);
        timing_summarize(&timing);
        showings[i].races[HEAT] = showings[i].races[RUNOFF] = timing;
    }
    cr_assert(timing_beats(&showings[1].races[RUNOFF], &showings[0].races[RUNOFF]));
    cr_expect_eq(verdict_choose(showings, 2, 0), 0);
}

static void add_race(struct showing *showings, int race, double first, double second)
{
    struct random random = {(uint64_t)race};
    showings[0].races[race] = laps(first, 20, 0.02, &random);
    showings[1].races[race] = laps(second, 20, 0.02, &random);
}

Test(verdict, a_tie_that_the_search_did_not_see_is_contested_until_a_rematch_settles_it)
{
    struct showing showings[] = {shown(1, 1, 1), shown(1.01, 1.01, 2)};
    cr_expect_not(verdict_is_contested(showings, 2, 0));
    showings[0].searched = 1.1;
    showings[1].searched = 0.9;
    cr_expect(verdict_choose(showings, 2, 0) == 0 && verdict_is_contested(showings, 2, 0));
    add_race(showings, RUNOFF + 2, 1.05, 0.9); /* the one before was dropped */
    cr_expect(verdict_choose(showings, 2, 0) == 1 && !verdict_is_contested(showings, 2, 1));
}

Test(verdict, the_search_breaks_a_tie_but_overturns_no_races)
{
    struct showing showings[] = {shown(1, 1, 1), shown(1.02, 1.02, 2), shown(1.01, 0.975, 3)};
    cr_expect_eq(verdict_choose(showings, 3, 0), 0);
    showings[0].searched = 1.1;
    showings[1].searched = showings[2].searched = 1;
    cr_expect_eq(verdict_choose(showings, 2, 0), 0);
    cr_expect_eq(verdict_choose(showings, 3, 0), 2);
    add_race(showings, HEAT, 1, 0.9);
    cr_expect_eq(verdict_choose(showings, 2, 0), 0, "nor does a lucky heat help it");
}

Test(verdict, only_a_rival_that_may_win_contests_a_round)
{
    struct showing showings[] = {shown(1, 1, 1), shown(0.8, 0, 2), shown(0.8, 1.05, 3)};
    cr_expect(!verdict_is_contested(showings, 2, 0) && verdict_is_contested(showings, 3, 0));
    showings[2].is_barred = true;
    cr_expect_not(verdict_is_contested(showings, 3, 0));
}

Test(verdict, one_good_rematch_among_bad_ones_wins_nothing)
{
    struct showing showings[] = {shown(1, 1, 1), shown(1.05, 1.05, 2)};
    add_race(showings, RUNOFF + 1, 1, 0.9);
    cr_expect_eq(verdict_choose(showings, 2, 0), 0);
}

Test(verdict, the_stored_time_is_the_mean_of_the_races_after_the_heat)
{
    struct showing showings[] = {shown(9, 1, 1), shown(9, 1, 2)};
    double runoff = showings[0].races[RUNOFF].seconds;
    cr_expect_eq(verdict_timing(&showings[0]).seconds, runoff);
    add_race(showings, RUNOFF + 2, 2, 2);
    cr_expect_float_eq(verdict_timing(&showings[0]).seconds / runoff, 1.5, 0.05);
}

Test(verdict, a_drift_between_the_races_changes_nothing)
{
    const struct showing showings[] = {shown(1, 2, 1), shown(1.1, 2.2, 2), shown(0.9, 1.8, 3)};
    cr_expect_eq(verdict_choose(showings, 2, 0), 0);
    cr_expect_eq(verdict_choose(showings, 3, 0), 2);
}

Test(verdict, one_that_is_barred_never_wins)
{
    struct showing showings[] = {shown(1, 1, 1), shown(0.5, 0.5, 2), shown(2, 2, 3)};
    showings[1].is_barred = true;
    cr_expect_eq(verdict_choose(showings, 3, 0), 0);
    showings[0].is_barred = true;
    cr_expect_eq(verdict_choose(showings, 3, 0), 2);
    cr_expect_eq(verdict_choose(showings, 2, 0), -1);
}

Test(verdict, few_noisy_laps_never_crown_a_kernel_that_is_a_quarter_slower)
{
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        struct showing showings[3];
        for (int i = 0; i < 3; i++)
            showings[i] = (struct showing){.races[HEAT] = laps(i ? 1.25 : 1, 3, 0.2, &random),
                                           .races[RUNOFF] = laps(i ? 1.25 : 1, 3, 0.2, &random)};
        cr_assert_eq(verdict_choose(showings, 3, 0), 0, "round %d", round);
    }
}

Test(verdict, a_slow_spell_is_when_most_kernels_have_slowed)
{
    const double before[] = {1, 1, 2, 0};
    cr_expect(verdict_is_slow_spell((double[]){1.4, 1.1, 2.8, 1}, before, 4));
    cr_expect_not(verdict_is_slow_spell((double[]){3, 1.1, 2.2, 9}, before, 4), "one had a lucky trial");
    cr_expect_not(verdict_is_slow_spell((double[]){0.5, 0.5, 1, 1}, before, 4), "the search was the slow part");
    cr_expect_not(verdict_is_slow_spell((double[]){9}, before + 3, 1), "there is nothing to compare with");
}
