#include <criterion/criterion.h>
#include <string.h>

#include "ops/workload.h"
#include "space/cuda/mapping.h"
#include "space/schedule.h"
#include "space/space.h"
#include "tests/support/fixture/fixture.h"

static const struct target H100 = {ARCH_X86_64, LEVEL_BASELINE, "sm_90", 1, 90};
static const struct target A100 = {ARCH_X86_64, LEVEL_BASELINE, "sm_80", 1, 80};

TestSuite(gpu_space, .init = fixture_begin, .fini = fixture_end);

static const struct space *space_on(const struct target *target, const char *expr, const char *inputs)
{
    const struct graph *graph = graph_parse(arena, expr, inputs, NULL, &error);
    const struct program *program = graph ? lower_graph_for(arena, graph, target, &error) : NULL;
    cr_assert_not_null(program, "%s", error.message);
    return space_create(arena, program, target);
}

/* Of the first group. */
static struct mapping mapping_of(const struct space *space, const char *text)
{
    const struct schedule *schedule = schedule_parse(arena, space->program, &space->target, text, &error);
    cr_assert_not_null(schedule, "%s", error.message);
    return mapping_plan(arena, space->program->groups, &schedule->groups->cuda);
}

static struct mapping default_mapping(const char *expr, const char *inputs)
{
    const struct space *space = space_on(&H100, expr, inputs);
    return mapping_of(space, space->base);
}

Test(gpu_space, reads_back_every_schedule_that_it_writes)
{
    const struct space *space = space_on(&H100, "softmax(a @ b)", "a=3x200x70 b=70x300");
    struct random random = {1};
    int *point = ARENA_NEW(arena, int, space->choice_count);
    for (int i = 0; i < 200; i++) {
        space_sample(space, &random, point);
        const char *text = space_text(arena, space, point);
        cr_expect_str_eq(space_validate(arena, space, text, &error), text);
        cr_expect_str_eq(space_text(arena, space, space_nearest(arena, space, text)), text);
    }
}

Test(gpu_space, names_what_is_wrong_with_a_schedule)
{
    static const char *const CASES[][2] = {{"threads=48", "power of two"},
                                           {"threads=2048", "32 to 1024"},
                                           {"along=a0+a1", "neither of them reduced"},
                                           {"shared=triple", "none, single or double"},
                                           {"unrol=2", "did you mean 'unroll'"},
                                           {"block=a1:8v", "a choice for a CPU"}};
    const struct space *space = space_on(&H100, "sum(x, axis=1)", "x=64x64");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        cr_expect_null(space_validate(arena, space, CASES[i][0], &error));
        cr_expect(strstr(error.message, CASES[i][1]), "%s", error.message);
    }
}

Test(gpu_space, starts_early_only_where_the_card_can)
{
    cr_expect(strstr(space_on(&H100, "abs(x)", "x=4096")->base, "launch=early"));
    cr_expect_not(strstr(space_on(&A100, "abs(x)", "x=4096")->base, "launch"));
}

Test(gpu_space, shifts_odd_rows_and_no_others)
{
    cr_expect_null(default_mapping("x + b", "x=512x1024:float16 b=1024:float16").anchor);
    struct mapping odd = default_mapping("x + b", "x=512x1021:float16 b=1021:float16");
    cr_expect_eq(odd.lanes, 8);
    cr_expect_eq(odd.most_shift, 7);
}

Test(gpu_space, splits_only_a_reduction_that_leaves_the_card_idle)
{
    cr_expect_geq(default_mapping("sum(x)", "x=16777216").split, 100);
    cr_expect_eq(default_mapping("argmax(x, axis=1)", "x=64x128256:float16").split, 2);
    cr_expect_eq(default_mapping("sum(x, axis=1)", "x=4096x4096").split, 1);
    cr_expect_eq(default_mapping("sum(x)", "x=4096").split, 1);
}

Test(gpu_space, keeps_the_rows_of_a_softmax_in_registers)
{
    cr_expect(default_mapping("softmax(x)", "x=4096x1000").is_one_step);
    cr_expect_not(default_mapping("softmax(x)", "x=4x1000000").is_one_step);
}

Test(gpu_space, stages_transposes_products_and_short_rows)
{
    struct mapping transpose = default_mapping("transpose(x)", "x=1000x1000");
    cr_assert_eq(transpose.staged_count, 1);
    cr_expect_eq(transpose.staged->stride[DIMENSION_PAIR] % 2, 1, "rows must not share a bank");
    struct mapping product = default_mapping("a @ b", "a=512x512 b=512x512");
    cr_expect(product.staged_count == 2 && product.is_double);
    struct mapping rows = default_mapping("argmax(x, axis=1)", "x=100000x19");
    cr_expect(rows.staged_count == 1 && rows.staged->is_dense && rows.staged->fill_lanes == 4);
}

Test(gpu_space, gives_a_product_the_largest_tiles_that_fill_the_card)
{
    static const struct {
        const char *inputs;
        int width, height;
    } CASES[] = {
        {"a=4096x512 b=512x4096", 128, 128}, {"a=1024x512 b=512x1024", 64, 128}, {"a=512x512 b=512x512", 64, 64}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        struct mapping mapping = default_mapping("a @ b", CASES[i].inputs);
        cr_expect_eq(dimension_tile(&mapping.dimensions[DIMENSION_ACROSS]), CASES[i].width, "%s", CASES[i].inputs);
        cr_expect_eq(dimension_tile(&mapping.dimensions[DIMENSION_PAIR]), CASES[i].height, "%s", CASES[i].inputs);
    }
}

Test(gpu_space, spends_registers_only_where_the_grid_leaves_them_spare)
{
    cr_expect_gt(default_mapping("sum(x, axis=1)", "x=128x73728").resident_blocks, 0);
    cr_expect_eq(default_mapping("sum(x, axis=1)", "x=65536x1024").resident_blocks, 0);
}

Test(gpu_space, clips_a_schedule_to_the_device)
{
    const struct space *space = space_on(&H100, "a @ b", "a=4096x4096:float64 b=4096x4096:float64");
    struct mapping mapping =
        mapping_of(space, "along=a1+a0 vector=16 threads=1024 items=64 pair.items=64 team=4 unroll=64 shared=double");
    cr_expect_leq(mapping.staged_bytes, MOST_STAGED_BYTES);
    cr_expect(mapping.threads >= WARP_THREADS && mapping.threads <= MOST_BLOCK_THREADS);
}

Test(gpu_space, counts_the_work_inside_pieces)
{
    enum { STEPS = 200 };
    struct text chain = {.arena = arena}, copies = {.arena = arena};
    for (int i = 0; i < STEPS; i++) {
        text_printf(&chain, "y = y * x + 1; ");
        text_printf(&copies, "x[:, %d:], ", i);
    }
    const char *schedule = "vector=4 items=32";
    const char *lengthy = arena_format(arena, "y = x; %s concatenate((y, x), axis=1)", text_string(&chain));
    const char *tabled = arena_format(arena, "concatenate((%s), axis=1)", text_string(&copies));
    cr_expect_leq(mapping_of(space_on(&H100, lengthy, "x=512x1024"), schedule).dimensions->items, 4);
    cr_expect_eq(mapping_of(space_on(&H100, tabled, "x=512x1024"), schedule).dimensions->items, 32);
}
