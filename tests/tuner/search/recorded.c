/* The default strategy on real spaces, with their recorded noise. Replays depend on no clock. */
#include "base/integer.h"
#include "bench/search/fit.h"
#include "bench/search/replay.h"
#include "tests/tuner/search/fixture.h"

TestSuite(recorded, .init = fixture_begin, .fini = fixture_end);

enum { SEEDS = 8 };

static const struct recording *load(const char *name)
{
    struct recording *recording = ARENA_NEW(arena, struct recording, 1);
    const char *path = arena_format(arena, SOURCE_DIR "/bench/search/recordings/%s.json", name);
    cr_assert(recording_read(arena, path, recording, &error), "%s", error.message);
    return recording;
}

static int total_trials(struct replay_setup setup)
{
    int trials = 0;
    for (setup.seed = 0; setup.seed < SEEDS; setup.seed++)
        trials += replay_run(arena, &setup).trials;
    return trials;
}

/* The shipped prior was fitted to every recording, so it would flatter the search on any of them. */
static const char *const TEACHERS[] = {"softmax", "column-sum", "argmax", "concat", "layer-norm", "sigmoid"};

static const struct recording *load_teachers(void)
{
    struct recording *recordings = ARENA_NEW(arena, struct recording, COUNT_OF(TEACHERS));
    for (int i = 0; i < COUNT_OF(TEACHERS); i++)
        recordings[i] = *load(TEACHERS[i]);
    return recordings;
}

Test(recorded, bayes_needs_a_fifth_of_the_trials_of_random_search)
{
    static const char *const names[] = {"product", "transpose"};
    const struct prior *prior = fit_prior(arena, load_teachers(), COUNT_OF(TEACHERS), "");
    int bayes = 0, random = 0;
    for (int i = 0; i < 2; i++) {
        const struct recording *recording = load(names[i]);
        bayes += total_trials((struct replay_setup){recording, &strategy_bayes, .prior = prior});
        random += total_trials((struct replay_setup){recording, .strategy = &strategy_random});
    }
    cr_expect_lt(5 * bayes, random, "%d and %d", bayes, random);
}

Test(recorded, a_prior_from_other_expressions_saves_trials_and_a_wrong_one_still_beats_random_search)
{
    const struct recording *recordings = load_teachers();
    int right = 0, none = 0, wrong = 0, random = 0;
    for (const struct recording *judged = recordings; judged < recordings + 4; judged++) {
        const struct prior *prior = fit_prior(arena, recordings, COUNT_OF(TEACHERS), judged->expression);
        const struct prior empty = fit_scale(prior, 0), reversed = fit_scale(prior, -1);
        right += total_trials((struct replay_setup){judged, &strategy_bayes, .prior = prior});
        none += total_trials((struct replay_setup){judged, &strategy_bayes, .prior = &empty});
        wrong += total_trials((struct replay_setup){judged, &strategy_bayes, .prior = &reversed});
        random += total_trials((struct replay_setup){judged, .strategy = &strategy_random});
    }
    cr_expect(right < none && 2 * wrong < random, "%d, %d, %d and %d", right, none, wrong, random);
}

/* A late gain starts the patience again, so only the mean of the trials has a bound. The recording is noisy enough to
 * get the most patience. */
Test(recorded, it_stops_by_itself_near_the_best)
{
    struct replay_setup setup = {load("softmax"), &strategy_bayes, .to_convergence = true};
    int trials = 0;
    for (; setup.seed < SEEDS; setup.seed++) {
        struct replay_result result = replay_run(arena, &setup);
        cr_expect_leq(result.slowness, REPLAY_NEAR, "%g after %d", result.slowness, result.trials);
        trials += result.trials;
    }
    cr_expect_leq(trials, 2.5 * 220 * SEEDS, "%d", trials);
}

/* In the other runs, a burst of noise hides that the near shape's winner holds. */
Test(recorded, a_near_shape_mostly_needs_a_third_of_the_trials)
{
    struct replay_setup first = {load("softmax-near"), &strategy_bayes, .to_convergence = true};
    struct replay_setup second = {load("softmax"), &strategy_bayes, .to_convergence = true};
    int alone = total_trials(second), short_runs = 0;
    for (; second.seed < SEEDS; first.seed = ++second.seed) {
        struct replay_result like = replay_run(arena, &first);
        second.like = &like;
        struct replay_result result = replay_run(arena, &second);
        cr_expect_leq(result.slowness, REPLAY_NEAR);
        short_runs += 3 * result.trials * SEEDS <= alone;
    }
    cr_expect_gt(short_runs, SEEDS / 2);
}
