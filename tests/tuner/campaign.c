/* Whole campaigns, in which kernels that are broken on purpose stand in for what the compiler made. */
#include "tuner/campaign.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "measure/cost.h"
#include "tests/support/fixture/fixture.h"
#include "tests/support/gpu/gpu.h"
#include "tests/support/shell/kill.h"

static struct db *db;
static struct problem problem;
static struct settings settings = {.workers = 2, .strategy = "random"};
static struct lab *lab;
static struct tuned outcome;
static int failures_reported;
static bool on_gpu;

/* What the builder gives: `usual`, but for the default kernel, and for the first others while `faults` lasts. */
static uint64_t default_hash;
static const char *for_default = "right", *usual = "right";
static const char *const *faults;
static pthread_mutex_t faults_mutex = PTHREAD_MUTEX_INITIALIZER;

/* What the workers had in use when a cold workload's first kernel was built. */
static int64_t bytes_at_first_build;

static bool build_faulty(struct compiler *compiler, struct arena *into, const struct kernel *kernel,
                         struct candidate *candidate, struct error *failure)
{
    (void)compiler;
    pthread_mutex_lock(&faults_mutex);
    if (settings.cold && bytes_at_first_build == 0)
        bytes_at_first_build = descendants_resident_bytes();
    const char *name = kernel->hash == default_hash ? for_default : faults && *faults ? *faults++ : usual;
    pthread_mutex_unlock(&faults_mutex);
    if (strcmp(name, "unbuilt") == 0)
        return error_set(failure, ERROR_FAILED, "LLVM gave up");
    if (strcmp(name, "interrupt") == 0)
        lab_interrupt(lab);
    *candidate =
        (on_gpu ? mock_gpu_candidate : faulty_candidate)(into, strcmp(name, "interrupt") == 0 ? "right" : name);
    return true;
}

static void set_up_for(const char *target)
{
    shell_enter();
    fixture_begin();
    struct host host;
    host_describe(&host);
    struct options options = {0};
    options_add(arena, &options, OPTION_TARGET, target);
    struct settings usual_settings;
    cr_assert(settings_read(arena, &options, &host.target, &usual_settings, &error), "%s", error.message);
    db = db_open("tune.db", DB_WRITE, &error);
    cr_assert(db
              && problem_create(arena, faulty_graph(arena, 1024), usual_settings.targets, &settings, &problem, &error));
    struct compiler *compiler = compiler_create();
    default_hash = problem_kernel(compiler, arena, &problem, problem_default(arena, &problem), &error)->hash;
    compiler_destroy(compiler);
}

static void set_up(void)
{
    set_up_for("cpu");
}

/* The mock GPU's times are made up, so which kernel wins there does not hang on the clock. */
static void set_up_gpu(void)
{
    mock_gpu_enable();
    on_gpu = true;
    set_up_for("cuda:sm_90");
}

static void tear_down(void)
{
    db_close(db);
    fixture_end();
    shell_leave();
}

TestSuite(campaign, .init = set_up, .fini = tear_down);
TestSuite(gpu_campaign, .init = set_up_gpu, .fini = tear_down);

/* If it is set, it takes the second station's place when the final round begins. */
static struct worker *stand_in;

static void follow_progress(void *site, const struct tally *tally)
{
    if (stand_in && tally->in_final_round)
        ((struct site *)site)->stations[1]->worker = stand_in;
}

static void count_failure(void *context, const struct db_trial *trial)
{
    (void)context;
    failures_reported += *trial->reason != '\0';
}

static bool take_turn(struct turn turn)
{
    lab = lab_create(&(struct lab_order){.builder = build_faulty});
    struct sites sites;
    cr_assert(lab_find_sites(lab, on_gpu, &sites, &error), "%s", error.message);
    turn.problem = &problem;
    turn.site = sites.items[0];
    bool ok = campaign_tune(lab, db, arena, &turn, &(struct observer){turn.site, follow_progress, count_failure},
                            &outcome, &error);
    cr_expect_not(atomic_load(&lab->unsaved));
    lab_destroy(lab);
    return ok;
}

static bool tune(int trials)
{
    return take_turn((struct turn){.allowance = {.seconds = -1, .trials = trials}});
}

static bool recheck(void)
{
    return take_turn((struct turn){.allowance = {.seconds = -1, .trials = -1}, .only_rechecks = true});
}

static struct db_trials stored_trials(void)
{
    struct db_trials trials;
    cr_assert(db_list_trials(db, arena, &problem.key, &trials, &error));
    return trials;
}

static int count_status(const char *status)
{
    struct db_trials trials = stored_trials();
    int count = 0;
    for (int i = 0; i < trials.count; i++)
        count += strcmp(trials.items[i].status, status) == 0;
    return count;
}

static const struct db_winner *stored_winner(void)
{
    const struct db_winner *winner = NULL;
    cr_assert(db_find_winner(db, arena, &problem.key, &winner, &error));
    return winner;
}

Test(campaign, has_its_cold_copies_mapped_before_it_builds_a_kernel)
{
    struct host host;
    host_describe(&host);
    settings.cold = true;
    cr_assert(tune(1), "%s", error.message);
    cr_expect_gt(bytes_at_first_build, cost_rotation_bytes(&host));
}

Test(campaign, broken_kernels_are_recorded_and_reported_but_never_win)
{
    faults = (const char *const[]){"half", "overrun", "crash", "loop", "unbuilt", NULL};
    cr_assert(tune(8), "%s", error.message);
    cr_expect(outcome.tally.trials == 8 && outcome.tally.failed == 5 && failures_reported == 5);
    cr_expect(count_status("ok") == 3 && count_status("timeout") == 1 && count_status("unbuilt") == 1);
    cr_expect(count_status("wrong") >= 1 && count_status("crashed") >= 1);
    struct db_trials trials = stored_trials();
    int sound_winners = 0;
    for (int i = 0; i < trials.count; i++)
        sound_winners += trials.items[i].kernel_hash == stored_winner()->kernel_hash && !trials.items[i].reason;
    cr_expect(sound_winners == 1 && !stored_winner()->provisional);
}

Test(campaign, a_kernel_that_mishandles_nan_falls_in_the_final_round)
{
    usual = "nan";
    cr_assert(tune(4), "%s", error.message);
    cr_expect_eq(stored_winner()->kernel_hash, default_hash);
    cr_expect_eq(count_status("wrong"), outcome.tally.failed);
}

Test(campaign, has_no_winner_when_every_kernel_is_wrong)
{
    for_default = "nan";
    cr_expect(!tune(1) && error.kind == ERROR_FAILED && strstr(error.message, "no kernel passed"), "%s", error.message);
    cr_expect(stored_winner() == NULL && count_status("wrong") == 1 && failures_reported == 1);
}

Test(campaign, a_stored_winner_that_has_gone_wrong_is_replaced)
{
    cr_assert(tune(1) && stored_winner()->kernel_hash == default_hash);
    for_default = "nan";
    cr_assert(tune(2), "%s", error.message);
    cr_expect_neq(stored_winner()->kernel_hash, default_hash);
}

Test(campaign, a_recheck_replaces_a_winner_that_has_gone_wrong_and_makes_no_trials)
{
    for_default = "half";
    cr_assert(tune(2), "%s", error.message);
    uint64_t first = stored_winner()->kernel_hash;
    for_default = "right";
    usual = "nan";
    cr_assert(recheck(), "%s", error.message);
    cr_expect(first != default_hash && stored_winner()->kernel_hash == default_hash);
    cr_expect(!outcome.kept && outcome.tally.failed == 1 && outcome.tally.trials == 0 && stored_trials().count == 2);
}

/* No machine runs the kernel in a picosecond, so whatever the clock says, it seems to have slowed. */
Test(campaign, a_recheck_far_slower_than_the_stored_time_is_flagged)
{
    cr_assert(tune(1), "%s", error.message);
    sqlite3 *file = NULL;
    cr_assert(sqlite3_open("tune.db", &file) == SQLITE_OK
              && sqlite3_exec(file, "UPDATE claims SET time_us = 1e-6, busy = 0", NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_close(file);
    cr_assert(recheck(), "%s", error.message);
    cr_expect(outcome.busy && stored_winner()->busy && stored_winner()->time_us > 1e-6);
}

Test(campaign, a_provisional_winner_meets_the_final_round_though_no_trials_are_left)
{
    settings.workers = 1;
    for_default = "half";
    faults = (const char *const[]){"right", "interrupt", NULL};
    cr_assert(!tune(100) && stored_winner()->provisional);
    uint64_t leader = stored_winner()->kernel_hash;
    cr_assert(tune(0), "%s", error.message);
    cr_expect(stored_winner()->kernel_hash == leader && !stored_winner()->provisional);
}

Test(campaign, running_again_adds_only_new_kernels)
{
    usual = "threaded";
    cr_assert(tune(5) && tune(4), "%s", error.message);
    struct db_trials trials = stored_trials();
    cr_assert(outcome.tally.trials == 4 && trials.count == 9, "%d", trials.count);
    for (int i = 0; i < trials.count; i++)
        for (int k = 0; k < i; k++)
            cr_expect_neq(trials.items[i].kernel_hash, trials.items[k].kernel_hash);
}

Test(campaign, an_interruption_saves_the_trials_and_a_provisional_winner)
{
    settings.workers = 1;
    faults = (const char *const[]){"right", "right", "interrupt", NULL};
    cr_assert(!tune(100) && error.kind == ERROR_INTERRUPTED);
    cr_expect(stored_trials().count == 3 && outcome.tally.trials == 3);
    cr_expect(stored_winner()->provisional && outcome.winner.provisional);
    cr_assert(tune(1), "%s", error.message);
    const struct db_winner *crowned = stored_winner();
    cr_expect_not(crowned->provisional);

    faults = (const char *const[]){"right", "right", "right", "right", "right", "right", "interrupt", NULL};
    cr_assert(!tune(100) && error.kind == ERROR_INTERRUPTED);
    cr_expect(stored_winner()->time_us == crowned->time_us && !stored_winner()->provisional);
}

Test(campaign, a_final_round_outlasts_the_loss_of_its_second_worker)
{
    stand_in = worker_create(NULL, (const char *[]){"false", NULL});
    struct workload_setup setup = problem_setup(&problem);
    cr_assert_not(worker_prepare(stand_in, &setup, &error));
    cr_assert(tune(2), "%s", error.message);
    cr_expect(!stored_winner()->provisional && failures_reported == 0);
    worker_destroy(stand_in);
}

/* With every choice so many values on from the default's. */
static const char *shifted_schedule(int shift)
{
    int *point = ARENA_NEW(arena, int, problem.space->choice_count);
    for (int i = 0; i < problem.space->choice_count; i++)
        point[i] = (problem.space->default_point[i] + shift) % problem.space->choices[i].value_count;
    return space_text(arena, problem.space, point);
}

/* Of the workload with so many elements, where the problem's has 1024. */
static struct db_winner similar_winner(int elements, const char *schedule)
{
    return (struct db_winner){.key = records_key(arena, faulty_graph(arena, elements), &problem.space->target, false),
                              .schedule = schedule,
                              .time_us = 1,
                              .campaign = {"other", "2026-01-01T00:00:00Z", "", "", .machine = ""}};
}

/* Of a campaign of two trials, the one that is not the default. */
static const char *other_trial(void)
{
    cr_assert(tune(2), "%s", error.message);
    struct db_trials trials = stored_trials();
    return trials.items[trials.items[0].kernel_hash == default_hash].schedule;
}

static bool starts_from_runner_up_of(int elements)
{
    struct db_winner winner = similar_winner(elements, shifted_schedule(0));
    struct db_trial runner_up = {.schedule = shifted_schedule(1), .status = "ok", .kernel_hash = 1, .time_us = 2};
    struct db_search search = {winner.key, winner.campaign, .strategy = "random"};
    struct db_progress progress = {.trials = {&runner_up, 1}, .winner = &winner};
    cr_assert(db_save(db, &search, &progress, &error), "%s", error.message);
    return strcmp(other_trial(), runner_up.schedule) == 0;
}

Test(campaign, starts_from_a_runner_up_of_a_near_workload)
{
    cr_expect(starts_from_runner_up_of(2048));
}

Test(campaign, takes_no_runner_up_of_a_far_workload)
{
    cr_expect_not(starts_from_runner_up_of(1 << 20));
}

Test(campaign, starts_from_the_winner_of_a_similar_workload)
{
    struct db_winner similar = similar_winner(1 << 20, shifted_schedule(1));
    cr_assert(db_put_winners(db, (struct db_winners){&similar, 1}, &error), "%s", error.message);
    cr_expect_str_eq(other_trial(), similar.schedule);
}

Test(gpu_campaign, two_gpus_share_the_trials_and_outlast_faults)
{
    setenv("MOCK_CUDA_DEVICES", "2", true);
    setenv("MOCK_CUDA_LOG", "log", true);
    for_default = usual = "slow";
    faults = (const char *const[]){"half", "crash", "right", NULL};
    cr_assert(tune(10), "%s", error.message);
    cr_expect(outcome.tally.trials == 10 && outcome.tally.failed == 2, "%d failed", outcome.tally.failed);
    cr_expect_gt(outcome.winner.default_time_us, 2 * outcome.winner.time_us);
    cr_expect_geq(shell_line_count(shell_ok("grep context log")), 2);
}

Test(gpu_campaign, a_slow_kernel_wins_when_all_the_fast_ones_prove_wrong)
{
    for_default = "nan";
    usual = "slow";
    cr_assert(tune(3), "%s", error.message);
    cr_expect(stored_winner()->kernel_hash != default_hash && !stored_winner()->provisional);
}

static void misstate_stored_time(double time_us)
{
    struct db_winner winner = *stored_winner();
    winner.time_us = time_us;
    cr_assert(db_put_winners(db, (struct db_winners){&winner, 1}, &error), "%s", error.message);
}

Test(gpu_campaign, a_winner_stays_though_the_machine_was_slower_when_it_won)
{
    usual = "slow";
    cr_assert(tune(1), "%s", error.message);
    double time_us = stored_winner()->time_us;
    misstate_stored_time(100 * time_us);
    cr_assert(tune(4), "%s", error.message);
    cr_expect(outcome.kept && stored_winner()->kernel_hash == default_hash);
    cr_expect_float_eq(stored_winner()->time_us / time_us, 1, 0.01);
}

Test(gpu_campaign, a_winner_falls_though_the_machine_was_faster_when_it_won)
{
    for_default = "slow";
    cr_assert(tune(1), "%s", error.message);
    misstate_stored_time(stored_winner()->time_us / 100);
    cr_assert(tune(2), "%s", error.message);
    cr_expect(!outcome.kept && stored_winner()->kernel_hash != default_hash);
}
