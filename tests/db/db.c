#include <criterion/criterion.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/integer.h"
#include "db/db.h"
#include "tests/support/shell/shell.h"

static struct arena *arena;
static struct error error;

static void set_up(void)
{
    shell_enter();
    arena = arena_create();
}

static void tear_down(void)
{
    arena_destroy(arena);
    shell_leave();
}

TestSuite(db, .init = set_up, .fini = tear_down);

static const struct db_key key = {"x0=8:float32 | abs(x0)", "cpu:znver1", 2, false, "abs of 1", "abs", "(x) -> y", "8"};
static const struct db_campaign campaign = {"c1", "2026-01-31T12:00:00Z", "0.1.0", "19.1.7", "Some CPU"};

static struct db *open_db(const char *path, enum db_mode mode)
{
    struct db *db = db_open(path, mode, &error);
    cr_assert_not_null(db, "%s", error.message);
    return db;
}

static struct db_winner winner_of(const char *schedule, double time_us, bool provisional)
{
    return (struct db_winner){key,         schedule, 0xf00dcafe00000001U + strlen(schedule), 0x0bU, time_us, 0.25, 8,
                              provisional, campaign};
}

static void save(struct db *db, struct db_progress progress)
{
    cr_assert(db_save(db, &(struct db_search){key, campaign, "evolve", 7}, &progress, &error), "%s", error.message);
}

static void offer(struct db *db, const char *schedule, double time_us, bool provisional)
{
    struct db_winner winner = winner_of(schedule, time_us, provisional);
    save(db, (struct db_progress){.winner = &winner});
}

static const char *winning_schedule(struct db *db, struct db_key wanted)
{
    const struct db_winner *winner = NULL;
    cr_assert(db_find_winner(db, arena, &wanted, &winner, &error), "%s", error.message);
    return winner ? winner->schedule : "none";
}

static int add_row(void *text, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        text_printf(text, "%s%s", values[i] ? values[i] : "NULL", i + 1 < count ? "|" : "\n");
    return 0;
}

static const char *sql(const char *path, const char *statements)
{
    sqlite3 *sqlite = NULL;
    struct text rows = {.arena = arena};
    cr_assert_eq(sqlite3_open(path, &sqlite), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(sqlite, statements, add_row, &rows, NULL), SQLITE_OK, "%s", sqlite3_errmsg(sqlite));
    sqlite3_close(sqlite);
    return text_string(&rows);
}

static void make_db(const char *path)
{
    struct db *db = open_db(path, DB_WRITE);
    offer(db, "v0: a=1", 2.5, false);
    db_close(db);
}

static const char *dump_of(const char *path)
{
    struct text text = {.arena = arena};
    struct db *db = open_db(path, DB_READ);
    cr_assert(db_dump(db, &text, &error), "%s", error.message);
    db_close(db);
    return text_string(&text);
}

static void expect_refused(const char *path, enum db_mode mode, const char *message)
{
    shell_ok("cp '%s' before", path);
    cr_assert_null(db_open(path, mode, &error), "%s", path);
    cr_expect_eq(error.kind, ERROR_INPUT);
    cr_expect(strstr(error.message, message), "%s", error.message);
    shell_ok("cmp '%s' before && test \"$(ls '%s'*)\" = '%s'", path, path, path);
}

Test(db, a_missing_file_is_empty_and_stays_missing)
{
    struct db *db = open_db("none.db", DB_READ);
    cr_expect_str_eq(winning_schedule(db, key), "none");
    db_close(db);
    cr_expect_not(shell_exists("none.db"));
}

Test(db, keeps_every_trial_and_documents_the_winner_in_a_view)
{
    const struct db_trial trials[] = {{"slow", 1, 2, "ok", NULL, 9, 0.5, 0.1},
                                      {"broken", 3, 4, "wrong", "out[3] is 0", 0, 0, 0.2},
                                      {"fast", UINT64_MAX, 6, "ok", NULL, 2, 0, 0.3}};
    struct db *db = open_db("a.db", DB_WRITE);
    save(db, (struct db_progress){.trials = {trials, 2}});
    save(db, (struct db_progress){.trials = {trials + 2, 1}, .seconds = 1.5, .finished = true});
    struct db_trials stored;
    cr_assert(db_list_trials(db, arena, &key, &stored, &error) && stored.count == 3);
    cr_expect_eq(stored.items[0].kernel_hash, UINT64_MAX);
    cr_expect_str_eq(stored.items[1].schedule, "slow");
    cr_expect_str_eq(stored.items[2].reason, "out[3] is 0");
    cr_expect_str_eq(sql("a.db", "SELECT seed, seconds, finished FROM searches"), "7|1.5|1\n");
    offer(db, "fast", 2, false);
    db_close(db);
    cr_expect_str_eq(sql("a.db", "SELECT number, status, time_us FROM trials"), "1|ok|9.0\n2|wrong|NULL\n3|ok|2.0\n");
    cr_expect(strstr(sql("a.db", "SELECT * FROM best"), "x0=8:float32 | abs(x0)|cpu:znver1|fast|2.0|"));
    cr_expect_str_eq(shell_ok("ls"), "a.db\n");
}

Test(db, each_part_of_the_key_makes_another_record)
{
    make_db("a.db");
    struct db_key others[] = {key, key, key, key};
    others[0].workload = "another";
    others[1].target = "cpu:haswell";
    others[2].threads = 1;
    others[3].cold = true;
    struct db *db = open_db("a.db", DB_READ);
    cr_expect_str_eq(winning_schedule(db, key), "v0: a=1");
    for (int i = 0; i < COUNT_OF(others); i++)
        cr_expect_str_eq(winning_schedule(db, others[i]), "none");
    db_close(db);
}

Test(db, filters_winners)
{
    make_db("a.db");
    const struct db_filter hits[] = {{0}, {.workload = key.workload}, {.family = key.family}, {.op = "abs"}};
    const struct db_filter misses[] = {{.workload = "no"}, {.family = "no"}, {.op = "no"}, {key.workload, "no", NULL}};
    struct db *db = open_db("a.db", DB_READ);
    struct db_winners winners;
    for (int i = 0; i < COUNT_OF(hits); i++) {
        cr_expect(db_list_winners(db, arena, hits[i], &winners, &error) && winners.count == 1, "%d", i);
        cr_expect(db_list_winners(db, arena, misses[i], &winners, &error) && winners.count == 0, "%d", i);
    }
    db_close(db);
}

Test(db, a_provisional_winner_replaces_only_a_slower_provisional_one)
{
    struct db *db = open_db("a.db", DB_WRITE);
    offer(db, "first", 5, true);
    offer(db, "slower", 6, true);
    cr_expect_str_eq(winning_schedule(db, key), "first");
    offer(db, "faster", 4, true);
    cr_expect_str_eq(winning_schedule(db, key), "faster");
    offer(db, "crowned", 7, false);
    offer(db, "lucky", 1, true);
    cr_expect_str_eq(winning_schedule(db, key), "crowned");
    db_close(db);
}

Test(db, a_kernel_found_wrong_in_the_final_round_loses_its_time_and_its_crown)
{
    struct db_winner winner = winner_of("fast", 2, true);
    struct db_trial trial = {"fast", winner.kernel_hash, 1, "ok", NULL, 2, 0, 0};
    struct db_trial late = {"fast", winner.kernel_hash, 1, "timeout", "too slow", 0, 0, 0};
    struct db_trial wrong = {"fast", winner.kernel_hash, 1, "wrong", "on NaN", 0, 0, 0};
    struct db *db = open_db("a.db", DB_WRITE);
    save(db, (struct db_progress){.trials = {&trial, 1}, .finals = {&late, 1}, .winner = &winner});
    save(db, (struct db_progress){.finals = {&late, 1}});
    cr_expect_str_eq(winning_schedule(db, key), "fast");
    save(db, (struct db_progress){.finals = {&wrong, 1}});
    cr_expect_str_eq(winning_schedule(db, key), "none");
    db_close(db);
    cr_expect_str_eq(sql("a.db", "SELECT status, reason, time_us FROM trials"), "wrong|on NaN|NULL\n");
}

Test(db, finds_a_winner_through_indexes_alone)
{
    make_db("a.db");
    const char *plan = sql("a.db", "EXPLAIN QUERY PLAN SELECT * FROM best WHERE workload = 'w';"
                                   "EXPLAIN QUERY PLAN SELECT * FROM best WHERE family = 'f'");
    cr_expect(strstr(plan, "SEARCH") && !strstr(plan, "SCAN") && !strstr(plan, "trials"), "%s", plan);
}

Test(db, refuses_foreign_and_newer_files_untouched)
{
    shell_write("notes.txt", "my notes\n");
    sql("other.db", "PRAGMA journal_mode = WAL; CREATE TABLE mine (x)");
    make_db("newer.db");
    sql("newer.db", "PRAGMA user_version = 2");
    for (enum db_mode mode = DB_READ; mode <= DB_WRITE; mode++) {
        expect_refused("notes.txt", mode, "notes.txt is not a TensorTune database");
        expect_refused("other.db", mode, "other.db is not a TensorTune database");
        expect_refused("newer.db", mode, "newer release");
    }
    cr_expect(!db_open(".", DB_READ, &error) && strstr(error.message, "directory"), "%s", error.message);
    cr_expect(!db_open("no/a.db", DB_WRITE, &error) && strstr(error.message, "folder"), "%s", error.message);
}

Test(db, takes_sqlites_special_names_as_files)
{
    make_db(":memory:");
    make_db("file:a?mode=memory");
    cr_expect(shell_exists(":memory:") && shell_exists("file:a?mode=memory"));
}

Test(db, reads_from_a_read_only_folder_without_changing_it)
{
    shell_ok("mkdir fixed");
    make_db("fixed/a.db");
    shell_ok("cp fixed/a.db before && chmod a-w fixed/a.db fixed");
    cr_expect(strstr(dump_of("fixed/a.db"), "v0: a=1"));
    cr_expect_str_eq(shell_ok("cmp fixed/a.db before && ls fixed"), "a.db\n");
}

static _Noreturn void write_as_campaign(int number, int saves)
{
    struct db_search search = {key, campaign, "random", 0};
    search.campaign.uuid = arena_format(arena, "campaign %d", number);
    struct db_progress progress = {.trials = {&(struct db_trial){"s", 1, 1, "ok", NULL, 1, 0, 0}, 1}};
    struct db *db = db_open("a.db", DB_WRITE, &error);
    bool ok = db != NULL;
    for (int i = 0; ok && i < saves; i++)
        ok = db_save(db, &search, &progress, &error);
    if (!ok)
        (void)fprintf(stderr, "%s\n", error.message);
    _exit(!ok);
}

Test(db, several_campaigns_create_and_share_one_file)
{
    pid_t writers[8];
    for (int i = 0; i < COUNT_OF(writers); i++)
        if ((writers[i] = fork()) == 0)
            write_as_campaign(i, 5);
    for (int i = 0; i < COUNT_OF(writers); i++) {
        int status = -1;
        cr_expect(waitpid(writers[i], &status, 0) == writers[i] && status == 0);
    }
    cr_expect_str_eq(sql("a.db", "SELECT count(*), count(DISTINCT search_id), max(number) FROM trials"), "40|8|5\n");
}

Test(db, a_reader_undoes_the_transaction_of_a_killed_writer)
{
    make_db("a.db");
    pid_t writer = fork();
    if (writer == 0) {
        sqlite3 *sqlite = NULL;
        sqlite3_open("a.db", &sqlite);
        sqlite3_exec(sqlite, "BEGIN; UPDATE winners SET schedule = 'half-written'", NULL, NULL, NULL);
        _exit(sqlite3_db_cacheflush(sqlite));
    }
    cr_assert(waitpid(writer, NULL, 0) == writer && shell_exists("a.db-journal"));
    cr_expect(strstr(dump_of("a.db"), "v0: a=1"));
    cr_expect_not(shell_exists("a.db-journal"));
}

Test(db, stores_all_winners_or_none)
{
    make_db("a.db");
    struct db_winner winners[] = {winner_of("new", 1, false), winner_of("impossible", 1, false)};
    winners[1].key.threads = 0;
    struct db *db = open_db("a.db", DB_WRITE);
    cr_expect_not(db_put_winners(db, (struct db_winners){winners, 2}, &error));
    cr_expect_str_eq(winning_schedule(db, key), "v0: a=1");
    cr_expect(db_put_winners(db, (struct db_winners){winners, 1}, &error));
    cr_expect_str_eq(winning_schedule(db, key), "new");
    db_close(db);
}

Test(db, check_finds_damage)
{
    make_db("a.db");
    struct db *db = open_db("a.db", DB_READ);
    cr_expect(db_check(db, &error), "%s", error.message);
    sql("a.db", "DELETE FROM campaigns");
    cr_expect(!db_check(db, &error) && strstr(error.message, "missing row of campaigns"), "%s", error.message);
    db_close(db);
    make_db("b.db");
    shell_ok("dd if=/dev/zero of=b.db bs=4096 seek=2 count=1 conv=notrunc");
    db = open_db("b.db", DB_READ);
    cr_expect(!db_check(db, &error) && error.kind == ERROR_FAILED);
    db_close(db);
}

Test(db, a_dump_is_sorted_and_reads_back_as_a_database)
{
    struct db_winner winners[] = {winner_of("", 1.25, true), winner_of("v0: a=1; v1: b=2", 1234.5, false)};
    winners[0].key.workload = "z";
    winners[0].key.cold = true;
    winners[0].default_time_us = 0;
    struct db *db = open_db("a.db", DB_WRITE);
    cr_assert(db_put_winners(db, (struct db_winners){winners, 2}, &error));
    db_close(db);
    const char *dump = dump_of("a.db");
    cr_expect(strstr(dump, "tensortune-dump 1\n\nworkload    x0=8:float32 | abs(x0)\ntarget      cpu:znver1\n"
                           "threads     2\ncache       hot\nschedule    v0: a=1; v1: b=2\ntime_us     1234.5\n")
                  == dump,
              "%s", dump);
    shell_write("a.txt", dump);
    cr_expect_str_eq(dump_of("a.txt"), dump);
    shell_ok(
        "printf '\\357\\273\\277' >windows.txt; sed 's/$/\\r/' a.txt >>windows.txt; echo '# a comment' >>windows.txt");
    cr_expect_str_eq(dump_of("windows.txt"), dump);
    expect_refused("a.txt", DB_WRITE, "tune db load a.txt");
}

Test(db, a_damaged_dump_is_refused_with_its_line)
{
    static const struct {
        const char *edit, *message;
    } cases[] = {
        {"1s/1/2/", "bad.txt:1: format 2 is from a newer release"},
        {"s/^threads .*/threads 0/", "bad.txt:5: '0' is not a value that `threads` can have"},
        {"s/^time_us .*/time_us nan/", "bad.txt:8: 'nan'"},
        {"s/^kernel .*/kernel -1/", "bad.txt:12: '-1'"},
        {"4i <<<<<<< HEAD", "bad.txt:4: '<<<<<<<' is not a field"},
        {"4p", "bad.txt:5: `target` is given twice"},
        {"3d", "bad.txt:3: a record starts with a `workload` line"},
        {"$d", "has no `machine` line"},
        {"2,$H; $G", "repeats an earlier one"},
    };
    make_db("a.db");
    shell_write("a.txt", dump_of("a.db"));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        shell_ok("sed '%s' a.txt >bad.txt", cases[i].edit);
        expect_refused("bad.txt", DB_READ, cases[i].message);
    }
}
