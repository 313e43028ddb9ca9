/* Whether a near shape's winner holds, on a machine whose speed changes. */
#include "tests/tuner/search/fixture.h"

TestSuite(precedent, .init = fixture_begin, .fini = fixture_end);

/* By then, other kernels have taken all the leaders' places. */
enum { SPEEDS_UP_AT = SEARCH_LEADERS + 6 };

struct story {
    double lag;      /* the time of the near shape's winner, where all others take 1 */
    double slowness; /* of the machine, until it speeds up */
    bool is_lost;    /* that winner can't be timed again */
};

static int trials_to_converge(struct story story)
{
    const struct space *space = space_of(1, 8, 6);
    struct search *search = start(space, "random", 0);
    search_start_like(search, best_point(space));
    int trials = 0;
    while (!search_converged(search)) {
        struct probe *probe = search_next_retiming(search);
        if (probe && probe->is_like && story.is_lost)
            continue;
        trials += !probe;
        probe = probe ? probe : search_next(search);
        search_report(search, probe, (probe->is_like ? story.lag : 1) * (trials < SPEEDS_UP_AT ? story.slowness : 1));
    }
    return trials;
}

Test(precedent, holds_though_the_machine_has_sped_up_since_it_was_timed)
{
    int holding = trials_to_converge((struct story){.lag = 1.05, .slowness = 1.4});
    cr_expect_leq(3 * holding, trials_to_converge((struct story){.lag = 1.5, .slowness = 1.4}));
    cr_expect_leq(3 * holding, trials_to_converge((struct story){.lag = 1.05, .slowness = 1.4, .is_lost = true}));
}

Test(precedent, that_has_failed_saves_no_trials_however_often_it_is_timed)
{
    cr_expect_eq(trials_to_converge((struct story){.lag = 1.5, .slowness = 1}),
                 trials_to_converge((struct story){.lag = 1.5, .slowness = 1, .is_lost = true}));
}

Test(precedent, is_the_default_where_the_near_winner_gives_the_same_kernel)
{
    const struct space *space = space_of(1, 8, 6);
    struct search *search = start(space, "random", 0);
    search_start_like(search, best_point(space));
    struct probe *by_default = search_next(search), *like = search_next(search);
    search_identify(search, by_default, 1);
    search_report(search, by_default, 1);
    cr_expect_not(by_default->is_precedent);
    search_identify(search, like, 1);
    cr_expect(by_default->is_precedent);
}

Test(precedent, leaves_the_default_many_of_the_first_trials)
{
    enum { TRIALS = 20, SEEDS = 10 };
    const struct space *space = space_of(1, 8, 6);
    int around_default = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct search *search = start(space, "bayes", seed);
        search_start_like(search, best_point(space));
        for (int i = 0; i < TRIALS; i++) {
            struct probe *probe = search_next(search);
            search_report(search, probe, time_of(space, probe->point));
            around_default += space_changes(space, probe->point, space->default_point)
                              < space_changes(space, probe->point, best_point(space));
        }
    }
    cr_expect_geq(3 * around_default, TRIALS * SEEDS, "%d", around_default);
}
