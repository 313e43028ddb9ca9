#include "tuner/cli/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tuner/cli/cli.h"

enum { FAILURES_SHOWN = 5, USUAL_COLUMNS = 80 };

/* A log gets a line after a second, and then each time the wait has doubled, up to this. */
static const double LONGEST_SILENCE = 60;

static const char *describe(struct arena *arena, const struct settings *settings, const struct tally *tally)
{
    struct text line = {.arena = arena};
    text_printf(&line, "  %.1f s, %d", tally->seconds, tally->trials);
    if (settings->trials > 0)
        text_printf(&line, " of %lld", (long long)settings->trials);
    text_printf(&line, " trial%s", (settings->trials > 0 ? settings->trials : tally->trials) == 1 ? "" : "s");
    if (tally->failed)
        text_printf(&line, ", %d failed", tally->failed);
    if (tally->best_seconds > 0)
        text_printf(&line, ", best %s", cli_time_text(arena, tally->best_seconds * 1e6));
    if (tally->best_seconds > 0 && tally->default_seconds > 0)
        text_printf(&line, " (%.2fx)", tally->default_seconds / tally->best_seconds);
    if (tally->in_final_round)
        text_printf(&line, ", final round");
    else if (settings->seconds > 0)
        text_printf(&line, ", %.0f s left", ceil(fmax(settings->seconds - tally->seconds, 0)));
    return text_string(&line);
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

static void show_tally(void *context, const struct tally *tally)
{
    struct progress *progress = context;
    if (!progress->live && tally->seconds - progress->logged_at < fmin(fmax(progress->logged_at, 1), LONGEST_SILENCE))
        return;
    progress->logged_at = tally->seconds;
    progress->drawn = progress->live;
    struct arena *arena = arena_create();
    const char *line = describe(arena, progress->settings, tally);
    if (progress->live)
        (void)fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
    else
        (void)fprintf(stderr, "%s\n", line);
    arena_destroy(arena);
}

static void show_failure(void *context, const struct db_trial *trial)
{
    struct progress *progress = context;
    if (++progress->failures > FAILURES_SHOWN + 1)
        return;
    progress_end(progress);
    if (progress->failures > FAILURES_SHOWN)
        cli_note("more kernels failed; the database has each one's reason");
    else
        cli_note("%s (%s): %s\n  It can't win. To see it again, run `tune check` with --schedule '%s'",
                 strcmp(trial->status, trial_status_name(TRIAL_TIMEOUT)) == 0
                     ? "a kernel ran out of time: a COMPILER BUG, unless --timeout is too short"
                     : "COMPILER BUG, please report it: a kernel failed",
                 trial->status, trial->reason, trial->schedule);
}

struct observer progress_begin(struct progress *progress, const struct settings *settings)
{
    const char *terminal = getenv("TERM");
    bool live = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    *progress = (struct progress){.settings = settings, .live = live};
    return (struct observer){progress, show_tally, show_failure};
}

void progress_end(struct progress *progress)
{
    if (progress->drawn)
        (void)fputs("\r\033[K", stderr);
    progress->drawn = false;
}
