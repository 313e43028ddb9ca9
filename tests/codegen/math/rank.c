/* The ranks of every value of the half types. */
#include <criterion/criterion.h>
#include <math.h>

#include "base/arena.h"
#include "tests/codegen/math/harness.h"

static const struct target TARGET = {ARCH_X86_64, LEVEL_BASELINE, "x86-64", 1, 0};

static uint16_t converted(uint16_t bits, enum dtype from, enum dtype to)
{
    struct arena *arena = arena_create();
    struct ir *ir = ir_create(arena, &TARGET);
    struct ir_type word = ir_vector(DTYPE_UINT16, 1);
    ir_value value = math_rank(ir, ir_bitcast(ir, ir_int(ir, word, bits), ir_vector(from, 1)), to);
    int64_t result = 0;
    cr_assert(ir_is_int(ir_bitcast(ir, value, word), &result));
    arena_destroy(arena);
    return (uint16_t)result;
}

static void expect_sorted(enum dtype half, enum dtype order)
{
    long double direction = order == DTYPE_INT16 ? 1 : -1, last = -INFINITY;
    uint16_t lowest = order == DTYPE_INT16 ? 0x8000 : 0;
    cr_expect(direction * value_of(half, converted(lowest, order, half)) == last);
    for (int i = 0; i <= UINT16_MAX; i++) {
        long double ranked = value_of(half, converted(converted((uint16_t)i, half, order), order, half));
        cr_assert(same_value(ranked, value_of(half, (uint64_t)i)), "%s %x", dtype_name(half), i);

        uint16_t rank = (uint16_t)(lowest + i), bits = converted(rank, order, half);
        if (converted(bits, half, order) != rank) /* no value has it */
            continue;
        long double value = direction * value_of(half, bits);
        cr_assert(value >= last || isnan(value), "%s %x", dtype_name(half), bits);
        last = value;
    }
    cr_expect(isnan(last));
}

Test(rank, ranks_sort_as_their_values_do_with_nans_on_top)
{
    expect_sorted(DTYPE_FLOAT16, DTYPE_INT16);
    expect_sorted(DTYPE_FLOAT16, DTYPE_UINT16);
    expect_sorted(DTYPE_BFLOAT16, DTYPE_INT16);
    expect_sorted(DTYPE_BFLOAT16, DTYPE_UINT16);
}
