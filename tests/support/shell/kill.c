#include "tests/support/shell/kill.h"

#include <dirent.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/support/shell/changes.h"

/* Only a test that is failing waits this long for a descendant. */
static const double PATIENCE_SECONDS = 60;
static const double LOOK_SECONDS = 0.002;
enum { MOST_DESCENDANTS = 1024 };

struct victim {
    const char *line;
    struct blow blow;
    pid_t id;
    int listener;
    double started;
    bool has_ended;
    struct aftermath aftermath;
    const char **created;
    int created_count;
};

static long read_setting(const char *name, long usual)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : usual;
}

int kill_count(int usual)
{
    return (int)read_setting("TENSORTUNE_TEST_KILLS", usual);
}

struct random kill_random(void)
{
    return (struct random){(uint64_t)read_setting("TENSORTUNE_TEST_SEED", 1)};
}

struct blow kill_draw(struct random *random, const struct aftermath *whole)
{
    enum aim aim = random_below(random, 2) ? AIM_GROUP : AIM_PROCESS;
    if (whole->changes > 0 && random_below(random, 2))
        return (struct blow){.change = 1 + (int)random_below(random, whole->changes), .aim = aim};
    return (struct blow){.seconds = (1 - random_unit(random)) * whole->seconds, .aim = aim};
}

const char *kill_listing(void)
{
    return shell_ok("find . -mindepth 1 -printf '%%P\\n' | LC_ALL=C sort | paste -sd ' ' | tr -d '\\n'");
}

/* 0 for a process that has ended. */
static pid_t parent_of(const char *id)
{
    char path[sizeof "/proc//stat" + NAME_MAX], line[512] = "";
    (void)snprintf(path, sizeof path, "/proc/%s/stat", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const char *state = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    (void)fclose(file);
    return state && state[2] != 'Z' ? (pid_t)strtol(state + 3, NULL, 10) : 0;
}

static int add_children(pid_t parent, pid_t *ids, int count, int most)
{
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && count < most && (entry = readdir(processes));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && parent_of(entry->d_name) == parent)
            ids[count++] = id;
    }
    if (processes)
        closedir(processes);
    return count;
}

int list_descendants(pid_t ancestor, pid_t *ids, int most)
{
    int count = add_children(ancestor, ids, 0, most);
    for (int i = 0; i < count; i++)
        count = add_children(ids[i], ids, count, most);
    return count;
}

/* This process is a subreaper, so orphans are among its descendants. Children go first, and so see no parent die. */
static void kill_all(void)
{
    pid_t ids[MOST_DESCENDANTS];
    for (int count = list_descendants(getpid(), ids, MOST_DESCENDANTS); count > 0;)
        kill(ids[--count], SIGKILL);
}

static void note_end(struct victim *victim, int options)
{
    int status = 0;
    if (victim->has_ended || waitpid(victim->id, &status, options) != victim->id)
        return;
    victim->has_ended = true;
    victim->aftermath.outcome.status = shell_status(status);
    if (!victim->aftermath.was_struck)
        victim->aftermath.seconds = clock_seconds() - victim->started;
}

static void strike(struct victim *victim)
{
    victim->aftermath.was_struck = true;
    victim->aftermath.seconds = clock_seconds() - victim->started;
    if (victim->blow.failure)
        return;
    if (victim->blow.aim == AIM_ALL)
        kill_all();
    kill(victim->blow.aim == AIM_GROUP ? -victim->id : victim->id, SIGKILL);
    note_end(victim, 0);
}

static void serve_change(struct victim *victim)
{
    struct change change;
    if (!changes_receive(victim->listener, &change))
        return;
    /* The shell's own come first: those of the files for the output. */
    if (strncmp(change.created, shell_root(), strlen(shell_root())) == 0
        && strncmp(change.created + strlen(shell_root()), "/victim.", strlen("/victim.")) == 0) {
        changes_answer(victim->listener, &change, 0);
        return;
    }
    if (*change.created)
        ARENA_PUSH(shell_arena(), victim->created, victim->created_count, arena_string(shell_arena(), change.created));
    bool falls = ++victim->aftermath.changes == victim->blow.change && !victim->has_ended;
    if (falls)
        strike(victim);
    changes_answer(victim->listener, &change, falls ? victim->blow.failure : 0);
}

static void serve_for(struct victim *victim, double seconds)
{
    struct pollfd polled = {.fd = victim->listener, .events = POLLIN};
    struct timespec wait = {.tv_nsec = lround(fmin(fmax(seconds, 0), LOOK_SECONDS) * 1e9)};
    if (ppoll(&polled, 1, &wait, NULL) > 0 && (polled.revents & POLLIN))
        serve_change(victim);
}

static struct victim *start(struct blow blow, const char *line)
{
    struct arena *arena = shell_arena();
    const char *root = shell_root();
    shell_ok("cd '%s' && rm -rf victim.out victim.err tmp && mkdir tmp", root);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct victim *victim = ARENA_NEW(arena, struct victim, 1);
    *victim = (struct victim){.line = line, .blow = blow};
    const char *script =
        arena_format(arena, "export TMPDIR='%s/tmp'; exec </dev/null >'%s/victim.out' 2>'%s/victim.err'\nexec %s", root,
                     root, root, line);
    victim->id = changes_start(script, &victim->listener);
    victim->started = clock_seconds();
    return victim;
}

struct victim *victim_start(struct blow blow, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = shell_format(format, arguments);
    va_end(arguments);
    return start(blow, line);
}

pid_t victim_id(const struct victim *victim)
{
    return victim->id;
}

bool victim_runs_for(struct victim *victim, double seconds)
{
    double until = clock_seconds() + seconds;
    double falls = victim->blow.seconds > 0 ? victim->started + victim->blow.seconds : INFINITY;
    do {
        serve_for(victim, fmin(until, falls) - clock_seconds());
        note_end(victim, WNOHANG);
        if (!victim->has_ended && clock_seconds() >= falls)
            strike(victim);
    } while (!victim->has_ended && clock_seconds() < until);
    return !victim->has_ended;
}

static bool descendants_end(struct victim *victim)
{
    for (double until = clock_seconds() + PATIENCE_SECONDS; clock_seconds() < until;) {
        pid_t reaped = waitpid(-1, NULL, WNOHANG);
        if (reaped < 0)
            return true;
        if (reaped == 0)
            serve_for(victim, LOOK_SECONDS);
    }
    kill_all();
    return false;
}

static const char *list_strays(const struct victim *victim)
{
    struct text strays = {.arena = shell_arena()};
    char folder[PATH_MAX];
    shell_require(getcwd(folder, sizeof folder), "finding the folder", "");
    for (int i = 0; i < victim->created_count; i++)
        if (strncmp(victim->created[i], folder, strlen(folder)) != 0 && access(victim->created[i], F_OK) == 0)
            text_printf(&strays, "%s\n", victim->created[i]);
    return text_string(&strays);
}

static const char *read_output(const char *stream)
{
    const char *text = shell_read(arena_format(shell_arena(), "%s/victim.%s", shell_root(), stream), NULL);
    return text ? text : "";
}

struct aftermath victim_finish(struct victim *victim)
{
    victim_runs_for(victim, INFINITY);
    shell_require(descendants_end(victim), "a descendant outlived the command", victim->line);
    close(victim->listener);
    victim->aftermath.outcome.out = read_output("out");
    victim->aftermath.outcome.err = read_output("err");
    victim->aftermath.strays = list_strays(victim);
    return victim->aftermath;
}

struct aftermath kill_run(struct blow blow, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = shell_format(format, arguments);
    va_end(arguments);
    return victim_finish(start(blow, line));
}

int64_t descendants_resident_bytes(void)
{
    pid_t ids[MOST_DESCENDANTS];
    int64_t pages = 0;
    for (int i = 0, count = list_descendants(getpid(), ids, MOST_DESCENDANTS); i < count; i++) {
        char path[64], line[128];
        snprintf(path, sizeof path, "/proc/%d/statm", (int)ids[i]);
        FILE *file = fopen(path, "r");
        if (file && fgets(line, sizeof line, file))
            pages += strtol(line + strcspn(line, " "), NULL, 10);
        if (file)
            fclose(file);
    }
    return pages * sysconf(_SC_PAGESIZE);
}
