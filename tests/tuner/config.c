#include "tuner/config/config.h"

#include <criterion/criterion.h>
#include <string.h>

#include "base/integer.h"
#include "base/map.h"
#include "codegen/export/names.h"
#include "lower/lower.h"
#include "tests/support/fixture/fixture.h"
#include "tests/support/shell/shell.h"

static struct options flags;
static const struct target host = {.arch = ARCH_X86_64, .level = LEVEL_X86_V3, .threads = 4};

static void set_up(void)
{
    shell_enter();
    fixture_begin();
}

static void tear_down(void)
{
    fixture_end();
    shell_leave();
}

TestSuite(config, .init = set_up, .fini = tear_down);

static const char sample[] = "defaults: {dtype: float16, time: 10s}\n"
                             "workloads:\n"
                             "  - {name: heads, op: concat, shapes: [8x36x6, 8x21x6], axis: 1}\n"
                             "  - name: rms\n"
                             "    expr: x * rsqrt(mean(x * x, axis=-1, keepdims=True) + 1e-6) * g\n"
                             "    inputs: {x: \"n,64\", g: 64}\n"
                             "    dims: {n: [1, 64]}\n"
                             "    time: 1m30s\n"
                             "    weight: 32  # calls\n";

static struct requests read_file(const char *path)
{
    struct requests requests;
    cr_assert(config_read(arena, path, &flags, &host, &requests, &error), "%s", error.message);
    return requests;
}

static struct requests read_text(const char *text)
{
    shell_write("c.yaml", text);
    return read_file("c.yaml");
}

static const char *summary(struct requests requests)
{
    struct text text = {.arena = arena};
    for (const struct request *request = requests.items; request < requests.items + requests.count; request++)
        for (int i = 0; i < request->graph_count; i++)
            text_printf(&text, "%s %g %g %s\n", request->name, request->weight, request->settings.seconds,
                        request->graphs[i]->key);
    return text_string(&text);
}

static void expect_error(const char *text, const char *message)
{
    struct requests requests;
    shell_write("c.yaml", text);
    cr_assert_not(config_read(arena, "c.yaml", &flags, &host, &requests, &error), "%s", text);
    cr_expect(error.kind == ERROR_INPUT && strstr(error.message, message), "%s\nwanted: %s", error.message, message);
}

Test(config, reads_workloads_over_defaults)
{
    struct requests requests = read_text(sample);
    cr_assert_eq(requests.count, 2);
    const struct request *heads = &requests.items[0];
    const struct request *rms = &requests.items[1];
    cr_expect(strcmp(heads->name, "heads") == 0 && heads->weight == 1 && heads->settings.seconds == 10);
    cr_expect(strstr(heads->graphs[0]->signature, "-> float16[8, 57, 6]"), "%s", heads->graphs[0]->signature);
    cr_expect(heads->settings.targets[0].threads == 4 && !heads->settings.threads_given);
    cr_expect(rms->weight == 32 && rms->settings.seconds == 90 && strcmp(rms->origin, "c.yaml:4") == 0);
    cr_assert_eq(rms->graph_count, 2);
    cr_expect(rms->graphs[0]->tuned[0] == 1 && rms->graphs[1]->tuned[0] == 64);
}

Test(config, flags_win)
{
    options_add(arena, &flags, OPTION_TIME, "250ms");
    options_add(arena, &flags, OPTION_DTYPE, "float64");
    options_add(arena, &flags, OPTION_DIM, "n=7");
    const struct request *rms = &read_text(sample).items[1];
    cr_expect(rms->settings.seconds == 0.25 && rms->graph_count == 1 && rms->graphs[0]->tuned[0] == 7);
    cr_expect_eq(rms->graphs[0]->inputs[0].node->type, DTYPE_FLOAT64);
    options_add(arena, &flags, OPTION_DIM, "q=7");
    expect_error(sample, "--dim q=7: no workload in c.yaml");
    options_add(arena, &flags, OPTION_OP, "abs");
    expect_error(sample, "--op describes one workload");
}

Test(config, a_workload_inherits_only_what_it_can_use)
{
    struct requests requests = read_text("defaults: {op: sum, axis: 0, dims: {n: [2, 3], m: 5}}\n"
                                         "workloads:\n"
                                         "  - {shapes: ['n,m'], dims: {m: 9}}\n"
                                         "  - {expr: -x, inputs: {x: 4}}\n");
    cr_expect(requests.items[0].graph_count == 2 && requests.items[0].graphs[0]->tuned[1] == 9);
    cr_expect_eq(requests.items[1].graph_count, 1);
}

Test(config, errors_have_the_file_and_the_line)
{
    static const struct {
        const char *text, *message;
    } cases[] = {
        {"", "c.yaml:1: the file is empty"},
        {"defaults: {}\n", "c.yaml:1: the file has no 'workloads'"},
        {"workloads: []\n", "c.yaml:1: expected a list of workloads"},
        {"\nworkload: []\n", "c.yaml:2: unknown key 'workload'"},
        {"workloads:\n- op: abs\n  shaeps: [4]\n", "c.yaml:3: unknown key 'shaeps'; did you mean 'shapes'?"},
        {"workloads:\n- op: abs\n  op: sum\n", "c.yaml:3: 'op' was already given on line 2"},
        {"workloads:\n- shape: 4\n  shapes: [4]\n", "c.yaml:3: 'shapes' was already given at c.yaml:2"},
        {"workloads:\n- {op: abs, shapes: [4]}\n- {op: sum, shapes: [4], axis: 3}\n", "c.yaml:3: "},
        {"workloads:\n- op: abs\n  shapes: [4]\n  time: soon\n", "c.yaml:4: time: expected a duration"},
        {"defaults:\n  threads: 0\nworkloads: [{op: abs, shapes: [4], threads: 1}]\n", "c.yaml:2: threads: expected"},
        {"workloads:\n- {op: abs, shapes: [4], weight: -1}\n", "c.yaml:2: weight: expected a number"},
        {"workloads:\n- {op: sum, shapes: [4], keepdims: maybe}\n", "'keepdims' is true or false"},
        {"workloads:\n- {op: [abs], shapes: [4]}\n", "'op' takes one value"},
        {"workloads:\n- {op: abs, shapes: [4], db: a.db}\n", "give --db on the command line"},
        {"workloads:\n- {expr: -x, inputs: {x: n,4}}\n",
         "c.yaml:2: '4' has no value; give it one, or remove it; inside { }, quote"},
        {"workloads:\n- {name: a, op: abs, shapes: [4]}\n- {name: a}\n", "c.yaml:3: name: 'a' is already taken"},
        {"workloads:\n- {op: abs, shapes: [4], worker-cmd: x}\n", "give --worker-cmd on the command line"},
        {"defaults: {slurm: true}\nworkloads: []\n", "c.yaml:1: give --slurm on the command line"},
        {"workloads:\n- {op: abs, shapes: [4], total-time: 1m}\n", "c.yaml:2: 'total-time' is for the whole campaign"},
        {"workloads:\n- op: abs\n  swep: {}\n", "c.yaml:3: unknown key 'swep'; did you mean 'sweep'?"},
        {"workloads:\n- op: abs\n  sweep: 4\n", "c.yaml:3: a sweep is a map of lists"},
        {"workloads:\n- op: abs\n  sweep:\n    dtype: f16\n", "c.yaml:4: in a sweep, 'dtype' takes a list"},
        {"workloads:\n- shapes: [4]\n  sweep: {shape: [5]}\n", "c.yaml:3: 'shape' was already given at c.yaml:2"},
        {"workloads:\n- sweep:\n  - {sweep: {}}\n", "c.yaml:3: a workload has one sweep"},
        {"workloads:\n- {name: s, op: sum, axis: 1, sweep: {shapes: [4x4, 4]}}\n", "c.yaml:2 (s_4): "},
        {"workloads:\n- op: abs\n  shapes: [4]\n  sweep:\n    threads:\n    - 1\n    - 0\n", "c.yaml:7: threads: "},
        {"workloads:\n- {op: abs\n- x\n", "not valid YAML"},
        {"workloads:\n\t- x\n", "the line has a tab"},
        {"workloads: &loop [*loop]\n", "no anchor &loop is complete"},
        {"workloads: []\n---\nworkloads: []\n", "c.yaml:3: a second document"},
        {"workloads:\n- name: caf\xe9\n- x\n", "save the file as UTF-8"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        expect_error(cases[i].text, cases[i].message);
}

Test(config, a_bad_part_of_a_workload_is_reported_at_its_key)
{
    static const struct {
        const char *others, *bad;
    } cases[] = {
        {"shapes: [4]", "op: summ"},
        {"shapes: [4]", "expr: sum(x"},
        {"shapes: [4]", "expr: sum(x, axis=3)"},
        {"op: abs", "shapes: [4x-]"},
        {"op: add", "shapes: [4]"},
        {"op: abs, shapes: [4]", "dtype: flot"},
        {"op: abs, shapes: [4]", "sweep: {dtype: [f16, flot]}"},
        {"op: abs, shapes: [4]", "dims: {n: 3}"},
        {"op: abs, shapes: [n]", "dims: {n: many}"},
        {"op: abs, shapes: [4]", "keepdims: true"},
        {"op: sum, shapes: [4]", "axis: 5"},
        {"op: sum, shapes: [4]", "axis: x"},
        {"op: softmax, shapes: [4x4]", "axis: [0, 1]"},
        {"op: concat_ad, shapes: [4, 4]", "wrt: 2"},
        {"op: collapse_sum, shapes: [4x4]", "to: 3"},
        {"op: transpose, shapes: [4x4]", "perm: [0]"},
        {"op: rms_norm, shapes: [4x4, 4]", "eps: tiny"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_format(arena, "workloads:\n- <<: {%s}\n  %s\n", cases[i].others, cases[i].bad);
        expect_error(text, "c.yaml:3: ");
        expect_error(text, "The workload starts at c.yaml:2");
    }
    expect_error("defaults: {dtype: flot}\nworkloads:\n- {op: abs, shapes: [4]}\n", "c.yaml:1: unknown type");
}

static void expect_names(const char *text, const char *wanted)
{
    struct requests requests = read_text(text);
    struct text names = {.arena = arena};
    for (int i = 0; i < requests.count; i++) {
        text_printf(&names, "%s%s", i ? " " : "", requests.items[i].name);
        cr_expect(names_check_function(arena, requests.items[i].name, "kernels", &error), "%s", error.message);
    }
    cr_expect_str_eq(text_string(&names), wanted, "%s", text_string(&names));
}

Test(config, a_sweep_is_the_workloads_written_out)
{
    const char *swept = summary(read_text("defaults: {sweep: {dtype: [f16, int8]}}\nworkloads:\n"
                                          "- {name: a, op: abs, weight: 3, sweep: {shapes: [4x5, [[6, 7]]]}}\n"
                                          "- name: b\n  op: sum\n  dtype: bool\n  weight: 2\n  note: any text\n"
                                          "  sweep: [{shapes: 9, weight: 5}, {name: rows, shapes: 2x9, axis: 1}]\n"));
    const char *plain = summary(read_text("- {name: a_4x5_f16, op: abs, weight: 3, shapes: 4x5, dtype: f16}\n"
                                          "- {name: a_4x5_int8, op: abs, weight: 3, shapes: 4x5, dtype: int8}\n"
                                          "- {name: a_6x7_f16, op: abs, weight: 3, shapes: 6x7, dtype: f16}\n"
                                          "- {name: a_6x7_int8, op: abs, weight: 3, shapes: 6x7, dtype: int8}\n"
                                          "- {name: b_9, op: sum, weight: 5, shapes: 9, dtype: bool}\n"
                                          "- {name: b_rows, op: sum, weight: 2, shapes: 2x9, axis: 1, dtype: bool}\n"));
    cr_expect_str_eq(swept, plain);
}

Test(config, swept_workloads_have_different_names_that_c_allows)
{
    expect_names("- {shapes: 4x5, sweep: {op: [sum, max], axis: [-1, [0, 1]]}}",
                 "tt_sum_axis_m1 tt_sum_axis_0_1 tt_max_axis_m1 tt_max_axis_0_1");
    expect_names("- {name: c, op: concat, sweep: {shapes: [[2x3, 2x3], '4x3,5x3', [2x3, 2x3, 2x3]]}}",
                 "c_2x3 c_4x3_5x3 c_2x3_3");
    expect_names("- {name: e, expr: -x, dims: {n: 2}, sweep: {inputs: [{x: 'n, 8:int8'}, {x: [n, 9]}]}}",
                 "e_nx8_int8 e_nx9");
    expect_names("- {name: f, inputs: {x: 4}, sweep: {expr: [-x, x + 1], target: ['cpu:x86-64-v3']}}",
                 "f_1_cpu_x86_64_v3 f_2_cpu_x86_64_v3");
    expect_names("- {expr: -x, sweep: {inputs: [x=4]}}\n- {expr: x + 1, sweep: {inputs: [x=4]}}",
                 "tt_expr_4 tt_expr_4_2");
    options_add(arena, &flags, OPTION_DTYPE, "int8");
    expect_names("- {name: a, op: abs, sweep: {shapes: [4, 5], dtype: [f16, f32]}}", "a_4_int8 a_5_int8");
}

static double multiply_adds(const struct graph *graph)
{
    double count = 0;
    for (int i = 0; i < graph->node_count; i++) {
        const struct node *node = graph->nodes[i];
        if (node->kind != NODE_MATMUL)
            continue;
        struct shape left = node->operands[0]->shape;
        count += (double)shape_elements_at(node->shape, graph->tuned)
                 * (double)extent_value(left.extents[left.rank - 1], graph->tuned);
    }
    return count;
}

/* Returns the multiply-adds of matrix products in one run of the model. */
static double check_campaign(const char *path)
{
    struct requests requests = read_file(path);
    struct map seen = {.arena = arena};
    double count = 0;
    for (const struct request *request = requests.items; request < requests.items + requests.count; request++) {
        const struct graph *graph = request->graphs[0];
        cr_expect(names_check_function(arena, request->name, "kernels", &error)
                      && lower_graph_for_cpu(arena, graph, &error),
                  "%s: %s", request->origin, error.message);
        void **slot = map_slot(&seen, graph->key, strlen(graph->key));
        cr_expect_null(*slot, "%s repeats a workload", request->origin);
        *slot = &seen;
        count += request->weight * multiply_adds(graph);
    }
    return count;
}

Test(config, the_shipped_campaigns_lower_and_add_up_to_their_models)
{
    cr_assert_str_eq(shell_ok("cd '" SOURCE_DIR "/configs' && echo *"),
                     "bert.yaml core.yaml llama.yaml resnet50.yaml ssd.yaml\n");
    check_campaign(SOURCE_DIR "/configs/core.yaml");
    check_campaign(SOURCE_DIR "/configs/ssd.yaml");
    double tokens = 384;
    double width = 768;
    cr_expect_eq(check_campaign(SOURCE_DIR "/configs/bert.yaml"),
                 12 * tokens * width * (12 * width + 2 * tokens) + width * width);
    cr_expect_float_eq(check_campaign(SOURCE_DIR "/configs/resnet50.yaml"), 4.089e9, 0.001e9);
    /* Of Llama 2 7B's parameters, all but the embedding and the 65 norms' are multiplied once. So is the cache. */
    cr_expect_eq(check_campaign(SOURCE_DIR "/configs/llama.yaml"),
                 6738415616.0 - (32000 + 65) * 4096 + 32 * 2 * 1024 * 4096);
}
