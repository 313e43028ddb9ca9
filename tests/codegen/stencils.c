#include "codegen/stencils.h"

#include <criterion/criterion.h>

#include "tests/support/fixture/fixture.h"

TestSuite(stencils, .init = fixture_begin, .fini = fixture_end);

static bool has(struct stencils *stencils, uint64_t code)
{
    return stencils_find(stencils, code, &(struct text){.arena = arena});
}

Test(stencils, give_back_a_copy_of_each_object)
{
    struct stencils *stencils = stencils_create();
    char object[] = "first";
    stencils_add(stencils, 1, object, 5);
    object[0] = 'w';
    stencils_add(stencils, 2, object, 3);
    struct text text = {.arena = arena};
    cr_expect(stencils_find(stencils, 2, &text) && stencils_find(stencils, 1, &text));
    cr_expect_not(stencils_find(stencils, 3, &text));
    cr_expect_str_eq(text_string(&text), "wirfirst");
    stencils_destroy(stencils);
}

Test(stencils, forget_the_oldest_when_they_are_many_or_large)
{
    enum { MANY = 2000, LARGE = 6 << 20 };
    struct stencils *stencils = stencils_create();
    for (uint64_t code = 0; code < MANY; code++)
        stencils_add(stencils, code, "x", 1);
    cr_expect(!has(stencils, 0) && has(stencils, MANY - 100) && has(stencils, MANY - 1));
    const char *large = arena_alloc(arena, 3, LARGE);
    for (uint64_t code = 0; code < 3; code++)
        stencils_add(stencils, code, large, LARGE);
    stencils_add(stencils, 3, large, 3 * (size_t)LARGE);
    cr_expect(!has(stencils, 0) && has(stencils, 1) && has(stencils, 2) && !has(stencils, 3));
    stencils_destroy(stencils);
}
