#include "codegen/compile.h"

#include <stdlib.h>

#include "codegen/cpu/kernel.h"
#include "codegen/llvm/llvm.h"

struct compiler {
    struct loop_cache *loops;
    struct llvm *llvm;
};

struct compiler *compiler_create(void)
{
    struct compiler *compiler = malloc(sizeof *compiler);
    if (!compiler)
        abort();
    *compiler = (struct compiler){loop_cache_create(), llvm_create()};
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

const struct kernel *compile_schedule(struct compiler *compiler, struct arena *arena, const struct program *program,
                                      const struct target *target, const char *text, struct error *error)
{
    const struct schedule *schedule = schedule_parse(arena, program, target, text, error);
    if (!schedule)
        return NULL;
    loop_cache_trim(compiler->loops);
    struct kernel *kernel = ARENA_NEW(arena, struct kernel, 1);
    kernel->ir = ir_create(arena, target);
    kernel->threads = kernel_emit(arena, kernel->ir, compiler->loops, schedule);
    kernel->hash = ir_hash(kernel->ir);
    kernel->symbol = arena_format(arena, "tensortune_k%016llx", (unsigned long long)kernel->hash);
    return kernel;
}

bool compile_output(struct compiler *compiler, const struct kernel *kernel, enum compile_output output,
                    struct text *out, struct error *error)
{
    if (output == COMPILE_LOOPS) {
        ir_print(kernel->ir, out);
        return true;
    }
    enum llvm_output form = output == COMPILE_OBJECT ? LLVM_OBJECT : output == COMPILE_LLVM ? LLVM_TEXT : LLVM_ASSEMBLY;
    return llvm_compile(compiler->llvm, kernel->ir, kernel->symbol, form, out, error);
}
