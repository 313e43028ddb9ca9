/* Kills a command part of the way through, or fails one of its writes, in the folder of shell.h.
 *
 *     struct aftermath whole = kill_run((struct blow){0}, "tune db merge a.db");
 *     for (int i = 0; i < kill_count(8); i++) {
 *         restore_the_old_files();
 *         kill_run(kill_draw(&random, &whole), "tune db merge a.db");
 *         expect_the_old_result_or_the_new();
 *         cr_expect_str_eq(kill_listing(), "a.db tune.db");
 *     }
 *
 * The command is one program with its arguments and redirections, which sh replaces itself with. It gets a TMPDIR of
 * its own. Every run waits for all of its descendants, and aborts the test if one does not end. */
#pragma once

#include <sys/types.h>

#include "base/random.h"
#include "tests/support/shell/shell.h"

enum aim {
    AIM_PROCESS, /* the command alone, as `kill -9` does */
    AIM_GROUP,   /* its process group, as `timeout -s KILL` does */
    AIM_ALL,     /* every descendant too, as the end of a container does */
};

/* A zeroed blow never falls. */
struct blow {
    double seconds; /* it falls so long after the start */
    int change;     /* or just before this change to a file (changes.h), counted from 1 */
    int failure;    /* an errno value: that change fails with it, and nobody is killed */
    enum aim aim;
};

struct aftermath {
    struct outcome outcome;
    bool was_struck; /* the blow fell before the command had ended */
    double seconds;  /* until the blow, or else the end */
    int changes;
    const char *strays; /* what it created outside the test's folder and left, anywhere; a line each */
};

struct aftermath kill_run(struct blow blow, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* $TENSORTUNE_TEST_KILLS, or else `usual`; and numbers seeded by $TENSORTUNE_TEST_SEED. */
int kill_count(int usual);
struct random kill_random(void);

/* A kill at a random moment of a run like this one: half of the time by the clock, and else at one of its changes. */
struct blow kill_draw(struct random *random, const struct aftermath *whole);

/* The paths of all that is in the test's folder, sorted, with spaces between. */
const char *kill_listing(void);

/* The steps of kill_run, for a test that does more to a command while it runs. There is one victim at a time. */
struct victim *victim_start(struct blow blow, const char *format, ...) __attribute__((format(printf, 2, 3)));
pid_t victim_id(const struct victim *victim);

/* Lets it go on for about so long. False once it has ended. */
bool victim_runs_for(struct victim *victim, double seconds);
struct aftermath victim_finish(struct victim *victim);

/* The living descendants of a process, parents first. Returns their number. */
int list_descendants(pid_t ancestor, pid_t *ids, int most);

/* The memory that the test's own descendants have in use. */
int64_t descendants_resident_bytes(void);
