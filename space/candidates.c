/* Derives blocks from a group's accesses. Every kind below is tried wherever its axes exist, and the estimate then
 * keeps the promising ones. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "space/traits.h"

enum {
    MOST_VECTORS = 64,      /* in a block of the space */
    MOST_NEON_VECTORS = 96, /* four steps of a full register tile, which in-order cores need to hide their loads */
    CODE_BUDGET = 256,      /* instructions in a block, which bounds the time to compile it; a small workload's, and */
    POINTS_PER_INSTRUCTION = 2048, /* more for a large one, whose trials take longer anyway */
    MOST_CODE = 1024,
    MOST_CANDIDATES = 24,
    HOPELESS = 4 /* times the best estimate */
};

struct lister {
    struct arena *arena;
    const struct traits *traits;
    const struct group *group;
    int lanes;
    struct candidate *candidates;
    int count;
};

/* Its 32 registers hold a quarter of a cache line each, so blocks of more vectors are worth having. */
static bool is_neon(const struct lister *lister)
{
    return lister->traits->target->arch == ARCH_AARCH64;
}

static bool is_short(const struct group *group, int axis, int most)
{
    return extent_is_constant(group->axes[axis].extent) && group->axes[axis].tuned <= most;
}

static struct block with(const struct lister *lister, struct block block, int axis, int size, bool in_lanes)
{
    block.size[axis] = is_short(lister->group, axis, size) ? (int)lister->group->axes[axis].tuned : size;
    block.lanes |= in_lanes && block.size[axis] > 1 ? axis_bit(axis) : 0;
    return block;
}

/* Tails and segments are further copies of the body. */
static double code_size(const struct lister *lister, const struct block *block, int vectors)
{
    double size = vectors * (lister->traits->cost + lister->traits->stream_count);
    FOR_AXES (axis, lister->traits->all) {
        const struct axis *along = &lister->group->axes[axis];
        int unit = block->lanes & axis_bit(axis) ? (int)int_min(lister->lanes, block->size[axis]) : 1;
        int64_t tail = axis_is_constant(along) ? along->tuned % block->size[axis] : 2 * (block->size[axis] > 1);
        if (along->tuned != tail)
            size *= 1 + (double)int_round_up(tail, unit) / block->size[axis];
        if (!block_spans(block, lister->group, axis))
            size *= (double)int_min(along->segment_count, 8);
    }
    return size;
}

/* A block that `is_needed` has no smaller form, and gets the largest budget. */
static void offer_sized(struct lister *lister, struct block block, bool is_needed)
{
    int vectors = block_vectors(&block, block_lanes(&block, lister->group, target_vector_bits(lister->traits->target)));
    double budget = fmin(CODE_BUDGET + lister->traits->points / POINTS_PER_INSTRUCTION, MOST_CODE);
    if (vectors > (is_neon(lister) && lister->traits->reuse ? MOST_NEON_VECTORS : MOST_VECTORS)
        || (vectors > 1 && code_size(lister, &block, vectors) > (is_needed ? MOST_CODE : budget)))
        return;
    for (int i = 0; i < lister->count; i++)
        if (memcmp(&lister->candidates[i].block, &block, sizeof block) == 0)
            return;
    ARENA_PUSH(lister->arena, lister->candidates, lister->count, estimate_block(lister->traits, block));
}

static void offer(struct lister *lister, struct block block)
{
    offer_sized(lister, block, false);
}

/* Vectors along an axis, alone or repeated along another: rows of a reduction, or the other side of a transpose. */
static void offer_rows(struct lister *lister, int axis, int vectors)
{
    const struct group *group = lister->group;
    struct block row = with(lister, block_of_one(), axis, vectors * lister->lanes, true);
    offer(lister, row);
    int across = axes_last(group->reduced & axis_bit(axis) ? group->parallel : group->reduced);
    int before = axis_before(lister->traits->all, axis);
    /* NEON loads every operand into a register, and LLVM starts the loads early, so more vectors than that spill. */
    int most = is_neon(lister) ? target_vector_registers(lister->traits->target) : MOST_VECTORS;
    for (int repeats = 2; repeats <= 8 && repeats * int_ceil_div(row.size[axis], lister->lanes) <= most; repeats *= 2) {
        if (across >= 0)
            offer(lister, with(lister, row, across, repeats, false));
        if (before >= 0 && is_short(group, axis, row.size[axis]))
            offer(lister, with(lister, row, before, repeats, false));
    }
    FOR_AXES (other, lister->traits->contiguous & ~axis_bit(axis))
        for (int size = (int)int_max(SEGMENT_BYTES / group->element_bytes, 2);
             size <= CACHE_LINE_BYTES / group->element_bytes; size *= 2)
            offer_sized(lister, with(lister, row, other, size, false),
                        vectors == 1 && size * group->element_bytes <= SEGMENT_BYTES);
}

/* A short axis fills vectors together with a longer one: flat in memory order, or with each of its points a vector. */
static void offer_short(struct lister *lister, int axis, int longer)
{
    int length = (int)lister->group->axes[axis].tuned;
    int rows = lister->lanes / (int)int_min(int_power_dividing(length), lister->lanes);
    for (int vectors = 1; vectors <= 8; vectors *= 2) {
        if (longer < axis && lister->group->axes[axis].segment_count == 1)
            offer_sized(lister,
                        with(lister, with(lister, block_of_one(), axis, length, true), longer, rows * vectors, true),
                        vectors == 1);
        if (vectors <= 4)
            offer_sized(
                lister,
                with(lister, with(lister, block_of_one(), axis, length, false), longer, lister->lanes * vectors, true),
                vectors == 1);
    }
}

/* A column reduction reads the longest runs, or even whole rows in order, if its accumulators fill the registers. The
 * row is cut into equal strips, since a narrow last one would cost a pass of its own.
 *
 * In a shared cache, a few such strips tie with narrower ones at best, and at times lose a fifth or more; unless the
 * rows are whole pages apart, which makes the narrower ones a third slower. */
static void offer_widest_strip(struct lister *lister, int axis)
{
    const struct traits *traits = lister->traits;
    if (is_neon(lister) || !traits_is_one_cheap_stage(traits))
        return;
    int64_t most = target_vector_registers(traits->target) * 3 / 4 / int_max(traits->reducer_count, 1);
    int64_t vectors = int_ceil_div(int_max(lister->group->axes[axis].tuned, 1), lister->lanes);
    int64_t each = int_ceil_div(vectors, int_ceil_div(vectors, int_max(most, 1)));
    double row_bytes = (double)lister->group->axes[axis].tuned * traits->bytes / traits->points;
    bool is_unsteady = each < vectors && traits_is_in_last_level(traits) && llround(row_bytes) % PAGE_BYTES != 0;
    if (extent_is_constant(lister->group->axes[axis].extent) && !is_unsteady)
        offer(lister, with(lister, block_of_one(), axis, (int)each * lister->lanes, true));
}

static void offer_register_tiles(struct lister *lister, int columns, int rows)
{
    static const int HEIGHTS[] = {1, 2, 3, 4, 5, 6, 8, 12, 14};
    int depth = axes_last(lister->group->reduced);
    for (int i = 0; i < COUNT_OF(HEIGHTS); i++)
        for (int width = 1; width <= 4; width++) {
            if (HEIGHTS[i] * width >= target_vector_registers(lister->traits->target))
                continue;
            struct block tile = with(lister, block_of_one(), rows, HEIGHTS[i], false);
            struct block outer = with(lister, tile, columns, width * lister->lanes, true);
            offer(lister, outer);
            offer(lister, with(lister, outer, depth, HEIGHTS[i] * width <= 16 ? 4 : 2, false));
            if (is_neon(lister))
                offer(lister, with(lister, outer, depth, 4, false));
            if (lister->traits->contiguous & axis_bit(depth))
                offer(lister, with(lister, with(lister, tile, columns, width, false), depth, lister->lanes, true));
        }
}

static void offer_all(struct lister *lister)
{
    const struct traits *traits = lister->traits;
    uint32_t directions = traits->contiguous | axis_bit(traits->main_axis) | axis_bit(axes_last(traits->all));
    if (lister->group->parallel && !traits->contiguous)
        directions |= axis_bit(axes_last(lister->group->parallel));
    FOR_AXES (axis, directions) {
        bool by_columns = lister->group->reduced && lister->group->parallel & axis_bit(axis) && !traits->reuse;
        for (int vectors = 1; vectors <= (by_columns && is_neon(lister) ? 16 : 8); vectors *= 2)
            offer_rows(lister, axis, vectors);
        if (by_columns)
            offer_widest_strip(lister, axis);
        int before = axis_before(traits->all, axis);
        FOR_AXES (longer, (before < 0 ? 0 : axis_bit(before)) | (directions & ~axis_bit(axis)))
            if (is_short(lister->group, axis, SHORT_AXIS))
                offer_short(lister, axis, longer);
    }
    int columns = axes_last(traits->reuse);
    FOR_AXES (rows, traits->reuse)
        if (rows != columns && rows >= axis_before(traits->reuse, columns)) {
            offer_register_tiles(lister, columns, rows);
            offer_register_tiles(lister, rows, columns);
        }
}

struct candidate *list_candidates(struct arena *arena, const struct traits *traits, int *count)
{
    struct lister lister = {.arena = arena, .traits = traits, .group = traits->group};
    lister.lanes = target_vector_bits(traits->target) / 8 / traits->group->element_bytes;
    offer(&lister, block_of_one());
    if (traits->all)
        offer_all(&lister);
    /* An insertion sort, since qsort may order equals differently from one C library to the next. */
    struct candidate *sorted = lister.candidates;
    for (int i = 1; i < lister.count; i++) {
        struct candidate moved = sorted[i];
        int j = i;
        for (; j > 0 && sorted[j - 1].cycles > moved.cycles; j--)
            sorted[j] = sorted[j - 1];
        sorted[j] = moved;
    }
    for (*count = 1; *count < int_min(lister.count, MOST_CANDIDATES); ++*count)
        if (sorted[*count].cycles > HOPELESS * sorted[0].cycles)
            break;
    return sorted;
}
