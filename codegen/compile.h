/* From a schedule to an object, in two steps, so that a kernel seen before can be skipped before LLVM runs.
 *
 *     const struct kernel *kernel = compile_schedule(compiler, arena, program, &target, text, error);
 *     bool ok = kernel && compile_output(compiler, kernel, COMPILE_OBJECT, &bytes, error);
 *
 * The object has the functions of runtime/kernel.h. */
#pragma once

#include "base/target.h"
#include "codegen/stencils.h"
#include "lower/lower.h"

/* A GPU's kernel has a module for pointers aligned to 16 bytes and indices of 32 bits, and often one for all others. */
enum { MOST_DEVICE_MODULES = 2 };

struct kernel {
    struct ir *ir; /* for a GPU, the host's part, in which each module's PTX is just its number: "0" or "1" */
    struct ir *devices[MOST_DEVICE_MODULES];
    int device_count;
    const struct launches *launches;
    uint64_t hash;      /* of the IR and the target */
    const char *symbol; /* "tensortune_k" and the hash */
    int threads;        /* the most that it uses */
};

enum compile_output { COMPILE_OBJECT, COMPILE_LOOPS, COMPILE_LLVM, COMPILE_ASSEMBLY };

/* Keeps isl's and LLVM's state. One thread uses it at a time. */
struct compiler *compiler_create(void);
void compiler_destroy(struct compiler *compiler);

/* One that spares LLVM the code that `stencils` has, and adds what it compiles. Its objects have the same bytes. */
struct compiler *compiler_create_with(struct stencils *stencils);

/* Returns the kernel in `arena`, or NULL with `error` set. */
const struct kernel *compile_schedule(struct compiler *compiler, struct arena *arena, const struct program *program,
                                      const struct target *target, const char *text, struct error *error);

/* Appends to `out`. Of a GPU's kernel, the forms for reading show the first device module. */
bool compile_output(struct compiler *compiler, const struct kernel *kernel, enum compile_output output,
                    struct text *out, struct error *error);
