#include "tests/support/jit/jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "test"

struct jit {
    struct arena *arena;
    LLVMOrcLLJITRef engine;
};

enum target_level jit_host_level(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
        return LEVEL_BASELINE;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return LEVEL_X86_V2;
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq")
        || !__builtin_cpu_supports("avx512vl"))
        return LEVEL_X86_V3;
    return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vnni") ? LEVEL_X86_VBMI
                                                                                         : LEVEL_X86_V4;
#else
    return LEVEL_BASELINE;
#endif
}

struct target jit_target(enum target_level level)
{
#ifdef __x86_64__
    return (struct target){.arch = ARCH_X86_64, .level = level, .cpu = "x86-64", .threads = 1};
#else
    return (struct target){.arch = ARCH_AARCH64, .level = level, .cpu = "generic", .threads = 1};
#endif
}

static _Noreturn void give_up(const char *message)
{
    fprintf(stderr, "jit: %s\n", message);
    abort();
}

static void require(LLVMErrorRef failure)
{
    if (failure)
        give_up(LLVMGetErrorMessage(failure));
}

static struct text compile(struct arena *arena, struct ir *ir, enum llvm_output output)
{
    struct llvm *llvm = llvm_create();
    struct text text = {.arena = arena};
    struct error error;
    if (!llvm_compile(llvm, ir, PREFIX, output, &text, &error))
        give_up(error.message);
    llvm_destroy(llvm);
    return text;
}

struct jit *jit_create(struct ir *ir)
{
    struct arena *arena = arena_create();
    struct jit *jit = ARENA_NEW(arena, struct jit, 1);
    jit->arena = arena;
    struct text object = compile(arena, ir, LLVM_OBJECT);
    require(LLVMOrcCreateLLJIT(&jit->engine, NULL));
    require(LLVMOrcLLJITAddObjectFile(jit->engine, LLVMOrcLLJITGetMainJITDylib(jit->engine),
                                      LLVMCreateMemoryBufferWithMemoryRangeCopy(object.bytes, object.length, PREFIX)));
    return jit;
}

void jit_destroy(struct jit *jit)
{
    require(LLVMOrcDisposeLLJIT(jit->engine));
    arena_destroy(jit->arena);
}

jit_code jit_function(struct jit *jit, const char *name)
{
    LLVMOrcExecutorAddress address;
    require(LLVMOrcLLJITLookup(jit->engine, &address, arena_format(jit->arena, PREFIX "_%s", name)));
    jit_code code;
    memcpy((void *)&code, &address, sizeof code);
    return code;
}

const char *jit_assembly(struct arena *arena, struct ir *ir)
{
    struct text text = compile(arena, ir, LLVM_ASSEMBLY);
    return text_string(&text);
}
