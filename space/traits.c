#include "space/traits.h"

#include <stdlib.h>

#include "base/integer.h"

/* A stream this much smaller than the group's points has no say in the direction of vectors. */
enum { SMALL_STREAM = 64 };

struct collector {
    struct arena *arena;
    struct traits *traits;
    int stage;
    bool in_operand;
};

int64_t stream_stride(const struct stream *stream, int axis)
{
    const struct affine *index = stream->access.index;
    for (int i = 0; i < index->term_count; i++)
        if (index->terms[i].value && index->terms[i].value->axes & axis_bit(axis))
            return STRIDE_UNKNOWN;
    struct extent stride = affine_coefficient(index, axis);
    return extent_is_constant(stride) ? stride.constant : STRIDE_UNKNOWN;
}

bool stream_is_sparse(const struct traits *traits, const struct stream *stream)
{
    FOR_AXES (axis, traits->all) {
        int64_t stride = llabs(stream_stride(stream, axis));
        if (stride == STRIDE_UNKNOWN || stride * stream->bytes < CACHE_LINE_BYTES)
            return false;
    }
    return !stream->is_store && traits->points * CACHE_LINE_BYTES > L1_BYTES;
}

static void add_stream(struct collector *collector, struct access access, bool is_store)
{
    struct stream stream = {access, dtype_bytes(access.buffer->type), is_store, collector->in_operand,
                            collector->stage};
    ARENA_PUSH(collector->arena, collector->traits->streams, collector->traits->stream_count, stream);
}

static bool collect_expr(void *context, const struct expr *expr);

static void collect_from(struct collector *collector, const struct expr *expr)
{
    struct visit visit = visit_begin(collector->traits->group->pool, collect_expr, collector);
    visit_expr(&visit, expr);
    visit_end(&visit);
}

static const struct expr *longest_piece(const struct expr *pieces)
{
    int longest = 0;
    for (int i = 1; i < pieces->operand_count; i++)
        if (pieces->bounds[i + 1].constant - pieces->bounds[i].constant
            > pieces->bounds[longest + 1].constant - pieces->bounds[longest].constant)
            longest = i;
    return pieces->operands[longest];
}

static bool collect_expr(void *context, const struct expr *expr)
{
    struct collector *collector = context;
    struct traits *traits = collector->traits;
    for (int k = 0; k < traits->group->keep_count && !collector->in_operand; k++) {
        const struct keep *keep = &traits->group->keeps[k];
        if (keep->value != expr)
            continue;
        if (keep->kind == KEEP_SHARED && keep->stage == collector->stage)
            break;
        if (keep->kind != KEEP_OPERAND)
            return false;
        traits->reuse |= traits->group->parallel & ~expr->axes;
        collector->in_operand = true;
        collect_from(collector, expr);
        collector->in_operand = false;
        return false;
    }
    if (expr->kind == EXPR_LOAD && expr->axes)
        add_stream(collector, expr->access, false);
    if (expr->axes && !collector->in_operand)
        traits->cost += expr_cost(expr);
    if (expr->kind == EXPR_PIECES)
        collect_from(collector, longest_piece(expr));
    return expr->kind != EXPR_PIECES;
}

static void collect_reducer(struct traits *traits, const struct reducer *reducer)
{
    bool is_float = dtype_is_float(reducer->operand->type);
    bool is_extreme = reducer->reduction == REDUCE_MAX || reducer->reduction == REDUCE_MIN;
    bool is_fused = reducer->reduction == REDUCE_SUM && reducer->operand->kind == EXPR_APPLY
                    && reducer->operand->primitive == PRIM_MULTIPLY;
    traits->cost += reducer->position ? 6 : is_extreme && is_float && !reducer->may_skip_nan ? 3 : !is_fused;
    /* With masks, a float's two comparisons wait for each other. Short rows overlap the next ones, which hides that. */
    bool compares_twice = is_float && reducer->position && traits_has_wide_vectors(traits)
                          && group_points(traits->group, traits->group->reduced) > SHORT_AXIS;
    int latency = compares_twice ? 12 : is_float || reducer->position ? 4 : 1;
    traits->step_latency = (int)int_max(traits->step_latency, latency);
}

static void collect_stage(struct collector *collector, const struct stage *stage)
{
    struct traits *traits = collector->traits;
    struct visit visit = visit_begin(traits->group->pool, collect_expr, collector);
    stage_visit(stage, &visit);
    visit_end(&visit);
    for (int i = 0; i < stage->store_count; i++)
        add_stream(collector, stage->stores[i].access, true);
    for (int i = 0; i < stage->crosswise_count; i++) {
        add_stream(collector, stage->crosswise[i].store.access, true);
        traits->cost++;
    }
    int accumulators = 0;
    for (int i = 0; i < stage->reducer_count; i++) {
        collect_reducer(traits, &stage->reducers[i]);
        accumulators += stage->reducers[i].position ? 2 : 1;
    }
    traits->reducer_count = (int)int_max(traits->reducer_count, accumulators);
}

static bool is_repeated(const struct traits *traits, int index)
{
    const struct stream *stream = &traits->streams[index];
    for (int i = 0; i < index; i++)
        if (traits->streams[i].access.buffer == stream->access.buffer)
            return true;
    return false;
}

static void weigh_streams(struct traits *traits)
{
    double along[MAX_AXES] = {0};
    for (int i = 0; i < traits->stream_count; i++) {
        const struct stream *stream = &traits->streams[i];
        double points = group_points(traits->group, stream->access.index->axes);
        traits->bytes += is_repeated(traits, i) ? 0 : points * stream->bytes;
        traits->stored_bytes += stream->is_store ? points * stream->bytes : 0;

        FOR_AXES (axis, traits->all)
            if (llabs(stream_stride(stream, axis)) == 1
                && (stream->is_operand || points * SMALL_STREAM > traits->points))
                along[axis] += points * stream->bytes;
    }
    traits->main_axis = axes_last(traits->all);
    FOR_AXES (axis, traits->all) {
        traits->contiguous |= along[axis] > 0 ? axis_bit(axis) : 0;
        traits->main_axis = along[axis] > along[traits->main_axis] ? axis : traits->main_axis;
    }
}

static bool find_longest(void *context, const struct expr *expr)
{
    struct traits *traits = context;
    if (traits->group->reduced && !(expr->axes & traits->group->reduced))
        return false;
    traits->longest_cost = (int)int_max(traits->longest_cost, expr_cost(expr));
    return true;
}

struct traits traits_of(struct arena *arena, const struct group *group, const struct target *target)
{
    struct traits traits = {.group = group, .target = target, .all = group->parallel | group->reduced};
    traits.points = group_points(group, traits.all);
    struct collector collector = {.arena = arena, .traits = &traits};
    struct visit visit = visit_begin(group->pool, find_longest, &traits);
    for (; collector.stage < group->stage_count; collector.stage++) {
        collect_stage(&collector, &group->stages[collector.stage]);
        stage_visit(&group->stages[collector.stage], &visit);
    }
    visit_end(&visit);
    weigh_streams(&traits);
    return traits;
}

static double load_bytes(const struct traits *traits, const struct stream *stream)
{
    return stream && !stream->is_store ? group_points(traits->group, stream->access.index->axes) * stream->bytes : 0;
}

int traits_reading_axis(const struct traits *traits, uint32_t axes)
{
    const struct stream *largest = NULL;
    for (int i = 0; i < traits->stream_count; i++)
        largest = load_bytes(traits, &traits->streams[i]) > load_bytes(traits, largest) ? &traits->streams[i] : largest;
    int best = -1;
    FOR_AXES (axis, largest ? axes & largest->access.index->axes : 0)
        if (best < 0 || llabs(stream_stride(largest, axis)) <= llabs(stream_stride(largest, best)))
            best = axis;
    return best;
}
