/* What is checked and timed, and how times are compared. The times here are made up, and no clock is read. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "base/random.h"
#include "measure/cases.h"
#include "measure/checker.h"
#include "measure/cost.h"
#include "measure/stopwatch.h"
#include "measure/worker/load.h"
#include "measure/worker/siblings.h"
#include "measure/workset.h"
#include "ops/workload.h"
#include "tests/support/fixture/fixture.h"

TestSuite(checking, .init = fixture_begin, .fini = fixture_end);
TestSuite(workset, .init = fixture_begin, .fini = fixture_end);

static const struct graph *parse(const char *expr, const char *inputs, const char *dims)
{
    const struct graph *graph = graph_parse(arena, expr, inputs, dims, &error);
    cr_assert(graph, "%s", error.message);
    return graph;
}

/* A kernel of one chunk, which is whatever `body` is. */
static void (*body)(void *const *tensors);
static int calls;

static int32_t plan(const int64_t *sizes, struct tensortune_needs *needs)
{
    (void)sizes;
    *needs = (struct tensortune_needs){.phases = 1, .threads = 1};
    return TENSORTUNE_OK;
}

static int64_t chunks(const int64_t *sizes, int64_t phase)
{
    (void)sizes, (void)phase;
    return 1;
}

static int32_t run(void *const *tensors, const int64_t *sizes, void *scratch, void *local, int64_t phase, int64_t chunk)
{
    (void)sizes, (void)scratch, (void)local, (void)phase, (void)chunk;
    body(tensors);
    calls++;
    return TENSORTUNE_OK;
}

static const struct tensortune_code CODE = {plan, chunks, run};

static bool passes(const struct graph *graph, void (*kernel)(void *const *), bool thoroughly)
{
    struct checker *checker = checker_create(graph, NULL, INPUTS_ORDINARY, 1, &error);
    cr_assert(checker, "%s", error.message);
    body = kernel;
    bool right = (thoroughly ? checker_check_thoroughly : checker_check)(checker, &CODE, &error);
    checker_destroy(checker);
    return right;
}

static void do_nothing(void *const *tensors)
{
    (void)tensors;
}

static void shrink(void *const *tensors)
{
    *(float *)tensors[0] *= 0x1p-6F;
}

static void exp_by_turns(void *const *tensors)
{
    float exact = expf(*(float *)tensors[0]);
    *(float *)tensors[1] = calls % 2 ? nextafterf(exact, 0) : exact;
}

Test(checking, an_unwritten_output_of_any_type_is_wrong)
{
    static const char *const exprs[] = {"x > 0", "x == x", "x != x", "astype(x, uint8) * 0", "argmax(x)", "x * nan"};
    for (int i = 0; i < COUNT_OF(exprs); i++)
        cr_expect_not(passes(parse(exprs[i], "x=1", NULL), do_nothing, false), "%s", exprs[i]);
}

Test(checking, every_call_starts_from_the_original_of_an_updated_input)
{
    const struct graph *graph = parse("x[...] = x * 0.015625", "x=1", NULL);
    cr_expect(passes(graph, shrink, true), "%s", error.message);
    cr_expect_not(passes(graph, do_nothing, false));
}

Test(checking, a_finalist_must_give_the_same_bits_each_time)
{
    const struct graph *graph = parse("exp(x)", "x=1", NULL);
    cr_expect(passes(graph, exp_by_turns, false), "%s", error.message);
    cr_expect_not(passes(graph, exp_by_turns, true));
    cr_expect(strstr(error.message, "other bits"), "%s", error.message);
}

static const char *describe_cases(const char *expr, const char *inputs, const char *dims)
{
    const struct graph *graph = parse(expr, inputs, dims);
    struct case_list list = cases_plan(arena, graph);
    struct text text = {.arena = arena};
    for (int i = 0; i < list.count; i++)
        if (list.cases[i].named)
            text_printf(&text, " %d", (int)list.cases[i].named[0]);
        else
            text_printf(&text, "%c", "ONEZT"[list.cases[i].kind]);
    return text_string(&text);
}

Test(checking, a_large_workload_gets_fewer_cases)
{
    cr_expect_str_eq(describe_cases("x + 1", "x=n,8", "n=100"), "ONETZ 1 0 7 67 -1 101 203 99");
    cr_expect_str_eq(describe_cases("x + 1", "x=100:int8", NULL), "OETZ");
    cr_expect_str_eq(describe_cases("x + 1", "x=n,8", "n=10000000"), "ON 1 0 7 67 -1");
    cr_expect_str_eq(describe_cases("x.T", "x=10000,10000", NULL), "O");
}

Test(checking, limits_follow_the_workload)
{
    const struct graph *small = parse("x + 1", "x=100", NULL), *large = parse("x + 1", "x=100000000", NULL);
    struct host host = {.target.threads = 2, .memory_bytes = INT64_C(1) << 30};
    cr_expect_gt(cost_timeout(large, &host, 0), cost_timeout(large, &host, 0.01));
    cr_expect_gt(cost_timeout(large, &host, 0.01), cost_timeout(small, &host, 0.01));
    cr_expect_gt(cost_capacity(small, CACHE_HOT, &host, &error), cost_capacity(small, CACHE_COLD, &host, &error));
    cr_expect_eq(cost_capacity(large, CACHE_HOT, &host, &error), 0);
    cr_expect(error.kind == ERROR_INPUT && strstr(error.message, "1.1 GB is available"), "%s", error.message);
}

enum { COPIES = 10 };
static float least_seen = 1;
static void *addresses[2 * COPIES];

static void shrink_and_watch(void *const *tensors)
{
    least_seen = fminf(least_seen, *(float *)tensors[0]);
    shrink(tensors);
}

static void note_address(void *const *tensors)
{
    cr_expect((uintptr_t)tensors[0] % 64 == 0 && (uintptr_t)tensors[1] % 64 == 0 && *(float *)tensors[0] == 1);
    addresses[calls] = tensors[0];
}

static void run_workset(const char *expr, int64_t rotation_bytes, void (*kernel)(void *const *), int count)
{
    float one = 1;
    struct workset *workset = workset_create(parse(expr, "x=1", NULL), (void *[]){&one}, rotation_bytes, &error);
    cr_assert(workset);
    body = kernel;
    workset_calibrate(workset, &CODE);
    calls = 0;
    cr_expect_gt(workset_run(workset, &CODE, count), 0);
    cr_expect_eq(calls, count);
    workset_destroy(workset);
}

Test(workset, keeps_updated_inputs_from_drifting_into_subnormals)
{
    run_workset("x[...] = x * 0.015625", 0, shrink_and_watch, 1000);
    run_workset("x[...] = x * 0.015625", 1000, shrink_and_watch, 1000);
    cr_expect_gt(least_seen, 0x1p-60F);
}

Test(workset, cold_copies_far_outgrow_the_caches)
{
    static const int64_t megabytes[][2] = {{2, 64}, {34, 408}, {128, 512}, {400, 800}};
    for (int i = 0; i < COUNT_OF(megabytes); i++)
        cr_expect_eq(cost_rotation_bytes(&(struct host){.all_cache_bytes = megabytes[i][0] << 20}),
                     megabytes[i][1] << 20);
}

Test(workset, uses_every_cold_copy_before_any_again)
{
    run_workset("x + 1", COPIES * 256, note_address, 2 * COPIES);
    for (int i = 0; i < COPIES; i++) {
        cr_expect_eq(addresses[i], addresses[i + COPIES]);
        for (int k = 0; k < i; k++)
            cr_expect_neq(addresses[i], addresses[k]);
    }
}

Test(workset, moves_through_many_places_with_the_same_inputs)
{
    float one = 1;
    void *inputs[] = {&one};
    struct workset *workset = workset_create(parse("x + 1", "x=1", NULL), inputs, 0, &error);
    body = note_address;
    for (int i = 0; i <= WORKSET_MOST_PLACES; i++) {
        workset_run(workset, &CODE, 1);
        workset_move(workset);
    }
    cr_expect_eq(addresses[WORKSET_MOST_PLACES], addresses[0]);
    for (int i = 0; i < WORKSET_MOST_PLACES; i++)
        for (int k = 0; k < i; k++)
            cr_expect_neq(addresses[i], addresses[k]);
    workset_destroy(workset);
}

Test(workset, updated_inputs_do_not_drift_over_many_moves)
{
    float one = 1;
    void *inputs[] = {&one};
    struct workset *workset = workset_create(parse("x[...] = x * 0.015625", "x=1", NULL), inputs, 0, &error);
    body = shrink_and_watch;
    workset_calibrate(workset, &CODE);
    for (int i = 0; i < 20 * WORKSET_MOST_PLACES; i++) {
        workset_run(workset, &CODE, 3);
        workset_move(workset);
    }
    cr_expect_gt(least_seen, 0x1p-60F);
    workset_destroy(workset);
}

static void note_any_address(void *const *tensors)
{
    addresses[calls] = tensors[0];
}

/* Whether calls meet the same two addresses after a move as before. */
static bool stays(const char *shape, int64_t rotation_bytes)
{
    void *inputs[] = {arena_alloc(arena, 5000000, sizeof(float))};
    struct workset *workset = workset_create(parse("x + 1", shape, NULL), inputs, rotation_bytes, &error);
    body = note_any_address;
    calls = 0;
    workset_run(workset, &CODE, 2);
    workset_move(workset);
    workset_run(workset, &CODE, 2);
    workset_destroy(workset);
    return addresses[2] == addresses[0] && addresses[3] == addresses[1];
}

Test(workset, cold_copies_and_large_tensors_stay_where_they_are)
{
    cr_expect(stays("x=1", 512) && stays("x=5000000", 0) && !stays("x=1", 0));
}

/* A machine on which contestants take known times, with noise, and which slows down as it goes. */
struct machine {
    double seconds[3];
    double noise, drift, interruption;
    struct random random;
    double now;
    int64_t calls, batches;
};

static double run_on(void *context, int contestant, int64_t count)
{
    struct machine *machine = context;
    double seconds = (double)count * machine->seconds[contestant] * (1 + machine->drift * machine->now)
                     * (1 + machine->noise * random_unit(&machine->random));
    seconds += machine->batches++ % 4 == 0 ? machine->interruption : 0;
    machine->calls += count;
    machine->now += seconds;
    return seconds;
}

static bool time_on(struct machine *machine, double to_beat, struct timing *timing)
{
    return stopwatch_trial(&(struct stopwatch){.run = run_on, .context = machine}, to_beat, timing);
}

Test(stopwatch, times_a_tiny_kernel_in_batches_within_a_millisecond)
{
    struct machine machine = {.seconds = {20e-9}};
    struct timing timing;
    cr_expect_not(time_on(&machine, 20e-9, &timing));
    cr_expect_float_eq(timing.seconds, 20e-9, 1e-12);
    cr_expect(machine.calls > 1000 * machine.batches && machine.now < 1e-3);
}

Test(stopwatch, stops_a_clear_loser_after_a_run_or_two)
{
    struct timing timing;
    struct machine hopeless = {.seconds = {0.06}}, slower = {.seconds = {0.018}}, close = {.seconds = {0.013}};
    cr_expect(time_on(&hopeless, 0.02, &timing) && hopeless.calls == 1 && timing.seconds == 0.06);
    cr_expect(time_on(&slower, 0.012, &timing) && slower.calls == 2);
    cr_expect(!time_on(&close, 0.012, &timing) && close.calls == 3);
}

Test(stopwatch, takes_fewer_samples_of_very_long_calls)
{
    struct timing timing;
    struct machine slower = {.seconds = {0.048}}, close = {.seconds = {0.041}};
    cr_expect(time_on(&slower, 0.04, &timing) && slower.calls == 1);
    cr_expect(!time_on(&close, 0.04, &timing) && close.calls == 2);
}

Test(stopwatch, does_not_take_an_interruption_for_a_loss)
{
    for (int first = 0; first < 4; first++) {
        struct machine machine = {.seconds = {50e-6}, .interruption = 3e-3, .batches = first};
        struct timing timing;
        cr_expect_not(time_on(&machine, 50e-6, &timing));
        cr_expect_float_eq(timing.seconds, 50e-6, 1e-9);
    }
}

Test(stopwatch, a_race_tells_a_small_gain_from_noise_and_drift)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct machine machine = {.seconds = {10e-6, 10e-6, 9.5e-6}, .noise = 0.1, .drift = 2, .random = {seed}};
        struct timing timings[3];
        stopwatch_race(&(struct stopwatch){.run = run_on, .context = &machine}, 3, 0.2, timings);
        cr_expect(timing_beats(&timings[2], &timings[0]) && !timing_beats(&timings[0], &timings[2]));
        cr_expect(!timing_beats(&timings[0], &timings[1]) && !timing_beats(&timings[1], &timings[0]));
        cr_expect(machine.now > 0.15 && machine.now < 0.25);
    }
}

/* Contestant 0 is the slower, but for its first 3 ms after the other. */
struct adapting {
    int last;
    double since;
};

static double run_adapting(void *context, int contestant, int64_t count)
{
    struct adapting *machine = context;
    machine->since = contestant == machine->last ? machine->since : 0;
    machine->last = contestant;
    double seconds = (double)count * (contestant ? 50e-6 : machine->since < 3e-3 ? 45e-6 : 55e-6);
    machine->since += seconds;
    return seconds;
}

Test(stopwatch, a_race_with_time_enough_lets_each_kernel_settle)
{
    const struct stopwatch stopwatch = {run_adapting, &(struct adapting){0}, .adapts = true};
    struct timing timings[2];
    stopwatch_race(&stopwatch, 2, 0.1, timings);
    cr_expect(timing_beats(&timings[1], &timings[0]));
    cr_expect_float_eq(timings[0].seconds, 55e-6, 1e-9);
    stopwatch_race(&stopwatch, 2, 0.03, timings);
    cr_expect_gt(timings[0].sample_count, 24, "a brief race keeps its many rounds");
}

/* Contestant 0 is the slower, but in one place of four. Both take twice as long for the first millisecond in a place.
 */
struct placed {
    int place;
    double since, now;
};

static double run_placed(void *context, int contestant, int64_t count)
{
    struct placed *machine = context;
    double call = contestant ? 50e-6 : machine->place % 4 == 0 ? 45e-6 : 55e-6;
    double seconds = (double)count * call * (machine->place > 0 && machine->since < 1e-3 ? 2 : 1);
    machine->since += seconds;
    machine->now += seconds;
    return seconds;
}

static double move_placed(void *context)
{
    struct placed *machine = context;
    *machine = (struct placed){.place = machine->place + 1, .now = machine->now + 3e-3};
    return 3e-3;
}

Test(stopwatch, a_race_is_not_decided_by_one_place_in_memory)
{
    struct placed machine = {0};
    struct timing timings[2];
    stopwatch_race(&(struct stopwatch){run_placed, &machine, .adapts = true, .move = move_placed}, 2, 0.3, timings);
    cr_expect(timing_beats(&timings[1], &timings[0]));
    for (int i = 0; i < timings[1].sample_count; i++)
        cr_expect_float_eq(timings[1].samples[i], 50e-6, 1e-9, "round %d met cold caches", i);
    cr_expect_lt(machine.now, 0.32, "moves count towards its time");
}

Test(stopwatch, a_brief_race_or_one_without_rivals_stays_in_its_place)
{
    struct placed machine = {0};
    const struct stopwatch stopwatch = {run_placed, &machine, .adapts = true, .move = move_placed};
    struct timing timings[2];
    stopwatch_race(&stopwatch, 2, 0.05, timings);
    stopwatch_race(&stopwatch, 1, 0.3, timings);
    cr_expect_eq(machine.place, 0);
}

Test(stopwatch, a_race_of_slow_kernels_has_few_rounds_and_needs_a_clear_gain)
{
    struct machine machine = {.seconds = {1, 0.98, 0.9}};
    struct timing timings[3];
    stopwatch_race(&(struct stopwatch){.run = run_on, .context = &machine}, 3, 0.5, timings);
    cr_expect_eq(machine.calls, 6);
    cr_expect(timing_beats(&timings[2], &timings[0]) && !timing_beats(&timings[1], &timings[0]));
}

Test(stopwatch, summarizes_by_median_and_quartiles)
{
    struct timing timing = {.sample_count = 5, .samples = {100, 9, 10, 1, 11}};
    timing_summarize(&timing);
    cr_expect(timing.seconds == 10 && timing.spread == 0.1);
}

Test(stopwatch, shared_cores_sway_a_race_only_if_fewer_threads_win_it)
{
    const struct timing timings[] = {{.seconds = 9}, {.seconds = 8}};
    const int narrow_wins[] = {2, 1}, wide_wins[] = {1, 2};
    struct siblings siblings = {0};
    cr_expect_not(siblings_swayed_race(&siblings, timings, narrow_wins, 2));
    siblings_count(&siblings, 1, 1.1);
    siblings_count(&siblings, 1, 1.8);
    cr_expect_not(siblings_swayed_race(&siblings, timings, narrow_wins, 2));
    siblings_count(&siblings, 1, 1.7);
    cr_expect(siblings_swayed_race(&siblings, timings, narrow_wins, 2));
    cr_expect_not(siblings_swayed_race(&siblings, timings, wide_wins, 2));
}

Test(stopwatch, a_machine_is_busy_when_others_use_its_cores)
{
    struct load before = {.wall = 10, .own = 1, .worked = 500};
    cr_expect_not(load_was_busy(before, (struct load){.wall = 11, .own = 3, .worked = 502.01}, 2));
    cr_expect(load_was_busy(before, (struct load){.wall = 11, .own = 2, .worked = 502}, 2));
}
