#include "codegen/export/grid.h"

#include <assert.h>
#include <stdlib.h>

#include "base/integer.h"

static int compare_values(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int grid_values(struct arena *arena, const struct export_version *version, int size, const int64_t **values)
{
    int64_t *sorted = ARENA_NEW(arena, int64_t, version->variant_count);
    for (int i = 0; i < version->variant_count; i++)
        sorted[i] = version->variants[i].graph->tuned[size];
    qsort(sorted, (size_t)version->variant_count, sizeof *sorted, compare_values);
    int count = 1;
    for (int i = 1; i < version->variant_count; i++)
        if (sorted[i] != sorted[count - 1])
            sorted[count++] = sorted[i];
    *values = sorted;
    return count;
}

/* The largest size that is as near to `low` as to `high`: their geometric mean, rounded down. 0 counts as 1. */
static int64_t halfway(int64_t low, int64_t high)
{
    __int128 product = (__int128)int_max(low, 1) * high;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if ((__int128)middle * middle <= product)
            low = middle;
        else
            high = middle;
    }
    return low;
}

int grid_cell(const struct grid *grid, const int64_t *sizes)
{
    int cell = 0;
    for (int i = 0; i < grid->boundary_count; i++)
        cell += sizes[grid->boundaries[i].size] > grid->boundaries[i].above ? grid->boundaries[i].step : 0;
    return cell;
}

struct grid grid_of(struct arena *arena, const struct export_version *version)
{
    struct grid grid = {.cell_count = 1};
    for (int size = 0; size < version->variants[0].graph->named_size_count; size++) {
        const int64_t *values;
        int count = grid_values(arena, version, size, &values);
        for (int i = 1; i < count; i++)
            ARENA_PUSH(arena, grid.boundaries, grid.boundary_count,
                       (struct tensortune_boundary){size, grid.cell_count, halfway(values[i - 1], values[i])});
        grid.cell_count *= count;
    }
    assert(grid.cell_count <= version->variant_count);
    grid.variants = ARENA_NEW(arena, int, grid.cell_count);
    for (int i = 0; i < version->variant_count; i++)
        grid.variants[grid_cell(&grid, version->variants[i].graph->tuned)] = i;
    return grid;
}
