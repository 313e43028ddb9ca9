/* Whether a near shape's winner holds, on a machine whose speed changes. */
#include <math.h>

#include "tests/tuner/search/fixture.h"

TestSuite(precedent, .init = fixture_begin, .fini = fixture_end);

/* By then, other kernels have taken all the leaders' places. */
enum { SPELL_BEGINS = SEARCH_LEADERS + 6 };

struct story {
    double lag;      /* the time of the near shape's winner, where all others take 1 */
    int fast_trials; /* how long a spell lasts in which the machine is faster */
    bool is_lost;    /* that winner can't be timed again */
};

static int duels;

static struct search *start_like(const struct space *space)
{
    struct search *search = start(space, "random", 0);
    search_start_like(search, best_point(space));
    return search;
}

static int trials_to_converge(struct story story)
{
    struct search *search = start_like(space_of(1, 8, 6));
    int trials = 0;
    for (duels = 0; !search_converged(search);) {
        struct probe *probe = search_next_retiming(search);
        if (probe && probe->is_like && story.is_lost)
            continue;
        duels += probe && probe->is_like && trials > SEARCH_LEADERS + 1;
        bool is_fast =
            (story.fast_trials > 1 || !probe) && trials >= SPELL_BEGINS && trials - SPELL_BEGINS < story.fast_trials;
        trials += !probe;
        probe = probe ? probe : search_next(search);
        search_report(search, probe, (probe->is_like ? story.lag : 1) * (is_fast ? 0.7 : 1));
    }
    return trials;
}

Test(precedent, holds_though_the_machine_has_sped_up_for_good_or_for_one_trial)
{
    for (int fast = 1; fast <= 1000; fast *= 1000) {
        int holding = trials_to_converge((struct story){.lag = 1.05, .fast_trials = fast});
        cr_expect_leq(3 * holding, trials_to_converge((struct story){.lag = 1.5, .fast_trials = fast}));
        cr_expect_leq(3 * holding, trials_to_converge((struct story){1.05, fast, .is_lost = true}));
    }
}

Test(precedent, that_has_failed_saves_no_trials_and_fights_five_duels_after_each_gain)
{
    int without_duels = trials_to_converge((struct story){.lag = 1.5, .is_lost = true});
    cr_expect_eq(trials_to_converge((struct story){.lag = 1.5}), without_duels);
    cr_expect_eq(duels, 0);
    trials_to_converge((struct story){.lag = 1.5, .fast_trials = 1000});
    cr_expect_eq(duels, 5);
}

/* The winners of five near shapes take as long as the default, and come before the record's own best. */
Test(precedent, does_not_hold_by_duels_with_the_default_while_a_faster_kernel_is_recalled)
{
    const struct space *space = space_of(1, 8, 6);
    struct search *search = start(space, "random", 0);
    for (int value = 1; value <= 5; value++)
        search_start_like(search, (int[8]){5, 5, value});
    search_start_from(search, best_point(space));
    search_recall(search, best_point(space), 1, 1, false);
    int trials = 0;
    while (!search_converged(search)) {
        struct probe *probe = search_next_retiming(search);
        trials += !probe;
        probe = probe ? probe : search_next(search);
        search_report(search, probe, probe->is_recalled ? 1 : probe->is_like ? 1.55 : 1.5);
    }
    cr_expect_geq(trials, trials_to_converge((struct story){.lag = 1.55}) - 1);
}

Test(precedent, holds_though_an_earlier_run_has_tried_it)
{
    const struct space *space = space_of(1, 8, 6);
    struct search *search = start_like(space);
    search_recall(search, best_point(space), 1, 1, false);
    int trials = 0;
    for (; !search_converged(search); trials++)
        search_report(search, search_next(search), 1);
    cr_expect_eq(trials, trials_to_converge((struct story){.lag = 1}));
}

Test(precedent, passes_on_from_a_kernel_that_fails_or_is_given_up)
{
    struct search *search = search_create(arena, space_of(1, 8, 6), "random", 0);
    struct probe *likes[3];
    for (int i = 0; i < 3; i++)
        search_start_like(search, (int[8]){i});
    for (int i = 0; i < 3; i++)
        search_report(search, likes[i] = search_next(search), 1 + i);
    search_report(search, likes[0], INFINITY);
    cr_expect(!likes[0]->is_precedent && likes[1]->is_precedent);
    search_release(search, likes[1]);
    cr_expect(!likes[1]->is_precedent && likes[2]->is_precedent);
}

Test(precedent, is_the_default_where_the_near_winner_gives_the_same_kernel)
{
    struct search *search = start_like(space_of(1, 8, 6));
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
