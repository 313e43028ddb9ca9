/* The default schedule. It assumes the caches of a typical server core rather than asking the machine, so that an
 * export gives the same bytes wherever it is built. */
#include "space/heuristic.h"

#include <math.h>
#include <stdlib.h>

#include "base/integer.h"

enum {
    CYCLES_FOR_THREAD = 6000, /* the least work that pays for waking one */
    CYCLES_FOR_CHUNK = 3000,  /* and for a chunk that another thread could steal, which costs about 50 */
    CYCLES_FOR_SLAB_CHUNK = 20000,
    CYCLES_FOR_PACKED_CHUNK = 100000,
    TERMS_FOR_PART = 256, /* that make the merging of a split reduction's part negligible */
    BYTES_PER_CYCLE = 16,
    RECOMPUTED_COST = 4, /* up to here, recomputing is cheaper than a store and a load */
    FEW_ROWS = 256,
    VERY_FEW_ROWS = 32,
    SHALLOW_DEPTH = 128,       /* still enough terms to pay for a pass over the partial results */
    PREFETCH_BYTES = 2048,     /* about what arrives in the latency of memory */
    FAR_PREFETCH_BYTES = 8192, /* and at a core with 512-bit vectors */
};

int64_t power_below(double limit)
{
    return int_max(int_power_above((int64_t)limit + 1) / 2, 1);
}

void limit_tile(const struct traits *traits, struct group_schedule *schedule, int axis, double points)
{
    if (points < (double)traits->group->axes[axis].tuned)
        schedule->tile[axis] = power_below(fmax(points, schedule->block.size[axis]));
}

void limit_tiles(const struct traits *traits, struct group_schedule *schedule, uint32_t axes, double points)
{
    for (; axes; axes &= ~axis_bit(axes_last(axes))) {
        limit_tile(traits, schedule, axes_last(axes), points);
        points /= group_points(traits->group, axis_bit(axes_last(axes)));
    }
}

static bool is_contiguous_operand(const struct traits *traits, const struct keep *keep, int axis)
{
    struct stream stream = {.access = keep->value->access};
    return keep->value->kind == EXPR_LOAD && stream_stride(&stream, axis) == 1 && traits->group->axes[axis].tuned > 1;
}

/* A few rows against a large row-major operand, which deep tiles would read in narrow strips. */
static bool is_bound_by_reading(const struct traits *traits, int rows, int columns)
{
    const struct group *group = traits->group;
    return group->axes[rows].tuned <= VERY_FEW_ROWS && traits->main_axis == columns
           && group_points(group, group->reduced | axis_bit(columns)) * group->element_bytes > CACHED_BYTES;
}

/* Tiles are as deep as L2 allows, since each further one is a pass over the partial results. One operand's part stays
 * in L2 while the other passes by: a few panels, packed on the spot, if there are few rows; else some rows, against
 * panels that are packed once for all. */
static void choose_product(const struct traits *traits, struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    int lane_axis = axes_last(schedule->block.lanes), depth = axes_last(group->reduced);
    int columns = traits->reuse & schedule->block.lanes ? lane_axis : axes_last(traits->reuse);
    int rows = axes_last(traits->reuse & ~axis_bit(columns));
    if (rows < 0 || lane_axis < 0)
        return;
    double panel_bytes = (double)schedule->block.size[columns] * group->element_bytes;
    double points = fmin(L2_BYTES / 2.0 / panel_bytes, MOST_SUM_TERMS);
    if (is_bound_by_reading(traits, rows, columns)) {
        bool is_packed = group->axes[rows].tuned > schedule->block.size[rows];
        points = is_packed ? SHALLOW_DEPTH : COLUMN_ROWS;
        schedule->prefetch = is_packed ? 0 : PREFETCH_BYTES;
    }
    limit_tiles(traits, schedule, group->reduced, points);
    double depth_bytes = fmin(points, group_points(group, group->reduced)) * group->element_bytes;
    int64_t width = int_round_up((int64_t)ceil(L2_BYTES / depth_bytes), schedule->block.size[columns]);
    if (group->axes[rows].tuned > FEW_ROWS)
        limit_tile(traits, schedule, rows, L2_BYTES / depth_bytes);
    else if (width < group->axes[columns].tuned)
        schedule->tile[columns] = width;
    limit_tiles(traits, schedule, group->parallel & ~axis_bit(rows) & ~axis_bit(columns), 1);
    schedule->inner = rows == axes_last(group->parallel) ? -1 : rows;
    for (int k = 0; k < group->keep_count; k++) {
        const struct keep *keep = &group->keeps[k];
        if (keep->kind != KEEP_OPERAND)
            continue;
        bool in_panels = keep->value->axes & schedule->block.lanes & group->parallel;
        int other = keep->value->axes & axis_bit(rows) ? columns : rows;
        double uses = group_points(group, axis_bit(other));
        bool is_small = group_points(group, keep->value->axes & (group->reduced | traits->reuse)) * group->element_bytes
                        <= 2 * L1_BYTES;
        bool is_ready = is_contiguous_operand(traits, keep, in_panels ? lane_axis : depth) && (!in_panels || is_small);
        if (!is_ready && uses > schedule->block.size[other])
            schedule->placements[k] = schedule->tile[other] ? PLACE_WHOLE : PLACE_TILE;
    }
}

static void choose_tiles(const struct traits *traits, struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    double row_bytes = traits->bytes / group_points(group, group->parallel);
    if (reduces_columns(traits)) {
        choose_column_tiles(traits, schedule);
    } else if (group->stage_count > 1) {
        limit_tiles(traits, schedule, group->parallel, L1_BYTES / row_bytes);
    } else if (traits_is_plain_transpose(traits)) {
        choose_transpose_tiles(traits, schedule);
    }
}

int choose_parts(const struct traits *traits, const struct group_schedule *schedule)
{
    double terms = group_points(traits->group, traits->group->reduced);
    double most = fmin(terms / TERMS_FOR_PART, MOST_PARTS);
    /* Wide strips pass through their terms so fast that merging 32 parts of 128 takes a twelfth of the time. */
    if (has_wide_strips(traits, schedule))
        most = fmax(most / 2, fmin(2 * most, BALANCING_CHUNKS * schedule->threads));
    int each = (int)int_min(schedule->chunks, power_below(most / schedule->threads));
    return schedule->threads * (each >= BALANCING_CHUNKS && !traits->reuse ? each : 1);
}

double parallel_blocks(const struct traits *traits, const struct group_schedule *schedule)
{
    return group_points(traits->group, traits->group->parallel)
           / block_points(&schedule->block, traits->group->parallel);
}

bool split_if_few(const struct traits *traits, struct group_schedule *schedule, double shares)
{
    if (shares >= schedule->threads
        || group_points(traits->group, traits->group->reduced) / LEAST_PART_TERMS < schedule->threads)
        return false;
    schedule->split = choose_parts(traits, schedule);
    schedule->chunks = schedule->split / schedule->threads;
    return true;
}

static bool has_slabs(const struct group *group)
{
    for (int i = 0; i < group->stage_count; i++)
        if (group->stages[i].crosswise_count > 0)
            return true;
    return false;
}

/* Cores are seldom equally fast for long, so a thread's work is cut as finely as costs next to nothing. */
static int choose_chunks(const struct traits *traits, double cycles, const struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    int most = traits->reuse || has_slabs(group) ? BALANCING_CHUNKS : FINEST_CHUNKS;
    for (int k = 0; k < group->keep_count; k++)
        if (group->keeps[k].kind == KEEP_OPERAND && schedule->placements[k] == PLACE_TILE)
            most = FINEST_CHUNKS; /* packed tiles keep their size */
    double least_cycles = traits->reuse      ? CYCLES_FOR_PACKED_CHUNK
                          : has_slabs(group) ? CYCLES_FOR_SLAB_CHUNK
                                             : CYCLES_FOR_CHUNK;
    int chunks = (int)power_below(fmin(cycles / schedule->threads / least_cycles, most));
    return chunks >= BALANCING_CHUNKS ? chunks : 1;
}

static void choose_threads(const struct traits *traits, double cycles, struct group_schedule *schedule)
{
    cycles = fmax(cycles, traits->bytes / BYTES_PER_CYCLE);
    int64_t worthwhile = power_below(fmin(cycles / CYCLES_FOR_THREAD, INT32_MAX));
    schedule->threads = (int)int_min(worthwhile, traits->target->threads);
    if (schedule->threads == 1)
        return;
    schedule->chunks = choose_chunks(traits, cycles, schedule);
    if (reduces_columns(traits))
        share_columns(traits, schedule);
    else
        split_if_few(traits, schedule, parallel_blocks(traits, schedule));
}

/* Streamed lines may be written in any order, so where the block writes whole ones, the loops follow the loads. But a
 * transpose of wide vectors is up to 1.7 times as fast if they follow the stores. */
static void choose_stores(const struct traits *traits, struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    if (!traits_is_worth_streaming(traits))
        return;
    int last = axes_last(traits->all);
    bool writes_lines = schedule->block.size[last] * group->element_bytes % CACHE_LINE_BYTES == 0;
    if (traits_is_transpose(traits) && (group->reduced || !writes_lines))
        return;
    schedule->store = STORE_STREAM;
    uint32_t looped = 0;
    FOR_AXES (axis, traits->all)
        looped |= group->axes[axis].tuned > schedule->block.size[axis] ? axis_bit(axis) : 0;
    int reading = traits_reading_axis(traits, looped);
    if (group->reduced || !writes_lines || reading < 0 || reading == axes_last(looped))
        return;
    if (traits_is_transpose(traits))
        fit_streamed_transpose(traits, schedule, reading);
    if (!traits_is_transpose(traits) || !traits_has_wide_vectors(traits))
        schedule->inner = reading;
}

/* Wide stores that straddle cache lines make a copy a fifth slower, and neither malloc's pointers nor most pieces start
 * on one. Shifting the blocks adds one to each run, so the runs must be long and the blocks cheap. */
static bool gains_by_aligning(const struct traits *traits, const struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    int last = axes_last(traits->all);
    double run_bytes = (double)group->axes[last].tuned * group->element_bytes / group->axes[last].segment_count;
    return traits->stored_bytes > 2 * L1_BYTES && !group->reads_own_stores && !group->reduced
           && target_vector_bits(traits->target) > 8 * SEGMENT_BYTES && traits->longest_cost <= LONG_OPERATION
           && schedule->block.lanes == axis_bit(last) && traits->contiguous == axis_bit(last)
           && run_bytes >= ALIGNED_RUN_BYTES;
}

/* The hardware's prefetchers keep up with a steady sweep, and then ours only get in the way. They don't with one that
 * pauses for other stages, jumps between rows, or comes in bursts to be shuffled. */
static bool reads_unevenly(const struct traits *traits, const struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    bool uneven = group->stage_count > 1 || !(schedule->block.lanes & axis_bit(traits->main_axis));
    uneven |= reads_in_strips(traits, schedule);
    for (const struct stream *stream = traits->streams; stream < traits->streams + traits->stream_count; stream++) {
        int rows = axes_last(traits->all & ~axis_bit(traits->main_axis));
        uneven |= !group->reduced && rows >= 0 && stream_stride(stream, rows) > group->axes[traits->main_axis].tuned;
    }
    return uneven;
}

/* With wide vectors, a sweep outruns them too: by up to a third if it has long chains of arithmetic, and by a seventh
 * if it streams or sits well within the last level. A column reduction's tile is short, and gains nothing from looking
 * further. */
static void choose_prefetch(const struct traits *traits, struct group_schedule *schedule)
{
    if (traits->bytes <= CACHED_BYTES || __builtin_popcount(traits->reuse) > 1)
        return;
    bool looks_far = traits_has_wide_vectors(traits) && !reads_in_strips(traits, schedule);
    bool streams = schedule->store == STORE_STREAM;
    if (looks_far && (traits->longest_cost > LONG_OPERATION || (streams && traits_is_transpose(traits))))
        schedule->prefetch = FAR_PREFETCH_BYTES;
    else if (reads_unevenly(traits, schedule))
        schedule->prefetch = looks_far ? FAR_PREFETCH_BYTES : PREFETCH_BYTES;
    else if (looks_far && (streams || traits_is_in_last_level(traits)))
        schedule->prefetch = PREFETCH_BYTES;
}

/* With 32 registers there is room for four chains. Arm's small cores run in order and need them, and a Zen 5 gains up
 * to a quarter. */
static void interleave_chains(const struct traits *traits, struct group_schedule *schedule)
{
    int lane_bits = block_points(&schedule->block, schedule->block.lanes) * traits->group->element_bytes * 8;
    int widest = schedule->width * (target_vector_registers(traits->target) >= 32 ? MOST_INTERLEAVED : 2);
    while (schedule->width < widest && lane_bits % (2 * schedule->width) == 0)
        schedule->width *= 2;
}

void choose_default(const struct traits *traits, const struct candidate *candidate, struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    schedule->block = candidate->block;
    schedule->accumulators = candidate->accumulators;
    if (!traits->all)
        return;
    for (int k = 0; k < group->keep_count; k++) {
        const struct keep *keep = &group->keeps[k];
        if (keep->kind == KEEP_SHARED && keep->cost > RECOMPUTED_COST)
            schedule->placements[k] = PLACE_TILE;
        if (keep->kind == KEEP_REUSED && keep->value->axes & schedule->block.lanes && traits->points > L1_BYTES)
            schedule->placements[k] = PLACE_WHOLE;
    }
    if (__builtin_popcount(traits->reuse) > 1)
        choose_product(traits, schedule);
    else
        choose_tiles(traits, schedule);
    choose_threads(traits, candidate->cycles, schedule);
    schedule->store = gains_by_aligning(traits, schedule) ? STORE_ALIGNED : STORE_PLAIN;
    choose_stores(traits, schedule);
    choose_prefetch(traits, schedule);
    if (traits_is_plain_transpose(traits))
        fit_cached_transpose(traits, schedule);
    if (traits->longest_cost > LONG_OPERATION && !traits->reuse)
        interleave_chains(traits, schedule);
}
