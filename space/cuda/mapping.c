#include "space/cuda/mapping.h"

#include "base/integer.h"

enum {
    MOST_THREAD_POINTS = 128,   /* of a tile; beyond this they would not fit a thread's registers */
    MOST_PRODUCT_POINTS = 1024, /* those of a matrix product are one instruction each, and share their registers */
    MOST_INSTRUCTIONS = 2048,   /* of a step, which bounds the time to compile */
    MOST_PRODUCT_INSTRUCTIONS = 8192, /* most of these are loads, which the points share */
    MOST_RAGGED_PIECES = 32,          /* a piece that a vector may hang over has ten times the code */
    REGISTER_FILE = 64 << 10,         /* of a multiprocessor */
    REGISTER_BYTES = 4,
    MOST_RESIDENT_BLOCKS = 16, /* on the cards that hold the fewest */
    LONGEST_RUN = 4,
    MERGE_THREADS = 256,
    MERGE_UNROLL = 8,
    SECTOR_POINTS = 8, /* float32 values in the 32 bytes that memory moves at once */
};

int extent_alignment(struct extent extent, int most)
{
    uint64_t bits = (uint64_t)extent.constant | (uint64_t)most;
    for (int i = 0; i < extent.term_count; i++)
        bits |= (uint64_t)extent.terms[i].coefficient;
    return (int)int_power_dividing(bits);
}

/* The axis's extent as its dimension counts it, with room for whole vectors and the shift, given its true one. */
static int64_t padded_extent(const struct mapping *mapping, int axis, int64_t extent)
{
    return axis == mapping->lane_axis ? int_round_up(extent + mapping->most_shift, mapping->lanes) : extent;
}

int64_t mapping_points(const struct mapping *mapping, int dimension)
{
    int64_t points = 1;
    FOR_AXES (axis, mapping->dimensions[dimension].axes)
        points *= padded_extent(mapping, axis, int_max(mapping->tuned[axis], 1));
    return points;
}

bool mapping_is_constant(const struct mapping *mapping, int dimension)
{
    bool is_constant = true;
    FOR_AXES (axis, mapping->dimensions[dimension].axes)
        is_constant &= extent_is_constant(mapping->extents[axis]);
    return is_constant;
}

double mapping_blocks(const struct mapping *mapping)
{
    double blocks = mapping->split;
    for (int d = 0; d < DIMENSION_COUNT; d++)
        if (d != DIMENSION_REDUCED)
            blocks *= (double)int_ceil_div(mapping_points(mapping, d), dimension_tile(&mapping->dimensions[d]));
    return blocks;
}

static struct mapping start_mapping(const struct group *group, int along, int pair)
{
    struct mapping mapping = {.lane_axis = along, .lanes = 1, .split = 1};
    for (int axis = 0; axis < group->axis_count; axis++) {
        mapping.extents[axis] = group->axes[axis].extent;
        mapping.tuned[axis] = group->axes[axis].tuned;
    }
    uint32_t across = pair < 0 ? group->parallel : axis_bit(along);
    uint32_t axes[] = {across, axis_bit(pair), group->reduced, group->parallel & ~across & ~axis_bit(pair)};
    for (int d = 0; d < DIMENSION_COUNT; d++) {
        bool has_lanes = axes[d] & axis_bit(along);
        mapping.dimensions[d] = (struct dimension){axes[d], has_lanes ? along : axes_last(axes[d]), 1, 1, 1, 1, 1};
        mapping.lane_dimension = has_lanes ? d : mapping.lane_dimension;
    }
    return mapping;
}

struct anchor_search {
    const struct group *group;
    int axis;
    const struct affine *best;
    double bytes;
};

static void offer_anchor(struct anchor_search *search, struct access access, double weight)
{
    const struct affine *index = access.index;
    double bytes = weight * group_points(search->group, index->axes) * dtype_bytes(access.buffer->type);
    bool is_plain = !index->term_count || !index->terms[index->term_count - 1].value;
    if (is_plain && extent_is(affine_coefficient(index, search->axis), 1) && bytes > search->bytes) {
        search->best = index;
        search->bytes = bytes;
    }
}

static bool offer_load(void *context, const struct expr *expr)
{
    if (expr->kind == EXPR_LOAD)
        offer_anchor(context, expr->access, 1);
    return expr->kind != EXPR_PIECES;
}

/* A load can be put together from aligned ones and a store can't, so stores come first. */
static void choose_anchor(const struct group *group, struct mapping *mapping)
{
    struct anchor_search search = {.group = group, .axis = mapping->lane_axis};
    for (const struct stage *stage = group->stages; stage < group->stages + group->stage_count; stage++)
        for (int i = 0; i < stage->store_count; i++)
            offer_anchor(&search, stage->stores[i].access, ACCESS_BYTES);
    group_visit(group, offer_load, &search);
    if (!search.best)
        return;
    int alignment = extent_alignment(search.best->offset, mapping->lanes);
    FOR_AXES (axis, search.best->axes & ~axis_bit(search.axis))
        alignment = extent_alignment(affine_coefficient(search.best, axis), alignment);
    mapping->most_shift = mapping->lanes - alignment;
    mapping->anchor = mapping->most_shift ? search.best : NULL;
}

static int64_t vectors_of(const struct mapping *mapping, int dimension)
{
    return mapping_points(mapping, dimension) / mapping->dimensions[dimension].lanes;
}

static int clip_threads(const struct mapping *mapping, int dimension, int64_t wanted)
{
    return (int)int_min(wanted, int_power_above(vectors_of(mapping, dimension)));
}

/* Threads that the other dimensions can't use go to the team. */
static void share_threads(const struct cuda_schedule *schedule, int threads, struct mapping *mapping)
{
    struct dimension *across = &mapping->dimensions[DIMENSION_ACROSS], *pair = &mapping->dimensions[DIMENSION_PAIR];
    struct dimension *team = &mapping->dimensions[DIMENSION_REDUCED];
    team->threads = clip_threads(mapping, DIMENSION_REDUCED, int_min(schedule->team, threads));
    pair->threads = clip_threads(mapping, DIMENSION_PAIR, int_min(schedule->pair_threads, threads / team->threads));
    across->threads = clip_threads(mapping, DIMENSION_ACROSS, threads / team->threads / pair->threads);
    pair->threads = clip_threads(mapping, DIMENSION_PAIR, threads / team->threads / across->threads);
    team->threads = clip_threads(mapping, DIMENSION_REDUCED, threads / across->threads / pair->threads);
    across->threads = (int)int_max(across->threads, WARP_THREADS / (team->threads * pair->threads));
    mapping->threads = across->threads * pair->threads * team->threads;
}

/* A team whose axis lies between a pair's two comes between them in a warp too, which then reads one run of memory. */
static void number_threads(struct mapping *mapping)
{
    struct dimension *across = &mapping->dimensions[DIMENSION_ACROSS], *pair = &mapping->dimensions[DIMENSION_PAIR];
    struct dimension *team = &mapping->dimensions[DIMENSION_REDUCED];
    if (mapping->lane_dimension == DIMENSION_REDUCED) {
        across->thread_stride = team->threads;
    } else if (team->last < across->last) {
        team->thread_stride = across->threads;
        pair->thread_stride = across->threads * team->threads;
    } else {
        pair->thread_stride = across->threads;
        team->thread_stride = across->threads * pair->threads;
    }
}

static int thread_points(const struct mapping *mapping)
{
    int points = mapping->lanes;
    for (int d = 0; d < DIMENSION_COUNT; d++)
        points *= mapping->dimensions[d].items;
    return points;
}

/* Halves the most numerous items. False if a thread has one only. */
static bool drop_items(struct mapping *mapping, bool spares_row)
{
    struct dimension *largest = NULL;
    for (int d = DIMENSION_REDUCED; d >= 0; d--) {
        struct dimension *dimension = &mapping->dimensions[d];
        bool is_spared = spares_row && largest == &mapping->dimensions[DIMENSION_REDUCED];
        if (dimension->items > 1 && (!largest || is_spared || dimension->items > largest->items))
            largest = dimension;
    }
    if (largest)
        largest->items = (int)int_power_above(largest->items) / 2;
    return largest;
}

static bool has_factors(const struct group *group)
{
    bool has_factors = false;
    for (int k = 0; k < group->keep_count; k++)
        has_factors |= group->keeps[k].kind == KEEP_OPERAND;
    return has_factors;
}

/* Of one thread in one step. A product's points share their registers. Others may take half of the block's, and a row
 * that goes through several stages is worth more code, since it must fit one step to stay in them. */
static int64_t most_points(const struct group *group, const struct cuda_schedule *schedule,
                           const struct mapping *mapping, struct work work)
{
    if (schedule->pair >= 0 && group->reduced && schedule->shared != SHARED_NONE && has_factors(group))
        return int_min(MOST_PRODUCT_POINTS, MOST_PRODUCT_INSTRUCTIONS / work.instructions);
    int64_t held =
        int_min(REGISTER_FILE / 2 / mapping->threads * REGISTER_BYTES / group->element_bytes, MOST_THREAD_POINTS);
    return int_min(held, MOST_INSTRUCTIONS * int_min(group->stage_count, 2) / work.instructions);
}

static void share_items(const struct cuda_schedule *schedule, int64_t most, struct mapping *mapping)
{
    int wanted[] = {schedule->items, schedule->pair_items, schedule->unroll ? schedule->unroll : MOST_ITEMS, 1};
    for (int d = 0; d < DIMENSION_COUNT; d++) {
        struct dimension *dimension = &mapping->dimensions[d];
        dimension->items = (int)int_min(wanted[d], int_ceil_div(vectors_of(mapping, d), dimension->threads));
    }
    while (thread_points(mapping) > most && drop_items(mapping, !schedule->unroll))
        continue;
}

static void settle_runs(const struct cuda_schedule *schedule, struct mapping *mapping)
{
    struct dimension *pair = &mapping->dimensions[DIMENSION_PAIR];
    bool is_product = mapping->dimensions[DIMENSION_REDUCED].axes && schedule->shared != SHARED_NONE;
    pair->run = is_product ? extent_alignment(extent_of(pair->items), LONGEST_RUN) : 1;
}

static void fit_staging(struct arena *arena, const struct group *group, const struct cuda_schedule *schedule,
                        struct mapping *mapping)
{
    do {
        settle_runs(schedule, mapping);
        staging_plan(arena, group, schedule, mapping);
    } while (mapping->staged_bytes > MOST_STAGED_BYTES && drop_items(mapping, !schedule->unroll));
    if (mapping->staged_bytes > MOST_STAGED_BYTES)
        mapping->staged_count = mapping->staged_bytes = 0;
}

/* Whether the warps of a team can pass one tally of each through shared memory. */
static bool can_merge(const struct group *group, const struct mapping *mapping)
{
    const struct dimension *team = &mapping->dimensions[DIMENSION_REDUCED];
    if (team->threads == 1 || team->threads * team->thread_stride <= WARP_THREADS)
        return true;
    int bytes = 0, in_warp = (int)int_max(WARP_THREADS / team->thread_stride, 1);
    for (const struct stage *stage = group->stages; stage < group->stages + group->stage_count; stage++)
        for (const struct reducer *reducer = stage->reducers; reducer < stage->reducers + stage->reducer_count;
             reducer++) {
            int position = reducer->position ? dtype_bytes(reducer->result->type) : 0;
            bytes = (int)int_max(bytes, dtype_bytes(reducer->operand->type) + position);
        }
    bytes *= mapping->threads / in_warp * mapping->dimensions[DIMENSION_ACROSS].lanes;
    return bytes + 2 * ACCESS_BYTES + mapping->staged_bytes <= MOST_SHARED_BYTES;
}

static void settle_steps(int split, struct mapping *mapping)
{
    int64_t steps = int_ceil_div(mapping_points(mapping, DIMENSION_REDUCED),
                                 dimension_tile(&mapping->dimensions[DIMENSION_REDUCED]));
    mapping->split = (int)int_min(split, steps);
    mapping->is_one_step = steps == 1 && mapping_is_constant(mapping, DIMENSION_REDUCED);
}

static int count_lanes(const struct group *group, const struct cuda_schedule *schedule, struct work work)
{
    if (schedule->along < 0)
        return 1;
    const struct axis *axis = &group->axes[schedule->along];
    int lanes = (int)int_min(schedule->vector, int_power_above(axis->tuned));
    for (int i = 1; i <= axis->segment_count && work.pieces > MOST_RAGGED_PIECES; i++)
        lanes = extent_alignment(axis->cuts[i], lanes);
    return lanes;
}

static int count_resident_blocks(enum register_mode mode, int threads)
{
    static const int EACH[] = {[REGISTERS_64] = 64, [REGISTERS_128] = 128, [REGISTERS_ALL] = REGISTER_FILE};
    if (mode == REGISTERS_FEW)
        return 0;
    return (int)int_max(int_min(REGISTER_FILE / EACH[mode] / threads, MOST_RESIDENT_BLOCKS), 1);
}

struct mapping mapping_plan(struct arena *arena, const struct group *group, const struct cuda_schedule *schedule)
{
    struct work work = work_of(group);
    for (int threads = (int)int_max(schedule->threads, schedule->team);; threads /= 2) {
        struct mapping mapping = start_mapping(group, schedule->along, schedule->pair);
        mapping.lanes = count_lanes(group, schedule, work);
        mapping.dimensions[mapping.lane_dimension].lanes = mapping.lanes;
        /* A shift would move a parallel point to another lane in the middle of its reduction. */
        bool may_shift = (!group->reduced || mapping.lane_dimension == DIMENSION_REDUCED) && mapping.lanes > 1;
        if (may_shift && (schedule->shared == SHARED_NONE || (schedule->pair < 0 && !group->reduced)))
            choose_anchor(group, &mapping);
        share_threads(schedule, threads, &mapping);
        number_threads(&mapping);
        share_items(schedule, most_points(group, schedule, &mapping, work), &mapping);
        fit_staging(arena, group, schedule, &mapping);
        settle_steps(group->axis_count < MAX_AXES ? schedule->split : 1, &mapping);
        mapping.is_double = schedule->shared == SHARED_DOUBLE && mapping.staged_count && !mapping.is_one_step;
        mapping.grid = mapping_blocks(&mapping) > schedule->grid ? schedule->grid : 0;
        mapping.resident_blocks = count_resident_blocks(schedule->registers, mapping.threads);
        if (threads == WARP_THREADS || can_merge(group, &mapping))
            return mapping;
    }
}

struct mapping mapping_for_merge(const struct group *group, int parts)
{
    int part_axis = group->axis_count;
    struct mapping mapping = start_mapping(group, axes_last(group->parallel), -1);
    mapping.extents[part_axis] = extent_of(parts);
    mapping.tuned[part_axis] = parts;
    struct dimension *team = &mapping.dimensions[DIMENSION_REDUCED];
    *team = (struct dimension){axis_bit(part_axis), part_axis, 1, 1, 1, 1, 1};
    int wanted = (int)int_min(int_power_above(int_ceil_div(parts, MERGE_UNROLL)), MERGE_THREADS / SECTOR_POINTS);
    share_threads(&(struct cuda_schedule){.team = wanted, .pair_threads = 1}, MERGE_THREADS, &mapping);
    number_threads(&mapping);
    team->items = (int)int_min(int_ceil_div(parts, team->threads), 2 * MERGE_UNROLL);
    settle_steps(1, &mapping);
    return mapping;
}
