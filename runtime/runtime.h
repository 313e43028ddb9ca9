/* All that ships inside a user's program: runs kernels on a pool of threads, and finds their memory.
 *
 *     int32_t status = tensortune_call(&code, tensors, sizes);
 *
 * Every function may be called from any thread at any time, and after fork, unless it says otherwise. Nothing needs
 * setting up or tearing down. Symbols end in the ABI's version, so libraries exported by releases that disagree about
 * it can be in one program. */
#pragma once

#include "runtime/kernel.h"

/* Raise it with any change to the structs or functions that exported libraries share. */
#define TENSORTUNE_ABI "_v1"
#define TENSORTUNE_SYMBOL(name) __asm__(#name TENSORTUNE_ABI) __attribute__((visibility("default")))

/* Runs a kernel, and returns an enum tensortune_status. Allocates nothing once the calling thread has made a call that
 * needed as much. */
int32_t tensortune_call(const struct tensortune_code *code, void *const *tensors, const int64_t *sizes)
    TENSORTUNE_SYMBOL(tensortune_call);

/* Sets the most threads that a call uses, the caller's included, which may be more than there are cores. 0 restores
 * the default: $TENSORTUNE_NUM_THREADS, or else tensortune_usable_cores at the next threaded call. */
void tensortune_set_threads(int count) TENSORTUNE_SYMBOL(tensortune_set_threads);
int tensortune_threads(void) TENSORTUNE_SYMBOL(tensortune_threads);

/* An application's parallel-for calls task(argument, i) once for each i in 0..count, in any order and on any threads,
 * and returns when all have. */
typedef void tensortune_task(void *argument, int64_t index);
typedef void tensortune_parallel_for(void *context, tensortune_task *task, void *argument, int64_t count);

/* Runs chunks through `parallel_for` instead of the pool; NULL restores the pool. Not while a kernel is running. */
void tensortune_set_parallel_for(tensortune_parallel_for *parallel_for, void *context)
    TENSORTUNE_SYMBOL(tensortune_set_parallel_for);

/* The cores in the process's affinity mask, or fewer if a cgroup's CPU quota allows fewer. Reads them anew. */
int tensortune_usable_cores(void) TENSORTUNE_SYMBOL(tensortune_usable_cores);

/* The highest enum target_level that both this CPU and the operating system support. */
int tensortune_cpu_level(void) TENSORTUNE_SYMBOL(tensortune_cpu_level);

/* For measuring, while no kernel is running. Pins the calling thread to cpus[0] and the pool's thread i to cpus[i],
 * and sets the thread count to `count`. Cheap if nothing changes. Returns 0 or an errno value. */
int tensortune_pin_threads(const int *cpus, int count) TENSORTUNE_SYMBOL(tensortune_pin_threads);

/* Makes the pool's threads stop spinning and sleep now, so that their cores can be given to others. */
void tensortune_rest(void) TENSORTUNE_SYMBOL(tensortune_rest);
