/* Compiles an IR module and loads it into the test's own process.
 *
 *     struct target target = jit_target(LEVEL_X86_V3);
 *     struct ir *ir = ir_create(arena, &target);
 *     ... an exported function "twice" ...
 *     struct jit *jit = jit_create(ir);
 *     int32_t (*twice)(int32_t) = (int32_t (*)(int32_t))jit_function(jit, "twice");
 *     jit_destroy(jit);
 *
 * Any failure prints its cause and aborts, which fails the test. */
#pragma once

#include "codegen/llvm/llvm.h"

/* The highest level that this machine runs. It runs every one from LEVEL_BASELINE up to that. */
enum target_level jit_host_level(void);

/* This machine's architecture at that level, tuned for no CPU in particular. */
struct target jit_target(enum target_level level);

struct jit *jit_create(struct ir *ir);
void jit_destroy(struct jit *jit);

/* The exported function of that name, to be cast to its real type. It lasts as long as `jit`. */
typedef void (*jit_code)(void);
jit_code jit_function(struct jit *jit, const char *name);

/* The module's assembly, for any target, whether this machine runs it or not. */
const char *jit_assembly(struct arena *arena, struct ir *ir);
