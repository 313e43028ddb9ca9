/* The hardware that a kernel is built for.
 *
 * Code uses only the instructions of its `level`, which a running program can test for, and `cpu` only guides
 * instruction scheduling. So a kernel tuned on one CPU runs on every CPU of the same level or a higher one.
 *
 * A GPU's kernel has host code too, which plans its launches. `arch` is then the host's, at the baseline level. */
#pragma once

/* Of every CPU that kernels are built for. Where lines are longer, this still keeps a vector within one. */
enum { CACHE_LINE_BYTES = 64 };

/* The smallest, which is also the stride at which addresses meet in one set of an L1 cache. */
enum { PAGE_BYTES = 4096 };

enum target_arch { ARCH_X86_64, ARCH_AARCH64 };

/* Each level of an architecture includes those below it. The runtime's tensortune_cpu_level gives the same numbers. */
enum target_level {
    LEVEL_BASELINE = 1, /* SSE2, or NEON */
    LEVEL_X86_V2 = 2,   /* SSE4.2 */
    LEVEL_X86_V3 = 3,   /* AVX2, FMA, F16C */
    LEVEL_X86_V4 = 4,   /* AVX-512 F, BW, CD, DQ, VL */
    LEVEL_X86_VBMI = 5, /* and AVX-512 VBMI, VBMI2, VNNI */
};

struct target {
    enum target_arch arch;
    enum target_level level;
    char cpu[48]; /* an LLVM CPU name */
    int threads;  /* the most that a kernel may use; 1 for a GPU */
    int gpu;      /* an NVIDIA GPU's compute capability, such as 90, with `cpu` "sm_90"; or 0 */
};

static inline int target_vector_bits(const struct target *target)
{
    return target->level >= LEVEL_X86_V4 ? 512 : target->level == LEVEL_X86_V3 ? 256 : 128;
}

static inline int target_vector_registers(const struct target *target)
{
    return target->arch == ARCH_AARCH64 || target->level >= LEVEL_X86_V4 ? 32 : 16;
}
