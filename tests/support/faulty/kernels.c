/* One kernel, with a switch for each way to go wrong. faulty.h lists them. */
#include "runtime/kernel.h"

enum fault {
    NONE,
    THREADED,
    HALF,
    OVERRUN,
    UNDERRUN,
    OVERREAD,
    SCRIBBLE,
    STALE,
    ORDERED,
    CRASH,
    LOOP,
    NOT_A_NUMBER,
    ALIGNED,
    WHOLE,
    TRUSTING
};

enum { CHUNKS = 4 };

static int32_t plan(enum fault fault, const int64_t *sizes, struct tensortune_needs *needs)
{
    needs->phases = 1;
    needs->threads = fault == THREADED ? CHUNKS : 1;
    needs->scratch_bytes = needs->local_bytes = sizeof(float);
    return sizes[0] < 0 && fault != TRUSTING ? TENSORTUNE_BAD_SIZE : TENSORTUNE_OK;
}

static void misbehave(enum fault fault, volatile float *x, volatile float *out, int64_t n, volatile float *scratch)
{
    switch (fault) {
    case OVERRUN: out[n] = 0; break;
    case UNDERRUN: out[-1] = 0; break;
    case OVERREAD: *scratch = x[n]; break;
    case SCRIBBLE: x[0] = out[0]; break;
    case STALE: out[0] += *scratch; break;
    case CRASH: __builtin_trap();
    case LOOP:
        for (;;)
            *scratch = 0;
    default: break;
    }
}

/* Not inlined, so that the object has calls and constants to relocate. */
__attribute__((noinline)) static int32_t run(enum fault fault, void *const *tensors, int64_t n, float *scratch,
                                             int64_t chunk)
{
    float *x = tensors[0], *out = tensors[1];
    int64_t count = fault == HALF ? n / 2 : fault == WHOLE ? n / 8 * 8 : n;
    if (fault == ALIGNED && (uintptr_t)x % 16 != 0)
        count--;
    if (fault == ORDERED && chunk > 0)
        out[count * chunk / CHUNKS - 1] = __builtin_fabsf(x[count * chunk / CHUNKS - 1]);
    for (int64_t i = count * chunk / CHUNKS; i < count * (chunk + 1) / CHUNKS; i++)
        out[i] = fault == NOT_A_NUMBER && x[i] != x[i] ? 0 : __builtin_fabsf(x[i]);
    if (fault == ORDERED && chunk < CHUNKS - 1)
        out[count * (chunk + 1) / CHUNKS - 1] = -1;
    if (chunk == 0)
        misbehave(fault, x, out, n, scratch);
    return TENSORTUNE_OK;
}

#define KERNEL(name, fault) \
    __typeof__(*(struct tensortune_code){0}.plan) name##_plan; \
    __typeof__(*(struct tensortune_code){0}.chunks) name##_chunks; \
    __typeof__(*(struct tensortune_code){0}.run) name##_run; \
    int32_t name##_plan(const int64_t *sizes, struct tensortune_needs *needs) \
    { \
        return plan(fault, sizes, needs); \
    } \
    int64_t name##_chunks(const int64_t *sizes, int64_t phase) \
    { \
        return sizes[0] > 0 && phase == 0 ? CHUNKS : 0; \
    } \
    int32_t name##_run(void *const *tensors, const int64_t *sizes, void *scratch, void *local, int64_t phase, \
                       int64_t chunk) \
    { \
        (void)local, (void)phase; \
        return run(fault, tensors, sizes[0], scratch, chunk); \
    }

KERNEL(right, NONE)
KERNEL(threaded, THREADED)
KERNEL(half, HALF)
KERNEL(overrun, OVERRUN)
KERNEL(underrun, UNDERRUN)
KERNEL(overread, OVERREAD)
KERNEL(scribble, SCRIBBLE)
KERNEL(stale, STALE)
KERNEL(ordered, ORDERED)
KERNEL(crash, CRASH)
KERNEL(loop, LOOP)
KERNEL(nan, NOT_A_NUMBER)
KERNEL(aligned, ALIGNED)
KERNEL(whole, WHOLE)
KERNEL(trusting, TRUSTING)
