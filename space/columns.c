/* The default's tiles and threads for a column reduction. */
#include <math.h>

#include "base/integer.h"
#include "space/heuristic.h"

enum {
    STRIP_VECTORS = 4,
    STRIP_ROWS = 4,
    WIDE_STRIP_BYTES = 512, /* in registers; halves read half as many */
    STRIPS_FOR_THREAD = 3,
};

bool reduces_columns(const struct traits *traits)
{
    return traits->group->reduced && traits->group->parallel & axis_bit(traits->main_axis);
}

/* One cheap pass over one tensor that is larger than L1. */
static bool is_simple_pass(const struct traits *traits)
{
    const struct group *group = traits->group;
    return traits_is_one_cheap_stage(traits) && traits->bytes > 2 * L1_BYTES
           && traits->bytes < 2 * traits->points * group->element_bytes;
}

bool has_wide_strips(const struct traits *traits, const struct group_schedule *schedule)
{
    const struct block *block = &schedule->block;
    return reduces_columns(traits) && !traits->reuse && traits_has_wide_vectors(traits) && is_simple_pass(traits)
           && block->lanes == axis_bit(traits->main_axis)
           && block->size[traits->main_axis] * traits->group->element_bytes >= WIDE_STRIP_BYTES
           && 2 * block->size[traits->main_axis] * traits->bytes / traits->points >= WIDE_STRIP_BYTES;
}

/* On x86, a column reduction's tile is read up to a seventh faster in strips of four vectors, with rows unrolled, than
 * in the wider strips that the estimate of cycles prefers. */
static void narrow_strips(const struct traits *traits, struct group_schedule *schedule)
{
    struct block *block = &schedule->block;
    int columns = traits->main_axis, rows = axes_last(traits->group->reduced);
    int strip = STRIP_VECTORS * target_vector_bits(traits->target) / 8 / traits->group->element_bytes;
    bool is_wide_strip = block->lanes == axis_bit(columns) && block->size[columns] >= 2 * strip
                         && !(block_axes(block) & ~block->lanes & ~axis_bit(rows));
    bool reads_two_lines = strip * traits->bytes / traits->points >= 2 * CACHE_LINE_BYTES;
    if (!is_wide_strip || !reads_two_lines || !schedule->tile[rows] || !is_simple_pass(traits)
        || traits->target->arch != ARCH_X86_64)
        return;
    block->size[columns] = strip;
    block->size[rows] = STRIP_ROWS;
    schedule->accumulators = 1;
}

bool reads_in_strips(const struct traits *traits, const struct group_schedule *schedule)
{
    FOR_AXES (axis, traits->group->reduced)
        if (schedule->tile[axis] > 0)
            return true;
    return has_wide_strips(traits, schedule);
}

void choose_column_tiles(const struct traits *traits, struct group_schedule *schedule)
{
    const struct group *group = traits->group;
    if (has_wide_strips(traits, schedule))
        return;
    double points = (double)L1_BYTES / group->element_bytes;
    double row_bytes = traits->bytes / group_points(group, group->parallel);
    limit_tiles(traits, schedule, group->parallel,
                group->stage_count > 1 ? fmin(points, fmax(L2_BYTES / row_bytes, 64)) : points);
    if (group->axes[traits->main_axis].tuned > 2 * (int64_t)schedule->block.size[traits->main_axis])
        limit_tiles(traits, schedule, group->reduced, COLUMN_ROWS);
    narrow_strips(traits, schedule);
}

static bool has_only_columns(const struct traits *traits)
{
    return traits->group->parallel == axis_bit(traits->main_axis) && traits->group->stage_count == 1 && !traits->reuse;
}

static void share_wide_strips(const struct traits *traits, struct group_schedule *schedule)
{
    double strips = parallel_blocks(traits, schedule), shares = strips;
    if (has_only_columns(traits))
        shares /= choose_parts(traits, schedule) > schedule->threads ? FINEST_CHUNKS : STRIPS_FOR_THREAD;
    if (split_if_few(traits, schedule, shares) || strips >= schedule->threads)
        return;
    /* There are too few rows for a part each, so threads share both. */
    double most_parts = group_points(traits->group, traits->group->reduced) / LEAST_PART_TERMS;
    schedule->split = (int)power_below(fmin(BALANCING_CHUNKS * schedule->threads / strips, most_parts));
    schedule->chunks = BALANCING_CHUNKS;
}

/* Threads that share out a row read memory in short runs. */
static void share_tiles(const struct traits *traits, struct group_schedule *schedule)
{
    double row_bytes = group_points(traits->group, traits->group->parallel) * traits->group->element_bytes;
    if (split_if_few(traits, schedule,
                     has_only_columns(traits) ? row_bytes / L1_BYTES : parallel_blocks(traits, schedule)))
        return;
    int64_t runs = power_below(row_bytes / ALIGNED_RUN_BYTES / schedule->threads);
    schedule->chunks = (int)int_min(schedule->chunks, int_max(runs, BALANCING_CHUNKS));
}

void share_columns(const struct traits *traits, struct group_schedule *schedule)
{
    (has_wide_strips(traits, schedule) ? share_wide_strips : share_tiles)(traits, schedule);
}
