#include "codegen/cpu/stage.h"

#include "base/integer.h"

enum {
    MAP_VECTORS = 4,                 /* enough in a row to hide the loop's own cost */
    LEAST_FETCHED_BYTES = 256 << 10, /* less stays in a core's own cache */
};

struct accumulation {
    const struct stage_job *job;
    ir_value *state;
    ir_value **terms; /* of each crosswise reduction, in the current block */
};

static bool is_kept_here(const struct emitter *emitter, const struct stage_job *job, int index, enum keep_kind kind)
{
    const struct keep *keep = &emitter->group->keeps[index];
    return job->kept[index] && keep->kind == kind && keep->stage == job->index;
}

/* The stage's stores or finals, and the values that it keeps along with them. */
static void store_outputs(struct emitter *emitter, struct cursor *cursor, const struct stage_job *job, bool are_finals,
                          void (*step)(struct emitter *, struct cursor *, int, void *), void *context)
{
    const struct store *stores = are_finals ? job->stage->finals : job->stage->stores;
    int count = are_finals ? job->stage->final_count : job->stage->store_count;
    int room = count;
    for (int k = 0; k < emitter->group->keep_count; k++)
        room += is_kept_here(emitter, job, k, are_finals ? KEEP_ROW : KEEP_SHARED);
    struct output *outputs = ARENA_NEW(emitter->arena, struct output, room);
    for (int i = 0; i < count; i++) {
        outputs[i] = (struct output){stores[i].value, place_of_access(emitter, cursor, stores[i].access)};
        if (!are_finals && emitter->schedule->store == STORE_STREAM)
            outputs[i].place.access = IR_STREAMING;
    }
    for (int k = 0; k < emitter->group->keep_count; k++)
        if (is_kept_here(emitter, job, k, are_finals ? KEEP_ROW : KEEP_SHARED))
            outputs[count++] =
                (struct output){emitter->group->keeps[k].value, place_of_kept(emitter, cursor, job->kept[k])};
    value_store_all(emitter, cursor, outputs, count, step, context);
}

/* `tallies` has an array for each reducer. */
static void emit_finals(struct emitter *emitter, struct cursor *cursor, const struct stage_job *job,
                        struct tally *const *tallies)
{
    for (int i = 0; i < job->stage->reducer_count; i++) {
        const struct expr *result = job->stage->reducers[i].result;
        ir_value *vectors = ARENA_NEW(emitter->arena, ir_value, cursor->layout->vector_count);
        FOR_VECTORS(vector, cursor)
        {
            struct tally tally = tallies[i][vector];
            vectors[vector] = ir_convert(emitter->ir, tally.position ? tally.position : tally.value, result->type);
        }
        value_define(cursor, result, vectors);
    }
    store_outputs(emitter, cursor, job, true, NULL, NULL);
}

static ir_value *load_all(struct emitter *emitter, struct cursor *cursor, const struct kept *kept)
{
    struct place place = place_of_kept(emitter, cursor, kept);
    ir_value *vectors = ARENA_NEW(emitter->arena, ir_value, cursor->layout->vector_count);
    FOR_VECTORS(vector, cursor)
    if (!vectors[vector])
        place_load(emitter, cursor, &place, vector, vectors);
    return vectors;
}

/* Merges a reducer's partial results into `tallies`, which take their type. A tally with no value counts as none. */
static void merge_partials(struct emitter *emitter, struct cursor *cursor, const struct stage_job *job, int index,
                           struct tally *tallies)
{
    struct partials partials = job->partials[index];
    const ir_value *values = load_all(emitter, cursor, partials.value);
    const ir_value *positions = partials.position ? load_all(emitter, cursor, partials.position) : NULL;
    FOR_VECTORS(vector, cursor)
    {
        struct tally stored = {values[vector], positions ? positions[vector] : NULL}, *tally = &tallies[vector];
        if (tally->value)
            tally->value = ir_convert(emitter->ir, tally->value, partials.value->type);
        *tally = tally->value ? tally_merge(emitter->ir, &job->stage->reducers[index], stored, *tally) : stored;
    }
}

static void store_partials(struct emitter *emitter, struct cursor *cursor, struct partials partials,
                           const struct tally *tallies)
{
    ir_value *vectors = ARENA_NEW(emitter->arena, ir_value, cursor->layout->vector_count);
    for (int part = 0; part < (partials.position ? 2 : 1); part++) {
        struct place place = place_of_kept(emitter, cursor, part ? partials.position : partials.value);
        FOR_VECTORS(vector, cursor)
        vectors[vector] = part ? tallies[vector].position : tallies[vector].value;
        place_store(emitter, cursor, &place, -1, vectors);
    }
}

static void select_part(struct emitter *emitter, const struct stage_job *job, ir_value part)
{
    for (int i = 0; i < job->stage->reducer_count && job->partials; i++) {
        struct partials partials = job->partials[i];
        partials.value->skip =
            ir_binary(emitter->ir, IR_MULTIPLY, part, emit_extent(emitter, partials.value->elements));
        if (partials.position)
            partials.position->skip =
                ir_binary(emitter->ir, IR_MULTIPLY, part, emit_extent(emitter, partials.position->elements));
    }
}

static void clear_block(struct emitter *emitter, struct cursor *cursor, void *context)
{
    const struct stage_job *job = context;
    struct tally *tallies = ARENA_NEW(emitter->arena, struct tally, cursor->layout->vector_count);
    for (int i = 0; i < job->stage->reducer_count; i++) {
        FOR_VECTORS(vector, cursor)
        tallies[vector] =
            tally_identity(emitter->ir, &job->stage->reducers[i], job->partials[i].value->type, cursor->layout->lanes);
        store_partials(emitter, cursor, job->partials[i], tallies);
    }
}

static void merge_part(struct emitter *emitter, struct cursor *cursor, const struct stage_job *job, ir_value part,
                       struct tally *const *tallies)
{
    select_part(emitter, job, part);
    for (int i = 0; i < job->stage->reducer_count; i++)
        merge_partials(emitter, cursor, job, i, tallies[i]);
}

/* Copies the tallies in use to the values that a loop carries, or back. Returns how many values there are. */
static int carry_tallies(const struct cursor *cursor, const struct stage *stage, struct tally *const *tallies,
                         ir_value *carried, bool back)
{
    int count = 0;
    for (int i = 0; i < stage->reducer_count; i++)
        FOR_VECTORS(vector, cursor)
        {
            if (back)
                tallies_unpack(&tallies[i][vector], 1, carried + count);
            count += tallies_pack(&tallies[i][vector], 1, carried + count);
        }
    return count;
}

static void merge_later_parts(struct emitter *emitter, const struct cursor *cursor, const struct stage_job *job,
                              struct tally *const *tallies)
{
    struct ir *ir = emitter->ir;
    ir_value *carried =
        ARENA_NEW(emitter->arena, ir_value, 2 * job->stage->reducer_count * cursor->layout->vector_count);
    int count = carry_tallies(cursor, job->stage, tallies, carried, false);
    ir_value part = ir_loop_begin(ir, ir_index(ir, 1), ir_index(ir, emitter->tiling.parts), 1, carried, count);
    ir_name(ir, part, "part");
    carry_tallies(cursor, job->stage, tallies, carried, true);
    struct cursor inside = cursor_fresh(cursor, cursor->layout);
    merge_part(emitter, &inside, job, part, tallies);
    carry_tallies(cursor, job->stage, tallies, carried, false);
    ir_loop_end(ir, carried, NULL);
    carry_tallies(cursor, job->stage, tallies, carried, true);
}

static void finish_block(struct emitter *emitter, struct cursor *cursor, void *context)
{
    const struct stage_job *job = context;
    struct tally **tallies = ARENA_NEW(emitter->arena, struct tally *, job->stage->reducer_count);
    for (int i = 0; i < job->stage->reducer_count; i++)
        tallies[i] = ARENA_NEW(emitter->arena, struct tally, cursor->layout->vector_count);
    merge_part(emitter, cursor, job, ir_index(emitter->ir, 0), tallies);
    if (emitter->tiling.parts > 1 && job->stage->reducer_count)
        merge_later_parts(emitter, cursor, job, tallies);
    emit_finals(emitter, cursor, job, tallies);
}

static void step_vector(struct emitter *emitter, struct cursor *cursor, int vector, void *context)
{
    struct accumulation *accumulation = context;
    const struct stage *stage = accumulation->job->stage;
    reducers_step(emitter, cursor, stage, vector, accumulation->state);
    for (int i = 0; i < stage->crosswise_count; i++)
        accumulation->terms[i][vector] = value_in_lanes(emitter, cursor, stage->crosswise[i].reducer.operand, vector);
}

static void step_block(struct emitter *emitter, struct cursor *cursor, void *context)
{
    struct accumulation *accumulation = context;
    const struct stage_job *job = accumulation->job;
    accumulation->terms = ARENA_NEW(emitter->arena, ir_value *, job->stage->crosswise_count);
    for (int i = 0; i < job->stage->crosswise_count; i++)
        accumulation->terms[i] = ARENA_NEW(emitter->arena, ir_value, cursor->layout->vector_count);
    store_outputs(emitter, cursor, job, false, step_vector, context);
    for (int i = 0; i < job->stage->crosswise_count; i++)
        slabs_add_block(emitter, cursor, &job->slabs[i], accumulation->terms[i]);
}

/* A product's block is stored in one burst, which would wait for its cache lines. They can arrive while it is summed.
 */
static void prefetch_products(struct emitter *emitter, const struct cursor *cursor, const struct stage *stage)
{
    const struct group *group = emitter->group;
    bool is_product = false;
    for (int k = 0; k < group->keep_count; k++)
        is_product |= group->keeps[k].kind == KEEP_OPERAND;
    for (int i = 0; i < stage->final_count && is_product; i++) {
        struct access access = stage->finals[i].access;
        if (group_points(group, access.index->axes) * dtype_bytes(access.buffer->type) < LEAST_FETCHED_BYTES)
            continue;
        struct cursor finals = cursor_fresh(cursor, &emitter->finals);
        struct place place = place_of_access(emitter, &finals, access);
        place_prefetch_at(emitter, &finals, &place, ir_index(emitter->ir, 0));
    }
}

static void reduce_block(struct emitter *emitter, struct cursor *cursor, void *context)
{
    const struct stage_job *job = context;
    const struct stage *stage = job->stage;
    struct nest nest = {.axes = emitter->group->reduced, .inner = -1, .prefetches = true, .body = step_block};
    if (!job->partials)
        prefetch_products(emitter, cursor, stage);
    nest.carried = reducers_start(emitter, stage, &nest.carried_count);
    nest.context = &(struct accumulation){job, nest.carried, NULL};
    nest_emit(emitter, cursor, &nest);

    struct cursor finals = cursor_fresh(cursor, &emitter->finals);

    struct tally **tallies = ARENA_NEW(emitter->arena, struct tally *, stage->reducer_count);
    for (int i = 0; i < stage->reducer_count; i++) {
        tallies[i] =
            reducer_fold(emitter, cursor, &stage->reducers[i], reducer_accumulators(emitter, stage, i, nest.carried));
        if (job->partials) {
            merge_partials(emitter, &finals, job, i, tallies[i]);
            store_partials(emitter, &finals, job->partials[i], tallies[i]);
        }
    }
    if (!job->partials)
        emit_finals(emitter, &finals, job, tallies);
}

static void map_block(struct emitter *emitter, struct cursor *cursor, void *context)
{
    step_block(emitter, cursor, &(struct accumulation){.job = context});
}

static void emit_nest(struct emitter *emitter, const struct layout *layout, const struct stage_job *job,
                      struct nest nest)
{
    struct cursor cursor = cursor_at_origin(emitter->ir, emitter->arena, layout);
    nest.inner = emitter->schedule->inner;
    nest.context = (void *)job;
    nest_emit(emitter, &cursor, &nest);
}

struct run_check {
    int axis;
    bool runs;
};

static bool runs_along(const struct affine *index, int axis)
{
    return !(index->axes & axis_bit(axis)) || extent_is(affine_coefficient(index, axis), 1);
}

static bool check_run(void *context, const struct expr *expr)
{
    struct run_check *check = context;
    check->runs &= expr->kind != EXPR_LOAD || runs_along(expr->access.index, check->axis);
    return true;
}

/* Rows share a block so that their accumulators fold together. A stage that has none takes its rows one at a time, with
 * the block's vectors end to end, and so writes whole cache lines in order. */
static struct layout map_layout(const struct emitter *emitter, const struct stage *stage)
{
    const struct group *group = emitter->group;
    struct block block = emitter->layout.block;
    struct run_check check = {axes_last(block.lanes), emitter->tiling.parts == 1 && !stage->crosswise_count};
    if (check.axis < 0 || block.lanes != (group->reduced & axis_bit(check.axis)))
        return emitter->layout;
    struct visit visit = visit_begin(group->pool, check_run, &check);
    stage_visit(stage, &visit);
    visit_end(&visit);
    for (int i = 0; i < stage->store_count; i++)
        check.runs &= runs_along(stage->stores[i].access.index, check.axis);
    uint32_t rows = check.runs ? group->parallel & ~group_cut_axes(group) : 0;
    int size = block.size[check.axis], most = size * block_points(&block, rows);
    while (2 * size <= int_min(most, MAP_VECTORS * emitter->layout.lanes) && 2 * size <= group->axes[check.axis].tuned)
        size *= 2;
    FOR_AXES (axis, rows)
        block.size[axis] = 1;
    block.size[check.axis] = size;
    return layout_of(group, block, emitter->layout.lanes);
}

/* Fills the buffers of the operands that are packed for a tile, or with `false` forgets them. */
static void pack_operands(struct emitter *emitter, const struct stage_job *job, bool packs)
{
    for (int k = 0; k < emitter->group->keep_count; k++) {
        if (!is_kept_here(emitter, job, k, KEEP_OPERAND) || job->kept[k]->region.is_shared)
            continue;
        const struct expr *value = emitter->group->keeps[k].value;
        if (packs)
            kept_fill_tile(emitter, value, job->kept[k]);
        emitter->loadable[value->id] = packs ? job->kept[k] : NULL;
    }
}

struct stage_job stage_prepare(struct emitter *emitter, int index, struct kept *const *kept)
{
    struct stage_job job = {.index = index, .stage = &emitter->group->stages[index], .kept = kept};
    job.slabs = ARENA_NEW(emitter->arena, struct slabs, job.stage->crosswise_count);
    for (int i = 0; i < job.stage->crosswise_count; i++)
        job.slabs[i] = slabs_create(emitter, &job.stage->crosswise[i]);
    bool is_tiled = false;
    FOR_AXES (axis, emitter->group->reduced)
        is_tiled |= emitter->tiling.size[axis] > 0;
    if (!is_tiled || !job.stage->reducer_count)
        return job;
    job.partials = ARENA_NEW(emitter->arena, struct partials, job.stage->reducer_count);
    for (int i = 0; i < job.stage->reducer_count; i++) {
        const struct reducer *reducer = &job.stage->reducers[i];
        enum dtype type = reducer->operand->type;
        bool is_long = reducer->reduction == REDUCE_SUM && type == DTYPE_FLOAT32 && emitter->tiling.has_many_partials;
        job.partials[i].value = kept_partials(emitter, is_long ? DTYPE_FLOAT64 : type);
        job.partials[i].position = reducer->position ? kept_partials(emitter, reducer->result->type) : NULL;
    }
    return job;
}

void stage_open(struct emitter *emitter, const struct stage_job *job, ir_value chunk)
{
    for (int i = 0; i < job->stage->crosswise_count; i++)
        slabs_open(emitter, &job->slabs[i], chunk);
}

void stage_emit_points(struct emitter *emitter, const struct stage_job *job, ir_value part)
{
    const struct group *group = emitter->group;
    const struct stage *stage = job->stage;
    if (group->stage_count > 1)
        ir_comment(emitter->ir, arena_format(emitter->arena, "stage %d", job->index));
    select_part(emitter, job, part);
    if (job->partials)
        emit_nest(emitter, &emitter->finals, job, (struct nest){.axes = group->parallel, .body = clear_block});
    uint32_t tiled = stage->reducer_count || emitter->tiling.parts > 1 ? group->reduced : 0;
    tiles_begin(emitter, tiled, emitter->tiling.size, part, emitter->tiling.parts);
    pack_operands(emitter, job, true);
    emitter->sweep_count = 0;
    if (stage->reducer_count) {
        sweeps_add(emitter, group->reduced, tiled, &emitter->layout.block);
        sweeps_add(emitter, group->parallel, group->parallel, &emitter->layout.block);
        sweeps_add(emitter, group->reduced, tiled, NULL);
        sweeps_add(emitter, group->parallel, group->parallel, NULL);
        emit_nest(emitter, &emitter->layout, job, (struct nest){.axes = group->parallel, .body = reduce_block});
    } else if (stage->store_count || stage->crosswise_count) {
        struct nest nest = {.axes = group->parallel | group->reduced, .prefetches = true, .body = map_block};
        bool is_idempotent = !stage->crosswise_count && !group->reads_own_stores;
        nest.aligned = is_idempotent && emitter->schedule->store != STORE_PLAIN ? &stage->stores[0].access : NULL;
        struct layout layout = map_layout(emitter, stage);
        sweeps_add(emitter, nest.axes, tiled | group->parallel, &layout.block);
        sweeps_add(emitter, nest.axes, tiled | group->parallel, NULL);
        emit_nest(emitter, &layout, job, nest);
    }
    pack_operands(emitter, job, false);
    tiles_end(emitter, tiled);
}

bool stage_has_finish(const struct emitter *emitter, const struct stage_job *job)
{
    return job->partials || (emitter->group->reduced && !job->stage->reducer_count && job->stage->final_count);
}

void stage_emit_finish(struct emitter *emitter, const struct stage_job *job)
{
    emit_nest(emitter, &emitter->finals, job, (struct nest){.axes = emitter->group->parallel, .body = finish_block});
}

void stage_publish(struct emitter *emitter, const struct stage_job *job)
{
    for (int k = 0; k < emitter->group->keep_count; k++)
        if (is_kept_here(emitter, job, k, KEEP_ROW) || is_kept_here(emitter, job, k, KEEP_SHARED))
            emitter->loadable[emitter->group->keeps[k].value->id] = job->kept[k];
}
