/* The real tune-worker, through its client, on kernels that are broken on purpose. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/integer.h"
#include "measure/cost.h"
#include "measure/process.h"
#include "measure/protocol.h"
#include "measure/worker.h"
#include "ops/workload.h"
#include "tests/support/faulty/faulty.h"
#include "tests/support/fixture/fixture.h"
#include "tests/support/shell/kill.h"

#define WORKER BUILD_DIR "/tune-worker"

/* Only a test that is failing waits this long. */
enum { PATIENCE_SECONDS = 120, ELEMENTS = 1008 };

static struct cores *cores;
static struct worker *worker;

static void set_up(void)
{
    fixture_begin();
    cores = cores_create();
}

static void tear_down(void)
{
    worker_destroy(worker);
    cores_destroy(cores);
    fixture_end();
}

TestSuite(worker, .init = set_up, .fini = tear_down);

static void prepare(struct workload_setup setup)
{
    worker = worker ? worker : worker_create(cores, NULL);
    setup.graph = setup.graph ? setup.graph : faulty_graph(arena, ELEMENTS);
    cr_assert(worker_prepare(worker, &setup, &error), "%s", error.message);
}

static struct trial try(const char *name)
{
    struct candidate candidate = faulty_candidate(arena, name);
    struct trial trial;
    cr_assert(worker_trial(worker, &candidate, 0, &trial, &error), "%s: %s", name, error.message);
    return trial;
}

static void expect_status(const char *name, struct trial trial, enum trial_status status, const char *reason)
{
    cr_expect(trial.status == status && strstr(trial.reason, reason), "%s is %s: %s", name,
              trial_status_name(trial.status), trial.reason);
}

static void expect_timed(const char *name)
{
    struct trial trial = try(name);
    expect_status(name, trial, TRIAL_OK, "");
    cr_expect(trial.timing.sample_count > 0 && trial.timing.seconds > 0 && !trial.stopped_early);
}

static void expect_error(bool ok, enum error_kind kind, const char *words)
{
    cr_assert_not(ok);
    cr_expect(error.kind == kind && strstr(error.message, words), "%d: %s", error.kind, error.message);
}

Test(worker, times_right_kernels_hot_and_cold)
{
    for (enum cache_mode cache = CACHE_HOT; cache <= CACHE_COLD; cache++) {
        prepare((struct workload_setup){.cache = cache});
        expect_timed("right");
        expect_timed("threaded"); /* which may want more cores than there are */
    }
}

Test(worker, says_what_is_wrong_with_a_kernel_and_goes_on_serving)
{
    static const struct {
        const char *name;
        enum trial_status status;
        const char *reason;
    } faults[] = {
        {"half", TRIAL_WRONG, "504"},
        {"overrun", TRIAL_CRASHED, "SIGSEGV past the end of result 1 (byte 4032 of 4032)"},
        {"underrun", TRIAL_WRONG, "wrote before the start of result 1"},
        {"overread", TRIAL_CRASHED, "past the end of read-only input 1"},
        {"scribble", TRIAL_CRASHED, "in read-only input 1 (byte 0 of"},
        {"stale", TRIAL_WRONG, "nan"},
        {"ordered", TRIAL_WRONG, "-1"},
        {"crash", TRIAL_CRASHED, "it ended with SIG"},
        {"caller", TRIAL_WRONG, "undefined symbol 'outside_function'"},
        {"absent", TRIAL_WRONG, "no function absent_plan"},
    };
    prepare((struct workload_setup){0});
    for (int i = 0; i < COUNT_OF(faults); i++) {
        expect_status(faults[i].name, try(faults[i].name), faults[i].status, faults[i].reason);
        expect_timed("right");
    }
}

Test(worker, stops_a_kernel_that_loops)
{
    prepare((struct workload_setup){.timeout = 0.05});
    expect_status("loop", try("loop"), TRIAL_TIMEOUT, "after 0.05 s");
    prepare((struct workload_setup){0});
    expect_timed("right");
}

Test(worker, catches_in_finalists_what_a_trial_misses)
{
    static const char *const names[] = {"nan", "right", "aligned", "threaded", "whole", "trusting"};
    const char *reasons[] = {input_kind_name(INPUTS_NAN), "", "misaligned", "", "at n=1,", "at n=-1, it returned"};
    struct candidate candidates[COUNT_OF(names)];
    struct trial trials[COUNT_OF(names)];
    prepare((struct workload_setup){0});
    for (int i = 0; i < COUNT_OF(names); i++) {
        candidates[i] = faulty_candidate(arena, names[i]);
        expect_timed(names[i]);
    }
    cr_assert(worker_verify(worker, candidates, COUNT_OF(names), trials, &error), "%s", error.message);
    for (int i = 0; i < COUNT_OF(names); i++)
        expect_status(names[i], trials[i], *reasons[i] ? TRIAL_WRONG : TRIAL_OK, reasons[i]);
    expect_timed("right");
}

Test(worker, finishes_a_race_without_those_that_crash)
{
    struct candidate candidates[] = {faulty_candidate(arena, "right"), faulty_candidate(arena, "crash"),
                                     faulty_candidate(arena, "caller"), faulty_candidate(arena, "threaded")};
    struct trial trials[COUNT_OF(candidates)];
    bool busy;
    prepare((struct workload_setup){0});
    cr_assert(worker_race(worker, candidates, COUNT_OF(candidates), 0.01, trials, &busy, &error), "%s", error.message);
    expect_status("right", trials[0], TRIAL_OK, "");
    expect_status("crash", trials[1], TRIAL_CRASHED, "SIG");
    expect_status("caller", trials[2], TRIAL_WRONG, "undefined");
    expect_status("threaded", trials[3], TRIAL_OK, "");
    cr_expect_geq(trials[0].timing.sample_count, 2);
    cr_expect_eq(trials[0].timing.sample_count, trials[3].timing.sample_count);
}

Test(worker, describes_its_machine_and_works_without_leases)
{
    static const char *const command[] = {WORKER, NULL};
    worker = worker_create(NULL, command);
    struct host here;
    host_describe(&here);
    const struct host *there = worker_host(worker, &error);
    cr_assert(there, "%s", error.message);
    cr_expect_str_eq(there->model, here.model);
    cr_expect(there->target.level == here.target.level && there->target.threads == cores_count(cores));
    cr_expect(there->l1_bytes > 0 && there->l1_bytes <= there->l2_bytes && there->l2_bytes <= there->all_cache_bytes);
    prepare((struct workload_setup){0});
    expect_timed("threaded");
}

Test(worker, refuses_a_workload_too_large_for_memory)
{
    worker = worker_create(cores, NULL);
    struct workload_setup setup = {.graph = faulty_graph(arena, INT64_C(1) << 42)};
    expect_error(worker_prepare(worker, &setup, &error), ERROR_INPUT, "GB of memory");
    prepare((struct workload_setup){0});
    expect_timed("right");
}

/* Starts the worker through a script, which may use $0 for its path. */
static void start_through_shell(const char *script)
{
    worker_destroy(worker);
    const char *command[] = {"sh", "-c", script, WORKER, NULL};
    worker = worker_create(cores, arena_copy(arena, command, COUNT_OF(command), sizeof *command));
}

/* Returns the id of the worker's process. */
static pid_t start_and_prepare(struct workload_setup setup)
{
    char path[] = "/tmp/tensortune-test-XXXXXX", line[32] = "";
    close(mkstemp(path));
    start_through_shell(arena_format(arena, "echo $$ >%s; exec \"$0\"", path));
    prepare(setup);
    FILE *file = fopen(path, "r");
    cr_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    unlink(path);
    pid_t id = (pid_t)strtol(line, NULL, 10);
    cr_assert_gt(id, 1);
    return id;
}

Test(worker, is_restarted_when_it_dies_and_no_kernel_is_blamed)
{
    pid_t id = start_and_prepare((struct workload_setup){0});
    cr_expect_eq(getpgid(id), id, "Ctrl-C must not reach it");
    kill(id, SIGKILL);
    expect_timed("right");
}

Test(worker, maps_its_cold_copies_before_the_first_trial_if_asked)
{
    prepare((struct workload_setup){.cache = CACHE_COLD});
    int64_t copies = cost_rotation_bytes(worker_host(worker, &error)), before = descendants_resident_bytes();
    cr_assert(worker_prepare_timing(worker, &error), "%s", error.message);
    int64_t prepared = descendants_resident_bytes();
    expect_timed("right");
    cr_expect_gt(prepared - before, copies / 2);
    cr_expect_lt(descendants_resident_bytes() - prepared, copies / 2);
}

Test(worker, races_in_more_memory_than_it_holds_trials_in)
{
    enum { LARGE = ELEMENTS << 11 };
    prepare((struct workload_setup){.graph = faulty_graph(arena, LARGE)});
    expect_timed("right");
    int64_t before = descendants_resident_bytes();
    struct candidate candidates[] = {faulty_candidate(arena, "right"), faulty_candidate(arena, "right")};
    struct trial trials[COUNT_OF(candidates)];
    bool busy;
    cr_assert(worker_race(worker, candidates, COUNT_OF(candidates), 0.1, trials, &busy, &error), "%s", error.message);
    cr_expect_gt(descendants_resident_bytes() - before, LARGE * (int64_t)sizeof(float));
}

Test(worker, explains_a_command_that_is_no_worker)
{
    static const char *const missing[] = {BUILD_DIR "/no-such-worker", NULL};
    worker = worker_create(cores, missing);
    expect_error(worker_host(worker, &error), ERROR_FAILED, "no-such-worker: No such file");
    start_through_shell("exit 7");
    expect_error(worker_host(worker, &error), ERROR_FAILED, "exit status 7");
    start_through_shell("echo Welcome to the board; exec \"$0\"");
    expect_error(worker_host(worker, &error), ERROR_FAILED, "\"Welcome to the board\" is not a message");
    start_through_shell("printf 'TTwk\\13\\0\\0\\0\\143\\0\\0\\0\\3\\0\\0\\0009.9'");
    expect_error(worker_host(worker, &error), ERROR_FAILED, "TensorTune 9.9 (protocol 99), but this is");
    start_through_shell("printf 'TTwk\\2\\0\\0\\0\\1\\0'");
    expect_error(worker_host(worker, &error), ERROR_FAILED, "greeting of 2 bytes is garbled");
}

static void *cancel_soon(void *argument)
{
    usleep(50000); /* the outcome is the same at any moment; this makes the middle of the call a likely one */
    worker_cancel(argument);
    return NULL;
}

/* The reference of this takes billions of operations, and little memory. */
static const struct graph *slow_graph(void)
{
    return graph_parse(arena, "(x + y) @ (x - y)", "x=2048,1 y=1,2048", NULL, &error);
}

Test(worker, is_cancelled_in_a_loop_or_a_reference_or_a_wait_for_cores, .timeout = PATIENCE_SECONDS)
{
    for (int moment = 0; moment < 3; moment++) {
        prepare((struct workload_setup){.timeout = 1e6});
        struct lease lease;
        if (moment == 2)
            cores_acquire(cores, HOST_MAX_CPUS, NULL, &lease);
        pthread_t thread;
        pthread_create(&thread, NULL, cancel_soon, worker);
        struct candidate loop = faulty_candidate(arena, "loop");
        struct trial trial;
        expect_error(moment == 0 ? worker_prepare(worker, &(struct workload_setup){.graph = slow_graph()}, &error)
                                 : worker_trial(worker, &loop, 0, &trial, &error),
                     ERROR_INTERRUPTED, "interrupted");
        pthread_join(thread, NULL);
        expect_error(worker_host(worker, &error), ERROR_INTERRUPTED, "interrupted");
        worker_destroy(worker);
        worker = NULL;
    }
}

/* Sends a request and hangs up, as a tuner that is killed does. Every process of the worker must then end by itself,
 * which closes the pipe that they all inherit. */
static void abandon(struct request request)
{
    int witness[2];
    cr_assert_eq(pipe(witness), 0);
    struct process process;
    cr_assert(process_start(&process, (const char *[]){WORKER, NULL}, &error));
    close(witness[1]);
    struct wire wire = {.input = process.socket, .output = process.socket, .watched = -1};
    struct host host;
    cr_assert_eq(protocol_receive_greeting(&wire, arena, &host, &error), WIRE_OK);
    cr_assert_eq(protocol_send_request(&wire, arena, &request), WIRE_OK);
    usleep(50000);
    shutdown(process.socket, SHUT_RDWR);
    cr_expect(wire_hung_up(witness[0], PATIENCE_SECONDS * 1000));
    cr_expect_eq(process_stop(&process), 0);
    close(witness[0]);
}

Test(worker, exits_when_its_tuner_has_gone)
{
    struct candidate loop = faulty_candidate(arena, "loop");
    abandon((struct request){.key = slow_graph()->key, .timeout = 1e6});
    abandon((struct request){
        .key = faulty_graph(arena, ELEMENTS)->key, .timeout = 1e6, .candidate_count = 1, .candidates = &loop});
}
