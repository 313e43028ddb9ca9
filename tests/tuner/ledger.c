#include "tuner/ledger.h"

#include <criterion/criterion.h>

#include "ops/workload.h"
#include "tests/support/fixture/fixture.h"

static double stored_limit_us(double limit_us, bool is_doubtful, double time_us)
{
    struct ledger ledger = {.tally = {.limit_seconds = limit_us / 1e6, .limit_is_doubtful = is_doubtful}};
    return ledger_winner(&ledger, &(struct db_trial){.time_us = time_us}, 0).limit_us;
}

Test(ledger, a_kernel_that_beats_the_limit_becomes_it)
{
    cr_expect_float_eq(stored_limit_us(10, false, 20), 10, 1e-9);
    cr_expect_float_eq(stored_limit_us(10, false, 9), 9, 1e-9);
}

Test(ledger, a_limit_from_a_busy_machine_is_dropped_once_beaten)
{
    cr_expect_float_eq(stored_limit_us(10, true, 20), 10, 1e-9);
    cr_expect_eq(stored_limit_us(10, true, 9), 0);
}

static struct ledger open_ledger(void)
{
    const struct target target = {ARCH_X86_64, LEVEL_X86_V3, "x86-64-v3", 2, 0};
    const struct graph *graph = graph_parse(arena, "sum(x, 1)", "x=512x512", NULL, &error);
    const struct space *space = space_create(arena, lower_graph_for(arena, graph, &target, &error), &target);
    return (struct ledger){.default_schedule = "", .lender = search_create(arena, space, "random", 0)};
}

static struct probe *enter_timed(struct ledger *ledger, const char *schedule, double timing, double pace)
{
    struct entry *entry = entry_create(schedule);
    struct probe *probe = entry->probe = search_next(ledger->lender);
    probe->least_timing = entry->trial.timing.seconds = timing;
    probe->seconds = timing / pace;
    ledger_enter(ledger, entry);
    return probe;
}

Test(ledger, the_kernel_with_the_least_timing_is_a_finalist_however_a_spell_flatters_others, .init = fixture_begin,
     .fini = fixture_end)
{
    struct ledger ledger = open_ledger();
    enter_timed(&ledger, "fast", 8, 1);
    enter_timed(&ledger, "slow", 12, 1);
    for (int i = 0; i < 2 * SEARCH_LEADERS; i++)
        enter_timed(&ledger, "flattered", 13, 2.5);
    struct entry *finalists[4];
    cr_assert_eq(ledger_list_finalists(&ledger, 4, finalists), 4);
    cr_expect_str_eq(finalists[2]->schedule, "flattered");
    cr_expect_str_eq(finalists[3]->schedule, "fast");
    ledger_close(&ledger);
}

Test(ledger, keeps_the_yardsticks_however_many_pass_them, .init = fixture_begin, .fini = fixture_end)
{
    struct ledger ledger = open_ledger();
    struct probe *near = enter_timed(&ledger, "near", 12, 1), *other = enter_timed(&ledger, "other", 11, 1);
    struct probe *first = enter_timed(&ledger, "first", 13, 1);
    near->is_precedent = first->is_first = true;
    for (int i = 0; i < SEARCH_LEADERS; i++)
        enter_timed(&ledger, "fast", 8, 1);
    cr_expect(ledger_find_leader(&ledger, near) && ledger_find_leader(&ledger, first));
    cr_expect_null(ledger_find_leader(&ledger, other));
    ledger_close(&ledger);
}
