/* Loops, ifs, calls and memory, compiled and run. */
#include "tests/codegen/ir/fixture.h"

#include <stdalign.h>

Test(loop, carries_values_that_change_places)
{
    struct fixture f = fixture_host();
    ir_value pair[] = {ir_index(f.ir, 0), ir_index(f.ir, 1)};
    ir_loop_begin(f.ir, f.m, f.n, 3, pair, 2);
    ir_value next[] = {pair[1], ir_binary(f.ir, IR_ADD, pair[0], pair[1])};
    ir_loop_end(f.ir, next, NULL);
    fixture_code *fibonacci = fixture_compile(&f, next[0]);
    cr_expect_eq(fibonacci(NULL, NULL, 5, 5), 0);
    cr_expect_eq(fibonacci(NULL, NULL, -9, 5), 0);
    cr_expect_eq(fibonacci(NULL, NULL, 6, 5), 1);
    cr_expect_eq(fibonacci(NULL, NULL, 26, -4), 55);
    cr_expect_eq(fibonacci(NULL, NULL, 27, -4), 89);
    fixture_close(&f);
}

Test(loop, stops_after_the_iteration_that_asks)
{
    struct fixture f = fixture_host();
    struct ir_type type = ir_vector(DTYPE_INT32, 8);
    ir_value carried[] = {ir_index(f.ir, -1), ir_int(f.ir, ir_vector(DTYPE_BOOL, 8), 0)};
    ir_value i = ir_loop_begin(f.ir, ir_index(f.ir, 0), f.n, 32, carried, 2);
    ir_value x = ir_load(f.ir, type, ir_offset(f.ir, f.in, i), 8, IR_READ_ONLY);
    carried[0] = i;
    carried[1] = ir_binary(f.ir, IR_OR, carried[1], ir_convert(f.ir, x, DTYPE_BOOL));
    ir_loop_end(f.ir, carried, ir_any(f.ir, ir_binary(f.ir, IR_LESS, x, ir_int(f.ir, type, 0))));
    fixture_store(&f, 0, ir_convert(f.ir, carried[1], DTYPE_UINT8));
    fixture_code *find = fixture_compile(&f, carried[0]);
    static const int32_t VALUES[32] = {[2] = 1, [13] = -1, [24] = -1};
    uint8_t seen[8];
    cr_expect_eq(find(VALUES, seen, sizeof VALUES, 0), 32);
    cr_expect_arr_eq(seen, "\0\0\1\0\0\1\0\0", 8);
    cr_expect_eq(find(VALUES, seen, 0, 0), -1);
    cr_expect_arr_eq(seen, "\0\0\0\0\0\0\0\0", 8);
    fixture_close(&f);
}

Test(loop, reads_nothing_when_it_does_not_run)
{
    struct fixture f = fixture_host();
    ir_value sum = ir_index(f.ir, 0);
    ir_value i = ir_loop_begin(f.ir, ir_index(f.ir, 0), f.n, 1, &sum, 1);
    ir_loop_begin(f.ir, i, f.m, 1, &sum, 1);
    sum = ir_binary(f.ir, IR_ADD, sum, fixture_load(&f, IR_INDEX, 0));
    ir_loop_end(f.ir, &sum, NULL);
    ir_loop_end(f.ir, &sum, NULL);
    fixture_code *triangle = fixture_compile(&f, sum);
    cr_expect_eq(triangle(NULL, NULL, 4, 0), 0);
    cr_expect_eq(triangle(&(int64_t){7}, NULL, 4, 3), 42);
    fixture_close(&f);
}

Test(branch, joins_the_values_of_nested_branches)
{
    struct fixture f = fixture_host();
    ir_value values[] = {ir_index(f.ir, 1), f.in};
    ir_if_begin(f.ir, ir_binary(f.ir, IR_LESS, f.n, f.m), values, 2);
    values[0] = ir_index(f.ir, 2);
    ir_else(f.ir, values);
    ir_if_begin(f.ir, ir_binary(f.ir, IR_EQUAL, f.n, f.m), values, 2);
    values[1] = fixture_at(&f, values[1], 8);
    ir_if_end(f.ir, values);
    ir_if_end(f.ir, values);
    ir_value loaded = ir_load(f.ir, IR_INDEX, values[1], 1, IR_PLAIN);
    fixture_code *code = fixture_compile(&f, ir_binary(f.ir, IR_ADD, values[0], loaded));
    static const int64_t TENS[] = {10, 20};
    cr_expect_eq(code(TENS, NULL, 0, 1), 12);
    cr_expect_eq(code(TENS, NULL, 1, 1), 21);
    cr_expect_eq(code(TENS, NULL, 2, 1), 11);
    fixture_close(&f);
}

Test(call, keeps_effects_whether_inlined_or_not)
{
    struct fixture f = fixture_empty(jit_target(jit_host_level()));
    const struct ir_function *twice = fixture_function(&f, "f", false);
    fixture_store(&f, 0, ir_binary(f.ir, IR_ADD, ir_load(f.ir, IR_INDEX, f.out, 1, IR_PLAIN), f.n));
    fixture_end(&f, NULL);
    const struct ir_function *once = fixture_function(&f, "f", false);
    ir_call(f.ir, twice, (ir_value[]){f.in, f.out, f.n, f.m}, 4);
    ir_call(f.ir, twice, (ir_value[]){f.in, f.out, f.m, f.n}, 4);
    fixture_end(&f, NULL);
    fixture_function(&f, "f", true);
    ir_call(f.ir, once, (ir_value[]){f.in, f.out, f.n, f.m}, 4);
    int64_t total = 100;
    fixture_compile(&f, NULL)(NULL, &total, 20, 3);
    cr_expect_eq(total, 123);
    fixture_close(&f);
}

Test(memory, has_aligned_tables_and_stack_slots)
{
    struct fixture f = fixture_host();
    static const int64_t SQUARES[] = {0, 1, 4, 9};
    ir_value table = ir_table(f.ir, SQUARES, sizeof SQUARES);
    ir_value slot = ir_stack(f.ir, sizeof SQUARES);
    ir_store(f.ir, slot, ir_load(f.ir, ir_vector(DTYPE_INT64, 4), table, 4, IR_READ_ONLY), 4, IR_PLAIN);
    fixture_store(&f, 0, ir_binary(f.ir, IR_OR, ir_bitcast(f.ir, table, IR_INDEX), ir_bitcast(f.ir, slot, IR_INDEX)));
    ir_prefetch(f.ir, f.in);
    fixture_code *code = fixture_compile(&f, ir_load(f.ir, IR_INDEX, ir_offset(f.ir, slot, f.n), 1, IR_PLAIN));
    int64_t addresses = 1;
    cr_expect_eq(code(NULL, &addresses, 24, 0), 9);
    cr_expect_eq(addresses % 64, 0);
    fixture_close(&f);
}

Test(memory, streams_with_only_a_registers_alignment)
{
    for (enum target_level level = LEVEL_BASELINE; level <= jit_host_level(); level++) {
        struct target target = jit_target(level);
        struct fixture f = fixture_open(target);
        ir_store(f.ir, f.out, fixture_load(&f, ir_vector(DTYPE_UINT8, 128), 1), 128, IR_STREAMING);
        ir_fence(f.ir);
        uint8_t from[129];
        alignas(128) uint8_t to[256] = {0};
        for (int i = 0; i < COUNT_OF(from); i++)
            from[i] = (uint8_t)i;
        uint8_t *start = to + target_vector_bits(&target) / 8;
        fixture_compile(&f, NULL)(from, start, 0, 0);
        cr_expect_arr_eq(start, from + 1, 128);
        cr_expect(start[-1] == 0 && start[128] == 0);
        fixture_close(&f);
    }
}
