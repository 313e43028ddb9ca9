/* Which stored shapes count as near. */
#include "tuner/records.h"

#include <criterion/criterion.h>

#include "ops/workload.h"
#include "tests/support/fixture/fixture.h"

TestSuite(records, .init = fixture_begin, .fini = fixture_end);

static const struct target TARGET = {ARCH_X86_64, LEVEL_X86_V3, "x86-64-v3", 2, 0};

static bool are_near(const char *expression, const char *inputs, const char *other_inputs)
{
    const struct graph *graph = graph_parse(arena, expression, inputs, NULL, &error);
    const struct graph *other = graph_parse(arena, expression, other_inputs, NULL, &error);
    const struct program *program = graph && other ? lower_graph_for_cpu(arena, graph, &error) : NULL;
    cr_assert_not_null(program, "%s", error.message);
    struct db_key key = records_key(arena, graph, &TARGET, false),
                  other_key = records_key(arena, other, &TARGET, false);
    return records_are_near(&key, &other_key, space_create(arena, program, &TARGET));
}

Test(records, another_shape_is_near_within_three_doublings)
{
    cr_expect(are_near("sum(x, 1)", "x=1000x1000", "x=1024x4096"));
    cr_expect_not(are_near("sum(x, 1)", "x=1000x1000", "x=4000x3000"));
    cr_expect_not(are_near("sum(x, 1)", "x=1000x1000", "x=1000x1000"));
}

Test(records, transposes_are_near_only_if_their_rows_crowd_l1_alike)
{
    cr_expect(are_near("transpose(x)", "x=1000x1000", "x=896x1100"));
    cr_expect(are_near("transpose(x)", "x=1024x768", "x=3072x1280"));
    cr_expect(are_near("transpose(x)", "x=4096x100", "x=8192x100"));
    cr_expect_not(are_near("transpose(x)", "x=1000x1000", "x=1024x768"));
    cr_expect_not(are_near("abs(transpose(x))", "x=512x512", "x=640x384"));
}
