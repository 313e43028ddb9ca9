/* `tune report`, and its page in a real browser. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/records/records.h"
#include "tests/support/shell/shell.h"
#include "tests/tuner/report/browser.h"

#define HOSTILE "</script></code>'\"><img src=x onerror=\"window.hit=1\"><script>window.hit=1</script>&lt;<!--"

static struct browser browser;

static void tear_down(void)
{
    browser_close(&browser);
    shell_leave();
}

TestSuite(report, .init = shell_enter, .fini = tear_down);

static void expect(const char *expression, const char *wanted)
{
    const char *value = browser_evaluate(&browser, expression);
    cr_expect_str_eq(value, wanted, "%s\nis %s\nnot %s", expression, value, wanted);
}

static void expect_order(const char *initials)
{
    expect("[...document.querySelectorAll('tbody:not([hidden]) button')].map(name => name.textContent[0]).join('')",
           initials);
}

static void store_all_kinds(void)
{
    made_store((struct made){"sum(x, axis=1)", "x=64x300", "cpu", .time_us = 900, .default_time_us = 1800,
                             .limit_us = 450, .trial_count = 400, .failed_count = 3, .reason = "element 7 is wrong"});
    made_store((struct made){"abs(x)", "x=65536", "gpu", .target = "cuda:sm_90", .time_us = 10000,
                             .default_time_us = 11000, .trial_count = 60, .busy = true});
    made_store((struct made){"-x", "x=999", "emulated", .target = "cpu:aarch64", .time_us = 777, .default_time_us = 888,
                             .trial_count = 30, .emulated = true});
    made_store((struct made){"x + 1", "x=999", "broken", .trial_count = 2, .failed_count = 2, .reason = "it crashed"});
    made_store((struct made){"(x < 1) & (x > 0)", "x=999", HOSTILE, HOSTILE, .time_us = 20, .trial_count = 2,
                             .failed_count = 1, .reason = HOSTILE, .schedule = HOSTILE, .signature = HOSTILE});
}

/* The table starts in order of name, with the filter and "Open all" before its headings. */
static void sort_by_keyboard(void)
{
    expect_order("<bceg");
    for (int i = 0; i < 5; i++)
        browser_press(&browser, "Tab");
    browser_press(&browser, "Enter");
    expect("document.querySelector('[aria-sort=descending]').textContent", "Time");
    expect_order("gc<be");
    browser_press(&browser, "Enter");
    expect_order("<cgbe");
    browser_press(&browser, "Tab");
    browser_press(&browser, "Enter");
    expect_order("cg<be");
    for (int i = 0; i < 4; i++)
        browser_press(&browser, "Tab");
    browser_press(&browser, "Enter");
    expect("document.querySelectorAll('.detail').length + document.activeElement.ariaExpanded", "1true");
    browser_press(&browser, "Enter");
}

static void check_panels(void)
{
    browser_evaluate(&browser, "document.querySelector('.tools button').click()");
    browser_evaluate(&browser, "[window.cpu, window.gpu, window.hostile, window.broken, window.emulated] = "
                               "document.querySelectorAll('tbody')");
    expect("[cpu, gpu, broken, emulated].map(body => [...body.querySelectorAll('section')]"
           ".map(panel => panel.classList[0]).join(' ')).join('; ')",
           "convergence spread choices failures loops; convergence spread choices loops; failures; loops");
    expect("[...cpu.rows[0].querySelectorAll('.number')].map(cell => cell.textContent)", "900 us,2.00×,50%,400,3");
    json_t *space = shell_json(
        shell_ok("tune space --op sum --shape 64x300 --axis 1 --target cpu:x86-64-v3 --threads 2 --json"), 0);
    json_t *first = json_array_get(json_object_get(space, "choices"), 0);
    expect("cpu.querySelector('.choice > code').textContent",
           strchr(json_string_value(json_object_get(first, "name")), '.') + 1);
    expect("parseInt(cpu.querySelector('.choice b').textContent) > 90", "true");
    expect("cpu.querySelector('.failures li').textContent.startsWith('3 wrong element 7 is wrong')", "true");
    expect("cpu.querySelector('pre').textContent.includes('for ')", "true");
    expect("[gpu, broken, emulated].map(body => body.querySelector('.mark').textContent)", "busy,no winner,emulated");
    expect("/777|888|GB/.test(emulated.outerHTML)", "false");
    expect("/NaN|undefined|Infinity/.test(document.querySelector('table').innerHTML)", "false");
}

static void check_hostile_text(void)
{
    expect("hostile.querySelector('button').textContent", HOSTILE);
    expect("hostile.querySelector('.record code').textContent", HOSTILE);
    expect("hostile.querySelector('.facts .schedule').textContent", HOSTILE);
    expect("hostile.querySelector('.failures li').childNodes[2].data", HOSTILE);
    expect("[window.hit, document.images.length, document.scripts.length]", ",0,1");
}

static void check_media(void)
{
    static const char colour[] = "getComputedStyle(document.body).backgroundColor";
    expect(colour, "rgb(255, 255, 255)");
    json_t *dark = json_pack("[{ss ss}]", "name", "prefers-color-scheme", "value", "dark");
    browser_call(&browser, "Emulation.setEmulatedMedia", json_pack("{sO}", "features", dark));
    cr_expect_str_neq(browser_evaluate(&browser, colour), "rgb(255, 255, 255)");
    browser_call(&browser, "Emulation.setEmulatedMedia", json_pack("{ss so}", "media", "print", "features", dark));
    expect(colour, "rgb(255, 255, 255)");
    browser_call(&browser, "Emulation.setEmulatedMedia", json_pack("{ss}", "media", "screen"));
    browser_call(&browser, "Emulation.setDeviceMetricsOverride",
                 json_pack("{si si si sb}", "width", 360, "height", 700, "deviceScaleFactor", 1, "mobile", 1));
    expect("document.documentElement.scrollWidth", "360");
    expect("[...document.querySelectorAll('.panels')].every(panels => panels.scrollWidth <= 360)", "true");
}

/* One test, since a browser takes seconds to start. */
Test(report, works_in_a_browser_with_no_errors_and_no_requests)
{
    store_all_kinds();
    shell_ok("tune report");
    browser_open(&browser, "report.html");
    sort_by_keyboard();
    check_panels();
    check_hostile_text();
    check_media();
    browser_evaluate(&browser, "document.querySelector('input').focus()");
    browser_call(&browser, "Input.insertText", json_pack("{ss}", "text", "ABS cuda"));
    expect_order("g");
    cr_expect_eq(json_array_size(browser.complaints), 0, "%s",
                 json_string_value(json_array_get(browser.complaints, 0)));
    cr_expect_eq(json_array_size(browser.requests), 1, "%s", json_string_value(json_array_get(browser.requests, 1)));

    browser_evaluate(&browser, "fetch('report.html').catch(() => console.error('refused')) && console.error('seen')");
    cr_expect_gt(json_array_size(browser.complaints), 0, "the test would not notice an error");
}

Test(report, does_not_grow_with_the_number_of_trials)
{
    made_store((struct made){"abs(x)", "x=5000", .op = "few", .time_us = 1, .trial_count = 300});
    made_store((struct made){"abs(x)", "x=5001", .op = "many", .time_us = 1, .trial_count = 9000, .failed_count = 900,
                             .reason = "wrong"});
    size_t few = strlen(shell_ok("tune report --op few --out -"));
    size_t many = strlen(shell_ok("tune report --op many --out -"));
    cr_expect_lt(many, few + 1000);
    cr_expect_lt(strlen(shell_ok("tune report --out -")), few + 10000);
}

Test(report, takes_a_dump_for_a_database)
{
    made_store((struct made){"abs(x)", "x=999", "dumped", .time_us = 1, .trial_count = 20});
    const char *page = shell_ok("tune db dump >winners.txt && tune report --db winners.txt --out -");
    cr_expect(strstr(page, ">dumped</button>") && strstr(page, "\"loops\":\"dials "));
}

Test(report, replaces_its_file_whole_and_harms_no_other)
{
    struct outcome empty = shell("tune report --json");
    cr_expect(empty.status == 0 && strstr(empty.err, "no records") && !shell_exists("tune.db"), "%s", empty.err);
    cr_expect_str_eq(empty.out, "{\"out\": \"report.html\", \"records\": 0}\n");
    const char *before = shell_read("report.html", NULL);
    made_store((struct made){"abs(x)", "x=999", .time_us = 1, .trial_count = 20});
    struct outcome full = shell("ulimit -f 8; tune report");
    cr_expect(full.status == 1 && strstr(full.err, "can't write report.html"), "%s", full.err);
    cr_expect_str_eq(shell_read("report.html", NULL), before);
    cr_expect_eq(shell("tune report --out ./tune.db").status, 2);
    cr_expect_eq(shell("tune report --out none/report.html").status, 2);
    cr_expect_str_eq(shell_ok("tune db check >/dev/null && ls -A"), "report.html\ntune.db\n");
}

/* A CPU does these two in one group. */
Test(report, shows_the_loops_of_the_records_own_target)
{
    made_store((struct made){"sum(x, axis=1), sum(x, axis=0)", "x=64x300", .target = "cuda:sm_90", .time_us = 3,
                             .trial_count = 2});
    const char *page = shell_ok("tune report --out -");
    cr_expect(strstr(page, "entry v0") && strstr(page, "entry v1"));
}
