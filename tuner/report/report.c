#include "tuner/report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "tuner/records.h"
#include "tuner/report/digest.h"

static const unsigned char style[] = {
#include "tuner/report/page.css.inc"
    0};
static const unsigned char script[] = {
#include "tuner/report/charts.js.inc"
#include "tuner/report/detail.js.inc"
#include "tuner/report/table.js.inc"
    0};

enum { JSON_DIGITS = 6 };

/* A gain's bar is full at this, on a scale of logarithms. */
static const double FULL_GAIN = 4;

struct totals {
    int records, gains;
    double log_gain;
    double *shares;
    int share_count;
    long long trials, failed;
    double seconds;
    const char *latest; /* the start of the last campaign */
};

/* Safe as an element's text, and as an attribute's value in single quotes. */
static const char *escaped(struct arena *arena, const char *text)
{
    struct text out = {.arena = arena};
    while (*text) {
        size_t plain = strcspn(text, "<>&'");
        text_append(&out, text, plain);
        text += plain;
        if (*text)
            text_printf(&out, "&#%d;", *text++);
    }
    return text_string(&out);
}

/* A cell with no value sorts last in both directions. `bar` is from 0 to 1, or negative for none. */
static void write_number(struct text *out, const char *classes, double value, const char *text, double bar)
{
    if (!text) {
        text_printf(out, "<td class='number %s none'>&ndash;</td>", classes);
        return;
    }
    text_printf(out, "<td class='number %s' data-value='%.6g'>%s", classes, value, text);
    if (bar >= 0)
        text_printf(out, "<span class='bar'><i style='width:%.0f%%'></i></span>", 100 * fmin(bar, 1));
    text_printf(out, "</td>");
}

static void write_workload(struct arena *arena, const struct record *record, struct text *out)
{
    const struct db_key *key = record->key;
    text_printf(out, "<th scope='row' class='workload'><button aria-expanded='false'>%s</button>",
                escaped(arena, record->name ? record->name : key->op));
    /* Named sizes tell a name's records apart, and end the signature, which may be cut short. */
    const char *sizes = strstr(key->signature, " at ");
    if (sizes)
        text_printf(out, " <span class='sizes'>%s</span>", escaped(arena, sizes + 1));
    for (enum mark mark = 0; mark < MARK_COUNT && record->winner; mark++)
        if (mark_applies(mark, record->winner))
            text_printf(out, " <span class='mark' title='%s'>%s</span>", escaped(arena, mark_meaning(mark)),
                        mark_word(mark));
    if (!record->winner)
        text_printf(out, " <span class='mark alarm'>no winner</span>");
    /* Nothing but its text tells one nameless expression from another. */
    bool is_anonymous = !record->name && strcmp(key->op, "expr") == 0;
    text_printf(out, " <code>%s</code></th>", escaped(arena, is_anonymous ? key->workload : key->signature));
    text_printf(out, "<td class='target'>%s <small>", escaped(arena, key->target));
    if (!records_is_gpu(key))
        text_printf(out, "%d thread%s, ", key->threads, key->threads == 1 ? "" : "s");
    text_printf(out, "%s cache</small></td>", key->cold ? "cold" : "hot");
}

static void write_row(struct arena *arena, const struct record *record, json_t *digest, struct text *out)
{
    char *json = json_dumps(digest, JSON_COMPACT | JSON_REAL_PRECISION(JSON_DIGITS));
    text_printf(out, "<tbody data-digest='%s'><tr class='record'>", escaped(arena, json ? json : "{}"));
    free(json);
    write_workload(arena, record, out);
    struct figures figures = record->figures;
    write_number(out, "time", figures.time_us, figures.time_us > 0 ? figures_time_text(arena, figures.time_us) : NULL,
                 -1);
    write_number(out, "gain", figures.gain, figures.gain > 0 ? arena_format(arena, "%.2f&times;", figures.gain) : NULL,
                 log(fmax(figures.gain, 1)) / log(FULL_GAIN));
    write_number(out, "share", figures.share,
                 figures.share > 0 ? arena_format(arena, "%.0f%%", 100 * figures.share) : NULL, figures.share);
    write_number(out, "trials", record->trial_count, arena_format(arena, "%d", record->trial_count), -1);
    write_number(out, record->failed_count ? "failed alarm" : "failed none", record->failed_count,
                 arena_format(arena, "%d", record->failed_count), -1);
    text_printf(out, "</tr></tbody>\n");
}

static void count_record(struct arena *arena, const struct record *record, struct totals *totals)
{
    totals->records++;
    totals->trials += record->trial_count;
    totals->failed += record->failed_count;
    totals->seconds += record->seconds;
    if (record->figures.gain > 0) {
        totals->gains++;
        totals->log_gain += log(record->figures.gain);
    }
    if (record->figures.share > 0)
        ARENA_PUSH(arena, totals->shares, totals->share_count, record->figures.share);
    if (record->winner && strcmp(record->winner->campaign.started, totals->latest) > 0)
        totals->latest = arena_string(arena, record->winner->campaign.started);
}

/* A record's trials are in memory only while its row is written. */
static bool add_record(const struct report *report, struct compiler *compiler, const struct db_key *key,
                       struct totals *totals, struct text *rows, struct error *error)
{
    struct arena *arena = arena_create();
    struct record record;
    bool ok = record_read(report->db, arena, key, &record, error);
    if (ok) {
        json_t *digest = digest_record(arena, compiler, report->host, &record);
        write_row(arena, &record, digest, rows);
        json_decref(digest);
        count_record(rows->arena, &record, totals);
    }
    arena_destroy(arena);
    return ok;
}

static void write_total(struct text *page, const char *label, const char *value, bool is_alarming)
{
    text_printf(page, "<div><dt>%s</dt><dd%s>%s</dd></div>\n", label, is_alarming ? " class='alarm'" : "", value);
}

static void write_totals(struct totals *totals, struct text *page)
{
    struct arena *arena = page->arena;
    text_printf(page, "<dl class='totals'>\n");
    write_total(page, totals->records == 1 ? "record" : "records", arena_format(arena, "%d", totals->records), false);
    if (totals->gains)
        write_total(page, "geometric mean gain",
                    arena_format(arena, "%.2f&times;", exp(totals->log_gain / totals->gains)), false);
    if (totals->share_count)
        write_total(page, "median share of the limit",
                    arena_format(arena, "%.0f%%", 100 * digest_median(totals->shares, totals->share_count)), false);
    write_total(page, "trials", arena_format(arena, "%lld", totals->trials), false);
    write_total(page, "failed", arena_format(arena, "%lld", totals->failed), totals->failed > 0);
    double seconds = totals->seconds;
    write_total(page, "of tuning",
                seconds < 120    ? arena_format(arena, "%.1f s", seconds)
                : seconds < 7200 ? arena_format(arena, "%.0f min", seconds / 60)
                                 : arena_format(arena, "%.1f h", seconds / 3600),
                false);
    text_printf(page, "</dl>\n");
}

/* Even if some text did escape, the policy would let it load and send nothing. */
static void write_head(const struct report *report, const struct totals *totals, struct text *page)
{
    struct arena *arena = page->arena;
    const char *slash = strrchr(report->db_path, '/');
    const char *name = escaped(arena, slash ? slash + 1 : report->db_path);
    text_printf(page,
                "<!doctype html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
                "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
                "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
                "style-src 'unsafe-inline'; script-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
                "<link rel='icon' href='data:,'>\n<title>%s: TensorTune report</title>\n<style>\n%s</style>\n</head>\n"
                "<body>\n<header>\n<p>TensorTune report</p>\n<h1>%s <small>%s</small></h1>\n",
                name, style, name, escaped(arena, report->selection->flags));
    if (*totals->latest)
        text_printf(page, "<p>Last tuned on %s</p>\n", escaped(arena, arena_format(arena, "%.10s", totals->latest)));
    text_printf(page, "</header>\n");
}

static void write_table(const struct text *rows, struct text *page)
{
    static const char *const headings[][2] = {
        {"workload", "Workload"},     {"target", "Target"},        {"number time", "Time"},    {"number gain", "Gain"},
        {"number share", "Of limit"}, {"number trials", "Trials"}, {"number failed", "Failed"}};
    text_printf(page, "<div class='tools' hidden><input type='search' aria-label='Filter' "
                      "placeholder='Filter by name, type or shape'>"
                      "<output aria-live='polite'></output><button>Open all</button></div>\n"
                      "<noscript><p>Sorting and each record's charts need JavaScript.</p></noscript>\n"
                      "<table id='records'>\n<thead><tr>");
    for (int i = 0; i < COUNT_OF(headings); i++)
        text_printf(page, "<th scope='col' class='%s'><button>%s</button></th>", headings[i][0], headings[i][1]);
    text_printf(page, "</tr></thead>\n%s</table>\n", text_string(rows));
}

static void write_page(const struct report *report, struct totals *totals, const struct text *rows, struct text *page)
{
    write_head(report, totals, page);
    text_printf(page, "<main>\n");
    if (totals->records == 0) {
        text_printf(page, "<p>There are no records here. Tune a workload, and write the report again.</p>\n"
                          "</main>\n</body>\n</html>\n");
        return;
    }
    write_totals(totals, page);
    write_table(rows, page);
    text_printf(page,
                "</main>\n<footer>\n<p><b>Gain</b> is the default schedule's time over the winner's, from the same "
                "race. <b>The limit</b> is the least time that the machine's measured rates of moving bytes and of "
                "multiplying allow; a kernel that is bound by other work, such as <code>exp</code>, can't reach it. "
                "Times from an emulator are left out.</p>\n<p>Written by TensorTune %s.</p>\n</footer>\n"
                "<script>\n'use strict';\n%s</script>\n</body>\n</html>\n",
                TENSORTUNE_VERSION, script);
}

bool report_write(const struct report *report, struct text *page, int *record_count, struct error *error)
{
    struct db_keys keys;
    if (!db_list_records(report->db, page->arena, (struct db_filter){0}, &keys, error))
        return false;
    struct totals totals = {.latest = ""};
    struct text rows = {.arena = page->arena};
    struct compiler *compiler = compiler_create();
    bool ok = true;
    for (int i = 0; i < keys.count && ok; i++)
        if (selection_has(report->selection, &keys.items[i]))
            ok = add_record(report, compiler, &keys.items[i], &totals, &rows, error);
    compiler_destroy(compiler);
    if (ok)
        write_page(report, &totals, &rows, page);
    *record_count = totals.records;
    return ok;
}
