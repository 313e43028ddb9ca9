/* Puts tasks in phases, and builds the kernel's three functions around them. Groups that do not wait for each other
 * share a phase, and so one fork and join. The chunks of all phases are numbered in one row to find a task by. */
#include "codegen/cpu/kernel.h"

#include <stddef.h>

#include "base/integer.h"
#include "codegen/cpu/emitter.h"
#include "runtime/kernel.h"

/* More have their starts in a table, which is part of the code. */
enum { MOST_DIALED_PHASES = 6 };

struct phases {
    int count, threads;
    const struct task **tasks; /* by phase */
    int64_t *task_starts;      /* in the row of chunks; one more than the tasks */
    int64_t *starts;           /* likewise of the phases */
};

static int emit_groups(struct emitter *emitter, const struct schedule *schedule)
{
    const struct program *program = schedule->program;
    int *ends = ARENA_NEW(emitter->arena, int, program->group_count), count = 0;
    for (int i = 0; i < program->group_count; i++) {
        const struct group *group = &program->groups[i];
        int phase = 0;
        for (int j = 0; j < group->after_count; j++)
            phase = (int)int_max(phase, ends[group->after[j]]);
        ends[i] = group_emit(emitter, group, &schedule->groups[i], phase);
        count = (int)int_max(count, ends[i]);
    }
    return count;
}

static struct phases arrange(struct emitter *emitter, const struct schedule *schedule, int count)
{
    struct phases phases = {.count = count,
                            .threads = 1,
                            .tasks = ARENA_NEW(emitter->arena, const struct task *, emitter->task_count),
                            .task_starts = ARENA_NEW(emitter->arena, int64_t, emitter->task_count + 1),
                            .starts = ARENA_NEW(emitter->arena, int64_t, count + 1)};
    int64_t widest = 1, threads = 1;
    for (int phase = 0, placed = 0; phase < count; phase++) {
        for (const struct task *task = emitter->tasks; task < emitter->tasks + emitter->task_count; task++)
            if (task->phase == phase) {
                phases.tasks[placed++] = task;
                phases.task_starts[placed] = phases.task_starts[placed - 1] + task->chunks;
            }
        phases.starts[phase + 1] = phases.task_starts[placed];
        widest = int_max(widest, phases.starts[phase + 1] - phases.starts[phase]);
    }
    for (int i = 0; i < schedule->program->group_count; i++)
        threads = int_max(threads, schedule->groups[i].threads);
    phases.threads = (int)int_min(threads, widest);
    return phases;
}

/* A kernel for one thread is a single chunk, which runs everything in order. If there is only one anyway, it has the
 * code that more threads would. */
static bool is_serial(const struct phases *phases)
{
    return phases->threads == 1 && phases->starts[phases->count] != 1;
}

static void begin_exported(struct emitter *emitter, const char *name, const char *const *names, int pointers, int count,
                           ir_value *parameters)
{
    struct ir_type types[6] = {0};
    for (int i = 0; i < count; i++)
        types[i] = i < pointers ? IR_POINTER : IR_INDEX;
    ir_function_begin(emitter->ir, name, true, types, parameters, count);
    for (int i = 0; i < count; i++)
        ir_name(emitter->ir, parameters[i], names[i]);
}

static void store_need(struct ir *ir, ir_value needs, size_t offset, ir_value value)
{
    ir_store(ir, ir_offset(ir, needs, ir_index(ir, (int64_t)offset)), value, 1, IR_PLAIN);
}

static void emit_plan(struct emitter *emitter, const struct phases *phases)
{
    struct ir *ir = emitter->ir;
    ir_value parameters[2], local = ir_index(ir, 0);
    begin_exported(emitter, "plan", (const char *[]){"sizes", "needs"}, 2, 2, parameters);
    sizes_load(&emitter->sizes, parameters[0]);
    ir_value overflows = memory_overflows(&emitter->sizes, &emitter->scratch);
    for (int i = 0; i < emitter->task_count; i++) {
        local = ir_binary(ir, IR_MAX, local, memory_bytes(&emitter->sizes, &emitter->tasks[i].local));
        overflows = ir_binary(ir, IR_OR, overflows, memory_overflows(&emitter->sizes, &emitter->tasks[i].local));
    }
    store_need(ir, parameters[1], offsetof(struct tensortune_needs, phases),
               ir_index(ir, is_serial(phases) ? 1 : phases->count));
    store_need(ir, parameters[1], offsetof(struct tensortune_needs, threads), ir_dial(ir, "threads", phases->threads));
    store_need(ir, parameters[1], offsetof(struct tensortune_needs, scratch_bytes),
               memory_bytes(&emitter->sizes, &emitter->scratch));
    store_need(ir, parameters[1], offsetof(struct tensortune_needs, local_bytes),
               emit_dial(emitter, "local_bytes", local));
    ir_value refusal = ir_int(ir, ir_vector(DTYPE_INT32, 1), TENSORTUNE_BAD_SIZE);
    ir_function_end(ir, ir_select(ir, overflows, refusal, sizes_check(&emitter->sizes)));
}

/* A place in the row of chunks. */
static ir_value chunk_at(struct emitter *emitter, int64_t place)
{
    return place ? ir_dial(emitter->ir, "chunks_to", place) : ir_index(emitter->ir, 0);
}

static ir_value phase_start(struct emitter *emitter, const struct phases *phases, ir_value phase, int ahead)
{
    struct ir *ir = emitter->ir;
    if (phases->count <= MOST_DIALED_PHASES) {
        ir_value start = chunk_at(emitter, phases->starts[ahead]);
        for (int i = 1; i < phases->count; i++)
            start = ir_select(ir, ir_binary(ir, IR_EQUAL, phase, ir_index(ir, i)),
                              chunk_at(emitter, phases->starts[i + ahead]), start);
        return start;
    }
    ir_value table = ir_table(ir, phases->starts + ahead, (size_t)phases->count * sizeof *phases->starts);
    return ir_load(ir, IR_INDEX, ir_offset(ir, table, emit_times(emitter, phase, 8)), 1, IR_READ_ONLY);
}

static void emit_chunks(struct emitter *emitter, const struct phases *phases)
{
    ir_value parameters[2], count = ir_index(emitter->ir, 1);
    begin_exported(emitter, "chunks", (const char *[]){"sizes", "phase"}, 1, 2, parameters);
    if (!is_serial(phases)) {
        ir_value end = phase_start(emitter, phases, parameters[1], 1);
        count = ir_binary(emitter->ir, IR_SUBTRACT, end, phase_start(emitter, phases, parameters[1], 0));
    }
    ir_function_end(emitter->ir, count);
}

static ir_value call_task(struct emitter *emitter, const struct task *task, const ir_value *parameters, ir_value chunk)
{
    ir_value arguments[] = {parameters[0], parameters[1], parameters[2], parameters[3], chunk};
    return ir_call(emitter->ir, task->function, arguments, COUNT_OF(arguments));
}

static ir_value call_all(struct emitter *emitter, const struct phases *phases, const ir_value *parameters)
{
    struct ir *ir = emitter->ir;
    ir_value status = ir_int(ir, ir_vector(DTYPE_INT32, 1), TENSORTUNE_OK);
    for (int i = 0; i < emitter->task_count; i++) {
        ir_value chunk = ir_loop_begin(ir, ir_index(ir, 0), ir_index(ir, phases->tasks[i]->chunks), 1, &status, 1);
        status = ir_binary(ir, IR_MAX, status, call_task(emitter, phases->tasks[i], parameters, chunk));
        ir_loop_end(ir, &status, NULL);
    }
    return status;
}

/* A binary search among tasks [first, end) for the one that has the chunk. */
static ir_value call_one(struct emitter *emitter, const struct phases *phases, const ir_value *parameters,
                         ir_value chunk, int first, int end)
{
    struct ir *ir = emitter->ir;
    if (end - first == 1)
        return call_task(emitter, phases->tasks[first], parameters,
                         ir_binary(ir, IR_SUBTRACT, chunk, chunk_at(emitter, phases->task_starts[first])));
    int middle = (first + end) / 2;
    ir_value status = ir_int(ir, ir_vector(DTYPE_INT32, 1), TENSORTUNE_OK);
    ir_if_begin(ir, ir_binary(ir, IR_LESS, chunk, chunk_at(emitter, phases->task_starts[middle])), &status, 1);
    status = call_one(emitter, phases, parameters, chunk, first, middle);
    ir_else(ir, &status);
    status = call_one(emitter, phases, parameters, chunk, middle, end);
    ir_if_end(ir, &status);
    return status;
}

static void emit_run(struct emitter *emitter, const struct phases *phases)
{
    ir_value parameters[6];
    begin_exported(emitter, "run", (const char *[]){"tensors", "sizes", "scratch", "local", "phase", "chunk"}, 4, 6,
                   parameters);
    if (is_serial(phases)) {
        ir_function_end(emitter->ir, call_all(emitter, phases, parameters));
        return;
    }
    ir_value chunk = emit_add(emitter, phase_start(emitter, phases, parameters[4], 0), parameters[5]);
    ir_function_end(emitter->ir, call_one(emitter, phases, parameters, chunk, 0, emitter->task_count));
}

int kernel_emit(struct arena *arena, struct ir *ir, struct loop_cache *loops, const struct schedule *schedule)
{
    struct emitter emitter = {.arena = arena,
                              .ir = ir,
                              .loops = loops,
                              .target = schedule->target,
                              .sizes = {.arena = arena, .ir = ir, .graph = schedule->program->graph},
                              .scratch_regions.arena = arena};
    struct phases phases = arrange(&emitter, schedule, emit_groups(&emitter, schedule));
    emit_plan(&emitter, &phases);
    emit_chunks(&emitter, &phases);
    emit_run(&emitter, &phases);
    return phases.threads;
}
