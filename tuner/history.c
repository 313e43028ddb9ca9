#include "tuner/history.h"

#include <string.h>

#include "tuner/budget.h"

/* A budget is stored as the sum of its parts. */
static const double ROUNDING = 1e-6;

static bool stopped_by(const struct db_summary *search, enum ending ending)
{
    return search->stopped && strcmp(search->stopped, ending_name(ending)) == 0;
}

/* A search under --fix says nothing of the kernels that it ruled out, which may include the default. */
static bool covers(const struct db_summary *search, const char *fixes)
{
    return !search->fixes || (fixes && strcmp(fixes, search->fixes) == 0);
}

/* A search ends a little before its time is up, or a little after, so what counts is the time that it was given. */
static bool is_spent(const struct history *history, const struct db_summary *last, const struct settings *settings)
{
    bool had_its_time = stopped_by(last, ENDING_TIME) && last->budget_seconds + ROUNDING >= settings->seconds;
    return (settings->trials >= 0 && history->trials >= settings->trials)
           || (settings->seconds >= 0 && (had_its_time || history->seconds >= settings->seconds));
}

bool history_read(struct db *db, struct arena *arena, const struct db_key *key, const struct settings *settings,
                  bool emulated, struct history *history, struct error *error)
{
    *history = (struct history){0};
    struct db_summaries searches;
    const struct db_winner *winner = NULL;
    if (!db_list_searches(db, arena, key, &searches, error) || !db_find_winner(db, arena, key, &winner, error))
        return false;
    const struct db_summary *last = NULL;
    for (const struct db_summary *search = searches.items; search < searches.items + searches.count; search++) {
        if (search->campaign.emulated != emulated || stopped_by(search, ENDING_RECHECKED))
            continue;
        history->seconds += search->seconds;
        history->trials += search->trial_count;
        last = search;
    }
    if (!last || !last->finished || !covers(last, settings_fixes_text(arena, settings)) || !winner
        || winner->provisional)
        return true;
    history->has_ended = true;
    history->is_spent = is_spent(history, last, settings) || stopped_by(last, ENDING_EXHAUSTED);
    history->is_finished = history->is_spent || (settings->seconds < 0 && settings->trials < 0);
    return true;
}
