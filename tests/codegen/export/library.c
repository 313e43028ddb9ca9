/* Exported libraries, as the programs that link them see them. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/integer.h"
#include "codegen/export/grid.h"
#include "codegen/export/names.h"
#include "ops/workload.h"
#include "tests/support/shell/shell.h"

TestSuite(library, .init = shell_enter, .fini = shell_leave);

#define PROGRAM "'" SOURCE_DIR "/tests/codegen/export/program'"
#define STRICTLY "-O1 -Wall -Wextra -Wpedantic -Werror -Iout"

Test(library, is_right_at_untuned_sizes_from_c_and_cpp_on_every_cpu)
{
    shell_ok("tune export --config " PROGRAM "/kernels.yaml --out out --shared");
    shell_ok("cc -std=c99 " STRICTLY " " PROGRAM "/program.c out/libkernels.a -pthread -lm -o static && ./static");
    shell_ok("c++ -std=c++11 " STRICTLY " -x c++ " PROGRAM "/program.c -Lout -lkernels -o shared"
             " && LD_LIBRARY_PATH=out ./shared");
    cr_expect_str_empty(shell("ldd static out/libkernels.so | grep -vE ':$|vdso|ld-linux|lib(c|m|pthread)[.]so'").out);
    cr_expect_str_empty(shell("nm -D --defined-only out/libkernels.so"
                              " | grep -vE ' (join|center|accumulate|kernels_(find|table)|tensortune_.*_v[0-9]+)$'")
                            .out);
#ifdef __x86_64__
    shell_ok("for cpu in qemu64 Nehalem Haswell; do qemu-x86_64 -cpu $cpu ./static || exit; done");
#endif

    const char *header = shell_read("out/kernels.h", NULL);
    cr_expect(strstr(header, "int center(const float *x, float *out0, float *out1, int64_t n, int64_t m);"), "%s",
              header);
    cr_expect(strstr(header, "int accumulate(int32_t *new_, const int32_t *out);"), "%s", header);
    cr_expect(strstr(header, "max(x, axis=") && strstr(header, "int16[2, n, 7, m]"), "%s", header);
}

#ifdef __x86_64__
Test(library, is_right_on_aarch64)
{
    shell_ok("tune export --config " PROGRAM "/kernels.yaml --out out --target cpu:aarch64");
    shell_ok("aarch64-linux-gnu-gcc -static " STRICTLY " " PROGRAM "/program.c out/libkernels.a -pthread -lm -o arm"
             " && qemu-aarch64 ./arm");
}

Test(library, without_a_portable_variant_returns_a_status_on_an_older_cpu)
{
    shell_write("main.c",
                "#include \"kernels.h\"\n"
                "int main(void) { float x[64] = {-3}, y[64]; int s = tt_abs(x, y); return s ? s : y[0] != 3; }");
    shell_ok("tune export --op abs --shape 64 --target cpu:x86-64-v3 --no-portable --out out"
             " && cc -Iout main.c out/libkernels.a -pthread");
    cr_expect_eq(shell("qemu-x86_64 -cpu Haswell ./a.out").status, 0);
    cr_expect_eq(shell("qemu-x86_64 -cpu Nehalem ./a.out").status, 4);
    cr_expect_eq(shell("qemu-x86_64 -cpu Haswell,-xsave ./a.out").status, 4, "the system must save the registers");
}
#endif

/* Prints the threads that the process has after a threaded call of each. */
static const char two_libraries[] =
    "#include <stdlib.h>\n"
    "#include \"a/one.h\"\n"
    "#include \"b/two.h\"\n"
    "static float x[1 << 21], y[1 << 21];\n"
    "int main(void) {\n"
    "    tensortune_set_threads(3);\n"
    "    x[9] = -2;\n"
    "    if (first(x, y) || second(y, x) || x[9] != 2) return 1;\n"
    "    if (!one_find(\"first\") || one_find(\"second\") || !two_find(\"second\")) return 2;\n"
    "    return system(\"ls /proc/$PPID/task | wc -l\");\n"
    "}\n";

Test(library, two_with_the_same_kernel_link_together_and_share_a_pool)
{
    shell_ok("tune export --op abs --shape 2097152 --name first --lib one --out a --shared");
    shell_ok("tune export --op abs --shape 2097152 --name second --lib two --out b --shared");
    shell_write("main.c", two_libraries);
    shell_ok("cc -c -Wall -Werror main.c");
    static const char *const pairs[] = {"a/libone.a b/libtwo.a", "a/libone.so b/libtwo.so", "a/libone.a b/libtwo.so",
                                        "a/libone.so b/libtwo.a"};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        cr_expect_str_eq(shell_ok("cc main.o %s -pthread && LD_LIBRARY_PATH=a:b ./a.out", pairs[i]), "3\n", "%s",
                         pairs[i]);
}

Test(library, is_the_same_bytes_whatever_the_folder_and_the_cores)
{
    static const char export[] = "tune export --op sum --shape 2000x500 --axis 1 --shared --out";
    shell_ok("%s one", export);
    shell_ok("mkdir elsewhere && cd elsewhere && taskset -c \"$(taskset -pc $$ | grep -o '[0-9]*$')\" %s deep/two",
             export);
    shell_ok("diff -r one elsewhere/deep/two");
    cr_expect_not(shell_exists("tune.db"));
}

Test(library, a_failure_leaves_the_earlier_export_as_it_was)
{
    shell_ok("CC=false tune export --op abs --shape 8 --out out && cp -r out before");
    struct outcome outcome = shell("CC=false tune export --op abs --shape 9 --out out --shared");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "set CC"), "%s", outcome.err);
    shell_ok("diff -r before out");

    outcome = shell("tune export --op abs --shape 8 --out out/kernels.h/below");
    cr_expect(outcome.status == 2 && strstr(outcome.err, "out/kernels.h"), "%s", outcome.err);
}

Test(library, refuses_bad_requests_and_writes_nothing)
{
    shell_write("twins.yaml", "workloads:\n  - {op: abs, shapes: [8]}\n  - {op: abs, shapes: [9]}\n");
    static const char *const cases[][2] = {
        {"--op abs --shape 8", "--out"},
        {"--op abs --shape 8 --out out --name exp", "C library"},
        {"--op abs --shape 8 --out out --lib ../up", "--lib"},
        {"--op abs --shape 8 --out out --target cpu:x86-64 --target cpu:aarch64", "one architecture"},
        {"--config twins.yaml --out out", "twins.yaml:3: this workload and the one at twins.yaml:2"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = shell("tune export %s", cases[i][0]);
        cr_expect(outcome.status == 2 && strstr(outcome.err, cases[i][1]), "%s: %s", cases[i][0], outcome.err);
    }
    cr_expect_not(shell_exists("out"));
}

Test(names, of_functions_must_be_free_in_c_and_cpp)
{
    static const char *const refused[] = {"",        "2x",     "a-b",        "r\xc3\xa9",      "int",  "class",
                                          "_start",  "abs",    "y1",         "index",          "main", "errno",
                                          "int64_t", "assert", "my_k_table", "tensortune_call"};
    static const char *const allowed[] = {"rms", "softmax", "kernel", "in", "sum", "layer_norm", "Abs", "scale_t"};
    struct arena *arena = arena_create();
    struct error error;
    for (int i = 0; i < COUNT_OF(refused); i++)
        cr_expect(!names_check_function(arena, refused[i], "my-k", &error) && error.kind == ERROR_INPUT, "%s",
                  refused[i]);
    for (int i = 0; i < COUNT_OF(allowed); i++)
        cr_expect(names_check_function(arena, allowed[i], "my-k", &error), "%s", error.message);
    arena_destroy(arena);
}

Test(names, of_parameters_change_only_where_they_must)
{
    struct arena *arena = arena_create();
    struct error error;
    const struct graph *graph = graph_parse(arena, "this + this_ + out", "this=I, this_=1 out=1", "I=2", &error);
    cr_assert(graph, "%s", error.message);
    const char *const *names = names_of_parameters(arena, graph);
    static const char *const expected[] = {"this_", "this__", "out", "out_", "I_"};
    for (int i = 0; i < COUNT_OF(expected); i++)
        cr_expect_str_eq(names[i], expected[i]);
    arena_destroy(arena);
}

Test(grid, gives_each_size_the_nearest_tuned_value_by_ratio)
{
    static const int64_t tuned[][2] = {{4096, 1}, {4096, 0}, {1, 1}, {1, 0}, {64, 1}, {64, 0}};
    struct graph graphs[COUNT_OF(tuned)];
    struct export_variant variants[COUNT_OF(tuned)];
    for (int i = 0; i < COUNT_OF(tuned); i++) {
        graphs[i] = (struct graph){.named_size_count = 2, .tuned = tuned[i]};
        variants[i] = (struct export_variant){.graph = &graphs[i]};
    }
    struct arena *arena = arena_create();
    struct grid grid = grid_of(arena, &(struct export_version){.variants = variants, .variant_count = COUNT_OF(tuned)});
    static const int64_t cases[][3] = {{0, 0, 3}, {8, 1, 2}, {9, 0, 5}, {512, 70, 4}, {513, 0, 1}, {INT64_MAX, 2, 0}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(grid.variants[grid_cell(&grid, cases[i])], cases[i][2], "case %d", i);
    arena_destroy(arena);
}
