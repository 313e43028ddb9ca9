/* A group as tasks. Usually it is one, which runs all stages tile by tile. Values that are computed whole beforehand
 * add a task in front, and a reduction that is split over threads makes two of each stage: the parts, and their merge.
 */
#include "base/integer.h"
#include "codegen/cpu/stage.h"
#include "codegen/idiom.h"

/* Up to this many segments each get their own loops, with constant bounds and tails. */
enum { MOST_UNROLLED_SEGMENTS = 8 };

static bool survey_expr(void *context, const struct expr *expr)
{
    struct emitter *emitter = context;
    if (expr->kind == EXPR_PIECES && emitter->tabled & axis_bit(expr->axis)) {
        emitter->piece_tables[expr->id] = table_create(emitter->arena, emitter->group, expr);
        emitter->tabled &= emitter->piece_tables[expr->id] ? UINT32_MAX : ~axis_bit(expr->axis);
    }
    return true;
}

static void survey_group(struct emitter *emitter)
{
    const struct group *group = emitter->group;
    emitter->uses = idiom_count_uses(emitter->arena, group);
    emitter->loadable = ARENA_NEW(emitter->arena, const struct kept *, group->pool->expr_count);
    emitter->tabled = 0;
    emitter->piece_tables = ARENA_NEW(emitter->arena, const struct table *, group->pool->expr_count);
    FOR_AXES (axis, group->parallel | group->reduced) {
        const struct axis *along = &group->axes[axis];
        if (along->segment_count > MOST_UNROLLED_SEGMENTS && table_can_hold(along->cuts, along->segment_count + 1))
            emitter->tabled |= axis_bit(axis);
    }
    group_visit(group, survey_expr, emitter);
}

/* The finals' lanes are the block's parallel ones, or else its innermost unrolled axis that has no pieces to pick. */
static void choose_layouts(struct emitter *emitter)
{
    const struct group *group = emitter->group;
    struct block block = emitter->schedule->block;
    int lanes = block_lanes(&block, group, emitter->schedule->width);
    emitter->layout = layout_of(group, block, lanes);
    emitter->accumulators =
        layout_of(group, block_accumulators(&block, group, lanes, emitter->schedule->accumulators), lanes);
    FOR_AXES (axis, group->reduced)
        block.size[axis] = 1;
    block.lanes &= group->parallel;
    int unrolled = axes_last(block_axes(&block) & ~group_cut_axes(group));
    if (!block.lanes && unrolled >= 0)
        block.lanes = axis_bit(unrolled);
    emitter->finals = layout_of(group, block, (int)int_min(lanes, int_power_above(block_points(&block, block.lanes))));
}

static struct kept **create_buffers(struct emitter *emitter)
{
    const struct group *group = emitter->group;
    struct kept **kept = ARENA_NEW(emitter->arena, struct kept *, group->keep_count);
    for (int k = 0; k < group->keep_count; k++) {
        enum placement placement = tiling_placement(group, emitter->schedule, emitter->tiling.parts, k);
        kept[k] = placement == PLACE_RECOMPUTE ? NULL : kept_for(emitter, &group->keeps[k], placement);
    }
    return kept;
}

static bool is_computed_before(const struct keep *keep, const struct kept *kept)
{
    return kept && kept->region.is_shared && (keep->kind == KEEP_REUSED || keep->kind == KEEP_OPERAND);
}

static int emit_beforehand(struct emitter *emitter, struct kept *const *kept, int phase)
{
    const struct group *group = emitter->group;
    int chunks = emitter->schedule->threads;
    ir_value chunk = NULL;
    for (int k = 0; k < group->keep_count; k++)
        if (is_computed_before(&group->keeps[k], kept[k])) {
            chunk = chunk ? chunk : task_begin(emitter, "_keep");
            kept_fill_whole(emitter, group->keeps[k].value, kept[k], chunk, chunks);
        }
    if (!chunk)
        return phase;
    task_end(emitter, chunks, phase);
    for (int k = 0; k < group->keep_count; k++)
        if (is_computed_before(&group->keeps[k], kept[k]))
            emitter->loadable[group->keeps[k].value->id] = kept[k];
    return phase + 1;
}

static int emit_together(struct emitter *emitter, const struct stage_job *jobs, int phase)
{
    const struct group *group = emitter->group;
    ir_value chunk = task_begin(emitter, "");
    for (int i = 0; i < group->stage_count; i++)
        stage_open(emitter, &jobs[i], chunk);
    tiles_begin(emitter, group->parallel, emitter->tiling.size, chunk, emitter->tiling.parallel_chunks);
    for (const struct stage_job *job = jobs; job < jobs + group->stage_count; job++) {
        stage_emit_points(emitter, job, ir_index(emitter->ir, 0));
        if (stage_has_finish(emitter, job))
            stage_emit_finish(emitter, job);
        stage_publish(emitter, job);
    }
    tiles_end(emitter, group->parallel);
    task_end(emitter, emitter->tiling.parallel_chunks, phase);
    return phase + 1;
}

static int emit_split_stage(struct emitter *emitter, const struct stage_job *job, int phase)
{
    struct ir *ir = emitter->ir;
    const struct group *group = emitter->group;
    int parts = emitter->tiling.parts, chunks = emitter->tiling.parallel_chunks;
    ir_value chunk = task_begin(emitter, arena_format(emitter->arena, "_part%d", job->index));
    stage_open(emitter, job, chunk);
    ir_value each = ir_dial(ir, "chunks_each", chunks);
    tiles_begin(emitter, group->parallel, emitter->tiling.size, ir_binary(ir, IR_REMAINDER, chunk, each), chunks);
    stage_emit_points(emitter, job, ir_binary(ir, IR_DIVIDE, chunk, each));
    tiles_end(emitter, group->parallel);
    task_end(emitter, chunks * parts, phase++);
    if (!stage_has_finish(emitter, job))
        return phase;
    chunk = task_begin(emitter, arena_format(emitter->arena, "_merge%d", job->index));
    tiles_begin(emitter, group->parallel, emitter->tiling.size, chunk, chunks);
    stage_emit_finish(emitter, job);
    tiles_end(emitter, group->parallel);
    task_end(emitter, chunks, phase);
    return phase + 1;
}

static int emit_mergers(struct emitter *emitter, const struct stage_job *jobs, int phase)
{
    const struct group *group = emitter->group;
    const struct group_schedule *schedule = emitter->schedule;
    int end = phase;
    for (const struct stage_job *job = jobs; job < jobs + group->stage_count; job++)
        for (int i = 0; i < job->stage->crosswise_count; i++) {
            struct group_schedule *own = arena_copy(emitter->arena, schedule, 1, sizeof *schedule);
            end = group_emit(emitter, slabs_merger(emitter->arena, group, &job->slabs[i], own), own, phase);
        }
    return end;
}

int group_emit(struct emitter *emitter, const struct group *group, const struct group_schedule *schedule, int phase)
{
    emitter->group = group;
    emitter->schedule = schedule;
    emitter->local = (struct memory){0};
    emitter->has_panels = false;
    survey_group(emitter);
    choose_layouts(emitter);
    emitter->tiling = tiling_plan(group, schedule, &emitter->accumulators);
    struct kept **kept = create_buffers(emitter);
    phase = emit_beforehand(emitter, kept, phase);
    struct stage_job *jobs = ARENA_NEW(emitter->arena, struct stage_job, group->stage_count);
    for (int i = 0; i < group->stage_count; i++)
        jobs[i] = stage_prepare(emitter, i, kept);
    if (emitter->tiling.parts == 1)
        phase = emit_together(emitter, jobs, phase);
    for (int i = 0; i < group->stage_count && emitter->tiling.parts > 1; i++) {
        phase = emit_split_stage(emitter, &jobs[i], phase);
        stage_publish(emitter, &jobs[i]);
    }
    return emit_mergers(emitter, jobs, phase);
}
