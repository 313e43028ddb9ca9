/* Which variant a call's named sizes select. Variants are tuned at every combination of the sizes' values, so the
 * nearest by ratio is the nearest in each size alone, and a call finds it with a few comparisons:
 *
 *     n = 1, 64, 4096   ->   cell = (n > 8) + (n > 512)
 */
#pragma once

#include "codegen/export/export.h"
#include "runtime/dispatch.h"

struct grid {
    struct tensortune_boundary *boundaries;
    int *variants; /* the index in the version of each cell's */
    int boundary_count, cell_count;
};

struct grid grid_of(struct arena *arena, const struct export_version *version);

/* The cell that tensortune_dispatch takes. */
int grid_cell(const struct grid *grid, const int64_t *sizes);

/* Gives the values that one size was tuned at, ascending, and returns their number. */
int grid_values(struct arena *arena, const struct export_version *version, int size, const int64_t **values);
