#include "tests/runtime/probe.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <string.h>

atomic_int allocations, threads_started;
atomic_bool allocations_fail, thread_starts_fail;

void *__real_aligned_alloc(size_t alignment, size_t bytes), *__wrap_aligned_alloc(size_t alignment, size_t bytes);
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    allocations++;
    return allocations_fail ? NULL : __real_aligned_alloc(alignment, bytes);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    threads_started++;
    return thread_starts_fail ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}

static int32_t plan(const int64_t *sizes, struct tensortune_needs *needs)
{
    *needs = (struct tensortune_needs){sizes[0], sizes[1], sizes[2], sizes[3]};
    return (int32_t)sizes[5];
}

static int64_t chunks(const int64_t *sizes, int64_t phase)
{
    (void)phase;
    return sizes[4];
}

static bool filled_with(const char *bytes, int64_t count, char value)
{
    return !count || (bytes[0] == value && memcmp(bytes, bytes + 1, (size_t)count - 1) == 0);
}

/* Phases write alternate halves of the scratch, a byte a chunk, and read all that the last one wrote. */
static bool pass_scratch_on(const struct probe *probe, char *scratch, int64_t phase, int64_t chunk)
{
    if (probe->scratch_bytes < 2 * probe->chunks)
        return true;
    char *halves[2] = {scratch, scratch + probe->scratch_bytes - probe->chunks};
    halves[phase % 2][chunk] = (char)phase;
    return !phase || filled_with(halves[(phase - 1) % 2], probe->chunks, (char)(phase - 1));
}

static int32_t run(void *const *tensors, const int64_t *sizes, void *scratch, void *local, int64_t phase, int64_t chunk)
{
    struct probe *probe = tensors[0];
    memset(local, (char)chunk, (size_t)probe->local_bytes);
    if (probe->meet)
        for (probe->arrived++; probe->arrived < (phase + 1) * probe->chunks;)
            sched_yield();
    if (probe->visit)
        probe->visit(probe, chunk);
    probe->runners[chunk] = pthread_self();
    bool sound = probe->runs[chunk]++ == phase && sizes == &probe->phases
                 && ((uintptr_t)scratch | (uintptr_t)local) % TENSORTUNE_SCRATCH_ALIGNMENT == 0
                 && pass_scratch_on(probe, scratch, phase, chunk)
                 && filled_with(local, probe->local_bytes, (char)chunk);
    if (!sound)
        probe->faults++;
    return chunk + 1 == probe->failing_chunk ? TENSORTUNE_BAD_INDEX : TENSORTUNE_OK;
}

const struct tensortune_code probe_code = {plan, chunks, run};

int32_t probe_call(struct probe *probe)
{
    return tensortune_call(&probe_code, (void *[]){probe}, &probe->phases);
}

bool probe_sound(const struct probe *probe)
{
    for (int chunk = 0; chunk < PROBE_MOST_CHUNKS; chunk++)
        if (probe->runs[chunk] != (chunk < probe->chunks ? probe->phases : 0))
            return false;
    return !probe->faults;
}

bool probe_passes(int64_t threads, int64_t chunk_count, int64_t bytes)
{
    struct probe probe = {3, threads, bytes, bytes, chunk_count, .meet = false};
    return probe_call(&probe) == TENSORTUNE_OK && probe_sound(&probe);
}

int count_process_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return -1;
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}
