#include "measure/worker/runner.h"

#include <math.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/integer.h"
#include "measure/cost.h"
#include "measure/loader.h"
#include "measure/stopwatch.h"
#include "measure/worker/cutoff.h"
#include "measure/worker/load.h"
#include "measure/worker/siblings.h"
#include "measure/workset.h"
#include "runtime/runtime.h"

/* A timeout counts processor time, so that a busy machine does not fail a kernel. This many times as much on the wall
 * clock ends one that sleeps for ever. That comes in so many rings of a timer, which a stopped or frozen process
 * misses. */
enum { WALL_TIMEOUTS = 10 };
static const double SHORTEST_TIMER = 1e-6, LONGEST_TIMER = 1e8;

/* These make several calls and passes over memory, which a tight --timeout was not meant for. */
enum { THOROUGH_TIMEOUTS = 10, CALIBRATION_ALLOWANCE = 5 };

struct runner {
    const struct stage *stage;
    struct workset *workset;
    /* Of the request in hand: */
    const struct request *request;
    struct reply *reply;
    struct loaded **loaded;
    int threads;
    struct siblings siblings;
};

/* Globals, since a signal handler takes no argument of ours. */
static const struct stage *handler_stage;
static volatile sig_atomic_t rings;

static void count_ring(int number)
{
    if (++rings < WALL_TIMEOUTS)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

/* A kernel holds no lock of the C library, so formatting is safe here. */
static void report_fault(int number, siginfo_t *details, void *context)
{
    (void)context;
    struct last_words *words = handler_stage->last_words;
    words->signal = number;
    if (number == SIGSEGV && !checker_locate(handler_stage->usual, details->si_addr, &words->place)
        && handler_stage->unusual)
        checker_locate(handler_stage->unusual, details->si_addr, &words->place);
    _exit(1);
}

static void handle_signals(const struct stage *stage)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    handler_stage = stage;
    for (int i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_sigaction = report_fault, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_ring, .sa_flags = SA_RESTART}, NULL);
    signal(SIGPROF, SIG_DFL);
}

/* 0 stops it. */
static void set_timer(int timer, double seconds)
{
    int64_t microseconds = seconds > 0 ? llround(fmin(fmax(seconds, SHORTEST_TIMER), LONGEST_TIMER) * 1e6) : 0;
    const struct timeval period = {microseconds / 1000000, microseconds % 1000000};
    setitimer(timer, &(struct itimerval){period, period}, NULL);
}

static void set_timers(const struct runner *runner, double seconds)
{
    set_timer(ITIMER_PROF, seconds * runner->threads);
    set_timer(ITIMER_REAL, seconds);
    rings = 0;
}

/* From now on a crash is this candidate's, and so is a timeout after `seconds`. A timer runs only while one is named.
 */
static void hold_responsible(const struct runner *runner, int candidate, double seconds)
{
    runner->stage->last_words->candidate = candidate;
    set_timers(runner, seconds);
}

static void hold_nobody_responsible(const struct runner *runner)
{
    set_timers(runner, 0);
    runner->stage->last_words->candidate = -1;
}

static void blame(const struct runner *runner, int candidate, const char *reason)
{
    runner->reply->culprit = candidate;
    runner->reply->trial_count = 1;
    trial_fail(&runner->reply->trials[0], TRIAL_WRONG, "%s", reason);
}

static void check(const struct runner *runner)
{
    struct check_case check = runner->request->check;
    struct checker *checker = case_is_usual(check) ? runner->stage->usual : runner->stage->unusual;
    const struct tensortune_code *code = loader_code(runner->loaded[0]);
    struct error error;
    bool is_watched = runner->request->may_abandon && !check.thorough;
    if (is_watched)
        code = cutoff_begin(code, runner->request->seconds, (int)int_max(runner->request->candidates->threads, 1));
    hold_responsible(runner, 0, runner->request->timeout * (check.thorough ? THOROUGH_TIMEOUTS : 1));
    bool right = (check.thorough ? checker_check_thoroughly : checker_check)(checker, code, &error);
    hold_nobody_responsible(runner);
    double at_least = is_watched ? cutoff_end(right) : 0;
    if (at_least > 0)
        runner->reply->trials[0] =
            (struct trial){.timing = {.sample_count = 1, .samples = {at_least}}, .is_abandoned = true};
    else if (!right)
        blame(runner, 0, error.message);
    else if (runner->request->wants_deviation)
        runner->reply->trials[0].deviation = checker_deviation(checker);
}

static double run_contestant(void *context, int contestant, int64_t calls)
{
    struct runner *runner = context;
    hold_responsible(runner, contestant, runner->request->timeout);
    double seconds = workset_run(runner->workset, loader_code(runner->loaded[contestant]), calls);
    if (seconds < 0)
        blame(runner, contestant, "it found no memory for its scratch buffers");
    return fabs(seconds);
}

static double move_tensors(void *context)
{
    struct runner *runner = context;
    hold_nobody_responsible(runner);
    double start = clock_seconds();
    workset_move(runner->workset);
    return clock_seconds() - start;
}

/* A request may have fewer cores than a kernel has threads. */
static int threads_of(const struct runner *runner, int candidate)
{
    return (int)int_min(int_max(runner->request->candidates[candidate].threads, 1), runner->threads);
}

/* For a race between kernels with different threads. The pool is awake after one that uses all of it. */
static double run_contestant_and_look(void *context, int contestant, int64_t calls)
{
    struct runner *runner = context;
    double seconds = run_contestant(runner, contestant, calls);
    if (threads_of(runner, contestant) == runner->threads)
        siblings_look(&runner->siblings, runner->threads);
    return seconds;
}

static bool ensure_workset(struct runner *runner)
{
    const struct stage *stage = runner->stage;
    if (runner->workset)
        return true;
    int64_t rotation = runner->request->cache == CACHE_COLD ? cost_rotation_bytes(&stage->host) : 0;
    runner->workset = workset_create(stage->graph, checker_inputs(stage->usual), rotation, &runner->reply->error);
    return runner->workset != NULL;
}

/* Returns whether shared cores may have decided it. */
static bool race(struct runner *runner, struct arena *arena, struct stopwatch stopwatch, struct timing *timings)
{
    int count = runner->request->candidate_count, *threads = ARENA_NEW(arena, int, count);
    for (int i = 0; i < count; i++)
        if ((threads[i] = threads_of(runner, i)) < runner->threads)
            stopwatch.run = run_contestant_and_look;
    runner->siblings = (struct siblings){0};
    stopwatch_race(&stopwatch, count, runner->request->seconds, timings);
    return siblings_swayed_race(&runner->siblings, timings, threads, count);
}

static void time_candidates(struct runner *runner, struct arena *arena, const int *cpus, int cpu_count)
{
    const struct request *request = runner->request;
    struct reply *reply = runner->reply;
    struct stopwatch stopwatch = {run_contestant, runner, .threaded = runner->threads > 1, .adapts = true,
                                  .move = move_tensors};
    struct timing *timings = ARENA_NEW(arena, struct timing, request->candidate_count);
    hold_responsible(runner, 0, request->timeout + CALIBRATION_ALLOWANCE);
    workset_calibrate(runner->workset, loader_code(runner->loaded[0]));
    hold_nobody_responsible(runner);
    if (request->kind == REQUEST_TIME) {
        reply->trials[0].stopped_early = stopwatch_trial(&stopwatch, request->seconds, timings);
    } else {
        struct load before = load_read(cpus, cpu_count);
        bool is_swayed = race(runner, arena, stopwatch, timings);
        reply->busy = is_swayed || load_was_busy(before, load_read(cpus, cpu_count), cpu_count);
    }
    hold_nobody_responsible(runner);
    for (int i = 0; reply->culprit < 0 && i < request->candidate_count; i++)
        reply->trials[i].timing = timings[i];
}

static bool load_candidates(const struct runner *runner)
{
    for (int i = 0; i < runner->request->candidate_count; i++) {
        const struct candidate *candidate = &runner->request->candidates[i];
        struct error error;
        runner->loaded[i] = loader_load(candidate->object, candidate->object_bytes, candidate->symbol, &error);
        if (!runner->loaded[i]) {
            blame(runner, i, error.message);
            return false;
        }
    }
    return true;
}

static void run_pinned(struct runner *runner, struct arena *arena)
{
    const struct stage *stage = runner->stage;
    const struct request *request = runner->request;
    const int *cpus = request->cpu_count ? request->cpus : stage->cpus;
    int cpu_count = request->cpu_count ? request->cpu_count : stage->cpu_count;
    runner->threads = 1;
    if (request->kind != REQUEST_CHECK || request->check.thorough)
        for (int i = 0; i < request->candidate_count; i++)
            runner->threads = (int)int_max(runner->threads, int_min(request->candidates[i].threads, cpu_count));
    /* Where pinning is forbidden, the lease still leaves as many cores free. */
    tensortune_pin_threads(cpus, runner->threads);
    if (request->kind == REQUEST_CHECK)
        check(runner);
    else if (ensure_workset(runner) && request->candidate_count > 0)
        time_candidates(runner, arena, cpus, cpu_count);
    /* The next request may come with other cores, while these are in use. */
    tensortune_rest();
    host_pin(stage->cpus, stage->cpu_count);
}

static bool serve_request(struct runner *runner, const struct wire *wire, struct arena *arena)
{
    struct request *request = ARENA_NEW(arena, struct request, 1);
    struct error error;
    if (protocol_receive_request(wire, arena, request, &error) != WIRE_OK)
        return false;
    int count = request->candidate_count;
    runner->request = request;
    runner->reply = ARENA_NEW(arena, struct reply, 1);
    *runner->reply =
        (struct reply){.culprit = -1, .trial_count = count, .trials = ARENA_NEW(arena, struct trial, count)};
    runner->loaded = ARENA_NEW(arena, struct loaded *, count);
    if (load_candidates(runner))
        run_pinned(runner, arena);
    for (int i = 0; i < count; i++)
        loader_unload(runner->loaded[i]);
    return protocol_send_reply(wire, arena, runner->reply) == WIRE_OK;
}

void runner_serve(const struct stage *stage, int socket)
{
    struct runner runner = {.stage = stage};
    struct wire wire = {.input = socket, .output = socket, .watched = -1};
    handle_signals(stage);
    for (bool served = true; served;) {
        struct arena *arena = arena_create();
        served = serve_request(&runner, &wire, arena);
        arena_destroy(arena);
    }
    _exit(0);
}
