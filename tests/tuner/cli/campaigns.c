/* Campaigns of several runs, workloads or workers, through the real `tune` program. */
#include <criterion/criterion.h>
#include <sqlite3.h>
#include <string.h>

#include "tests/support/shell/shell.h"

TestSuite(campaigns, .init = shell_enter, .fini = shell_leave);

#define SUM "--op sum --shape 64x333 --axis 1"

static double query_number(const char *query)
{
    sqlite3 *sqlite = NULL;
    sqlite3_stmt *statement = NULL;
    sqlite3_open_v2("tune.db", &sqlite, SQLITE_OPEN_READONLY, NULL);
    cr_assert_eq(sqlite3_prepare_v2(sqlite, query, -1, &statement, NULL), SQLITE_OK, "%s", sqlite3_errmsg(sqlite));
    cr_assert_eq(sqlite3_step(statement), SQLITE_ROW, "%s", query);
    double number = sqlite3_column_double(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(sqlite);
    return number;
}

/* Whether a line of --json has these members, among others. */
static bool has(const char *out, int line, const char *members)
{
    json_t *wanted = shell_json(members, 0);
    json_t *object = shell_json(out, line);
    cr_assert(wanted && object, "%s in %s", members, out);
    for (void *at = json_object_iter(wanted); at; at = json_object_iter_next(wanted, at))
        if (!json_equal(json_object_iter_value(at), json_object_get(object, json_object_iter_key(at))))
            return false;
    return true;
}

static void expect_no_repeats(void)
{
    cr_expect_eq(query_number("SELECT count(*) FROM (SELECT 1 FROM trials GROUP BY record_id, kernel_hash"
                              " HAVING count(*) > 1)"),
                 0);
}

Test(campaigns, resuming_counts_earlier_trials_and_then_skips)
{
    shell_ok("tune " SUM " --trials 3");
    const char *out = shell_ok("tune " SUM " --trials 8 --resume --json");
    cr_expect(has(out, 0, "{\"trials\": 5, \"stopped\": \"trials\"}"), "%s", out);
    out = shell_ok("tune " SUM " --trials 8 --resume --json; tune " SUM " --resume --json");
    for (int line = 0; line < 2; line++)
        cr_expect(has(out, line, "{\"trials\": 0, \"stopped\": \"skipped\", \"provisional\": false}"), "%s", out);
    cr_expect_eq(query_number("SELECT count(*) FROM trials"), 8);
    expect_no_repeats();
}

Test(campaigns, resuming_skips_a_workload_that_has_had_its_time)
{
    const char *out = shell_ok("tune " SUM " --time 0.2s --json; tune " SUM " --time 0.2s --resume --json");
    cr_expect(has(out, 0, "{\"stopped\": \"time\"}") && has(out, 1, "{\"stopped\": \"skipped\"}"), "%s", out);
}

Test(campaigns, resuming_skips_an_exhausted_space_only_under_the_same_fixes)
{
    const char *out = shell_ok("for width in 128 128 256; do"
                               " tune --op abs --shape 33 --fix width=$width --trials 999 --resume --json; done");
    cr_expect(has(out, 0, "{\"stopped\": \"exhausted\"}") && has(out, 1, "{\"stopped\": \"skipped\"}"), "%s", out);
    cr_expect(has(out, 2, "{\"stopped\": \"exhausted\"}"), "%s", out);
}

Test(campaigns, resuming_does_not_skip_what_was_searched_only_under_a_fix)
{
    const char *out = shell_ok("for fix in --fix=width=128 '' ''; do"
                               " tune --op abs --shape 3333 $fix --trials 2 --resume --json; done");
    cr_expect(has(out, 1, "{\"stopped\": \"trials\"}") && has(out, 2, "{\"stopped\": \"skipped\"}"), "%s", out);
}

Test(campaigns, a_later_workloads_unknown_choice_is_refused_before_any_is_tuned)
{
    shell_write("c.yaml", "- {op: abs, shapes: [33]}\n- op: abs\n  shapes: [34]\n  fix: colour=red\n");
    struct outcome outcome = shell("tune --config c.yaml --trials 1");
    cr_expect(outcome.status == 2 && strstr(outcome.err, "c.yaml:2: ") && strstr(outcome.err, "no choice 'colour'"),
              "%s", outcome.err);
    cr_expect(strstr(outcome.err, "(given at c.yaml:4)"), "%s", outcome.err);
    cr_expect_not(shell_exists("tune.db"));
}

Test(campaigns, a_killed_campaign_repeats_no_trial)
{
    shell("tune " SUM " --trials 99999 & until tune best " SUM " >/dev/null 2>&1 || ! kill -0 $!; "
          "do sleep 0.1; done; kill -KILL $!; wait $!; tune db check");
    int made = (int)query_number("SELECT count(*) FROM trials");
    const char *out = shell_ok("tune " SUM " --trials %d --resume --json", made + 3);
    cr_expect(made > 0 && has(out, 0, "{\"trials\": 3, \"provisional\": false}"), "%s", out);
    expect_no_repeats();
}

Test(campaigns, a_terminated_campaign_goes_on_where_it_was)
{
    shell_write("c.yaml", "- {op: abs, shapes: [33], trials: 2}\n"
                          "- {op: sum, shapes: [64x333], axis: 1, trials: 99999}\n");
    struct outcome outcome = shell("tune --config c.yaml & until tune best " SUM " >/dev/null 2>&1 || ! kill -0 $!; "
                                   "do sleep 0.1; done; kill -TERM $!; wait $!");
    cr_assert_eq(outcome.status, 130, "%s", outcome.err);
    int made = (int)query_number("SELECT count(*) FROM trials") - 2;
    const char *out = shell_ok("sed -i s/99999/%d/ c.yaml && tune --config c.yaml --resume --json", made + 3);
    cr_expect(has(out, 0, "{\"stopped\": \"skipped\"}") && has(out, 1, "{\"trials\": 3, \"provisional\": false}"), "%s",
              out);
    expect_no_repeats();
}

Test(campaigns, a_total_time_gives_each_workload_one_result_and_a_crowned_winner)
{
    shell_write("c.yaml", "- {op: abs, shapes: [33]}\n"
                          "- {op: sum, shapes: [64x333], axis: 1, weight: 3}\n"
                          "- {expr: 'sum(y, axis=1)', inputs: {y: 64x333}, weight: 4}\n");
    const char *out = shell_ok("tune --config c.yaml --total-time 2s --json");
    cr_expect(shell_line_count(out) == 2 && query_number("SELECT count(*) FROM best WHERE NOT provisional") == 2);
    cr_expect_eq(query_number("SELECT max(weight) FROM searches"), 7);
    double reported = 0;
    for (int line = 0; line < 2; line++)
        reported += json_number_value(json_object_get(shell_json(out, line), "trials"));
    cr_expect_eq(reported, query_number("SELECT count(*) FROM trials"));
    out = shell_ok("tune --config c.yaml --total-time 0.1s --resume --json");
    cr_expect(has(out, 0, "{\"trials\": 0}") && has(out, 1, "{\"trials\": 0}"), "%s", out);
    expect_no_repeats();
}

Test(campaigns, a_recheck_settles_a_dispute_and_measures_the_limit)
{
    shell_ok("tune " SUM " --trials 1 --db a.db && tune " SUM " --trials 1 --db b.db --fix block=a1:8v"
             " && tune db merge a.db b.db");
    cr_assert_eq(query_number("SELECT rivals FROM best"), 1);
    const char *out = shell_ok("tune --recheck --json");
    cr_expect(has(out, 0, "{\"trials\": 0, \"stopped\": \"rechecked\", \"operator\": \"sum\"}"), "%s", out);
    cr_expect(query_number("SELECT rivals FROM best") == 0 && query_number("SELECT max(limit_us) FROM searches") > 0);
    cr_expect_eq(query_number("SELECT count(*) FROM trials"), 2);
}

Test(campaigns, a_recheck_needs_a_record)
{
    cr_expect(shell("tune --recheck").status == 3 && shell("tune --recheck " SUM).status == 3);
    cr_expect_not(shell_exists("tune.db"));
}

Test(campaigns, a_busy_machine_is_noticed_and_the_winner_marked_unless_it_is_emulated)
{
    struct outcome outcome =
        shell("for i in $(seq $((2 * $(nproc)))); do timeout 60 yes >/dev/null & hogs=\"$hogs $!\";"
              "done; tune --op abs --shape 33 --trials 1 --json; "
              "tune --op abs --shape 33 --trials 1 --json --db e.db "
              "--worker-cmd 'env TENSORTUNE_EMULATED=1 tune-worker'; kill $hogs");
    cr_expect(has(outcome.out, 0, "{\"busy\": true}") && strstr(outcome.err, "other programs"), "%s", outcome.err);
    cr_expect_eq(query_number("SELECT busy FROM best"), 1);
    cr_expect(has(outcome.out, 1, "{\"busy\": false, \"emulated\": true}"), "%s", outcome.out);
}

/* Beside the hogs, a second thread only waits for a core. */
Test(campaigns, a_busy_machine_does_not_take_the_default_its_threads_unless_they_are_fixed)
{
    struct outcome outcome =
        shell("for i in $(seq $((2 * $(nproc)))); do timeout 120 yes >/dev/null & hogs=\"$hogs $!\"; done;"
              "for fix in store=plain threads=1; do tune --op abs --shape 60000 --threads 2 --fix $fix --trials 30 "
              "--strategy random --json --db $fix.db; done; kill $hogs");
    const char *second = strchr(outcome.out, '\n'), *wide = strstr(outcome.out, "threads=2");
    cr_assert(has(outcome.out, 0, "{\"busy\": true}") && has(outcome.out, 1, "{\"busy\": true}"), "%s", outcome.err);
    cr_expect(wide && wide < second && !strstr(second, "threads=2"), "%s", outcome.out);
}

/* Its link is cut a few trials in, and the next `refusals` attempts to connect fail. */
static void write_flaky_worker(int refusals)
{
    shell_ok("cat >flaky <<'END'\n"
             "echo >>starts; starts=$(wc -l <starts)\n"
             "[ $starts = 1 ] && { dd bs=1 count=15000 2>/dev/null | tune-worker; exit 255; }\n"
             "[ $starts -le %d ] && exit 255\n"
             "exec tune-worker\n"
             "END",
             1 + refusals);
}

Test(campaigns, a_dropped_link_is_retried_and_blames_no_kernel)
{
    write_flaky_worker(2);
    struct outcome outcome = shell("tune " SUM " --trials 8 --worker-cmd 'sh flaky' --json");
    cr_assert(outcome.status == 0 && strstr(outcome.err, "reconnected"), "%s", outcome.err);
    cr_expect(has(outcome.out, 0, "{\"trials\": 8, \"failed\": 0}"), "%s", outcome.out);
}

Test(campaigns, another_worker_takes_over_from_one_that_never_comes_back)
{
    write_flaky_worker(9999);
    struct outcome outcome = shell("tune " SUM " --trials 12 --worker-cmd 'sh flaky' --worker-cmd tune-worker --json");
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    cr_expect(shell_line_count(outcome.out) == 1 && has(outcome.out, 0, "{\"trials\": 12, \"failed\": 0}"), "%s",
              outcome.out);
}

Test(campaigns, each_kind_of_worker_gets_its_own_record)
{
    if (shell("test $(nproc) -gt 1 && taskset -c 0 true").status != 0)
        cr_skip_test("needs two cores");
    const char *workers = "--worker-cmd tune-worker --worker-cmd 'taskset -c 0 tune-worker'";
    const char *out = shell_ok("tune " SUM " --trials 2 %s --json", workers);
    cr_expect(shell_line_count(out) == 2 && has(out, 1, "{\"threads\": 1, \"trials\": 2}"), "%s", out);
    cr_expect_eq(query_number("SELECT count(DISTINCT threads) FROM best"), 2);
    out = shell_ok("tune best " SUM " %s --json", workers);
    cr_expect(shell_line_count(out) == 2 && has(out, 1, "{\"threads\": 1}"), "%s", out);
}

Test(campaigns, a_worker_that_cannot_start_ends_the_campaign_before_it_begins)
{
    struct outcome outcome = shell("tune " SUM " --worker-cmd tune-worker --worker-cmd no-such-worker");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "no-such-worker"), "%s", outcome.err);
    cr_expect_not(shell_exists("tune.db"));
}

Test(campaigns, a_missing_tune_worker_is_not_waited_for)
{
    struct outcome outcome = shell("cp \"$(command -v tune)\" . && ./tune " SUM);
    cr_expect(outcome.status == 1 && strstr(outcome.err, "tune-worker") && !strstr(outcome.err, "reconnected"), "%s",
              outcome.err);
}
