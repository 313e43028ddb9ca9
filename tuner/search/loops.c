#include "tuner/search/loops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "space/traits.h"

static const double UNCACHED_BYTES_A_CYCLE = 8; /* so that a block counts for less where memory sets the pace */
static const double ACCUMULATORS_ROOM = 0.75;   /* of the registers; operands need the rest */
static const double TILE_START = 64;       /* instructions, to set up a tile's loops and to mispredict their ends */
static const double USUAL_PREFETCH = 1024; /* bytes ahead */

struct group_loops {
    struct traits traits;
    struct group_schedule usual; /* the default's */
    struct candidate estimate;   /* of the present block */
    struct candidate *estimates; /* for each value of the block; without cycles until it is met */
    double origin[FEATURE_COUNT], features[FEATURE_COUNT];
    bool is_stale;
};

struct loops {
    const struct space *space;
    struct schedule *schedule;
    int *point; /* which the schedule is at; a search's next is mostly near its last */
    struct group_loops *groups;
};

static double tile_size(const struct group *group, const struct group_schedule *schedule, int axis)
{
    int64_t extent = int_max(group->axes[axis].tuned, 1), tile = schedule->tile[axis];
    return (double)(tile ? int_min(int_max(tile, schedule->block.size[axis]), extent) : extent);
}

static double tile_points(const struct group *group, const struct group_schedule *schedule, uint32_t axes)
{
    double points = 1;
    FOR_AXES (axis, axes)
        points *= tile_size(group, schedule, axis);
    return points;
}

static double tile_count(const struct group *group, const struct group_schedule *schedule, uint32_t axes)
{
    return fmax(group_points(group, axes) / tile_points(group, schedule, axes), 1);
}

static double accumulator_vectors(const struct group *group, const struct block *block, int lanes, int accumulators)
{
    struct block part = block_accumulators(block, group, lanes, accumulators);
    return block_vectors(&part, lanes);
}

static void describe_block(const struct group_loops *loops, const struct group_schedule *schedule, double *features)
{
    const struct traits *traits = &loops->traits;
    const struct group *group = traits->group;
    const struct block *block = &schedule->block;
    int bits = target_vector_bits(traits->target), lanes = block_lanes(block, group, schedule->width);
    int full_lanes = block_lanes(block, group, bits);
    double waiting = traits->bytes > CACHED_BYTES ? traits->bytes / UNCACHED_BYTES_A_CYCLE : 0;
    features[FEATURE_ESTIMATE] = log(1 + loops->estimate.cycles + waiting);
    features[FEATURE_OTHER_BLOCK] = memcmp(block, &loops->usual.block, sizeof *block) != 0;
    features[FEATURE_BLOCK_VECTORS] = log2(block_vectors(block, full_lanes)) / 2;
    features[FEATURE_BLOCK_ROWS] = log2(block_points(block, group->parallel & ~block->lanes)) / 2;
    features[FEATURE_NARROW] = lanes < full_lanes;
    features[FEATURE_INTERLEAVED] = log2(fmax((double)lanes / full_lanes, 1));
    if (!group->reduced)
        return;
    double own = accumulator_vectors(group, block, lanes, schedule->accumulators);
    double excess = log2(own / accumulator_vectors(group, block, lanes, loops->estimate.accumulators));
    double registers = own * traits->reducer_count * fmax((double)lanes / full_lanes, 1);
    features[FEATURE_FEW_ACCUMULATORS] = fmax(-excess, 0);
    features[FEATURE_MANY_ACCUMULATORS] = fmax(excess, 0) / 2;
    features[FEATURE_SPILLS] = log2(fmax(registers / (ACCUMULATORS_ROOM * target_vector_registers(traits->target)), 1));
}

static void describe_tiles(const struct traits *traits, const struct group_schedule *schedule, double *features)
{
    const struct group *group = traits->group;
    double lanes = (double)target_vector_bits(traits->target) / 8 / group->element_bytes;
    double instructions = tile_points(group, schedule, traits->all) / lanes * (traits->cost + traits->stream_count);
    features[FEATURE_TILE_STARTS] = sqrt(TILE_START / (TILE_START + instructions));
    features[FEATURE_TILE_COUNT] = log2(tile_count(group, schedule, traits->all)) / 4;
    features[FEATURE_PARTIAL_RESULTS] =
        2 * sqrt((tile_count(group, schedule, group->reduced) - 1) / fmax(group_points(group, group->reduced), 1));
}

/* The axis of the innermost loop, or -1. */
static int innermost_axis(const struct group *group, const struct group_schedule *schedule)
{
    uint32_t looped = 0;
    FOR_AXES (axis, group->parallel | group->reduced)
        looped |= tile_size(group, schedule, axis) > schedule->block.size[axis] ? axis_bit(axis) : 0;
    if (looped & group->reduced)
        return axes_last(looped & group->reduced);
    return schedule->inner >= 0 && looped & axis_bit(schedule->inner) ? schedule->inner : axes_last(looped);
}

/* Means over the loads and stores. */
static void describe_accesses(const struct traits *traits, const struct group_schedule *schedule, double *features)
{
    int innermost = innermost_axis(traits->group, schedule);
    for (const struct stream *stream = traits->streams; stream < traits->streams + traits->stream_count; stream++) {
        FOR_AXES (axis, stream->access.index->axes)
            if (llabs(stream_stride(stream, axis)) == 1)
                features[FEATURE_SHORT_RUNS] +=
                    2
                    * sqrt(CACHE_LINE_BYTES
                           / fmax(tile_size(traits->group, schedule, axis) * stream->bytes, CACHE_LINE_BYTES))
                    / traits->stream_count;
        if (innermost >= 0 && llabs(stream_stride(stream, innermost)) * stream->bytes > CACHE_LINE_BYTES)
            features[stream->is_store ? FEATURE_JUMPING_STORES : FEATURE_JUMPING_LOADS] += 2.0 / traits->stream_count;
    }
}

/* The default has weighed whether threads pay, so what tells is how a point departs from it. */
static void describe_threads(const struct group_schedule *usual, const struct group_schedule *schedule,
                             double *features)
{
    double ratio = (double)schedule->threads / usual->threads;
    features[FEATURE_FEWER_THREADS] = 2 * fmax(1 - ratio, 0);
    features[FEATURE_MORE_THREADS] = 2 * fmax(1 - 1 / ratio, 0);
    features[FEATURE_CHUNKS] = schedule->threads > 1 ? log2(schedule->chunks) / 2 : 0;
    features[FEATURE_OTHER_SPLIT] = schedule->split != usual->split;
}

static void describe_buffers(const struct group_loops *loops, const struct group_schedule *schedule, double *features)
{
    const struct traits *traits = &loops->traits;
    for (int i = 0; i < traits->group->keep_count; i++) {
        enum placement usual = loops->usual.placements[i], placement = schedule->placements[i];
        if (placement != usual)
            features[placement == PLACE_RECOMPUTE ? FEATURE_RECOMPUTED : FEATURE_KEPT]++;
    }
    bool is_cached = traits->bytes <= CACHED_BYTES;
    features[FEATURE_ALIGNED] = schedule->store == STORE_ALIGNED;
    features[is_cached ? FEATURE_STREAMS_CACHED : FEATURE_STREAMS_UNCACHED] = schedule->store == STORE_STREAM;
    features[is_cached ? FEATURE_PREFETCHES_CACHED : FEATURE_PREFETCHES_UNCACHED] = schedule->prefetch > 0;
    features[FEATURE_PREFETCH_REACH] = schedule->prefetch ? log2(schedule->prefetch / USUAL_PREFETCH) / 2 : 0;
}

static void describe_group(const struct group_loops *loops, const struct group_schedule *schedule, double *features)
{
    memset(features, 0, FEATURE_COUNT * sizeof *features);
    if (!loops->traits.all)
        return;
    describe_block(loops, schedule, features);
    describe_tiles(&loops->traits, schedule, features);
    describe_accesses(&loops->traits, schedule, features);
    describe_threads(&loops->usual, schedule, features);
    describe_buffers(loops, schedule, features);
}

struct loops *loops_create(struct arena *arena, const struct space *space)
{
    struct loops *loops = ARENA_NEW(arena, struct loops, 1);
    loops->space = space;
    if (space->target.gpu)
        return loops;
    const struct schedule *usual = schedule_parse(arena, space->program, &space->target, space->base, NULL);
    loops->schedule = schedule_parse(arena, space->program, &space->target, space->base, NULL);
    loops->point = ARENA_NEW(arena, int, space->choice_count);
    loops->groups = ARENA_NEW(arena, struct group_loops, space->group_count);
    for (int i = 0; i < space->group_count; i++) {
        struct group_loops *group = &loops->groups[i];
        group->traits = traits_of(arena, &space->program->groups[i], &space->target);
        group->usual = usual->groups[i];
        group->estimate = estimate_block(&group->traits, group->usual.block);
        group->is_stale = true;
        describe_group(group, &group->usual, group->origin);
    }
    for (int i = 0; i < space->choice_count; i++) {
        const struct choice *choice = &space->choices[i];
        loops->point[i] = -1;
        if (choice_is_block(choice))
            loops->groups[choice->group].estimates = ARENA_NEW(arena, struct candidate, choice->value_count);
    }
    return loops;
}

/* A value that can't be set, as in a recording of an older space, just goes undescribed. */
static void set_choice(struct loops *loops, const struct choice *choice, int value)
{
    struct group_loops *group = &loops->groups[choice->group];
    struct error ignored;
    schedule_set(loops->schedule, choice->group, strchr(choice->name, '.') + 1, choice->values[value], &ignored);
    group->is_stale = true;
    if (!choice_is_block(choice))
        return;
    if (group->estimates[value].cycles == 0)
        group->estimates[value] = estimate_block(&group->traits, loops->schedule->groups[choice->group].block);
    group->estimate = group->estimates[value];
}

void loops_describe(struct loops *loops, const int *point, double features[FEATURE_COUNT])
{
    const struct space *space = loops->space;
    memset(features, 0, FEATURE_COUNT * sizeof *features);
    if (!loops->groups)
        return;
    for (int i = 0; i < space->choice_count; i++) {
        if (point[i] != loops->point[i])
            set_choice(loops, &space->choices[i], point[i]);
        loops->point[i] = point[i];
    }
    for (int i = 0; i < space->group_count; i++) {
        struct group_loops *group = &loops->groups[i];
        if (group->is_stale)
            describe_group(group, &loops->schedule->groups[i], group->features);
        group->is_stale = false;
        for (int k = 0; k < FEATURE_COUNT; k++)
            features[k] += space->group_share[i] * (group->features[k] - group->origin[k]);
    }
}
