/* A module with one open function, `int64_t f(void *in, void *out, int64_t n, int64_t m)`. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "base/integer.h"
#include "codegen/ir/node.h"
#include "tests/support/jit/jit.h"

struct fixture {
    struct arena *arena;
    struct ir *ir;
    ir_value in, out, n, m;
    struct jit *jit;
};

typedef int64_t fixture_code(const void *in, void *out, int64_t n, int64_t m);

static inline struct ir_function *fixture_function(struct fixture *f, const char *name, bool exported)
{
    ir_value parameters[4];
    struct ir_type types[] = {IR_POINTER, IR_POINTER, IR_INDEX, IR_INDEX};
    struct ir_function *function = ir_function_begin(f->ir, name, exported, types, parameters, 4);
    ir_name(f->ir, f->in = parameters[0], "in");
    ir_name(f->ir, f->out = parameters[1], "out");
    ir_name(f->ir, f->n = parameters[2], "n");
    ir_name(f->ir, f->m = parameters[3], "m");
    return function;
}

static inline struct target fixture_target(const char *text)
{
    struct target target = jit_target(jit_host_level());
    struct error error;
    cr_assert(llvm_parse_target(text, &target, &target, &error), "%s", error.message);
    return target;
}

static inline struct fixture fixture_empty(struct target target)
{
    struct arena *arena = arena_create();
    return (struct fixture){.arena = arena, .ir = ir_create(arena, &target)};
}

static inline struct fixture fixture_open(struct target target)
{
    struct fixture f = fixture_empty(target);
    fixture_function(&f, "f", true);
    return f;
}

static inline struct fixture fixture_host(void)
{
    return fixture_open(jit_target(jit_host_level()));
}

static inline void fixture_close(const struct fixture *f)
{
    if (f->jit)
        jit_destroy(f->jit);
    arena_destroy(f->arena);
}

static inline ir_value fixture_at(const struct fixture *f, ir_value base, int64_t bytes)
{
    return ir_offset(f->ir, base, ir_index(f->ir, bytes));
}

static inline ir_value fixture_load(const struct fixture *f, struct ir_type type, int64_t bytes)
{
    return ir_load(f->ir, type, fixture_at(f, f->in, bytes), type.lanes, IR_READ_ONLY);
}

static inline void fixture_store(const struct fixture *f, int64_t bytes, ir_value value)
{
    ir_store(f->ir, fixture_at(f, f->out, bytes), value, ir_type_of(value).lanes, IR_PLAIN);
}

/* These end the function, which gives 0 if `result` is NULL. */
static inline void fixture_end(const struct fixture *f, ir_value result)
{
    ir_function_end(f->ir, result ? result : ir_index(f->ir, 0));
}

static inline fixture_code *fixture_compile(struct fixture *f, ir_value result)
{
    fixture_end(f, result);
    f->jit = jit_create(f->ir);
    return (fixture_code *)jit_function(f->jit, "f");
}

static inline const char *fixture_print(const struct fixture *f, ir_value result)
{
    fixture_end(f, result);
    struct text text = {.arena = f->arena};
    ir_print(f->ir, &text);
    return text_string(&text);
}
