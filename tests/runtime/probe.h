/* A hand-written kernel that checks what the runtime promises to kernels, and faults to inject under it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "runtime/runtime.h"

enum { PROBE_MOST_CHUNKS = 512 };

/* The kernel's only tensor, and in its first six members its sizes. */
struct probe {
    int64_t phases, threads, scratch_bytes, local_bytes, chunks;
    int64_t plan_status;
    int64_t failing_chunk; /* plus one */
    bool meet;             /* every chunk waits for all the others, so each needs a thread of its own */
    void (*visit)(struct probe *probe, int64_t chunk);
    atomic_int arrived, faults;
    int runs[PROBE_MOST_CHUNKS];
    pthread_t runners[PROBE_MOST_CHUNKS];
    double notes[PROBE_MOST_CHUNKS];
};

extern const struct tensortune_code probe_code;

int32_t probe_call(struct probe *probe);

/* Whether each chunk ran once in each phase, in order of phases, with memory as promised. */
bool probe_sound(const struct probe *probe);

/* Whether a new probe of these dimensions returns success and is sound. */
bool probe_passes(int64_t threads, int64_t chunks, int64_t bytes);

int count_process_threads(void);

/* The linker routes the runtime's aligned_alloc and pthread_create through these. */
extern atomic_int allocations, threads_started;
extern atomic_bool allocations_fail, thread_starts_fail;
