#include "tuner/report/digest.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "tests/support/fixture/fixture.h"
#include "tuner/report/influence.h"

enum { TRIALS = 600, CHOICES = 3 };

static struct random draws = {7};
static int values[TRIALS][CHOICES];
static double times[TRIALS];

TestSuite(influence, .init = fixture_begin, .fini = fixture_end);
TestSuite(digest, .init = fixture_begin, .fini = fixture_end);

static int draw(int count)
{
    return (int)(random_next(&draws) % (uint64_t)count);
}

static double noise(void)
{
    return exp((draw(1000) + draw(1000)) / 10000.0);
}

static bool measure(int count, int a, int b, int c, struct influences *found)
{
    return influence_measure(arena, &(struct observations){count, CHOICES, (int[]){a, b, c}, values[0], times}, found);
}

Test(influence, recovers_each_values_effect_and_each_choices_share)
{
    for (int i = 0; i < TRIALS; i++) {
        values[i][0] = i % 2;
        values[i][1] = i / 2 % 2;
        values[i][2] = draw(40);
        times[i] = (values[i][0] ? 1 : 4) * (values[i][1] ? 2 : 1) * noise();
    }
    struct influences found;
    cr_assert(measure(TRIALS, 2, 2, 40, &found));
    /* The effects on the logarithm are as 2 to 1, and so their variances as 4 to 1. */
    cr_expect_float_eq(found.choices[0].share, 0.8, 0.08);
    cr_expect_float_eq(found.choices[1].share, 0.2, 0.03);
    cr_expect_float_eq(found.choices[0].factors[0], 4, 0.05);
    cr_expect_float_eq(found.choices[1].factors[1], 2, 0.03);
    cr_expect(found.choices[0].factors[1] == 1 && found.explained > 0.99);
    cr_expect(found.choices[0].is_clear && found.choices[1].is_clear && !found.choices[2].is_clear);
}

Test(influence, gives_no_credit_for_keeping_good_company)
{
    for (int i = 0; i < TRIALS; i++) {
        values[i][0] = draw(2);
        values[i][1] = draw(10) ? values[i][0] : 1 - values[i][0];
        times[i] = (1 + values[i][0]) * noise();
    }
    struct influences found;
    cr_assert(measure(TRIALS, 2, 2, 1, &found));
    cr_expect(found.choices[0].is_clear && found.choices[1].was_examined && !found.choices[1].is_clear);
    cr_expect_not(found.choices[2].was_examined);

    for (int i = 0; i < TRIALS; i++)
        values[i][1] = values[i][0];
    cr_assert(measure(TRIALS, 2, 2, 1, &found));
    cr_expect(!found.choices[0].is_clear && !found.choices[1].is_clear && found.explained > 0.9);
}

Test(influence, finds_an_effect_in_noise_about_once_in_a_hundred)
{
    enum { ROUNDS = 1000, FEW = 50 };
    int clear = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < FEW; i++) {
            memcpy(values[i], (int[]){draw(2), draw(5), draw(16)}, sizeof values[i]);
            times[i] = noise();
        }
        struct influences found;
        cr_assert(measure(FEW, 2, 5, 16, &found));
        for (int choice = 0; choice < CHOICES; choice++)
            clear += found.choices[choice].is_clear;
    }
    cr_expect(clear > 10 && clear < 60, "%d of %d", clear, CHOICES * ROUNDS);
}

Test(influence, says_nothing_of_too_few_trials_or_of_equal_times)
{
    struct influences found;
    for (int i = 0; i < TRIALS; i++) {
        values[i][0] = i % 25;
        times[i] = i < 30 ? noise() : 1;
    }
    cr_expect_not(measure(0, 25, 1, 1, &found) || measure(30, 25, 1, 1, &found));
    for (int i = 0; i < 30; i++)
        times[i] = 1;
    cr_expect_not(measure(TRIALS, 25, 1, 1, &found));
}

static void expect_json(json_t *digest, const char *member, const char *wanted)
{
    char *text = json_dumps(json_object_get(digest, member), JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
    cr_expect_str_eq(text, wanted, "%s is %s", member, text);
    free(text);
}

Test(digest, follows_the_best_so_far_and_groups_like_failures)
{
    static const struct db_trial trials[] = {
        {"a", .status = "crashed", .reason = "signal 11"},
        {"b", .status = "ok", .time_us = 8},
        {"c", .status = "ok", .time_us = 16},
        {"d", .status = "wrong", .reason = "element 12 is -0.5"},
        {"e", .status = "ok", .time_us = 4.1},
        {"f", .status = "ok", .emulated = true, .emulated_us = 1},
        {"g", .status = "wrong", .reason = "element 3 is 7"},
        {"h", .status = "ok", .time_us = 4},
    };
    struct db_trials history = {trials, COUNT_OF(trials)};
    json_t *parts[] = {digest_convergence(history), digest_spread(arena, history), digest_failures(arena, history)};
    expect_json(parts[0], "steps", "[[2,8.0],[5,4.1],[8,4.0]]");
    expect_json(parts[0], "nearTrial", "5");
    expect_json(parts[1], "median", "6.05");
    expect_json(parts[1], "near", "2");
    expect_json(parts[2], "count", "3");
    expect_json(json_array_get(json_object_get(parts[2], "reasons"), 0), "count", "2");
    expect_json(json_array_get(json_object_get(parts[2], "reasons"), 0), "schedule", "\"d\"");
    for (int i = 0; i < COUNT_OF(parts); i++)
        json_decref(parts[i]);
}

Test(digest, never_folds_the_dials)
{
    struct text listing = {.arena = arena};
    text_printf(&listing, "dials a = 1\ndials b = 2\n\nfunction f():\n");
    for (int i = 0; i < 200; i++)
        text_printf(&listing, "  for i in 0..a:\n    s\n    t\n");
    cr_expect(strstr(digest_loops(arena, listing.bytes), "dials a = 1\ndials b = 2\n"));
}

Test(digest, folds_straight_runs_and_keeps_the_loops)
{
    struct text listing = {.arena = arena};
    text_printf(&listing, "for a in 0..4:\n");
    for (int i = 0; i < 500; i++)
        text_printf(&listing, "  s%d\n", i);
    text_printf(&listing, "  for b in 0..9:\n    t\nreturn\n\nexport plan():\n  return\n");
    cr_expect_str_eq(
        digest_loops(arena, listing.bytes),
        "for a in 0..4:\n  s0\n  s1\n  s2\n  s3\n  s4\n  # ... 492 more statements\n  s497\n  s498\n  s499\n"
        "  for b in 0..9:\n    t\nreturn\n");
}
