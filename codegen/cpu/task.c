/* The function of a task: its parameters, the pointers that it needs, and its status. */
#include "base/integer.h"
#include "codegen/buffers.h"
#include "codegen/cpu/emitter.h"
#include "runtime/kernel.h"

struct region region_take(struct emitter *emitter, bool is_shared, struct extent bytes)
{
    return (struct region){is_shared,
                           memory_take(emitter->arena, is_shared ? &emitter->scratch : &emitter->local, bytes)};
}

ir_value region_pointer(struct emitter *emitter, struct region region)
{
    ir_value offset = memory_bytes(&emitter->sizes, &region.before);
    if (region.is_shared)
        return ir_offset(emitter->ir, emitter->scratch_base, offset);
    /* The buffers before it are as large as the tiles. */
    return ir_offset(emitter->ir, emitter->local_base,
                     region.before.fixed_bytes ? emit_dial(emitter, "buffer", offset) : offset);
}

static struct region scratch_region(struct emitter *emitter, const struct buffer *buffer)
{
    void **slot = map_slot(&emitter->scratch_regions, &buffer, sizeof(void *));
    if (!*slot) {
        struct extent elements = shape_elements(emitter->arena, buffer->shape);
        struct region region =
            region_take(emitter, true, extent_multiply(emitter->arena, elements, extent_of(dtype_bytes(buffer->type))));
        *slot = arena_copy(emitter->arena, &region, 1, sizeof region);
    }
    return *(struct region *)*slot;
}

ir_value task_open_buffer(struct emitter *emitter, const struct buffer *buffer)
{
    struct ir *ir = emitter->ir;
    void **slot = map_slot(&emitter->pointers, &buffer, sizeof(void *));
    if (*slot)
        return *slot;
    ir_value pointer = buffer->tensor < 0
                           ? region_pointer(emitter, scratch_region(emitter, buffer))
                           : ir_load(ir, IR_POINTER, ir_offset(ir, emitter->tensors, ir_index(ir, 8 * buffer->tensor)),
                                     1, IR_READ_ONLY);
    ir_name(ir, pointer, buffer->name);
    return *slot = (void *)pointer;
}

static void open_stored(void *emitter, const struct buffer *buffer)
{
    task_open_buffer(emitter, buffer);
}

static bool open_expr(void *context, const struct expr *expr)
{
    struct emitter *emitter = context;
    if (expr->kind == EXPR_LOAD)
        task_open_buffer(emitter, expr->access.buffer);
    if (expr->kind == EXPR_CHECKED && !emitter->status) {
        emitter->status = ir_stack(emitter->ir, sizeof(int32_t));
        ir_store(emitter->ir, emitter->status, ir_int(emitter->ir, ir_vector(DTYPE_INT32, 1), TENSORTUNE_OK), 1,
                 IR_PLAIN);
    }
    return true;
}

ir_value task_begin(struct emitter *emitter, const char *suffix)
{
    static const char *const NAMES[] = {"tensors", "sizes", "scratch", "local", "chunk"};
    const struct ir_type types[] = {IR_POINTER, IR_POINTER, IR_POINTER, IR_POINTER, IR_INDEX};
    ir_value parameters[COUNT_OF(types)];
    const struct group *group = emitter->group;
    struct task task = {.function =
                            ir_function_begin(emitter->ir, arena_format(emitter->arena, "%s%s", group->name, suffix),
                                              false, types, parameters, COUNT_OF(types))};
    ARENA_PUSH(emitter->arena, emitter->tasks, emitter->task_count, task);
    for (int i = 0; i < COUNT_OF(types); i++)
        ir_name(emitter->ir, parameters[i], NAMES[i]);
    emitter->tensors = parameters[0];
    emitter->scratch_base = parameters[2];
    emitter->local_base = parameters[3];
    emitter->status = NULL;
    emitter->pointers = emitter->sizes.tables = (struct map){.arena = emitter->arena};
    sizes_load(&emitter->sizes, parameters[1]);
    group_visit(group, open_expr, emitter);
    buffers_visit_stored(group, open_stored, emitter);
    return parameters[4];
}

void task_end(struct emitter *emitter, int chunks, int phase)
{
    struct ir *ir = emitter->ir;
    struct ir_type type = ir_vector(DTYPE_INT32, 1);
    if (emitter->schedule->store == STORE_STREAM)
        ir_fence(ir);
    ir_function_end(ir, emitter->status ? ir_load(ir, type, emitter->status, 1, IR_PLAIN)
                                        : ir_int(ir, type, TENSORTUNE_OK));
    struct task *task = &emitter->tasks[emitter->task_count - 1];
    *task = (struct task){task->function, chunks, phase, emitter->local};
}
