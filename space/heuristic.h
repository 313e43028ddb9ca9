/* What the parts of the default schedule share. */
#pragma once

#include "space/traits.h"

enum {
    FINEST_CHUNKS = 16, /* with so many for each thread, a core's last one keeps the others waiting for 3% of a call */
    LEAST_PART_TERMS = 16,
    COLUMN_ROWS = 16, /* the rows that a column reduction follows at once, which prefetchers can still track */
    ALIGNED_RUN_BYTES = 4096,
};

int64_t power_below(double limit);

void limit_tile(const struct traits *traits, struct group_schedule *schedule, int axis, double points);

/* Fills tiles from the innermost of the axes outwards, up to that many points in all. */
void limit_tiles(const struct traits *traits, struct group_schedule *schedule, uint32_t axes, double points);

double parallel_blocks(const struct traits *traits, const struct group_schedule *schedule);

/* Splits the reduction if the parallel axes give fewer shares than there are threads, and it has a part for each. */
bool split_if_few(const struct traits *traits, struct group_schedule *schedule, double shares);

/* columns.c: reductions whose data is contiguous along a parallel axis. */
bool reduces_columns(const struct traits *traits);
void choose_column_tiles(const struct traits *traits, struct group_schedule *schedule);
void share_columns(const struct traits *traits, struct group_schedule *schedule);

/* Whether a column reduction's block reads so many cache lines of each row that prefetchers follow it down any number
 * of rows. It then needs no tiles, whose partial results only add to the work. */
bool has_wide_strips(const struct traits *traits, const struct group_schedule *schedule);

/* Whether the loops go down the rows of wide strips, or of tiles. */
bool reads_in_strips(const struct traits *traits, const struct group_schedule *schedule);

/* transposes.c: groups that reduce nothing, and whose tensors are contiguous along different axes. `reading` is the
 * axis that the loads follow. */
void choose_transpose_tiles(const struct traits *traits, struct group_schedule *schedule);
void fit_streamed_transpose(const struct traits *traits, struct group_schedule *schedule, int reading);
void fit_cached_transpose(const struct traits *traits, struct group_schedule *schedule);
