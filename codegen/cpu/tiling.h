/* The tiles and chunks that a group really gets. A schedule's tile sizes are upper bounds: they are evened out, and
 * shrunk until there is a tile for every chunk, buffers are of a sane size, and no float sum runs too long. */
#pragma once

#include "codegen/cpu/cursor.h"
#include "space/schedule.h"

struct tiling {
    int64_t size[MAX_AXES]; /* a multiple of the block's, or 0 where the axis has one tile at any size */
    int parallel_chunks;
    int parts;              /* of the reduced axes, each with partial results of its own */
    bool has_many_partials; /* more than MOST_SUM_TERMS of them may be added up */
};

/* Fills `order` with the axes from outermost to innermost loop, and returns how many there are. */
int tiling_order(uint32_t axes, int inner, int *order);

struct tiling tiling_plan(const struct group *group, const struct group_schedule *schedule,
                          const struct layout *accumulators);

/* Where the keep's value lives, given that a split reduction puts its stages in different phases. */
enum placement tiling_placement(const struct group *group, const struct group_schedule *schedule, int parts, int index);

/* The axes that a keep's buffer spans. */
uint32_t keep_axes(const struct group *group, const struct keep *keep);
