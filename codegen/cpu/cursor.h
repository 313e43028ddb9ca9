/* A block laid out in vectors, and one placing of it in the loops.
 *
 * A tail is the same layout with fewer of its points in use, so it shares the full block's accumulators, and vectors
 * with no point in use are not built. */
#pragma once

#include "codegen/ir/ir.h"
#include "space/block.h"

struct layout {
    struct block block;
    uint32_t axes; /* block_axes */
    int lanes;
    int lane_points, row_vectors, vector_count;
    int divisor[MAX_AXES]; /* a lane axis's stride in lanes, or an unrolled one's in rows of vectors */
};

struct layout layout_of(const struct group *group, struct block block, int lanes);

/* Where along the axis, within the block, a lane is. */
int layout_coordinate(const struct layout *layout, int vector, int lane, int axis);

/* The vector of `part`, a layout of no larger sizes, onto which one of `layout` wraps around. */
int layout_wrap(const struct layout *layout, int vector, const struct layout *part);

enum { SEGMENT_SPANNED = -1, SEGMENT_IN_TABLE = -2 };

struct cursor {
    const struct layout *layout;
    ir_value origin[MAX_AXES];
    int low[MAX_AXES], high[MAX_AXES]; /* the points in use; `low` is 0 but within a piece of a spanned axis */
    int segment[MAX_AXES];
    ir_value table_row[MAX_AXES]; /* the segment, where it is SEGMENT_IN_TABLE */

    bool prefetches;
    struct cursor *outer;      /* within a piece, the cursor of the whole block */
    const struct table *table; /* within a piece that stands for those of a table */
    struct map values;
};

/* At the origin, with one point in use along every axis. */
struct cursor cursor_at_origin(struct ir *ir, struct arena *arena, const struct layout *layout);

/* The same place, with no values computed yet. */
struct cursor cursor_fresh(const struct cursor *cursor, const struct layout *layout);

bool cursor_uses(const struct cursor *cursor, int vector, int lane);

/* A mask of the lanes in use, or NULL if all are. */
ir_value cursor_mask(struct ir *ir, const struct cursor *cursor, int vector);

/* The first vector in use that has the same coordinates along `axes`, and so the same value of what varies with those.
 */
int cursor_first_alike(const struct cursor *cursor, int vector, uint32_t axes);

/* The lanes of a value that varies along `axes`: one, if it is the same in all. */
int cursor_lanes(const struct cursor *cursor, uint32_t axes);

#define FOR_VECTORS(vector, cursor) \
    for (int(vector) = cursor_next_vector(cursor, 0); (vector) >= 0; \
         (vector) = cursor_next_vector(cursor, (vector) + 1))

/* The first vector in use from this one on, or -1. */
int cursor_next_vector(const struct cursor *cursor, int vector);
