/* Telling gains from noise and drift. */
#include <math.h>

#include "tests/tuner/search/fixture.h"

TestSuite(standings, .init = fixture_begin, .fini = fixture_end);

/* Tries so many new probes, which take 3, and makes the retimings that are asked for, all at this pace. The default
 * takes 1. Returns the retimings. */
static int go_on(struct search *search, int trials, double pace, const struct probe *rival, double rival_seconds)
{
    int retimings = 0;
    for (int trial = 0; trial < trials; trial++) {
        search_report(search, search_next(search), 3 * pace);
        for (struct probe *probe; (probe = search_next_retiming(search)); retimings++)
            search_report(search, probe, pace * (probe->is_start ? 1 : probe == rival ? rival_seconds : 3));
    }
    return retimings;
}

static struct search *begin(void)
{
    struct search *search = start(space_of(1, 8, 6), "random", 0);
    search_report(search, search_next(search), 1);
    return search;
}

Test(standings, a_fast_kernel_whose_first_timing_was_held_up_takes_the_lead)
{
    struct search *search = begin();
    struct probe *rival = search_next(search);
    search_report(search, rival, 1.04);
    go_on(search, 4, 1, rival, 0.9);
    cr_expect_eq(rival->seconds, 0.9);
    cr_expect_eq(search_time_to_beat(search), 0.9);
}

Test(standings, times_are_corrected_when_the_machine_stays_slow_but_not_for_a_burst)
{
    for (int trials = 20; trials <= 200; trials *= 10) {
        struct search *search = begin();
        go_on(search, 40, 1, NULL, 0);
        go_on(search, trials, 1.3, NULL, 0);
        struct probe *probe = search_next(search);
        search_report(search, probe, 1.17);
        cr_expect_float_eq(probe->seconds, trials == 200 ? 0.9 : 1.17, 1e-9, "after %d", trials);
    }
}

Test(standings, a_kernel_timed_as_the_machine_recovers_does_not_keep_the_lead)
{
    struct search *search = begin();
    go_on(search, 40, 1, NULL, 0);
    go_on(search, 200, 1.5, NULL, 0);
    struct probe *lucky = search_next(search);
    search_report(search, lucky, 1.2);
    cr_expect_lt(lucky->seconds, 1);
    go_on(search, 40, 1, lucky, 1.2);
    cr_expect_eq(lucky->seconds, 1.2);
    cr_expect_eq(search_time_to_beat(search), 1);
}

Test(standings, the_default_is_not_left_behind_by_a_machine_that_speeds_up)
{
    struct search *search = begin();
    for (int trial = 0; trial < 3 * SEARCH_LEADERS; trial++) {
        double pace = trial < 2 * SEARCH_LEADERS ? 1 : 0.9;
        for (struct probe *probe = search_next(search); probe; probe = search_next_retiming(search))
            search_report(search, probe, pace * (probe->is_start ? 1 : 0.99));
    }
    cr_expect_eq(search_first_seconds(search), 0.9);
}

Test(standings, a_steady_machine_gets_few_retimings)
{
    int retimings = go_on(begin(), 200, 1, NULL, 0);
    cr_expect(retimings > 0 && retimings <= 200 / 6, "%d", retimings);
}

Test(standings, a_leader_that_fails_when_timed_again_is_dropped_for_good)
{
    struct search *search = begin();
    struct probe *rival = search_next(search);
    search_report(search, rival, 0.5);
    search_report(search, rival, INFINITY);
    search_report(search, rival, 0.5);
    cr_expect(isinf(rival->seconds));
    cr_expect_eq(search_time_to_beat(search), 1);
}
