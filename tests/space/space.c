#include <criterion/criterion.h>
#include <string.h>

#include "base/integer.h"
#include "base/map.h"
#include "ops/workload.h"
#include "space/space.h"
#include "tests/support/fixture/fixture.h"

static const struct target AVX2 = {ARCH_X86_64, LEVEL_X86_V3, "x86-64-v3", 4, 0};
static const struct target AVX512 = {ARCH_X86_64, LEVEL_X86_V4, "x86-64-v4", 4, 0};

TestSuite(space, .init = fixture_begin, .fini = fixture_end);

static const struct space *space_on(const struct target *target, const char *expr, const char *inputs)
{
    const struct graph *graph = graph_parse(arena, expr, inputs, NULL, &error);
    const struct program *program = graph ? lower_graph_for_cpu(arena, graph, &error) : NULL;
    cr_assert_not_null(program, "%s", error.message);
    return space_create(arena, program, target);
}

static const char *default_of(const struct space *space)
{
    return space_text(arena, space, space->default_point);
}

static const struct choice *find_choice(const struct space *space, const char *name)
{
    for (int i = 0; i < space->choice_count; i++)
        if (strcmp(space->choices[i].name, name) == 0)
            return &space->choices[i];
    return NULL;
}

static bool offers(const struct space *space, const char *name, const char *value)
{
    const struct choice *choice = find_choice(space, name);
    for (int i = 0; choice && i < choice->value_count; i++)
        if (strcmp(choice->values[i], value) == 0)
            return true;
    return false;
}

Test(space, lists_as_many_points_as_it_counts)
{
    const struct space *space = space_on(&AVX2, "abs(x)", "x=2000");
    int *point = ARENA_NEW(arena, int, space->choice_count), count = 1;
    while (space_next(space, point))
        count++;
    cr_expect_gt(count, 10);
    cr_expect_eq(count, (int)space_size(space));
}

Test(space, every_point_parses_back_to_its_own_text)
{
    const struct space *space = space_on(&AVX2, "softmax(a @ b), sum(a, axis=0)", "a=130x70 b=70x300");
    int *point = ARENA_NEW(arena, int, space->choice_count);
    struct random random = {1};
    for (int i = 0; i < 200; i++) {
        space_sample(space, &random, point);
        const char *text = space_text(arena, space, point), *again = space_validate(arena, space, text, &error);
        cr_assert_not_null(again, "%s", error.message);
        cr_assert_str_eq(again, text);
        cr_assert_str_eq(space_text(arena, space, space_nearest(arena, space, text)), text);
    }
}

Test(space, a_mutation_moves_just_its_choice)
{
    const struct space *space = space_on(&AVX2, "softmax(x)", "x=64x400");
    struct random random = {1};
    for (int index = 0; index < space->choice_count; index++) {
        int *point = arena_copy(arena, space->default_point, (size_t)space->choice_count, sizeof *point);
        space_mutate(space, &random, index, point);
        for (int i = 0; i < space->choice_count; i++)
            cr_assert_eq(point[i] != space->default_point[i], i == index);
    }
}

Test(space, leaves_out_choices_that_cannot_matter)
{
    cr_expect_eq(space_on(&AVX2, "x + 1", "x=()")->choice_count, 0);
    cr_expect_null(find_choice(space_on(&AVX2, "abs(x)", "x=100000"), "out0.accumulators"));
    cr_expect_null(find_choice(space_on(&AVX2, "sum(x)", "x=100000"), "v0.store"));
    struct target single = AVX2;
    single.threads = 1;
    cr_expect_null(find_choice(space_on(&single, "abs(x)", "x=100000"), "out0.threads"));
}

Test(space, derives_blocks_from_the_accesses)
{
    cr_expect(offers(space_on(&AVX2, "x.T", "x=512x512"), "out0.block", "a0:8+a1:8v"));
    cr_expect(offers(space_on(&AVX2, "argmax(x, axis=1)", "x=4096x21"), "v0.block", "a0:8v+a1:21"));
    cr_expect(offers(space_on(&AVX2, "x * y", "x=4096x3 y=4096x1"), "out0.block", "a0:8v+a1:3v"));
    cr_expect(offers(space_on(&AVX2, "a @ b", "a=240x240 b=240x240"), "v0.block", "a0:6+a1:16v"));
    const struct target wide = {ARCH_X86_64, LEVEL_X86_V4, "x86-64-v4", 4, 0};
    cr_expect(offers(space_on(&wide, "a @ b", "a=768x768 b=768x768"), "v0.block", "a0:6+a1:64v"));
}

Test(space, the_default_uses_threads_only_for_enough_work)
{
    cr_expect_null(strstr(default_of(space_on(&AVX2, "abs(x)", "x=1000")), "threads"));
    cr_expect_not_null(strstr(default_of(space_on(&AVX2, "sum(x)", "x=10000000")), "threads=4 chunks=16 split=64"));
}

Test(space, wide_vectors_get_four_chains_and_far_prefetches)
{
    const char *wide = default_of(space_on(&AVX512, "sum(exp(x), 1)", "x=4096x4096"));
    cr_expect(strstr(wide, "width=2048") && strstr(wide, "prefetch=8192"), "%s", wide);
    cr_expect_null(strstr(default_of(space_on(&AVX2, "sum(exp(x), 1)", "x=4096x4096")), "prefetch"));
    cr_expect_null(strstr(default_of(space_on(&AVX512, "sum(x, 1)", "x=4096x4096")), "prefetch"));
    cr_expect(strstr(default_of(space_on(&AVX512, "abs(x)", "x=1000000")), "prefetch=2048"));
    cr_expect_null(strstr(default_of(space_on(&AVX512, "abs(x)", "x=400000")), "prefetch"));
    cr_expect(strstr(default_of(space_on(&AVX512, "sum(exp(x), 0)", "x=4096x4096")), "prefetch=2048"));
}

Test(space, wide_vectors_stream_only_transposes_and_what_their_last_level_cannot_hold)
{
    cr_expect_null(strstr(default_of(space_on(&AVX512, "abs(x)", "x=2000000")), "stream"));
    cr_expect(strstr(default_of(space_on(&AVX512, "abs(x)", "x=4000000")), "store=stream prefetch=2048"));
    cr_expect(strstr(default_of(space_on(&AVX512, "transpose(x)", "x=1024x1024")), "store=stream"));
    cr_expect(strstr(default_of(space_on(&AVX2, "abs(x)", "x=2000000")), "store=stream"));
}

Test(space, a_streamed_transpose_follows_its_stores_only_with_wide_vectors)
{
    const char *wide = default_of(space_on(&AVX512, "transpose(x)", "x=2048x2048"));
    cr_expect(strstr(wide, "store=stream prefetch=8192") && !strstr(wide, "inner"), "%s", wide);
    cr_expect(strstr(default_of(space_on(&AVX2, "transpose(x)", "x=2048x2048")), "inner=a0"));
}

static void expect_block(const struct target *target, const char *inputs, const char *block)
{
    const char *text = default_of(space_on(target, "transpose(x)", inputs));
    cr_expect(strstr(text, block), "%s: %s", inputs, text);
}

Test(space, a_transpose_takes_few_rows_at_once_where_they_evict_each_other)
{
    expect_block(&AVX512, "x=500x500", "block=a0:128v+a1:4 ");
    expect_block(&AVX512, "x=512x512", "block=a0:16+a1:16v ");
    /* Written rows are a page apart, and then read ones. */
    expect_block(&AVX2, "x=1024x128", "block=a0:16+a1:32v ");
    expect_block(&AVX512, "x=128x1024", "block=a0:64v+a1:4 ");
    /* Streamed ones need only use their lines whole. */
    expect_block(&AVX512, "x=2048x2048", "block=a0:16+a1:16v ");
    expect_block(&AVX512, "x=96x16384", "block=a0:16+a1:16v ");
}

Test(space, a_transpose_in_a_shared_cache_fits_its_written_rows)
{
    const char *narrow = "block=a0:4+a1:16v width=512 tile.a0=128 tile.a1=32 ", *square = "block=a0:16+a1:16v ";
    expect_block(&AVX512, "x=1000x1000", narrow); /* they straddle lines */
    expect_block(&AVX512, "x=768x768", narrow);   /* L1 holds only 32 */
    expect_block(&AVX512, "x=1024x1000", "block=a0:16+a1:64v width=512 tile.a0=64 tile.a1=128 ");
    expect_block(&AVX512, "x=800x800", square);
    expect_block(&AVX512, "x=100x17x256", "block=a0:16+a2:16v ");
    expect_block(&AVX512, "x=20001x40", square);
    expect_block(&AVX512, "x=1500x1500", square); /* streamed */
}

Test(space, a_sparse_load_takes_the_longest_block_whose_rows_stay_in_l1)
{
    static const struct {
        const char *expression, *inputs, *block;
    } cases[] = {
        {"diagonal(x, axis1=1, axis2=2)", "x=512x32x32", "block=a0:8+a1:32v "},
        {"sum(diagonal(x, axis1=1, axis2=2), 1)", "x=512x32x32", "block=a0:8+a1:32v "},
        {"x[:, 0]", "x=8192x33", "block=a0:128v "},
        {"x[:, 0]", "x=2048x1024", "block=1 "},
        {"x[:, 0]", "x=200x33", "block=a0:64v "}, /* L1 holds it all */
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = default_of(space_on(&AVX512, cases[i].expression, cases[i].inputs));
        cr_expect(strstr(text, cases[i].block), "%s of %s: %s", cases[i].expression, cases[i].inputs, text);
    }
}

Test(space, the_output_of_a_sparse_load_may_stream_only_if_it_is_large)
{
    cr_expect_not(offers(space_on(&AVX512, "x[:, 0]", "x=32768x32"), "out0.store", "stream"));
    cr_expect(offers(space_on(&AVX512, "x[:, 0]", "x=32768x8"), "out0.store", "stream"));
    cr_expect(offers(space_on(&AVX512, "x[:, 0]", "x=2000000x32"), "out0.store", "stream"));
}

static void expect_refusal(const char *text, const char *wanted)
{
    cr_expect_null(space_validate(arena, space_on(&AVX2, "softmax(x)", "x=64x400"), text, &error), "%s", text);
    cr_expect(error.kind == ERROR_INPUT && strstr(error.message, wanted), "%s", error.message);
}

Test(space, long_work_always_has_shares_for_a_fast_core_to_take)
{
    const struct space *rows = space_on(&AVX2, "sum(x, 1)", "x=4096x4096"),
                       *all = space_on(&AVX2, "sum(x)", "x=9999999");
    cr_expect(offers(rows, "v0.chunks", "8") && !offers(rows, "v0.chunks", "4"));
    cr_expect(strstr(default_of(all), "split=64") && !offers(all, "v0.split", "4"), "%s", default_of(all));
    cr_expect(offers(space_on(&AVX2, "sum(x, 1)", "x=256x256"), "v0.chunks", "1"));
    cr_expect_not(offers(space_on(&AVX2, "sum(x, 0)", "x=16384x768"), "v0.split", "1"));
    cr_expect(offers(space_on(&AVX2, "sum(x, 0)", "x=512x768"), "v0.split", "1"));
}

Test(space, chunks_are_as_fine_as_the_work_allows)
{
    cr_expect(strstr(default_of(space_on(&AVX2, "abs(x)", "x=120000")), "threads=4 chunks=4"));
    cr_expect(strstr(default_of(space_on(&AVX2, "abs(x)", "x=240000")), "threads=4 chunks=8"));
    /* Each would clear a slab of its own, or read narrower runs. */
    cr_expect(strstr(default_of(space_on(&AVX2, "sum(x, 1), sum(x, 0)", "x=4096x4096")), "chunks=4"));
    cr_expect(strstr(default_of(space_on(&AVX2, "sum(x, 0)", "x=100x20000")), "chunks=4"));
}

Test(space, the_default_reads_columns_of_one_tensor_in_narrow_strips)
{
    cr_expect(strstr(default_of(space_on(&AVX2, "sum(x, 0)", "x=4096x1024")), "block=a0:4+a1:32v"));
    cr_expect(strstr(default_of(space_on(&AVX2, "sum(x * y, 0)", "x=4096x1024 y=4096x1024")), "block=a1:96v"));
}

Test(space, a_row_is_cut_into_equal_strips_that_fill_the_registers)
{
    cr_expect(offers(space_on(&AVX512, "any(x, 1)", "x=64x96x768:bool"), "v0.block", "a2:768v"));
    cr_expect(offers(space_on(&AVX512, "sum(x, 0)", "x=8192x640"), "v0.block", "a1:320v"));
    cr_expect(offers(space_on(&AVX512, "argmin(x, 0)", "x=8192x640"), "v0.block", "a1:160v"));
    cr_expect(offers(space_on(&AVX2, "sum(x, 0)", "x=4096x640"), "v0.block", "a1:96v"));
    cr_expect_not(offers(space_on(&AVX512, "sum(exp(x), 0)", "x=8192x640"), "v0.block", "a1:320v"));
}

Test(space, the_last_level_is_read_in_the_widest_strips_only_by_whole_rows_or_pages_apart)
{
    cr_expect_not(offers(space_on(&AVX512, "sum(x, 0)", "x=4096x640"), "v0.block", "a1:320v"));
    cr_expect(offers(space_on(&AVX512, "sum(x, 0)", "x=4096x320"), "v0.block", "a1:320v"));
    cr_expect(offers(space_on(&AVX512, "sum(x, 0)", "x=2048x1024"), "v0.block", "a1:352v"));
}

Test(space, wide_strips_need_no_tiles_and_are_split_only_if_few_or_long)
{
    const char *many = default_of(space_on(&AVX512, "argmin(x, 0)", "x=300x4096"));
    cr_expect(strstr(many, "chunks=16") && !strstr(many, "tile") && !strstr(many, "split"), "%s", many);
    const char *deep = default_of(space_on(&AVX512, "sum(x, 0)", "x=8192x640"));
    cr_expect(strstr(deep, "a1:320v") && !strstr(deep, "tile") && strstr(deep, "split=16"), "%s", deep);
}

Test(space, many_threads_share_both_the_strips_and_the_rows_of_a_short_matrix)
{
    struct target many = AVX512;
    many.threads = 32;
    const char *text = default_of(space_on(&many, "max(x, 0)", "x=500x1536"));
    cr_expect(strstr(text, "a1:384v") && strstr(text, "threads=32 chunks=4 split=16"), "%s", text);
}

Test(space, large_data_is_prefetched_from_far_or_not_at_all)
{
    const struct space *large = space_on(&AVX2, "sum(x, 1)", "x=2000x1000");
    cr_expect(offers(large, "v0.prefetch", "0") && offers(large, "v0.prefetch", "2048"));
    cr_expect_not(offers(large, "v0.prefetch", "512"));
    cr_expect(offers(space_on(&AVX2, "sum(x, 1)", "x=200x1000"), "v0.prefetch", "512"));
}

Test(space, a_copy_in_a_wide_cores_last_level_is_always_prefetched)
{
    cr_expect_not(offers(space_on(&AVX512, "abs(x)", "x=1000000"), "out0.prefetch", "0"));
    cr_expect(offers(space_on(&AVX512, "abs(x)", "x=2000000"), "out0.prefetch", "0"));
    cr_expect(offers(space_on(&AVX512, "exp(x)", "x=1000000"), "out0.prefetch", "0"));
    cr_expect(offers(space_on(&AVX2, "abs(x)", "x=1000000"), "out0.prefetch", "0"));
}

Test(space, a_split_is_offered_only_for_few_rows)
{
    cr_expect(offers(space_on(&AVX2, "sum(x, 1)", "x=20x500"), "v0.split", "4"));
    cr_expect_not(offers(space_on(&AVX2, "sum(x, 1)", "x=200x500"), "v0.split", "4"));
}

Test(space, the_default_aligns_the_stores_of_long_rows)
{
    cr_expect(strstr(default_of(space_on(&AVX2, "concatenate([x, y], 1)", "x=8x9001 y=8x3003")), "store=aligned"));
    cr_expect_null(strstr(default_of(space_on(&AVX2, "concatenate([x, y], 1)", "x=900x51 y=900x33")), "store="));
}

Test(space, says_what_is_wrong_with_a_typed_schedule)
{
    expect_refusal("v9: block=1", "'v9:': this workload has no group of that name");
    expect_refusal("block=a2:8v", "v0 has no axis 'a2'; it has a0 a1");
    expect_refusal("block=a1:8x", "before 'x'");
    expect_refusal("block=a1:8+a1:2", "distinct axes");
    expect_refusal("block=a0:1000+a1:1000", "at most 8192 points");
    expect_refusal("block=a0:64+a1:64", "takes 4096 vectors");
    expect_refusal("thraeds=2", "did you mean 'threads'");
    expect_refusal("threads=5", "from 1 to 4");
    expect_refusal("width=192", "power of two");
    expect_refusal("tile.a0=-1", "expected a number");
    expect_refusal("inner=a1", "a1 is reduced");
    expect_refusal("keep.x0=tile", "no use for a buffer of x0");
    expect_refusal("store=fast", "plain, aligned or stream");
    expect_refusal("fast", "expected GROUP: or CHOICE=VALUE");
}

Test(space, fits_a_foreign_schedule_and_says_what_changed)
{
    const struct space *space = space_on(&AVX2, "sum(x, axis=1)", "x=512x1024");
    const char *changes, *valid = "v0: block=a1:24v width=256 tile.a0=7";
    cr_expect_str_eq(space_fit(arena, space, valid, &changes), valid);
    cr_expect_str_empty(changes);
    const char *fitted =
        space_fit(arena, space, "v0: block=a1:64v width=256 accumulators=4 threads=64 chunks=8", &changes);
    cr_expect_str_eq(fitted, "v0: block=a1:64v width=256 accumulators=4 threads=4 chunks=8");
    cr_expect_str_eq(changes, "v0.threads from 64 to 4");
    cr_expect_str_eq(space_fit(arena, space, "out3: block=a7:8v", &changes), default_of(space));
    cr_expect_str_eq(changes, "the default for v0");
}

Test(space, narrows_a_choice)
{
    const struct space *space = space_on(&AVX2, "sum(x, axis=1)", "x=512x1024");
    const struct space *narrow = space_narrow(arena, space, "prefetch=64,128", &error);
    cr_assert_not_null(narrow, "%s", error.message);
    cr_expect_eq(find_choice(narrow, "v0.prefetch")->value_count, 2);
    cr_expect_not_null(strstr(default_of(narrow), "prefetch=64"));
    cr_expect_null(space_narrow(arena, space, "prefech=64", &error));
    cr_expect_not_null(strstr(error.message, "did you mean 'prefetch'"));
    cr_expect_null(space_narrow(arena, space, "threads=9", &error));
    cr_expect_not_null(strstr(error.message, "--fix v0.threads=9"));
}

Test(space, one_chunk_can_be_fixed_where_few_dear_points_have_several_by_default)
{
    const struct space *space = space_on(&AVX2, "tanh(exp(sin(x)))", "x=64x1024:float64");
    cr_assert_not_null(strstr(default_of(space), "chunks=16"), "%s", default_of(space));
    const struct space *narrow = space_narrow(arena, space, "chunks=1", &error);
    cr_assert_not_null(narrow, "%s", error.message);
    cr_expect_null(strstr(default_of(narrow), "chunks"));
}
