/* Which choices a group has on a CPU, and their values. The default's value is always among them. */
#include "space/choices.h"

#include <math.h>
#include <stdlib.h>

#include "base/integer.h"
#include "space/chooser.h"

enum {
    LEAST_THREADED_POINTS = 512, /* far below what pays, so that measurement decides */
    LEAST_STREAMED_BYTES = 4 << 10,
    LEAST_TILED_POINTS = 64,
    MOST_TILE_VALUES = 6,
    COPY_COST = 2,
    ROWS_FOR_THREAD = 16, /* with so many each, threads have no use for a split; a product's blocks are larger */
};

static void add_vector_choices(struct chooser *chooser, const struct candidate *candidates, int count)
{
    const struct traits *traits = chooser->traits;
    const struct group *group = traits->group;
    int bits = target_vector_bits(traits->target), most_lane_points = 1, most_steps = 1;
    for (int i = 0; i < count; i++) {
        const struct block *block = &candidates[i].block;
        struct block part = block_accumulators(block, group, block_lanes(block, group, bits), 1);
        chooser_add_value(chooser, block_text(chooser->arena, block, group));
        most_lane_points = (int)int_max(most_lane_points, block_points(block, block->lanes));
        most_steps = (int)int_max(most_steps, block_points(block, traits->all) / block_points(&part, traits->all));
    }
    chooser_add_choice(chooser, CHOICE_VECTORS, "block");

    /* More than the register's width interleaves chains of long arithmetic. */
    int lane_bits = most_lane_points * group->element_bytes * 8;
    for (int width = (int)int_max(bits / 2, 128);
         width <= bits * (traits->longest_cost > LONG_OPERATION ? MOST_INTERLEAVED : 1); width *= 2)
        if (lane_bits > width / 2 && lane_bits > bits / 2 && !traits->reuse)
            chooser_add_number(chooser, width);
    chooser_add_choice(chooser, CHOICE_VECTORS, "width");

    for (int accumulators = 1; accumulators <= int_min(most_steps, traits->reuse ? 2 : 8); accumulators *= 2)
        chooser_add_number(chooser, accumulators);
    chooser_add_choice(chooser, CHOICE_VECTORS, "accumulators");
}

/* Powers of two, around the default's size or else spread over the axis. */
static void add_tile_choice(struct chooser *chooser, int axis)
{
    const struct group_schedule *schedule = &chooser->schedule->groups[chooser->index];
    const struct axis *along = &chooser->traits->group->axes[axis];
    int64_t least = int_power_above(schedule->block.size[axis]), most = int_power_above(along->tuned) / 2, factor = 2;
    if (schedule->tile[axis]) {
        least = int_max(least, schedule->tile[axis] / 4);
        most = int_min(most, schedule->tile[axis] * 8);
    } else if (!chooser->traits->reuse && __builtin_popcount(chooser->traits->all) == 1) {
        least = int_max(least, 1024);
    }
    while (pow((double)factor, MOST_TILE_VALUES) * (double)least <= (double)most)
        factor *= 2;
    for (int64_t size = least; size <= int_min(most, INT32_MAX); size *= factor)
        chooser_add_number(chooser, size);
    chooser_add_value(chooser, "all");
    chooser_add_choice(chooser, CHOICE_TILING, arena_format(chooser->arena, "tile.%s", along->name));
}

/* The axes whose tiles change the order in which memory is touched, or the size of a buffer. */
static uint32_t axes_worth_tiling(const struct chooser *chooser)
{
    const struct traits *traits = chooser->traits;
    const struct group *group = traits->group;
    uint32_t axes = traits->reuse | (traits->contiguous & group->parallel);
    if (group->parallel)
        axes |= axis_bit(axes_last(group->parallel));
    if (!group->reduced && traits->all != axis_bit(axes_last(traits->all)))
        axes |= axis_bit(axis_before(traits->all, axes_last(traits->all)));
    FOR_AXES (axis, group->reduced)
        if (traits->reuse || axis < axes_last(group->parallel))
            axes |= axis_bit(axis);
    FOR_AXES (axis, traits->all)
        if (chooser->schedule->groups[chooser->index].tile[axis])
            axes |= axis_bit(axis);
    return axes;
}

static void add_thread_choices(struct chooser *chooser)
{
    const struct traits *traits = chooser->traits;
    int most = traits->target->threads;
    bool is_large = traits->points >= LEAST_THREADED_POINTS;
    if (most > 1 && is_large) {
        for (int threads = 1; threads < most; threads *= 2)
            chooser_add_number(chooser, threads);
        chooser_add_number(chooser, most);
    }
    chooser_add_choice(chooser, CHOICE_TILING, "threads");
    /* Few shares for each thread tie with many while the cores are equally fast, so they would often win by luck, and
     * then lose wherever they are not. They are left out once the default has more; a choice remains, for --fix. */
    const struct group_schedule *by_default = &chooser->schedule->groups[chooser->index];
    int fewest = (int)int_min(by_default->chunks, 2 * BALANCING_CHUNKS);
    for (int chunks = fewest; most > 1 && chunks <= BALANCING_CHUNKS * fewest;
         chunks = (int)int_max(2 * chunks, BALANCING_CHUNKS))
        if (fewest > 1 || traits->points >= (double)LEAST_THREADED_POINTS * BALANCING_CHUNKS * chunks)
            chooser_add_number(chooser, chunks);
    chooser_add_choice(chooser, CHOICE_TILING, "chunks");
    double length = group_points(traits->group, traits->group->reduced);
    bool could_pay =
        group_points(traits->group, traits->group->parallel) < (traits->reuse ? 4.0 : 1.0) * ROWS_FOR_THREAD * most
        || !(traits->group->reduced & axis_bit(traits->main_axis));
    /* Long work that the default splits has too few shares without, or too narrow ones. */
    if (by_default->split > 1 && fewest > BALANCING_CHUNKS) {
        chooser_add_number(chooser, by_default->split);
        chooser_add_number(chooser,
                           2 * by_default->split <= MOST_PARTS ? 2 * by_default->split : by_default->split / 2);
    } else if (most > 1 && is_large && length >= 8.0 * most && could_pay) {
        chooser_add_number(chooser, 1);
        chooser_add_number(chooser, by_default->threads == most ? choose_parts(traits, by_default) : most);
    }
    chooser_add_choice(chooser, CHOICE_TILING, "split");
}

static void add_tiling_choices(struct chooser *chooser)
{
    const struct traits *traits = chooser->traits;
    const struct group *group = traits->group;
    uint32_t tiled = traits->points >= LEAST_TILED_POINTS ? axes_worth_tiling(chooser) : 0;
    FOR_AXES (axis, tiled)
        add_tile_choice(chooser, axis);
    if (group->parallel) {
        uint32_t movable = traits->reuse | traits->contiguous | axis_bit(axes_last(group->parallel));
        movable |= axis_bit(traits_reading_axis(traits, group->parallel & ~traits->contiguous))
                   & ~axis_bit(axes_last(group->parallel & ~traits->contiguous));
        FOR_AXES (axis, tiled ? movable & group->parallel : 0)
            chooser_add_value(chooser, group->axes[axis].name);
        chooser_add_choice(chooser, CHOICE_TILING, "inner");
    }
    add_thread_choices(chooser);
}

/* One sweep with next to no arithmetic. */
static bool is_like_copy(const struct traits *traits)
{
    return traits_is_one_cheap_stage(traits) && !traits->group->reduced && __builtin_popcount(traits->all) == 1
           && traits->contiguous == traits->all && traits->cost <= COPY_COST;
}

/* Beside a sparse load, stores are little of the traffic. Streaming an output that a cache could hold then saves a few
 * per cent at best, which a race sees, and costs its reader more, which no race does. */
static bool may_stream(const struct traits *traits)
{
    for (int i = 0; i < traits->stream_count && traits->stored_bytes < STREAMED_BYTES; i++)
        if (stream_is_sparse(traits, &traits->streams[i]))
            return false;
    return traits->target->arch == ARCH_X86_64;
}

static void add_buffer_choices(struct chooser *chooser)
{
    const struct traits *traits = chooser->traits;
    const struct group *group = traits->group;
    for (const struct keep *keep = group->keeps; keep < group->keeps + group->keep_count; keep++) {
        if (keep->kind == KEEP_ROW)
            continue;
        if (!keep->is_required)
            chooser_add_value(chooser, "recompute");
        if (keep_fits_tile(group, keep))
            chooser_add_value(chooser, "tile");
        chooser_add_value(chooser, "whole");
        chooser_add_choice(chooser, CHOICE_BUFFERS, arena_format(chooser->arena, "keep.%s", keep->value->source->name));
    }
    if (traits->stored_bytes >= LEAST_STREAMED_BYTES && !group->reads_own_stores) {
        chooser_add_value(chooser, "plain");
        chooser_add_value(chooser, "aligned");
        if (may_stream(traits))
            chooser_add_value(chooser, "stream");
    }
    chooser_add_choice(chooser, CHOICE_BUFFERS, "store");
    /* A short distance covers the latency of a cache but not that of memory. Where a shared cache holds the data only
     * while its other users are idle, it would tie by luck, and then lose a fifth. So would a copy with none. */
    int nearest = traits->bytes > SURELY_CACHED_BYTES ? 2048 : 512;
    int first = traits_is_in_last_level(traits) && is_like_copy(traits) ? nearest : 0;
    for (int bytes = first; bytes <= 8192 && traits->bytes >= LEAST_PREFETCHED_BYTES;
         bytes = bytes ? 4 * bytes : nearest)
        chooser_add_number(chooser, bytes);
    chooser_add_choice(chooser, CHOICE_BUFFERS, "prefetch");
}

double list_choices(struct arena *arena, struct schedule *schedule, int group, struct choice_list *list)
{
    struct arena *scratch = arena_create();
    struct traits traits = traits_of(scratch, &schedule->program->groups[group], schedule->target);
    int count;
    const struct candidate *candidates = list_candidates(scratch, &traits, &count);
    double cycles = fmax(candidates[0].cycles, traits.bytes / 8);
    choose_default(&traits, &candidates[0], &schedule->groups[group]);
    struct chooser chooser = {.arena = arena, .schedule = schedule, .index = group, .traits = &traits, .list = list};
    if (traits.all) {
        add_tiling_choices(&chooser);
        add_vector_choices(&chooser, candidates, count);
        add_buffer_choices(&chooser);
    }
    arena_destroy(scratch);
    return cycles;
}
