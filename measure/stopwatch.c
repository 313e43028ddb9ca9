#include "measure/stopwatch.h"

#include <math.h>

#include "base/integer.h"

/* Times are in seconds. Threads that sleep take far longer to reach their pace than caches do. */
static const double WARM_UP = 100e-6, THREADED_WARM_UP = 500e-6;

/* One call this long is warm-up enough. */
static const double WARMING_CALL = 1e-3;

/* About a thousand readings of the clock. */
static const double BATCH = 40e-6;

/* Beside a call this long, cold caches and sleeping threads hardly count, and a warm-up would only double the cost. */
static const double LONG_CALL = 10e-3;

static const double TRIAL_SECONDS = 600e-6, LONGEST_TRIAL = 0.05;
enum { LEAST_TRIAL_SAMPLES = 3 };

/* Noise only adds time, so it is the fastest sample that must be this many times too slow. One sample alone may have
 * been interrupted, so it must also be later than a time slice or two can explain. */
static const double LOSES_AFTER_ONE = 2, LOSES_AFTER_TWO = 1.3, LONGEST_INTERRUPTION = 10e-3;

/* A call this long evens out the noise by itself, and a further sample costs as much as checking another kernel. */
static const double STEADY_CALL = 20e-3, LOSES_IF_STEADY = 1.1;

/* A race runs over its time, up to a point, for the rounds that timing_beats needs to tell close rivals apart. */
enum { LEAST_ROUNDS = 2, WANTED_ROUNDS = 5, MOST_OVERRUN = 3, BATCHES_A_TURN = 9 };

static const double SETTLING = STOPWATCH_SETTLED_TURN * 2 / 3;

/* One contestant's turn at the stopwatch. */
struct turn {
    const struct stopwatch *stopwatch;
    int contestant;
    struct timing *timing;
    double call; /* the last batch's seconds a call, or 0 */
    double spent;
};

/* Runs calls for about `batch` seconds, going by the last batch, and returns the seconds a call. */
static double run_batch(struct turn *turn, double batch)
{
    int64_t calls = turn->call > 0 ? (int64_t)ceil(batch / turn->call) : 1;
    if (turn->stopwatch->grains)
        calls = int_round_up(calls, turn->stopwatch->grains[turn->contestant]);
    double seconds = turn->stopwatch->run(turn->stopwatch->context, turn->contestant, calls);
    turn->spent += seconds;
    turn->call = seconds / (double)calls;
    return turn->call;
}

static void add_sample(struct timing *timing, double seconds)
{
    timing->samples[timing->sample_count++] = seconds;
}

/* A long first call is kept as a sample. */
static void warm_up(struct turn *turn)
{
    turn->timing->sample_count = 0;
    if (run_batch(turn, BATCH) >= LONG_CALL)
        add_sample(turn->timing, turn->call);
    /* A first call may have paid for page faults, or a thread's start, so a short one is no part of the warm-up. */
    double warm = turn->spent + (turn->stopwatch->threaded ? THREADED_WARM_UP : WARM_UP);
    while (turn->call < WARMING_CALL && turn->spent < warm)
        run_batch(turn, BATCH);
}

static bool clearly_loses(const struct timing *timing, double to_beat)
{
    double fastest = INFINITY;
    for (int i = 0; i < timing->sample_count; i++)
        fastest = fmin(fastest, timing->samples[i]);
    if (to_beat <= 0 || timing->sample_count == 0)
        return false;
    if (timing->sample_count == 1 && to_beat >= STEADY_CALL)
        return fastest > LOSES_IF_STEADY * to_beat;
    if (timing->sample_count == 1)
        return fastest > LOSES_AFTER_ONE * to_beat + LONGEST_INTERRUPTION;
    return fastest > LOSES_AFTER_TWO * to_beat;
}

bool stopwatch_trial(const struct stopwatch *stopwatch, double to_beat, struct timing *timing)
{
    struct turn turn = {.stopwatch = stopwatch, .timing = timing};
    warm_up(&turn);
    double enough = turn.spent + TRIAL_SECONDS;
    bool lost;
    while (!(lost = clearly_loses(timing, to_beat)) && timing->sample_count < TIMING_MAX_SAMPLES) {
        if (timing->sample_count >= LEAST_TRIAL_SAMPLES ? turn.spent >= enough
                                                        : timing->sample_count > 0 && turn.spent >= LONGEST_TRIAL)
            break;
        add_sample(timing, run_batch(&turn, BATCH));
    }
    timing_summarize(timing);
    return lost;
}

/* Adds the median of some batches to `timing`, and returns the seconds spent. */
static double take_turn(const struct stopwatch *stopwatch, int contestant, double seconds, double settling,
                        struct timing *timing)
{
    struct timing batches;
    struct turn turn = {.stopwatch = stopwatch, .contestant = contestant, .timing = &batches};
    warm_up(&turn);
    while (turn.spent < settling)
        run_batch(&turn, BATCH);
    while (batches.sample_count == 0 || (turn.spent < seconds && batches.sample_count < TIMING_MAX_SAMPLES))
        add_sample(&batches, run_batch(&turn, fmax(BATCH, (seconds - settling) / BATCHES_A_TURN)));
    timing_summarize(&batches);
    add_sample(timing, batches.seconds);
    return turn.spent;
}

void stopwatch_race(const struct stopwatch *stopwatch, int count, double seconds, struct timing *timings)
{
    for (int i = 0; i < count; i++)
        timings[i] = (struct timing){0};
    bool settles = stopwatch->adapts && seconds >= stopwatch_settled_seconds(count);
    double turn = fmax(seconds / TIMING_MAX_SAMPLES / count, settles ? STOPWATCH_SETTLED_TURN : 0), spent = 0;
    for (int round = 0; round < TIMING_MAX_SAMPLES; round++) {
        if (round >= LEAST_ROUNDS && spent >= (round < WANTED_ROUNDS ? MOST_OVERRUN * seconds : seconds))
            break;
        if (round > 0 && settles && count > 1 && stopwatch->move)
            spent += stopwatch->move(stopwatch->context);
        /* Backwards every other round, so that none always follows the same rival, or gains from a steady drift. */
        for (int i = 0; i < count; i++) {
            int contestant = round % 2 ? count - 1 - i : i;
            spent += take_turn(stopwatch, contestant, turn, settles ? SETTLING : 0, &timings[contestant]);
        }
    }
    for (int i = 0; i < count; i++)
        timing_summarize(&timings[i]);
}
