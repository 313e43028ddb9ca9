/* A call: asks the kernel what it needs, finds memory and threads, and runs its phases. */
#include "runtime/cpu.h"
#include "runtime/memory.h"
#include "runtime/pool.h"

/* A kernel on one thread that needs no more than this takes it from the stack. */
enum { STACK_BYTES = 8192 };

struct call {
    const struct tensortune_code *code;
    void *const *tensors;
    const int64_t *sizes;
    struct tensortune_needs needs;
};

static struct {
    tensortune_parallel_for *run;
    void *context;
} application;

void tensortune_set_parallel_for(tensortune_parallel_for *parallel_for, void *context)
{
    application.run = parallel_for;
    application.context = context;
}

/* Never overflows, since `bytes` is below 2^63. */
static size_t padded(int64_t bytes)
{
    return ((size_t)bytes + APART_BYTES - 1) / APART_BYTES * APART_BYTES;
}

/* The bytes of a header, the scratch and each seat's local memory, or SIZE_MAX, which no allocation can give. */
static size_t total_bytes(size_t header, const struct tensortune_needs *needs, int seats)
{
    size_t total;
    bool overflows = __builtin_mul_overflow(padded(needs->local_bytes), (size_t)seats, &total)
                     || __builtin_add_overflow(total, header + padded(needs->scratch_bytes), &total);
    return overflows ? SIZE_MAX : total;
}

static inline int32_t run_chunks(const struct call *call, void *scratch, void *local, int64_t phase, int64_t count)
{
    int32_t status = TENSORTUNE_OK;
    for (int64_t chunk = 0; chunk < count && !status; chunk++)
        status = call->code->run(call->tensors, call->sizes, scratch, local, phase, chunk);
    return status;
}

static inline int32_t run_phases_alone(const struct call *call, char *memory)
{
    char *local = memory + padded(call->needs.scratch_bytes);
    int32_t status = TENSORTUNE_OK;
    for (int64_t phase = 0; phase < call->needs.phases && !status; phase++)
        status = run_chunks(call, memory, local, phase, call->code->chunks(call->sizes, phase));
    return status;
}

static int32_t call_alone(const struct call *call)
{
    size_t bytes = total_bytes(0, &call->needs, 1);
    if (bytes <= STACK_BYTES) {
        _Alignas(TENSORTUNE_SCRATCH_ALIGNMENT) char memory[STACK_BYTES];
        return run_phases_alone(call, memory);
    }
    struct block *block = memory_borrow(bytes);
    if (!block)
        return TENSORTUNE_NO_MEMORY;
    int32_t status = run_phases_alone(call, block->bytes);
    memory_return(block);
    return status;
}

/* `team` is NULL if the application's parallel-for fills the seats. */
static int32_t run_phase(const struct call *call, struct job *job, const struct team *team, int seats, int64_t phase)
{
    int64_t chunks = call->code->chunks(call->sizes, phase);
    if (seats == 1 || chunks <= 1)
        return run_chunks(call, job->scratch, job->locals, phase, chunks);
    job->phase = (int32_t)phase;
    for (int64_t first = 0; first < chunks; first += JOB_MOST_CHUNKS) {
        int64_t count = chunks - first < JOB_MOST_CHUNKS ? chunks - first : JOB_MOST_CHUNKS;
        job_share_out(job, first, count, count < seats ? (int)count : seats);
        if (team)
            pool_run(team, job);
        else
            application.run(application.context, job_work, job, job->seats);
    }
    return atomic_load_explicit(&job->status, memory_order_relaxed);
}

static int32_t run_phases(const struct call *call, struct job *job, const struct team *team, int seats)
{
    int32_t status = TENSORTUNE_OK;
    for (int64_t phase = 0; phase < call->needs.phases && !status; phase++)
        status = run_phase(call, job, team, seats, phase);
    return status;
}

static struct job *lay_out_job(const struct call *call, char *memory, size_t header)
{
    struct job *job = (void *)memory;
    job->code = call->code;
    job->tensors = call->tensors;
    job->sizes = call->sizes;
    job->scratch = memory + header;
    job->locals = job->scratch + padded(call->needs.scratch_bytes);
    job->local_stride = padded(call->needs.local_bytes);
    job->float_mode = cpu_float_mode();
    atomic_store_explicit(&job->status, TENSORTUNE_OK, memory_order_relaxed);
    return job;
}

/* The caller's block holds every seat's memory, so helpers never allocate, and never fail. */
__attribute__((noinline)) static int32_t call_together(const struct call *call, int seats)
{
    size_t header = sizeof(struct job) + (size_t)seats * sizeof(struct share);
    struct block *block = memory_borrow(total_bytes(header, &call->needs, seats));
    if (!block)
        return TENSORTUNE_NO_MEMORY;
    struct job *job = lay_out_job(call, block->bytes, header);
    int32_t status;
    if (application.run) {
        status = run_phases(call, job, NULL, seats);
    } else {
        struct team team;
        pool_reserve(&team, seats - 1);
        status = run_phases(call, job, &team, team.size + 1);
        pool_release(&team);
    }
    memory_return(block);
    return status;
}

/* The threads worth having: no more than the kernel allows, the user allows, or its widest phase can feed. */
static int count_seats(const struct call *call)
{
    int64_t seats = 1;
    for (int64_t phase = 0; phase < call->needs.phases && seats < call->needs.threads; phase++) {
        int64_t chunks = call->code->chunks(call->sizes, phase);
        seats = chunks > seats ? chunks : seats;
    }
    if (seats == 1)
        return 1;
    seats = seats < call->needs.threads ? seats : call->needs.threads;
    int allowed = tensortune_threads();
    return seats < allowed ? (int)seats : allowed;
}

int32_t tensortune_call(const struct tensortune_code *code, void *const *tensors, const int64_t *sizes)
{
    struct call call = {.code = code, .tensors = tensors, .sizes = sizes};
    int32_t status = code->plan(sizes, &call.needs);
    if (status)
        return status;
    if (call.needs.scratch_bytes < 0 || call.needs.local_bytes < 0)
        return TENSORTUNE_BAD_SIZE;
    int seats = count_seats(&call);
    return seats > 1 ? call_together(&call, seats) : call_alone(&call);
}
