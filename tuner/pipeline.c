/* A kernel of one thread is measured at once, on the core that built it. One of several threads needs other lanes'
 * cores too, and would idle its own while they finish compiling. So such kernels are held back and measured in waves,
 * during which nothing new is compiled: the lanes then wait for each other once a wave, not once a trial. */
#include "tuner/pipeline.h"

#include <math.h>

#include "base/clock.h"
#include "tuner/thread.h"

enum {
    WAVE_A_LANE = 5,      /* the most kernels held back for each lane; more would leave the search steering blind */
    HOPELESS_TRIALS = 32, /* if so many fail and none passes, the fault is in all of them */
    TICK_NANOSECONDS = 100000000,
};

static const double SAVE_SECONDS = 0.5;
static const double WAVE_BUILDS = 8;    /* a wave that takes as long as so many builds has made its wait negligible */
static const double LATEST_COST = 0.25; /* its weight in the running mean */

struct pipeline {
    struct tuning *tuning;
    pthread_mutex_t mutex; /* over all of this, and the tuning's search, ledger and costs */
    pthread_cond_t changed, ended;
    int running;      /* lanes */
    int working;      /* lanes that have an entry in hand */
    int proposed;     /* probes taken from the search */
    int64_t promised; /* new trials, made or under way */
    struct entry **held;
    int held_count, wave_left; /* the wave is the held entries and those being measured */
    bool exhausted;
    struct error failure; /* the first, which stops everything */
};

struct lane {
    struct pipeline *pipeline;
    const struct station *station;
    pthread_t thread;
};

static void fail(struct pipeline *pipeline, const struct error *error)
{
    if (pipeline->failure.kind == ERROR_NONE)
        pipeline->failure = *error;
    pthread_cond_broadcast(&pipeline->changed);
}

static void note_cost(double *mean, double seconds)
{
    *mean = *mean > 0 ? *mean + LATEST_COST * (seconds - *mean) : seconds;
}

/* ENDING_NONE if another point should be tried. The first, the default, is tried whatever the budget. */
static enum ending why_not_propose(const struct pipeline *pipeline)
{
    const struct tuning *tuning = pipeline->tuning;
    const struct settings *settings = tuning->problem->settings;
    if (pipeline->proposed == 0)
        return ENDING_NONE;
    if (settings->trials >= 0 && pipeline->promised >= settings->trials)
        return ENDING_TRIALS;
    if (budget_is_spent(settings, &tuning->costs, LEDGER_LEADERS, ledger_seconds(&tuning->ledger)))
        return ENDING_TIME;
    if (pipeline->exhausted || (tuning->ledger.leader_count == 0 && tuning->ledger.tally.failed >= HOPELESS_TRIALS))
        return ENDING_EXHAUSTED;
    bool unlimited = settings->trials < 0 && settings->seconds < 0;
    if (unlimited
        && (search_converged(tuning->search)
            || budget_has_stalled(&tuning->costs, tuning->lanes, search_stall(tuning->search))))
        return ENDING_CONVERGED;
    return ENDING_NONE;
}

/* This and the functions below are called with the mutex held, and let go of it while they work. */
static void measure(struct lane *lane, struct entry *entry)
{
    struct pipeline *pipeline = lane->pipeline;
    struct tuning *tuning = pipeline->tuning;
    double to_beat = tuning->ledger.tally.best_seconds;
    pthread_mutex_unlock(&pipeline->mutex);
    struct error error;
    double started = clock_seconds();
    bool ok = entry->unbuilt || worker_trial(lane->station->worker, &entry->candidate, to_beat, &entry->trial, &error);
    entry->cost = clock_seconds() - started;
    pthread_mutex_lock(&pipeline->mutex);
    if (!ok) {
        fail(pipeline, &error);
        entry_destroy(entry);
        return;
    }
    if (entry_is_sound(entry))
        note_cost(&tuning->costs.measuring, entry->cost);
    search_report(tuning->search, entry->probe, entry_is_sound(entry) ? entry->trial.timing.seconds : INFINITY);
    ledger_enter(&tuning->ledger, entry);
    tuning->costs.leader = ledger_leader_cost(&tuning->ledger);
}

static bool admit(struct pipeline *pipeline, struct entry *entry)
{
    struct tuning *tuning = pipeline->tuning;
    pthread_mutex_lock(&pipeline->mutex);
    bool admitted = ledger_admit(&tuning->ledger, entry, entry->probe->is_start);
    if (!admitted)
        search_report_repeat(tuning->search);
    pipeline->promised -= !entry->is_new;
    pthread_mutex_unlock(&pipeline->mutex);
    return admitted;
}

/* False if its kernel has been seen, or the campaign is interrupted. */
static bool build(struct lane *lane, struct entry *entry)
{
    struct pipeline *pipeline = lane->pipeline;
    struct tuning *tuning = pipeline->tuning;
    struct lab *lab = tuning->lab;
    pthread_mutex_unlock(&pipeline->mutex);
    struct lease lease;
    bool leased = cores_acquire(lab->cores, 1, &lab->interrupted, &lease);
    double started = clock_seconds();
    entry->schedule = space_text(entry->arena, tuning->problem->space, entry->probe->point);
    if (leased)
        entry_lower(entry, lane->station->compiler, tuning->problem);
    bool admitted = leased && admit(pipeline, entry);
    if (admitted)
        entry_compile(entry, lane->station->compiler, lab->builder);
    if (leased)
        cores_release(lab->cores, &lease);
    pthread_mutex_lock(&pipeline->mutex);
    if (admitted)
        note_cost(&tuning->costs.building, clock_seconds() - started);
    return admitted;
}

static void hold(struct pipeline *pipeline, struct entry *entry)
{
    const struct tuning *tuning = pipeline->tuning;
    const struct costs *costs = &tuning->costs;
    pipeline->held[pipeline->held_count++] = entry;
    if (pipeline->wave_left > 0)
        pipeline->wave_left++;
    else if (costs->measuring == 0 || pipeline->held_count >= WAVE_A_LANE * tuning->lanes
             || pipeline->held_count * costs->measuring >= WAVE_BUILDS * costs->building)
        pipeline->wave_left = pipeline->held_count;
}

static void try_next_point(struct lane *lane)
{
    struct pipeline *pipeline = lane->pipeline;
    struct probe *probe = search_next(pipeline->tuning->search);
    if (!probe) {
        pipeline->exhausted = true;
        return;
    }
    pipeline->proposed++;
    pipeline->promised++;
    struct entry *entry = entry_create(NULL);
    entry->probe = probe;
    if (!build(lane, entry))
        entry_destroy(entry);
    else if (entry->candidate.threads > 1 && pipeline->tuning->lanes > 1 && !probe->is_start)
        hold(pipeline, entry);
    else
        measure(lane, entry);
}

/* Does one thing, or waits for another lane. False when there is nothing left to do. */
static bool step(struct lane *lane)
{
    struct pipeline *pipeline = lane->pipeline;
    enum ending ending = why_not_propose(pipeline);
    if (ending != ENDING_NONE && pipeline->wave_left == 0)
        pipeline->wave_left = pipeline->held_count;
    bool has_work = pipeline->wave_left > 0 ? pipeline->held_count > 0 : ending == ENDING_NONE;
    if (!has_work && pipeline->working == 0) {
        pipeline->tuning->ending = ending;
        return false;
    }
    if (!has_work) {
        pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
        return true;
    }
    pipeline->working++;
    if (pipeline->wave_left > 0) {
        measure(lane, pipeline->held[--pipeline->held_count]);
        pipeline->wave_left--;
    } else {
        try_next_point(lane);
    }
    pipeline->working--;
    pthread_cond_broadcast(&pipeline->changed);
    return true;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    struct pipeline *pipeline = lane->pipeline;
    struct tuning *tuning = pipeline->tuning;
    struct workload_setup setup = problem_setup(tuning->problem);
    struct error error;
    bool ok = worker_host(lane->station->worker, &error) != NULL;
    double started = clock_seconds();
    ok = ok && worker_prepare(lane->station->worker, &setup, &error);
    pthread_mutex_lock(&pipeline->mutex);
    if (tuning->costs.preparing == 0)
        tuning->costs.preparing = clock_seconds() - started;
    while (ok && pipeline->failure.kind == ERROR_NONE && step(lane))
        ok = lab_may_continue(tuning->lab, &error);
    if (!ok)
        fail(pipeline, &error);
    pipeline->running--;
    pthread_cond_signal(&pipeline->ended);
    pthread_mutex_unlock(&pipeline->mutex);
    return NULL;
}

static void save(struct pipeline *pipeline)
{
    struct ledger *ledger = &pipeline->tuning->ledger;
    struct batch batch = ledger_take(ledger);
    pthread_mutex_unlock(&pipeline->mutex);
    struct error error;
    bool ok = ledger_save(ledger, batch, &error);
    pthread_mutex_lock(&pipeline->mutex);
    /* Even an interruption must not claim that all is saved. */
    if (!ok) {
        pipeline->failure.kind = ERROR_NONE;
        fail(pipeline, &error);
    }
}

static void report(struct pipeline *pipeline)
{
    const struct ledger *ledger = &pipeline->tuning->ledger;
    struct tally tally = ledger->tally;
    tally.seconds = ledger_seconds(ledger);
    pthread_mutex_unlock(&pipeline->mutex);
    ledger->observer->progress(ledger->observer->context, &tally);
    pthread_mutex_lock(&pipeline->mutex);
}

static void wait_a_tick(struct pipeline *pipeline)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + TICK_NANOSECONDS;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_clockwait(&pipeline->ended, &pipeline->mutex, CLOCK_MONOTONIC, &until);
}

/* After an interruption it saves without waiting for the lanes, since one may be deep in LLVM. */
static void supervise(struct pipeline *pipeline)
{
    struct lab *lab = pipeline->tuning->lab;
    double saved_at = clock_seconds();
    while (pipeline->running > 0 && !atomic_load(&lab->interrupted)) {
        wait_a_tick(pipeline);
        if (clock_seconds() - saved_at >= SAVE_SECONDS) {
            saved_at = clock_seconds();
            save(pipeline);
        }
        report(pipeline);
    }
    do
        save(pipeline);
    while (pipeline->tuning->ledger.unsaved.count > 0);
    atomic_store(&lab->unsaved, false);
}

bool pipeline_run(struct tuning *tuning, struct error *error)
{
    struct arena *arena = tuning->ledger.arena;
    struct pipeline pipeline = {
        .tuning = tuning,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
        .held = ARENA_NEW(arena, struct entry *, (WAVE_A_LANE + 1) * tuning->lanes),
    };
    struct lane *lanes = ARENA_NEW(arena, struct lane, tuning->lanes);
    atomic_store(&tuning->lab->unsaved, true);
    pthread_mutex_lock(&pipeline.mutex);
    int started = 0;
    for (; started < tuning->lanes; started++) {
        lanes[started] = (struct lane){.pipeline = &pipeline, .station = &tuning->lab->stations[started]};
        if (!thread_start(&lanes[started].thread, run_lane, &lanes[started], &pipeline.failure))
            break;
    }
    pipeline.running = started;
    supervise(&pipeline);
    pthread_mutex_unlock(&pipeline.mutex);
    for (int i = 0; i < started; i++)
        pthread_join(lanes[i].thread, NULL);
    for (int i = 0; i < pipeline.held_count; i++)
        entry_destroy(pipeline.held[i]);
    if (pipeline.failure.kind == ERROR_NONE || pipeline.failure.kind == ERROR_INTERRUPTED)
        return lab_may_continue(tuning->lab, error);
    *error = pipeline.failure;
    return false;
}
