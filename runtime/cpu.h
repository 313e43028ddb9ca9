/* What differs between architectures: features, the floating-point mode, and how to wait. */
#pragma once

#include "runtime/dispatch.h"
#include "runtime/private.h"

PRIVATE enum tensortune_vendor cpu_vendor(void);

/* Whether this is the processor's name for itself. Always false where it has none. */
PRIVATE bool cpu_is_model(const char *model);

#if defined(__x86_64__)

/* Rounding, flushing to zero and trapping, without the flags that record what has happened. */
static inline uint32_t cpu_float_mode(void)
{
    return __builtin_ia32_stmxcsr() & ~0x3fU;
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    __builtin_ia32_ldmxcsr(mode);
}

static inline void cpu_pause(void)
{
    __builtin_ia32_pause();
}

#elif defined(__aarch64__)

static inline uint32_t cpu_float_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode));
}

/* `yield` takes no time on most cores. */
static inline void cpu_pause(void)
{
    __asm__ volatile("isb");
}

#else
#error "TensorTune runs on x86-64 and AArch64"
#endif
