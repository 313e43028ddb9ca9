/* A rough model of a block's cycles, for a core that starts two loads, one store and two vector operations a cycle.
 * It only has to rank blocks: the best becomes the default, and the hopeless are left out of the space. */
#include <math.h>
#include <stdlib.h>

#include "base/integer.h"
#include "space/traits.h"

enum {
    L1_WAYS = 8,
    FOLLOWED_LOADS = 64, /* instructions in a loop, up to which a core prefetches by the stride of each */
};

static const double LOOP_CYCLES = 1.5;     /* an iteration's counting and branch */
static const double ENTRY_CYCLES = 5;      /* setting up the innermost loop, and leaving it */
static const double RAGGED_VECTORS = 1;    /* a partial vector without masks costs this many more */
static const double LINE_CYCLES = 6;       /* a cache line that the innermost loop does not go on through */
static const double EVICTED_CYCLES = 6;    /* a row that its neighbours push out of L1; twice that if it is written */
static const double FOLLOWED_CYCLES = 0.3; /* such a prefetch, where it brings a line for one element */
static const double SPILL_CYCLES = 1.5;    /* a vector too many for the registers, each iteration */
static const double CODE_PENALTY = 0.0003; /* for each instruction, so that the smaller of two equals wins */
static const double CHAIN_PENALTY = 0.25;  /* a math function waits on itself, unless vectors of a row interleave */
static const double ROWS_PENALTY = 0.08;   /* for each doubling of the rows that prefetchers must track */
static const double CROWDED_PENALTY = 0.1; /* for spilling and copying the constants of a math function */

struct model {
    const struct traits *traits;
    const struct group *group;
    struct block block;
    int lanes, row_vectors, vectors;
    int innermost; /* the innermost axis that still has a loop, or -1 */
};

/* The passes through the body along an axis. A tail counts for the part of the block that it fills. */
static double passes_along(const struct model *model, int axis)
{
    const struct axis *along = &model->group->axes[axis];
    int size = model->block.size[axis];
    int64_t extent = int_max(along->tuned, 1);
    bool is_lane = model->block.lanes & axis_bit(axis), is_only_lane = model->block.lanes == axis_bit(axis);
    if (!is_lane)
        return (double)extent / size;
    if (!extent_is_constant(along->extent)) {
        int64_t unit = is_only_lane ? model->lanes : size, whole = extent / unit;
        return (double)(whole + extent % unit) * (double)unit / size;
    }
    double passes = 0, ragged = model->traits->target->level >= LEVEL_X86_V4 ? 0.1 : RAGGED_VECTORS;
    for (int i = 0; i < along->segment_count; i++) {
        int64_t length = int_max(along->cuts[i + 1].constant - along->cuts[i].constant, 1);
        double vectors = (double)int_ceil_div(length, model->lanes) + (length % model->lanes ? ragged : 0);
        passes += is_only_lane ? vectors / model->row_vectors : (double)int_ceil_div(length, size);
    }
    return passes;
}

/* What a register tile's tail costs beyond its share, in passes: with few accumulators, each waits for itself. */
static double tail_stalls(const struct model *model, int axis)
{
    const struct axis *along = &model->group->axes[axis];
    int size = model->block.size[axis];
    if (!model->traits->reuse || !(model->group->parallel & axis_bit(axis)) || along->tuned < size)
        return 0;
    double share = passes_along(model, axis) - floor((double)along->tuned / size);
    double accumulators =
        (double)model->vectors / block_points(&model->block, model->group->reduced & ~model->block.lanes);
    return along->tuned % size ? fmax(fmin(2.0 * model->traits->step_latency / accumulators, 1) - share, 0) : 0;
}

/* The elements in a row that the block touches without a gap. */
static int64_t contiguous_run(const struct model *model, const struct stream *stream)
{
    int64_t run = 1;
    for (bool grew = true; grew;) {
        grew = false;
        FOR_AXES (axis, block_axes(&model->block))
            if (llabs(stream_stride(stream, axis)) == run) {
                run *= model->block.size[axis];
                grew = true;
            }
    }
    return run;
}

static bool follows_lanes(const struct model *model, const struct stream *stream)
{
    int64_t expected = 1;
    for (uint32_t left = model->block.lanes; left; left &= ~axis_bit(axes_last(left))) {
        if (stream_stride(stream, axes_last(left)) != expected)
            return false;
        expected *= model->block.size[axes_last(left)];
    }
    return true;
}

/* The cycles to bring one vector of the stream into lanes, or out of them. */
static double vector_cycles(const struct model *model, const struct stream *stream)
{
    double plain = stream->is_store ? 1 : 0.5;
    if (!(stream->access.index->axes & model->block.lanes) || follows_lanes(model, stream))
        return plain;
    double segment = fmin(model->lanes, (double)SEGMENT_BYTES / stream->bytes);
    int64_t step = llabs(stream_stride(stream, axes_last(model->block.lanes & stream->access.index->axes)));
    double run = (double)contiguous_run(model, stream);
    if (step == 1 && model->block.lanes & ~stream->access.index->axes)
        return plain + 1;
    if (run < 2 && (stream->is_store || 2 * (double)step > segment))
        return model->lanes * (plain + 0.5);
    double waste = run < segment ? fmin(segment / run, (double)step) : 1;
    return (plain * model->lanes / segment + 0.5 * log2(segment)) * waste + 0.5 + stream->is_store;
}

static bool is_large_transpose(const struct model *model)
{
    return traits_is_plain_transpose(model->traits) && model->traits->bytes > CACHED_BYTES;
}

double rows_in_l1(int64_t distance)
{
    int64_t alignment = int_min(int_max(int_power_dividing(distance), CACHE_LINE_BYTES), PAGE_BYTES);
    return (double)L1_WAYS * PAGE_BYTES / (double)alignment;
}

/* Twice the rows that fit lose about every other line, and four times lose all. Where the tensors come from memory,
 * that costs nothing more unless a line is left half used. */
static double eviction_cycles(const struct model *model, const struct stream *stream, int64_t run)
{
    if (traits_is_worth_streaming(model->traits) && run * stream->bytes >= CACHE_LINE_BYTES)
        return 0;
    double crowding = 1;
    FOR_AXES (axis, block_axes(&model->block)) {
        int64_t stride = llabs(stream_stride(stream, axis));
        if (stride >= run)
            crowding = fmax(crowding, model->block.size[axis] / rows_in_l1(stride * stream->bytes));
    }
    double runs = (double)block_points(&model->block, stream->access.index->axes) / (double)run;
    return runs * EVICTED_CYCLES * (1 + stream->is_store) * fmin(log2(crowding), 2);
}

/* A sparse load is bound by the filling of L1, which prefetches only hold up. A block of four times the loads that the
 * core follows has none, and is up to 1.6 times as fast on a Zen 5. */
static double sparse_cycles(const struct model *model, const struct stream *stream)
{
    double points = block_points(&model->block, model->traits->all), loads = 0;
    for (int i = 0; i < model->traits->stream_count; i++)
        loads += stream_is_sparse(model->traits, &model->traits->streams[i]) ? points : 0;
    double followed = fmin(fmax(1 - log2(loads / FOLLOWED_LOADS) / 2, 0), 1);
    return points * followed * FOLLOWED_CYCLES + eviction_cycles(model, stream, 1);
}

static double stream_cycles(const struct model *model, const struct stream *stream)
{
    const struct block *block = &model->block;
    uint32_t axes = stream->access.index->axes;
    double vectors = (axes & block->lanes ? model->row_vectors : 1) * block_points(block, axes & ~block->lanes);
    if (model->innermost >= 0 && !(axes >> model->innermost & 1) && !stream->is_store)
        return 0.25 * vectors;
    double cycles = vectors * vector_cycles(model, stream);
    int64_t run = contiguous_run(model, stream);
    if (model->innermost >= 0 && llabs(stream_stride(stream, model->innermost)) > run) {
        double runs = (double)block_points(block, axes) / (double)run;
        cycles += runs * LINE_CYCLES * (run * stream->bytes < CACHE_LINE_BYTES ? 1 : 0.5);
    } else if (is_large_transpose(model) && stream->is_store && run * stream->bytes < CACHE_LINE_BYTES) {
        cycles += vectors * LINE_CYCLES; /* it could not stream */
    }
    if (traits_is_plain_transpose(model->traits))
        cycles += eviction_cycles(model, stream, run);
    else if (traits_has_wide_vectors(model->traits) && model->group->stage_count == 1
             && stream_is_sparse(model->traits, stream))
        cycles += sparse_cycles(model, stream);
    if (!stream->is_operand)
        return cycles;
    uint32_t others = model->traits->all & ~axes;
    double reuse = group_points(model->group, others) / block_points(block, others);
    return fmin(cycles, 0.5 * vectors + (cycles + vectors) / fmax(reuse, 1));
}

/* The separate rows that the block follows through a tensor too large for a core's own cache. */
static double rows_at_once(const struct model *model)
{
    double rows = 1;
    for (int i = 0; i < model->traits->stream_count && model->traits->bytes > CACHED_BYTES && !model->traits->reuse;
         i++) {
        const struct stream *stream = &model->traits->streams[i];
        rows =
            fmax(rows, block_points(&model->block, stream->access.index->axes) / (double)contiguous_run(model, stream));
    }
    return rows;
}

/* NEON has no operands in memory, so a math function's constants take half of the registers, or for float64 more. */
static bool is_crowded(const struct model *model)
{
    int room = model->group->element_bytes == sizeof(double) ? MOST_INTERLEAVED / 2 : MOST_INTERLEAVED;
    return model->traits->target->arch == ARCH_AARCH64 && model->traits->longest_cost > LONG_OPERATION
           && model->vectors > room;
}

static double body_cycles(const struct model *model)
{
    double memory = 0, arithmetic = 0.5 * model->traits->cost * model->vectors;
    for (int i = 0; i < model->traits->stream_count; i++)
        memory += stream_cycles(model, &model->traits->streams[i]);
    if (model->traits->longest_cost > LONG_OPERATION)
        arithmetic *= 1 + CHAIN_PENALTY / (double)int_min(model->row_vectors, MOST_INTERLEAVED);
    if (is_crowded(model))
        arithmetic *= 1 + CROWDED_PENALTY;
    double cycles = fmax(memory, arithmetic) + 0.3 * fmin(memory, arithmetic) + LOOP_CYCLES * model->group->stage_count;
    return cycles * (1 + ROWS_PENALTY * log2(rows_at_once(model)));
}

/* The registers that the body needs beside its accumulators. */
static int working_registers(const struct model *model)
{
    if (!model->traits->reuse)
        return model->traits->longest_cost > LONG_OPERATION ? 8 : 3;
    uint32_t unrolled = model->group->parallel & ~model->block.lanes;
    if (model->block.lanes & model->group->parallel)
        return model->row_vectors + 1;
    return (int)int_min(model->block.size[int_max(axes_last(unrolled), 0)], 4) + 1;
}

static double total_cycles(const struct model *model, int accumulators)
{
    const struct traits *traits = model->traits;
    const struct group *group = model->group;
    double passes = 1, folds = 1, body = body_cycles(model), fold = 0;
    FOR_AXES (axis, traits->all)
        passes *= passes_along(model, axis) + tail_stalls(model, axis);
    if (group->reduced) {
        struct block part = block_accumulators(&model->block, group, model->lanes, accumulators);
        int own = block_vectors(&part, model->lanes);
        int excess = own * traits->reducer_count + working_registers(model) - target_vector_registers(traits->target);
        double chain = (double)model->vectors / own;
        body = fmax(body, chain * traits->step_latency) + SPILL_CYCLES * fmax(excess, 0) * chain;
        double across = log2(block_points(&part, part.lanes & group->reduced) > 1 ? model->lanes : 1);
        fold = traits->reducer_count * (group->stage_count * ((across ? 2.5 : 1) * own + 4 * across));
        FOR_AXES (axis, group->parallel)
            folds *= ceil(passes_along(model, axis));
    }
    double entries = model->innermost < 0 ? 1 : passes / passes_along(model, model->innermost);
    double size = model->vectors * (traits->cost + traits->stream_count);
    return (passes * body + entries * ENTRY_CYCLES + folds * fold) * (1 + CODE_PENALTY * size);
}

struct candidate estimate_block(const struct traits *traits, struct block block)
{
    const struct group *group = traits->group;
    struct model model = {.traits = traits, .group = group, .block = block};
    model.lanes = block_lanes(&block, group, target_vector_bits(traits->target));
    model.row_vectors = (int)int_ceil_div(block_points(&block, block.lanes), model.lanes);
    model.vectors = block_vectors(&block, model.lanes);
    uint32_t looped = 0;
    FOR_AXES (axis, traits->all)
        looped |= group->axes[axis].tuned > block.size[axis] ? axis_bit(axis) : 0;
    model.innermost = axes_last(looped & group->reduced ? looped & group->reduced : looped);

    struct candidate best = {block, 1, total_cycles(&model, 1)};
    for (int accumulators = 2; accumulators <= 8 && group->reduced; accumulators *= 2) {
        double cycles = total_cycles(&model, accumulators);
        if (cycles < best.cycles)
            best = (struct candidate){block, accumulators, cycles};
    }
    return best;
}
