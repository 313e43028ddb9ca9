#include "bench/search/replay.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "lower/program.h"
#include "tuner/budget.h"
#include "tuner/records.h"

enum {
    CORES = 2,
    WAVE = 10, /* kernels that have threads are built so many at a time, and then measured */
};

static const double LONGEST_SPELL = 1.5, SPELL_SLOWNESS = 1.5;

struct replay {
    const struct replay_setup *setup;
    const struct recording *recording;
    struct search *search;
    struct probe *out[WAVE];
    int out_count;
    bool *seen; /* for each kernel */
    double noise_start, best;
    struct random spells;
    double spell_ends;
    bool is_slow;
    struct replay_result result;
};

static const struct recorded_kernel *kernel_at(const struct replay *replay, const int *point)
{
    return &replay->recording->kernels[recording_kernel(replay->recording, point)];
}

/* The trace moves on with each timing and with the clock. It is read back and forth, so it has no jump at its end. */
static double next_noise(struct replay *replay)
{
    const struct recording *recording = replay->recording;
    replay->noise_start++;
    int index = (int)(replay->noise_start + replay->result.seconds / recording->noise_step / CORES)
                % (2 * recording->noise_count);
    return recording->noise[index < recording->noise_count ? index : 2 * recording->noise_count - 1 - index];
}

static double spell_slowness(struct replay *replay)
{
    if (replay->setup->has_spells && replay->result.seconds >= replay->spell_ends) {
        replay->spell_ends = replay->result.seconds + LONGEST_SPELL * random_unit(&replay->spells);
        replay->is_slow = !replay->is_slow;
    }
    return replay->is_slow ? SPELL_SLOWNESS : 1;
}

static void measure(struct replay *replay, struct probe *probe)
{
    const struct recorded_kernel *kernel = kernel_at(replay, probe->point);
    replay->result.seconds += kernel->measuring * kernel->threads / CORES;
    search_report(replay->search, probe, kernel->seconds * next_noise(replay) * spell_slowness(replay));
}

/* False if the space has no more to give. */
static bool build_next(struct replay *replay)
{
    struct probe *probe = replay->setup->without_retiming ? NULL : search_next_retiming(replay->search);
    if (probe) {
        replay->out[replay->out_count++] = probe;
        return true;
    }
    while ((probe = search_next(replay->search))) {
        int index = recording_kernel(replay->recording, probe->point);
        replay->result.seconds += replay->recording->lowering / CORES;
        search_identify(replay->search, probe, (uint64_t)index);
        if (replay->seen[index]) {
            search_report_repeat(replay->search);
            continue;
        }
        replay->seen[index] = true;
        replay->result.seconds += replay->recording->kernels[index].building / CORES;
        replay->out[replay->out_count++] = probe;
        return true;
    }
    return false;
}

/* Makes one timing, unless there is none left. The first does not wait for a wave. */
static bool step(struct replay *replay)
{
    bool in_waves = replay->recording->space->target.threads > 1 && replay->result.trials > 0;
    int width = !in_waves ? CORES : replay->out_count == 0 ? WAVE : 0;
    while (replay->out_count < width && build_next(replay))
        continue;
    if (replay->out_count == 0)
        return false;
    replay->result.trials += replay->out[0]->timings == 0;
    measure(replay, replay->out[0]);
    memmove((void *)replay->out, (void *)(replay->out + 1), (size_t)--replay->out_count * sizeof *replay->out);
    return true;
}

static const int *winner(const struct replay *replay)
{
    const struct standings *standings = &replay->search->standings;
    const int *point = replay->recording->space->default_point;
    for (int i = 0; i < standings->leader_count && i < MOST_FINALISTS; i++)
        if (kernel_at(replay, standings->leaders[i]->point)->seconds < kernel_at(replay, point)->seconds)
            point = standings->leaders[i]->point;
    return point;
}

static bool has_ended(const struct replay *replay)
{
    const struct replay_setup *setup = replay->setup;
    if (setup->most_seconds > 0 && replay->result.seconds >= setup->most_seconds)
        return true;
    if (setup->uses_all_time)
        return false;
    if (setup->to_convergence)
        return search_converged(replay->search);
    return kernel_at(replay, winner(replay))->seconds <= REPLAY_NEAR * replay->best;
}

static void add_starts(struct replay *replay, struct arena *arena)
{
    const struct space *space = replay->recording->space;
    search_start_from(replay->search, space->default_point);
    const struct replay_result *like = replay->setup->like;
    if (!like)
        return;
    const int *winner = space_nearest(arena, space, like->schedule);
    if (!replay_are_near(arena, replay->recording, like->recording)) {
        search_start_from(replay->search, winner);
        return;
    }
    search_start_like(replay->search, winner);
    const int *points[SEARCH_RUNNERS_UP];
    for (int i = 0; i < like->runner_up_count; i++)
        points[i] = space_nearest(arena, space, like->runners_up[i]);
    search_start_like_others(replay->search, points, like->runner_up_count);
}

static void list_runners_up(struct replay *replay, struct arena *arena)
{
    const struct standings *standings = &replay->search->standings;
    struct replay_result *result = &replay->result;
    result->runner_up_count = (int)int_min(standings->leader_count, SEARCH_RUNNERS_UP);
    for (int i = 0; i < result->runner_up_count; i++)
        result->runners_up[i] = space_text(arena, replay->recording->space, standings->leaders[i]->point);
}

bool replay_are_near(struct arena *arena, const struct recording *recording, const struct recording *other)
{
    const struct space *space = recording->space;
    struct db_key key = records_key(arena, space->program->graph, &space->target, false);
    struct db_key other_key = records_key(arena, other->space->program->graph, &other->space->target, false);
    return records_are_near(&key, &other_key, space);
}

struct replay_result replay_run(struct arena *arena, const struct replay_setup *setup)
{
    const struct recording *recording = setup->recording;
    struct arena *scratch = arena_create();
    struct replay replay = {
        .setup = setup,
        .recording = recording,
        .search = search_create_with(scratch, recording->space, setup->strategy, setup->seed),
        .seen = ARENA_NEW(scratch, bool, recording->kernel_count),
        .noise_start = (double)(hash_mix(1, setup->seed) % (uint64_t)(2 * recording->noise_count)),
        .best = recording_best(recording),
        .spells = {setup->seed},
        .result.recording = recording,
    };
    if (setup->prior)
        replay.search->prior = setup->prior;
    add_starts(&replay, scratch);
    double started = thread_seconds();
    while (step(&replay) && !has_ended(&replay))
        continue;
    replay.result.overhead = thread_seconds() - started;
    replay.result.slowness = kernel_at(&replay, winner(&replay))->seconds / replay.best;
    replay.result.schedule = space_text(arena, recording->space, winner(&replay));
    list_runners_up(&replay, arena);
    arena_destroy(scratch);
    return replay.result;
}
