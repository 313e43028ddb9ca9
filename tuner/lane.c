/* A lane measures what is queued, or else builds the next point and measures that. A lane with no station only queues.
 *
 * On this machine's CPU, a kernel of one thread is measured at once, on the core that built it. One of several threads
 * needs other lanes' cores too, and would idle its own while they finish compiling. So such kernels are held back and
 * measured in waves, during which nothing new is compiled: the lanes then wait for each other once a wave, not once a
 * trial.
 *
 * All functions here are called with the mutex held, and let go of it while they work. */
#include "tuner/lane.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

enum {
    WAVE_A_LANE = LANE_QUEUE - 1, /* more would leave the search steering blind */
    HOPELESS_TRIALS = 32,         /* if so many fail and none passes, the fault is in all of them */
    MOST_LOSSES = 3,              /* a kernel that so many workers were lost with may be what takes them down */
};

static const double WAVE_BUILDS = 8;    /* a wave that takes as long as so many builds has made its wait negligible */
static const double LATEST_COST = 0.25; /* its weight in the running mean */

/* A save comes sooner, unless the disk, another program's lock or the terminal holds it up. The lanes then wait, so
 * that a campaign that is killed never loses more than a second of trials. */
static const double MOST_UNSAVED_SECONDS = 0.9;

/* A share of the limit, and the time that a search goes on there without a gain. */
static const double DISPROVES_LIMIT = 0.93, SECONDS_AT_LIMIT = 0.7;

static void end_all(struct pipeline *pipeline)
{
    atomic_store(&pipeline->is_over, true);
    pthread_cond_broadcast(&pipeline->changed);
}

void lanes_fail(struct pipeline *pipeline, const struct error *error)
{
    if (pipeline->failure.kind == ERROR_NONE)
        pipeline->failure = *error;
    end_all(pipeline);
}

static void note_cost(double *mean, double seconds)
{
    *mean = *mean > 0 ? *mean + LATEST_COST * (seconds - *mean) : seconds;
}

static bool has_converged(const struct pipeline *pipeline)
{
    const struct tuning *tuning = pipeline->tuning;
    const struct allowance *allowance = &tuning->turn->allowance;
    struct pace pace = {tuning_seconds(tuning), (int)pipeline->promised, search_stall(tuning->search)};
    return search_converged(tuning->search)
           || (allowance->seconds < 0 && allowance->trials < 0 && budget_has_stalled(&tuning->costs, pace));
}

/* A limit that a kernel has left well behind was none. Nor is any so exact as to be worth saving only a moment. */
static bool is_at_limit(const struct tuning *tuning)
{
    double trial_seconds = (tuning->costs.building + tuning->costs.measuring) / tuning->crew.lanes;
    return search_at_limit(tuning->search) && search_stall(tuning->search) * trial_seconds >= SECONDS_AT_LIMIT
           && search_time_to_beat(tuning->search) >= DISPROVES_LIMIT * tuning->ledger.tally.limit_seconds;
}

/* ENDING_NONE if another point should be tried. The first, the default, is tried whatever the budget. */
static enum ending why_not_propose(const struct pipeline *pipeline)
{
    const struct tuning *tuning = pipeline->tuning;
    const struct allowance *allowance = &tuning->turn->allowance;
    if (pipeline->proposed == 0)
        return ENDING_NONE;
    if (allowance->trials >= 0 && pipeline->promised >= allowance->trials)
        return ENDING_TRIALS;
    if (budget_is_spent(allowance, &tuning->costs, tuning_seconds(tuning)))
        return ENDING_TIME;
    if (pipeline->exhausted || (tuning->ledger.leader_count == 0 && tuning->ledger.tally.failed >= HOPELESS_TRIALS))
        return ENDING_EXHAUSTED;
    if (allowance->ends_at_limit && is_at_limit(tuning))
        return ENDING_LIMIT;
    return allowance->ends_if_converged && has_converged(pipeline) ? ENDING_CONVERGED : ENDING_NONE;
}

static bool has_waves(const struct pipeline *pipeline)
{
    const struct crew *crew = &pipeline->tuning->crew;
    return crew->site->is_this_cpu && crew->lanes > 1;
}

static void enqueue(struct pipeline *pipeline, struct entry *entry)
{
    const struct tuning *tuning = pipeline->tuning;
    const struct costs *costs = &tuning->costs;
    pipeline->queue[pipeline->queued++] = entry;
    if (pipeline->wave_left > 0)
        pipeline->wave_left++;
    else if (has_waves(pipeline)
             && (costs->measuring == 0 || pipeline->queued >= WAVE_A_LANE * tuning->crew.lanes
                 || pipeline->queued * costs->measuring >= WAVE_BUILDS * costs->building))
        pipeline->wave_left = pipeline->queued;
}

static struct entry *dequeue(struct pipeline *pipeline)
{
    struct entry *entry = pipeline->queue[0];
    memmove((void *)pipeline->queue, (void *)(pipeline->queue + 1), (size_t)--pipeline->queued * sizeof(void *));
    return entry;
}

/* Steers the search away from an entry that had no whole trial. Nothing is stored, since nothing is known for sure. */
static void pass_over(struct pipeline *pipeline, struct entry *entry, double seconds)
{
    if (!entry->is_copy)
        search_report(pipeline->tuning->search, entry->probe, seconds);
    pipeline->promised -= entry->is_new;
    ledger_discard(&pipeline->tuning->ledger, entry);
}

static void account_for(struct tuning *tuning, struct entry *entry)
{
    if (entry_is_sound(entry))
        note_cost(&tuning->costs.measuring, entry->cost);
    search_report(tuning->search, entry->probe, entry_is_sound(entry) ? entry->trial.timing.seconds : INFINITY);
    ledger_enter(&tuning->ledger, entry);
    tuning->costs.leader = ledger_leader_cost(&tuning->ledger);
    tuning->costs.call = tuning->ledger.tally.best_seconds;
    tuning->costs.unrest = search_unrest(tuning->search);
}

static void measure(struct lane *lane, struct entry *entry)
{
    struct pipeline *pipeline = lane->pipeline;
    struct station *station = lane->station;
    bool is_yardstick = entry->is_copy || strcmp(entry->schedule, pipeline->tuning->ledger.default_schedule) == 0;
    double to_beat = is_yardstick ? 0 : search_time_to_beat(pipeline->tuning->search);
    pthread_mutex_unlock(&pipeline->mutex);
    struct error error;
    double started = clock_seconds();
    bool ok = entry->unbuilt || worker_trial(station->worker, &entry->candidate, to_beat, &entry->trial, &error);
    entry->cost = clock_seconds() - started;
    entry->host = station->host.name;
    bool is_lost = !ok && lab_notice_loss(pipeline->tuning->lab, station, &error);
    pthread_mutex_lock(&pipeline->mutex);
    station->losses = ok && !entry->unbuilt ? 0 : station->losses;
    if (ok && entry->trial.is_abandoned) {
        pass_over(pipeline, entry, entry->trial.timing.seconds);
    } else if (ok) {
        account_for(pipeline->tuning, entry);
    } else if (is_lost && ++entry->losses < MOST_LOSSES) {
        enqueue(pipeline, entry);
    } else if (is_lost) {
        pass_over(pipeline, entry, INFINITY);
    } else {
        lanes_fail(pipeline, &error);
        entry_destroy(entry);
    }
}

static bool admit(struct pipeline *pipeline, struct entry *entry)
{
    struct tuning *tuning = pipeline->tuning;
    pthread_mutex_lock(&pipeline->mutex);
    if (entry->kernel)
        search_identify(tuning->search, entry->probe, entry->kernel_hash);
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
    const struct problem *problem = tuning->turn->problem;
    struct lab *lab = tuning->lab;
    pthread_mutex_unlock(&pipeline->mutex);
    struct lease lease;
    bool leased = cores_acquire(lab->cores, 1, &lab->interrupted, &lease);
    double started = clock_seconds();
    entry->schedule = space_text(entry->arena, problem->space, entry->probe->point);
    if (leased)
        entry_lower(entry, lane->compiler, problem);
    bool admitted = leased && admit(pipeline, entry);
    if (admitted)
        entry_compile(entry, lane->compiler, lab->order.builder);
    if (leased)
        cores_release(lab->cores, &lease);
    pthread_mutex_lock(&pipeline->mutex);
    if (admitted)
        note_cost(&tuning->costs.building, clock_seconds() - started);
    return admitted;
}

/* A leader to time again, or a new kernel. NULL if the next point gives none. */
static struct entry *make_entry(struct lane *lane)
{
    struct pipeline *pipeline = lane->pipeline;
    struct tuning *tuning = pipeline->tuning;
    const struct entry *leader = ledger_find_leader(&tuning->ledger, search_next_retiming(tuning->search));
    if (leader)
        return entry_copy(leader);
    struct probe *probe = search_next(tuning->search);
    if (!probe) {
        pipeline->exhausted = true;
        return NULL;
    }
    pipeline->proposed++;
    pipeline->promised++;
    struct entry *entry = entry_create(NULL);
    entry->probe = probe;
    if (build(lane, entry))
        return entry;
    ledger_discard(&tuning->ledger, entry);
    return NULL;
}

/* A start's first time steers all that follows, so it does not wait. Its later ones are taken beside its rivals'. */
static bool waits_for_wave(const struct pipeline *pipeline, const struct entry *entry)
{
    return has_waves(pipeline) && entry->candidate.threads > 1 && (entry->is_copy || !entry->probe->is_start);
}

static void try_next_point(struct lane *lane)
{
    struct entry *entry = make_entry(lane);
    if (!entry)
        return;
    if (!lane->station || waits_for_wave(lane->pipeline, entry))
        enqueue(lane->pipeline, entry);
    else
        measure(lane, entry);
}

static void measure_queued(struct lane *lane)
{
    struct pipeline *pipeline = lane->pipeline;
    measure(lane, dequeue(pipeline));
    pipeline->wave_left -= pipeline->wave_left > 0;
}

static bool is_ahead_of_saving(const struct pipeline *pipeline)
{
    const struct ledger *ledger = &pipeline->tuning->ledger;
    double since = pipeline->saving_since;
    if (since == 0 && ledger->unsaved.count > 0)
        since = ledger->unsaved.trials[0].at_seconds;
    return since > 0 && ledger_seconds(ledger) - since > MOST_UNSAVED_SECONDS;
}

/* Does one thing, or waits for another lane. */
static void step(struct lane *lane)
{
    struct pipeline *pipeline = lane->pipeline;
    enum ending ending = why_not_propose(pipeline);
    if (has_waves(pipeline) && ending != ENDING_NONE && pipeline->wave_left == 0)
        pipeline->wave_left = pipeline->queued;
    bool may_measure = lane->station && pipeline->queued > 0 && (!has_waves(pipeline) || pipeline->wave_left > 0);
    bool may_build =
        ending == ENDING_NONE && pipeline->wave_left == 0 && (lane->station || pipeline->queued <= pipeline->stations);
    if (may_measure || may_build) {
        pipeline->working++;
        (may_measure ? measure_queued : try_next_point)(lane);
        pipeline->working--;
        pthread_cond_broadcast(&pipeline->changed);
    } else if (pipeline->working > 0 || pipeline->queued > 0) {
        pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
    } else {
        pipeline->tuning->ending = ending;
        end_all(pipeline);
    }
}

/* A lane whose station is gone goes on compiling for the others. */
static void prepare(struct lane *lane)
{
    struct pipeline *pipeline = lane->pipeline;
    struct tuning *tuning = pipeline->tuning;
    struct error error;
    pthread_mutex_unlock(&pipeline->mutex);
    double started = clock_seconds();
    bool ok = lab_prepare(tuning->lab, lane->station, &tuning->setup, &pipeline->is_over, &error);
    double seconds = clock_seconds() - started;
    /* Within a trial, this would pass for the cost of every one, and the final round would be left all the time. */
    if (ok && !worker_prepare_timing(lane->station->worker, &error))
        ok = lab_notice_loss(tuning->lab, lane->station, &error);
    pthread_mutex_lock(&pipeline->mutex);
    if (ok && tuning->costs.preparing == 0)
        tuning->costs.preparing = seconds;
    if (ok || atomic_load(&pipeline->is_over))
        return;
    if (!lane->station->is_gone || --pipeline->stations == 0)
        lanes_fail(pipeline, &error);
    lane->station = NULL;
}

void *lane_run(void *argument)
{
    struct lane *lane = argument;
    struct pipeline *pipeline = lane->pipeline;
    struct error error;
    pthread_mutex_lock(&pipeline->mutex);
    if (lane->station)
        prepare(lane);
    while (!atomic_load(&pipeline->is_over)) {
        if (!lab_may_continue(pipeline->tuning->lab, &error))
            lanes_fail(pipeline, &error);
        else if (lane->station && lane->station->is_lost)
            prepare(lane);
        else if (is_ahead_of_saving(pipeline))
            pthread_cond_wait(&pipeline->changed, &pipeline->mutex);
        else
            step(lane);
    }
    pipeline->running--;
    pthread_cond_signal(&pipeline->ended);
    pthread_mutex_unlock(&pipeline->mutex);
    return NULL;
}
