/* What a compiled kernel looks like to the code that runs it.
 *
 * A kernel calls nothing. Its object defines SYMBOL_plan, SYMBOL_chunks and SYMBOL_run. A call is
 *
 *     plan(sizes, &needs);
 *     for phase in 0..needs.phases:
 *         for chunk in 0..chunks(sizes, phase), in any order, on any threads:
 *             run(tensors, sizes, scratch, local, phase, chunk);
 *
 * Chunks never wait for each other, so any parallel-for gives the same bits. `tensors` has the inputs, then the
 * results; `sizes` has the named sizes, and may be NULL if there are none. */
#pragma once

#include <stdint.h>

enum tensortune_status {
    TENSORTUNE_OK = 0,
    TENSORTUNE_BAD_SIZE = 1,  /* a size is negative, overflows, or puts an access out of range */
    TENSORTUNE_BAD_INDEX = 2, /* an index given to take is out of range; the outputs are then unspecified */
    TENSORTUNE_NO_MEMORY = 3,
    TENSORTUNE_UNSUPPORTED_CPU = 4,
};

enum { TENSORTUNE_SCRATCH_ALIGNMENT = 64 };

/* Both kinds of memory are aligned as above, and may hold anything at first. */
struct tensortune_needs {
    int64_t phases;
    int64_t threads;       /* the most that should run its chunks */
    int64_t scratch_bytes; /* shared by all chunks of the call */
    int64_t local_bytes;   /* a chunk's own while it runs */
};

struct tensortune_code {
    int32_t (*plan)(const int64_t *sizes, struct tensortune_needs *needs);
    int64_t (*chunks)(const int64_t *sizes, int64_t phase);
    int32_t (*run)(void *const *tensors, const int64_t *sizes, void *scratch, void *local, int64_t phase,
                   int64_t chunk);
};
