/* Kernels under chosen schedules: that each choice changes the code as it says, and that the code is right. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "base/integer.h"
#include "codegen/compile.h"
#include "codegen/ir/ir.h"
#include "measure/checker.h"
#include "measure/host.h"
#include "measure/loader.h"
#include "ops/workload.h"
#include "space/space.h"
#include "tests/support/fixture/fixture.h"

static const struct target SSE2 = {ARCH_X86_64, LEVEL_BASELINE, "x86-64", 4, 0};
static const struct target AVX2 = {ARCH_X86_64, LEVEL_X86_V3, "x86-64-v3", 4, 0};
static const struct target AVX512 = {ARCH_X86_64, LEVEL_X86_V4, "x86-64-v4", 4, 0};

static struct compiler *compiler;
static const struct graph *graph;
static const struct program *program;

static void set_up(void)
{
    fixture_begin();
    compiler = compiler_create();
}

static void tear_down(void)
{
    compiler_destroy(compiler);
    fixture_end();
}

TestSuite(kernel, .init = set_up, .fini = tear_down);

static void given(const char *expr, const char *inputs, const char *dims)
{
    graph = graph_parse(arena, expr, inputs, dims, &error);
    program = graph ? lower_graph_for_cpu(arena, graph, &error) : NULL;
    cr_assert_not_null(program, "%s", error.message);
}

static struct text build(const struct target *target, const char *schedule, enum compile_output output,
                         const char **symbol)
{
    struct text text = {.arena = arena};
    const struct kernel *kernel = compile_schedule(compiler, arena, program, target, schedule, &error);
    cr_assert(kernel && compile_output(compiler, kernel, output, &text, &error), "%s", error.message);
    *symbol = kernel->symbol;
    return text;
}

static int count_in(const struct target *target, const char *schedule, enum compile_output output, const char *word)
{
    const char *symbol, *text = build(target, schedule, output, &symbol).bytes;
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

static int in_loops(const char *schedule, const char *word)
{
    return count_in(&AVX2, schedule, COMPILE_LOOPS, word);
}

static int in_assembly(const struct target *target, const char *schedule, const char *word)
{
    return count_in(target, schedule, COMPILE_ASSEMBLY, word);
}

static struct target this_machine(void)
{
    struct host host;
    host_describe(&host);
    host.target.threads = 4;
    snprintf(host.target.cpu, sizeof host.target.cpu, "%s", host.target.arch == ARCH_X86_64 ? "x86-64" : "generic");
    return host.target;
}

static struct loaded *load(const char *schedule)
{
    struct target target = this_machine();
    const char *symbol;
    struct text object = build(&target, schedule, COMPILE_OBJECT, &symbol);
    struct loaded *loaded = loader_load(object.bytes, object.length, symbol, &error);
    cr_assert_not_null(loaded, "%s", error.message);
    return loaded;
}

/* On every kind of data, at the named sizes given or else the tuned ones. */
static void expect_right_at(const char *schedule, const int64_t *named)
{
    struct loaded *loaded = load(schedule);
    for (int kind = 0; kind < INPUTS_KIND_COUNT; kind++) {
        struct checker *checker = checker_create(graph, named, (enum input_kind)kind, 1, &error);
        cr_expect(checker && checker_check_thoroughly(checker, loader_code(loaded), &error), "%s\n  under %s: %s",
                  graph->key, schedule, error.message);
        checker_destroy(checker);
    }
    loader_unload(loaded);
}

static void expect_right(const char *schedule)
{
    expect_right_at(schedule, NULL);
}

static void expect_golden(const char *name, const char *schedule)
{
    const char *symbol, *path = arena_format(arena, SOURCE_DIR "/tests/codegen/golden/%s.txt", name);
    struct text loops = build(&AVX2, schedule, COMPILE_LOOPS, &symbol);
    loops.bytes[strstr(loops.bytes, "\nexport plan") - loops.bytes] = '\0';
    FILE *file = fopen(path, "r");
    cr_assert_not_null(file, "%s", path);
    char *golden = arena_alloc(arena, loops.length + 1, 1);
    size_t length = fread(golden, 1, loops.length, file);
    fclose(file);
    cr_expect(length > 0 && strcmp(golden, loops.bytes) == 0, "%s should now be:\n%s", path, loops.bytes);
    expect_right(schedule);
}

Test(kernel, tiles_keep_the_remainder)
{
    given("abs(x)", "x=100", NULL);
    expect_golden("tiles", "block=a0:8v tile.a0=32");
}

Test(kernel, a_softmax_keeps_its_row)
{
    given("e = x - max(x, axis=1, keepdims=True); e / sum(e, axis=1, keepdims=True)", "x=6x16", NULL);
    expect_golden("row_buffer", "block=a1:4v width=128 tile.a0=1 keep.v1=tile");
}

Test(kernel, a_matrix_product_has_a_register_tile_and_a_packed_operand)
{
    given("a @ b", "a=4x5 b=5x32", NULL);
    expect_golden("register_tile", "block=a0:2+a1:16v keep.x1=tile");
}

Test(kernel, a_large_product_prefetches_its_results)
{
    const char *symbol, *schedule = "block=a0:4+a1:24v tile.a1=48 keep.x1=tile";
    given("a @ b", "a=258x19 b=19x261", NULL);
    cr_expect_not_null(strstr(build(&AVX2, schedule, COMPILE_LOOPS, &symbol).bytes, "prefetch("));
    expect_right(schedule);
}

Test(kernel, more_chunks_do_not_shrink_packed_tiles)
{
    const char *few, *many;
    given("a @ b", "a=16x32 b=32x384", NULL);
    build(&AVX2, "block=a0:4+a1:24v tile.a1=96 threads=2 chunks=2 keep.x1=tile", COMPILE_LOOPS, &few);
    build(&AVX2, "block=a0:4+a1:24v tile.a1=96 threads=2 chunks=16 keep.x1=tile", COMPILE_LOOPS, &many);
    cr_expect_str_eq(few, many);
}

static uint64_t code_of(const char *schedule)
{
    struct target target = this_machine();
    const struct kernel *kernel = compile_schedule(compiler, arena, program, &target, schedule, &error);
    cr_assert_not_null(kernel, "%s", error.message);
    return ir_code_hash(kernel->ir);
}

Test(kernel, tiles_threads_chunks_and_prefetch_distances_share_one_stencil)
{
    static const char *const REST[] = {"prefetch=512", "prefetch=512 threads=2", "prefetch=8192 tile.a0=2",
                                       "prefetch=2048 tile.a0=16 threads=3 chunks=4"};
    const char *base = "block=a0:2+a1:4v width=128 keep.v2=tile", *symbols[COUNT_OF(REST)];
    struct target target = this_machine();
    struct stencils *stencils = stencils_create();
    struct compiler *plain = compiler, *sharing = compiler_create_with(stencils);
    given("softmax(x)", "x=101x250", NULL);
    for (int i = 0; i < COUNT_OF(REST); i++) {
        const char *schedule = arena_format(arena, "%s %s", base, REST[i]);
        struct text kept = {.arena = arena};
        cr_expect_eq(stencils_find(stencils, code_of(schedule), &kept), i > 0, "%s", schedule);
        struct text fresh = build(&target, schedule, COMPILE_OBJECT, &symbols[i]);
        compiler = sharing;
        struct text stamped = build(&target, schedule, COMPILE_OBJECT, &symbols[i]);
        cr_expect(stamped.length == fresh.length && memcmp(stamped.bytes, fresh.bytes, fresh.length) == 0, "%s",
                  schedule);
        cr_expect(i == 0 || strcmp(symbols[i], symbols[i - 1]) != 0, "%s", schedule);
        expect_right(schedule);
        compiler = plain;
    }
    cr_expect_neq(code_of(base), code_of(arena_format(arena, "%s %s", base, REST[0])));
    compiler_destroy(sharing);
    stencils_destroy(stencils);
}

Test(kernel, tiles_along_two_axes_or_a_named_one_share_their_code)
{
    given("x.T", "x=100x70", NULL);
    const char *small = "block=a0:4+a1:4v tile.a0=8 tile.a1=16",
               *large = "block=a0:4+a1:4v tile.a0=36 tile.a1=24 threads=2";
    cr_expect_eq(code_of(small), code_of(large));
    given("abs(x)", "x=n", "n=5000");
    cr_expect_eq(code_of("block=a0:8v tile.a0=64"), code_of("block=a0:8v tile.a0=1024 threads=4"));
}

Test(kernel, every_choice_of_a_space_changes_the_code)
{
    static const char *const WORKLOADS[][2] = {{"concatenate([x, y], axis=1)", "x=8x5776x6:float16 y=8x2166x6:float16"},
                                               {"softmax(x)", "x=96x1000"},
                                               {"sum(x, axis=0)", "x=500x3000"},
                                               {"a @ b", "a=600x600 b=600x600"}};
    for (int w = 0; w < COUNT_OF(WORKLOADS); w++) {
        given(WORKLOADS[w][0], WORKLOADS[w][1], NULL);
        const struct space *space = space_create(arena, program, &AVX2);
        int *point = ARENA_NEW(arena, int, space->choice_count), kinds = 0;
        struct random random = {1};
        for (int i = 0; i < space->choice_count; i++) {
            bool changes = false;
            for (int attempt = 0; attempt < 20 && !changes; attempt++) {
                const char *before, *after;
                space_sample(space, &random, point);
                build(&AVX2, space_text(arena, space, point), COMPILE_LOOPS, &before);
                space_mutate(space, &random, i, point);
                build(&AVX2, space_text(arena, space, point), COMPILE_LOOPS, &after);
                changes = strcmp(before, after) != 0;
            }
            cr_expect(changes, "%s of %s", space->choices[i].name, WORKLOADS[w][0]);
            kinds |= 1 << space->choices[i].kind;
        }
        cr_expect_eq(kinds, 1 << CHOICE_TILING | 1 << CHOICE_VECTORS | 1 << CHOICE_BUFFERS);
    }
}

Test(kernel, vectors_have_the_width_of_the_target)
{
    given("x + y", "x=1000 y=1000", NULL);
    cr_expect(in_assembly(&SSE2, "block=a0:16v", "addps") && !in_assembly(&SSE2, "block=a0:16v", "ymm"));
    cr_expect(in_assembly(&AVX2, "block=a0:8v", "vaddps") == 1
              && in_assembly(&AVX2, "block=a0:8v width=128", "vaddps") == 2);
    cr_expect(in_assembly(&AVX512, "block=a0:16v", "zmm"));
    cr_expect_not(in_assembly(&AVX512, "block=1", "addps"));
    given("x + y", "x=1003 y=1003", NULL);
    cr_expect(in_assembly(&AVX512, "block=a0:16v", "{%k"), "a tail is masked where that is native");
}

Test(kernel, streaming_and_prefetch_reach_the_machine)
{
    given("x + 1", "x=10000", NULL);
    cr_expect(in_assembly(&AVX2, "block=a0:16v store=stream", "vmovntps"));
    cr_expect(in_assembly(&AVX2, "block=a0:16v store=stream", "sfence"));
    cr_expect(in_assembly(&AVX2, "block=a0:16v prefetch=512", "prefetcht0"));
    cr_expect_not(in_assembly(&AVX2, "block=a0:16v", "movnt") || in_assembly(&AVX2, "block=a0:16v", "prefetch"));
    expect_right("block=a0:16v store=stream prefetch=512 threads=3 tile.a0=1000");
    expect_right("block=a0:4v store=aligned");
    given("x[:, 0]", "x=10000x100", NULL);
    cr_expect(in_loops("block=a0:8v prefetch=256", "prefetch") && !in_loops("block=a0:8v", "prefetch"));
}

Test(kernel, accumulators_are_independent)
{
    given("sum(x)", "x=1024", NULL);
    cr_expect_eq(in_loops("block=a0:32v", "f32x8 = 0.0"), 1);
    cr_expect_eq(in_loops("block=a0:32v accumulators=4", "f32x8 = 0.0"), 4);
    expect_right("block=a0:32v accumulators=4 threads=4 split=4");
}

Test(kernel, a_kept_value_is_computed_once)
{
    given("r = sqrt(x); r - sum(r, axis=1, keepdims=True)", "x=8x64", NULL);
    cr_expect_eq(in_loops("block=a1:8v", "sqrt("), 2);
    cr_expect_eq(in_loops("block=a1:8v keep.v0=tile", "sqrt("), 1);
    cr_expect(in_loops("block=a1:8v keep.v0=whole", "[scratch") && !in_loops("block=a1:8v keep.v0=tile", "[scratch"));
    expect_right("block=a1:8v keep.v0=whole threads=2");
    expect_right("block=a0:3+a1:8v keep.v0=tile threads=4 split=2");
}

Test(kernel, a_softmax_spreads_nan_through_its_sum_alone)
{
    given("softmax(x), log_softmax(x)", "x=64x40", NULL);
    cr_expect_not(in_loops("block=a1:8v", "unordered"));
    expect_right("block=a1:32v width=512");
    given("exp(x - max(x, axis=1, keepdims=True)), softmax(x)", "x=64x40:float64", NULL);
    cr_expect(in_loops("block=a1:8v", "unordered"));
    expect_right("block=a1:8v");
}

Test(kernel, extremes_of_halves_are_found_without_widening_them)
{
    given("max(x, 1), min(x, 1)", "x=37x81:float16", NULL);
    cr_expect_not(in_assembly(&AVX2, "block=a1:16v", "cvtph2ps"));
    expect_right("block=a0:8+a1:32v");
    expect_right("block=a0:8v+a1:3 threads=2 split=3");
    given("x / max(abs(x), 1, keepdims=True), min(astype(x, float64), 0)", "x=n,40:bfloat16", "n=19");
    expect_right("block=a0:2+a1:16v threads=2");
    given("sum(exp(x - max(x, 1, keepdims=True)), 1)", "x=8x64:float16", NULL);
    cr_expect_not(in_assembly(&AVX2, "block=a1:8v", "pmaxsw"));
}

Test(kernel, a_maximum_takes_two_instructions_where_they_have_masks)
{
    given("max(x, 0)", "x=64x16", NULL);
    cr_expect_eq(in_assembly(&AVX512, "block=a1:16v", "{%k"), 1);
    cr_expect_not(in_assembly(&AVX512, "block=a1:16v", "vpmovm2d"));
    expect_right("block=a1:16v");
}

Test(kernel, a_product_is_not_fused_with_its_maximum)
{
    given("t = x * 1e12; (t - max(t, axis=1, keepdims=True))[:, :5]", "x=4x16", NULL);
    cr_expect_not(in_loops("block=1", "fma("));
    given("x * 1e12 - y", "x=4x16 y=4x1", NULL);
    cr_expect(in_loops("block=1", "fma("));
}

Test(kernel, a_transpose_moves_whole_vectors)
{
    given("x.T", "x=64x64", NULL);
    cr_expect_eq(in_loops("block=a0:8+a1:8v", "f32x8[out0"), 8);
    cr_expect_eq(in_loops("block=a0:8+a1:8v", "f32x4[x0"), 16);
    cr_expect_eq(in_loops("block=a0:8+a1:8v", "shuffle("), 8 + 16, "8 joins, and two rounds of butterflies");
    for (int type = DTYPE_INT8; type <= DTYPE_INT64; type++) {
        given("x.T", arena_format(arena, "x=37x53:%s", dtype_name((enum dtype)type)), NULL);
        expect_right("block=a0:16+a1:16v tile.a0=16 tile.a1=32 inner=a0");
        expect_right("block=a0:16v+a1:16 store=stream");
    }
}

Test(kernel, a_short_axis_fills_the_vectors)
{
    given("concatenate([x, y], axis=1)", "x=64x3 y=64x1", NULL);
    cr_expect_eq(in_loops("block=a0:8v+a1:4", "f32x8[out0"), 4);
    cr_expect_eq(in_loops("block=a0:8v+a1:4", "f32[x"), 0);
    expect_right("block=a0:8v+a1:4");
    given("argmax(x, axis=1), x * max(x, axis=1, keepdims=True)", "x=37x21", NULL);
    expect_right("block=a0:8v+a1:21 accumulators=2");
    expect_right("block=a0:8v+a1:21v");
}

Test(kernel, argmax_takes_the_first_in_any_block)
{
    given("argmax(x.T), argmin(x.T)", "x=19x23:int8", NULL);
    expect_right("block=a0:4+a1:8v tile.a1=8");
    expect_right("block=a0:8v+a1:3 threads=3 split=3");
}

Test(kernel, zero_over_zero_in_an_unused_lane_stays_out_of_the_sum)
{
    given("sum((y + x) / x, 0)", "x=4x7:float64 y=4x1:float64", NULL);
    expect_right("block=a0:3v tile.a0=3");
    given("sum((y + x) / x, 0), sum(y // x, 0), sum(y % x, 0)", "x=9x7 y=9x1", NULL);
    expect_right("block=a0:7v tile.a0=7");
    expect_right("block=a0:4v tile.a0=4");
}

Test(kernel, a_long_sum_is_a_sum_of_short_ones)
{
    given("sum(x)", "x=100000", NULL);
    cr_expect(in_loops("block=1", "[local"), "partial sums");
    given("sum(x)", "x=5000000", NULL);
    cr_expect(in_loops("block=1", "f64[local"), "so many that they are wider");
}

Test(kernel, the_parts_of_a_split_are_merged_in_a_loop)
{
    given("sum(x, 0), argmax(x, 0), any(x > 1, 0), max(x, 0)", "x=300x13", NULL);
    cr_expect_eq(in_loops("block=a1:8v threads=2 split=100", "\n"), in_loops("block=a1:8v threads=2 split=10", "\n"));
    expect_right("block=a1:8v threads=2 split=100");
    expect_right("block=a0:8v+a1:3 threads=2 split=7");
}

Test(kernel, named_sizes_may_be_anything)
{
    static const int64_t SIZES[][2] = {{0, 0}, {0, 9}, {1, 1}, {7, 33}, {300, 2}, {2, 700}, {-1, 3}, {INT64_MAX, 2}};
    given("softmax(concatenate([x, x[:, ::2]], axis=1)), sum(x, axis=0), x.T @ x", "x=n,m", "n=3 m=5");
    struct target target = this_machine();
    const struct space *space = space_create(arena, program, &target);
    for (int i = 0; i < COUNT_OF(SIZES); i++)
        expect_right_at(space_text(arena, space, space->default_point), SIZES[i]);
}

Test(kernel, rows_and_columns_are_reduced_in_one_pass)
{
    given("sum(x, axis=1), mean(x, axis=0), max(x)", "x=37x50", NULL);
    cr_expect_eq(in_loops("block=1", "[x0"), 1);
    expect_right("block=a0:4+a1:16v threads=3");
    expect_right("block=a0:8v+a1:3 threads=4 split=2");
    expect_right("block=a0:2v+a1:6v");
}

static void given_pieces(int count, const char *rows, const char *dims)
{
    struct text expr = {.arena = arena}, inputs = {.arena = arena};
    text_printf(&expr, "concatenate([");
    for (int i = 0; i < count; i++) {
        text_printf(&expr, "x%d * 2, ", i);
        text_printf(&inputs, "x%d=3,%d,%s ", i, 1 + i % 7 * 5, rows);
    }
    text_printf(&expr, "], axis=1)");
    given(expr.bytes, inputs.bytes, dims);
}

Test(kernel, many_like_pieces_are_one_loop)
{
    given_pieces(20, "2", NULL);
    int loops = in_loops("block=a2:16v", "for ");
    expect_right("block=a2:16v tile.a2=64 threads=2 store=stream");
    given_pieces(1000, "2", NULL);
    cr_expect_eq(in_loops("block=a2:16v", "for "), loops);
    given_pieces(200, "n", "n=3");
    loops = in_loops("block=a2:16v", "for ");
    given_pieces(20, "n", "n=3");
    cr_expect_eq(in_loops("block=a2:16v", "for "), loops);
    expect_right_at("block=a0:2+a2:8v", (int64_t[]){5});
}

Test(kernel, unrelated_results_share_a_phase)
{
    given("x + 1, sum(y, axis=0)", "x=100 y=7x9", NULL);
    struct loaded *loaded = load("v1: threads=2; out0: threads=2");
    struct tensortune_needs needs;
    cr_assert_eq(loader_code(loaded)->plan(NULL, &needs), TENSORTUNE_OK);
    cr_expect(needs.phases == 1 && needs.threads == 2 && loader_code(loaded)->chunks(NULL, 0) == 4);
    loader_unload(loaded);
}

Test(kernel, take_reports_an_index_out_of_range)
{
    given("take(w, i, axis=0)", "w=4x2 i=3:int32", NULL);
    struct loaded *loaded = load("block=a0:4v");
    float table[8] = {0, 1, 2, 3, 4, 5, 6, 7}, out[6];
    int32_t picks[3] = {-4, 3, -1};
    void *tensors[] = {table, picks, out};
    cr_expect_eq(loader_code(loaded)->run(tensors, NULL, NULL, NULL, 0, 0), TENSORTUNE_OK);
    cr_expect(out[0] == 0 && out[3] == 7 && out[4] == 6);
    for (int i = 0; i < 3; i++) {
        picks[2] = (int32_t[]){4, -5, INT32_MIN}[i];
        cr_expect_eq(loader_code(loaded)->run(tensors, NULL, NULL, NULL, 0, 0), TENSORTUNE_BAD_INDEX);
    }
    loader_unload(loaded);
}
