#include "codegen/compile.h"

#include <stdlib.h>

#include "base/hash.h"
#include "codegen/cpu/kernel.h"
#include "codegen/cuda/kernel.h"
#include "codegen/llvm/llvm.h"
#include "codegen/llvm/object.h"

struct compiler {
    struct loop_cache *loops;
    struct llvm *llvm;
    struct stencils *stencils; /* or NULL */
};

struct compiler *compiler_create(void)
{
    return compiler_create_with(NULL);
}

struct compiler *compiler_create_with(struct stencils *stencils)
{
    struct compiler *compiler = malloc(sizeof *compiler);
    if (!compiler)
        abort();
    *compiler = (struct compiler){loop_cache_create(), llvm_create(), stencils};
    return compiler;
}

void compiler_destroy(struct compiler *compiler)
{
    if (!compiler)
        return;
    loop_cache_destroy(compiler->loops);
    llvm_destroy(compiler->llvm);
    free(compiler);
}

static const char *symbol_of(struct arena *arena, uint64_t hash)
{
    return arena_format(arena, "tensortune_k%016llx", (unsigned long long)hash);
}

static void emit_for_gpu(struct arena *arena, const struct schedule *schedule, struct kernel *kernel)
{
    cuda_emit_devices(arena, schedule, kernel);
    kernel->ir = cuda_emit_host(arena, kernel->launches, (const char *[]){"0", "1"});
    kernel->threads = 1;
}

const struct kernel *compile_schedule(struct compiler *compiler, struct arena *arena, const struct program *program,
                                      const struct target *target, const char *text, struct error *error)
{
    const struct schedule *schedule = schedule_parse(arena, program, target, text, error);
    if (!schedule)
        return NULL;
    struct kernel *kernel = ARENA_NEW(arena, struct kernel, 1);
    if (target->gpu) {
        emit_for_gpu(arena, schedule, kernel);
    } else {
        loop_cache_trim(compiler->loops);
        kernel->ir = ir_create(arena, target);
        kernel->threads = kernel_emit(arena, kernel->ir, compiler->loops, schedule);
    }
    kernel->hash = ir_hash(kernel->ir);
    for (int i = 0; i < kernel->device_count; i++)
        kernel->hash = hash_mix(kernel->hash, ir_hash(kernel->devices[i]));
    kernel->symbol = symbol_of(arena, kernel->hash);
    return kernel;
}

static bool output_module(struct compiler *compiler, struct ir *ir, const char *symbol, enum compile_output output,
                          struct text *out, struct error *error)
{
    if (output == COMPILE_LOOPS) {
        ir_print(ir, out);
        return true;
    }
    enum llvm_output form = output == COMPILE_OBJECT ? LLVM_OBJECT : output == COMPILE_LLVM ? LLVM_TEXT : LLVM_ASSEMBLY;
    return llvm_compile(compiler->llvm, ir, symbol, form, out, error);
}

static bool output_gpu_object(struct compiler *compiler, const struct kernel *kernel, struct text *out,
                              struct error *error)
{
    struct arena *arena = arena_create();
    const char *ptx[MOST_DEVICE_MODULES] = {NULL};
    bool ok = true;
    for (int i = 0; ok && i < kernel->device_count; i++) {
        struct text text = {.arena = arena};
        ok = output_module(compiler, kernel->devices[i], kernel->symbol, COMPILE_ASSEMBLY, &text, error);
        ptx[i] = text.bytes;
    }
    ok = ok
         && output_module(compiler, cuda_emit_host(arena, kernel->launches, ptx), kernel->symbol, COMPILE_OBJECT, out,
                          error);
    arena_destroy(arena);
    return ok;
}

/* It is compiled under a blank name, so that its bytes are the same whichever kernel came first. */
static bool output_cpu_object(struct compiler *compiler, const struct kernel *kernel, struct text *out,
                              struct error *error)
{
    const char *blank = symbol_of(out->arena, 0);
    uint64_t code = ir_code_hash(kernel->ir);
    size_t start = out->length;
    if (!compiler->stencils || !stencils_find(compiler->stencils, code, out)) {
        if (!llvm_compile(compiler->llvm, kernel->ir, blank, LLVM_OBJECT, out, error))
            return false;
        if (compiler->stencils)
            stencils_add(compiler->stencils, code, out->bytes + start, out->length - start);
    }
    int count = 0;
    const int64_t *dials = ir_dial_values(kernel->ir, &count);
    object_set_dials(out->bytes + start, dials, count);
    object_rename(out->bytes + start, blank, kernel->symbol);
    return true;
}

bool compile_output(struct compiler *compiler, const struct kernel *kernel, enum compile_output output,
                    struct text *out, struct error *error)
{
    if (output == COMPILE_OBJECT)
        return (kernel->launches ? output_gpu_object : output_cpu_object)(compiler, kernel, out, error);
    return output_module(compiler, kernel->device_count ? kernel->devices[0] : kernel->ir, kernel->symbol, output, out,
                         error);
}
