/* What every strategy promises, and what each adds. */
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "base/map.h"
#include "bench/search/recording.h"
#include "tests/tuner/search/fixture.h"

TestSuite(search, .init = fixture_begin, .fini = fixture_end);

/* The trials that it takes to come within 5% of the best, with `width` of them out at a time. */
static int trials_to_near_best(const struct space *space, const char *strategy, uint64_t seed, int width, int most)
{
    struct search *search = start(space, strategy, seed);
    struct probe **out = ARENA_NEW(arena, struct probe *, width);
    for (int trials = 0; trials < most; trials++) {
        for (int i = 0; i < width && trials % width == 0; i++)
            out[i] = search_next(search);
        struct probe *probe = out[trials % width];
        search_report(search, probe, time_of(space, probe->point));
        if (probe->seconds <= 1.05)
            return trials + 1;
    }
    return most;
}

Test(search, every_strategy_gives_each_point_once_and_the_start_first)
{
    const struct space *space = space_of(2, 4, 3);
    const int first[] = {2, 0, 1, 1};
    for (int strategy = 0; strategy < strategy_count(); strategy++) {
        struct search *search = search_create(arena, space, strategy_name(strategy), 3);
        search_start_from(search, first);
        search_start_from(search, first);
        struct map seen = {.arena = arena};
        int count = 0;
        for (struct probe *probe; (probe = search_next(search)); count++) {
            cr_assert(count > 0 || memcmp(probe->point, first, sizeof first) == 0);
            *map_slot(&seen, probe->point, sizeof first) = probe;
            search_report(search, probe, count % 7 == 3 ? INFINITY : time_of(space, probe->point));
        }
        cr_expect(count == 81 && seen.count == 81, "%s gave %d", strategy_name(strategy), count);
    }
}

Test(search, a_space_without_choices_has_one_point)
{
    for (int strategy = 0; strategy < strategy_count(); strategy++) {
        struct search *search = start(space_of(1, 0, 1), strategy_name(strategy), 0);
        search_report(search, search_next(search), 1);
        cr_expect_null(search_next(search));
    }
}

Test(search, takes_a_small_space_whole_and_models_a_large_one)
{
    cr_expect_str_eq(search_strategy(start(space_of(1, 3, 3), NULL, 0)), "exhaustive");
    cr_expect_str_eq(search_strategy(start(space_of(1, 6, 3), NULL, 0)), "bayes");
}

static uint64_t sequence_of(uint64_t seed)
{
    const struct space *space = space_of(1, 8, 6);
    struct search *search = start(space, NULL, seed);
    uint64_t hash = 0;
    for (int i = 0; i < 50; i++) {
        struct probe *probe = search_next(search);
        hash = hash_bytes(hash, probe->point, 8 * sizeof(int));
        search_report(search, probe, time_of(space, probe->point));
    }
    return hash;
}

Test(search, a_seed_decides_the_sequence)
{
    cr_expect_eq(sequence_of(1), sequence_of(1));
    cr_expect_neq(sequence_of(1), sequence_of(2));
}

Test(search, evolve_and_bayes_need_a_fifth_of_the_trials_of_random_search)
{
    for (int groups = 1; groups <= 3; groups += 2)
        for (int width = 1; width <= 10; width += 9) {
            const struct space *space = space_of(groups, 6 + 2 * groups, 6);
            int evolve = 0;
            int bayes = 0;
            int random = 0;
            for (uint64_t seed = 0; seed < 4; seed++) {
                bayes += trials_to_near_best(space, "bayes", seed, width, 2000);
                evolve += trials_to_near_best(space, "evolve", seed, width, 2000);
                random += trials_to_near_best(space, "random", seed, width, 2000);
            }
            cr_expect(5 * evolve < random && 5 * bayes < random, "%d groups, %d at a time: %d, %d and %d", groups,
                      width, evolve, bayes, random);
        }
}

Test(search, evolve_combines_gains_that_were_found_side_by_side)
{
    const struct space *space = space_of(3, 12, 8);
    struct search *search = start(space, "evolve", 0);
    struct probe *origin = search_next(search);
    search_report(search, origin, 10);
    struct probe *gains[2] = {NULL};
    int changed[2] = {-1, -1};
    for (int found = 0; found < 2;) {
        struct probe *probe = search_next(search);
        int changes = 0;
        for (int i = 0; i < space->choice_count; i++)
            if (probe->point[i] != origin->point[i]) {
                changed[found] = i;
                changes++;
            }
        if (changes == 1 && changed[0] != changed[1])
            gains[found++] = probe;
    }
    search_report(search, gains[0], 9);
    search_report(search, gains[1], 8);
    const int *next = search_next(search)->point;
    cr_expect(next[changed[0]] == gains[0]->point[changed[0]] && next[changed[1]] == gains[1]->point[changed[1]]);
}

Test(search, converges_near_the_best_and_not_before)
{
    const struct space *space = space_of(1, 8, 6);
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct search *search = start(space, NULL, seed);
        double best = INFINITY;
        int trials = 0;
        for (; !search_converged(search) && trials < 1000; trials++) {
            struct probe *probe = search_next(search);
            search_report(search, probe, time_of(space, probe->point));
            best = fmin(best, probe->seconds);
        }
        cr_expect(trials < 1000 && best < 1.1, "seed %d: %g after %d trials", (int)seed, best, trials);
    }
}

Test(search, ends_when_new_points_give_only_old_kernels)
{
    struct search *search = start(space_of(1, 10, 8), NULL, 0);
    search_report(search, search_next(search), 1);
    int repeats = 0;
    for (; repeats < 10000 && search_next(search); repeats++)
        search_report_repeat(search);
    cr_expect_lt(repeats, 1000);
}

/* Returns the trials, and gives no retiming. */
static int converge(struct search *search, const struct space *space)
{
    int trials = 0;
    for (; !search_converged(search); trials++) {
        struct probe *probe = search_next(search);
        search_report(search, probe, time_of(space, probe->point));
    }
    return trials;
}

Test(search, a_near_shape_shortens_the_search_only_if_its_winner_holds)
{
    const struct space *space = space_of(1, 8, 6);
    int poor[8];
    for (int i = 0; i < 8; i++)
        poor[i] = best_point(space)[i] < 3 ? 5 : 0;
    struct search *near = start(space, NULL, 0), *far = start(space, NULL, 0), *misled = start(space, NULL, 0);
    search_start_like(near, best_point(space));
    search_start_from(far, best_point(space));
    search_start_like(misled, poor);
    int shortest = converge(near, space);
    cr_expect_leq(3 * shortest, converge(far, space));
    cr_expect_leq(3 * shortest, converge(misled, space));
}

Test(search, starts_from_the_runners_up_of_a_near_shape_that_differ_most)
{
    const struct space *space = space_of(1, 4, 6);
    static const int winner[] = {0, 0, 0, 0}, single[] = {1, 0, 0, 0}, half[] = {2, 2, 0, 0}, whole[] = {3, 3, 3, 3},
                     beside_whole[] = {3, 3, 3, 4};
    const int *const others[] = {winner, single, half, whole, beside_whole}, *const expected[] = {winner, whole, half};
    struct search *search = search_create(arena, space, NULL, 0);
    search_start_like(search, winner);
    search_start_like_others(search, others, COUNT_OF(others));
    for (int i = 0; i < COUNT_OF(expected); i++)
        cr_expect_arr_eq(search_next(search)->point, expected[i], sizeof winner);
    cr_expect_not(search_next(search)->is_start);
}

Test(search, a_runner_up_with_another_block_comes_before_those_that_differ_in_more)
{
    const struct space *space = space_of(1, 4, 6);
    ((struct choice *)space->choices)[0].name = "v0.block";
    static const int winner[] = {0, 0, 0, 0}, block[] = {1, 0, 0, 0}, rest[] = {0, 3, 3, 3};
    struct search *search = search_create(arena, space, "random", 0);
    search_start_like(search, winner);
    search_start_like_others(search, (const int *const[]){rest, block}, 2);
    search_next(search);
    cr_expect_arr_eq(search_next(search)->point, block, sizeof block);
}

/* The trials until it converges, where no other kernel is as fast as the default, and the winner of a near shape is
 * `lag` times slower. */
static int trials_after_like(double lag, double limit)
{
    const struct space *space = space_of(1, 8, 6);
    struct search *search = start(space, "random", 0);
    search_start_like(search, best_point(space));
    search_set_limit(search, limit);
    int trials = 0;
    for (; !search_converged(search); trials++)
        search_report(search, search_next(search), trials == 0 ? 1 : trials == 1 ? lag : 2);
    return trials;
}

Test(search, goes_on_for_longer_the_further_a_near_winner_is_behind_and_the_best_from_the_limit)
{
    cr_expect_lt(trials_after_like(1.02, 1), trials_after_like(1.02, 0));
    cr_expect_lt(trials_after_like(1.02, 0), trials_after_like(1.18, 0));
    cr_expect_lt(trials_after_like(1.18, 0), trials_after_like(1.5, 0));
}

/* The trials until it converges, where all kernels tie, and every other timing takes so many times as long. */
static int trials_with_noise(double slowness)
{
    struct search *search = start(space_of(1, 8, 6), "random", 0);
    int trials = 0;
    for (int timings = 0; !search_converged(search); timings++) {
        struct probe *probe = search_next_retiming(search);
        trials += !probe;
        search_report(search, probe ? probe : search_next(search), timings % 2 ? slowness : 1);
    }
    return trials;
}

Test(search, is_more_patient_on_a_noisy_machine_but_not_without_end)
{
    cr_expect_eq(trials_with_noise(1.02), trials_with_noise(1));
    cr_expect_gt(trials_with_noise(1.5), 1.5 * trials_with_noise(1));
    cr_expect_lt(trials_with_noise(100), 3 * trials_with_noise(1));
}

Test(search, recalled_points_are_not_given_again_but_for_starts)
{
    const struct space *space = space_of(2, 4, 3);
    for (int strategy = 0; strategy < strategy_count(); strategy++) {
        struct search *search = start(space, strategy_name(strategy), 0);
        int point[4] = {0}, given = 0;
        for (uint64_t kernel = 0; point[0] < 2; space_next(space, point))
            search_recall(search, point, kernel++, point[1] == 1 ? INFINITY : time_of(space, point), true);
        for (struct probe *probe; (probe = search_next(search)); given++) {
            cr_assert(given == 0 ? probe->is_start : probe->point[0] == 2);
            search_report(search, probe, time_of(space, probe->point));
        }
        cr_expect_eq(given, 1 + 27, "%s", strategy_name(strategy));
    }
}

Test(search, learns_from_more_recalled_trials_than_its_model_holds)
{
    const struct space *space = space_of(1, 8, 6);
    struct search *search = search_create(arena, space, NULL, 0);
    struct random random = {0};
    double recalled = INFINITY, found = INFINITY;
    for (uint64_t kernel = 0; kernel < 500; kernel++) {
        int point[8];
        space_sample(space, &random, point);
        search_recall(search, point, kernel, time_of(space, point), false);
        recalled = fmin(recalled, time_of(space, point));
    }
    cr_expect_eq(search_stall(search), 0);
    for (int trial = 0; trial < 10; trial++) {
        struct probe *probe = search_next(search);
        search_report(search, probe, time_of(space, probe->point));
        found = fmin(found, probe->seconds);
    }
    cr_expect_lt(found, recalled);
}

Test(search, is_at_the_limit_only_when_its_best_is_there_and_has_stayed)
{
    struct search *search = start(space_of(1, 8, 6), NULL, 0);
    search_set_limit(search, 1);
    search_report(search, search_next(search), 1.02);
    cr_expect_not(search_at_limit(search));
    for (int trial = 0; trial < 30; trial++)
        search_report(search, search_next(search), 2);
    cr_expect(search_at_limit(search));
    search_set_limit(search, 0.8);
    cr_expect_not(search_at_limit(search));
    search_set_limit(search, 0);
    cr_expect_not(search_at_limit(search));
}

Test(search, the_default_strategy_gains_in_a_gpu_space_too)
{
    const struct target gpu = {.arch = ARCH_X86_64, .level = LEVEL_BASELINE, .cpu = "sm_90", .threads = 1, .gpu = 90};
    const struct space *space = recording_space(arena, "softmax(x, -1)", "x=4096x1000", &gpu, &error);
    cr_assert(space && space_size(space) > 1000);
    struct search *search = start(space, NULL, 0);
    double first = time_of(space, space->default_point);
    for (int trial = 0; trial < 80; trial++) {
        struct probe *probe = search_next(search);
        search_report(search, probe, time_of(space, probe->point));
    }
    cr_expect_lt(search_time_to_beat(search) - 1, (first - 1) / 2, "%g from %g", search_time_to_beat(search), first);
}

/* Holds the first probe throughout, as a campaign holds its leaders. */
Test(search, a_long_search_reuses_released_probes_and_no_others)
{
    enum { SETTLED = 1300, TRIALS = 2500, MOST_BYTES_A_TRIAL = 32 };
    const struct space *space = space_of(2, 6, 6);
    for (int strategy = 0; strategy < strategy_count(); strategy++) {
        struct arena *own = arena_create();
        struct search *search = search_create(own, space, strategy_name(strategy), 1);
        struct probe *held = search_next(search), *probe;
        const int *point = arena_copy(arena, held->point, 6, sizeof *point);
        struct map seen = {.arena = arena};
        size_t settled = 0;
        double best = INFINITY;
        for (int trial = 0; trial < TRIALS && (probe = search_next(search)); trial++) {
            *map_slot(&seen, probe->point, 6 * sizeof(int)) = probe;
            search_identify(search, probe, (uint64_t)trial / 2);
            search_report(search, probe, time_of(space, probe->point));
            best = fmin(best, probe->seconds);
            search_release(search, probe);
            settled = trial == SETTLED ? arena_bytes(own) : settled;
        }
        cr_expect(seen.count == TRIALS && search_time_to_beat(search) == best, "%s", strategy_name(strategy));
        cr_expect(memcmp(held->point, point, 6 * sizeof *point) == 0 && held->seconds == 0);
        cr_expect_leq(arena_bytes(own) - settled, MOST_BYTES_A_TRIAL * (TRIALS - SETTLED), "%s: %zu",
                      strategy_name(strategy), arena_bytes(own) - settled);
        arena_destroy(own);
    }
}
