#include "tuner/search/precedent.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"

enum {
    DUEL_INTERVAL = 3, /* trials, so that one burst of noise does not decide them all */
    LEAST_DUELS = 3,
};

/* It holds if it is within the first factor of the best, and has failed at the second. */
static const double HOLDS = 1.08, FAILS = 1.4;

static void end_duel(struct precedent *precedent)
{
    precedent->duellists[0] = precedent->duellists[1] = NULL;
}

void precedent_forget_duels(struct precedent *precedent)
{
    end_duel(precedent);
    precedent->lag_count = 0;
}

static bool is_at_hand(const struct probe *probe)
{
    return probe && probe->timings > 0 && !probe->is_released;
}

void precedent_choose(struct precedent *precedent, struct probe *const *starts, int count)
{
    struct probe *fastest = NULL;
    for (int i = 0; i < count; i++) {
        struct probe *probe = starts[i]->timings > 0 ? starts[i] : starts[i]->twin;
        if (starts[i]->is_like && is_at_hand(probe) && (!fastest || probe->seconds < fastest->seconds))
            fastest = probe;
    }
    if (fastest == precedent->probe)
        return;
    if (precedent->probe)
        precedent->probe->is_precedent = false;
    if (fastest)
        fastest->is_precedent = true;
    precedent->probe = fastest;
    precedent_forget_duels(precedent);
}

void precedent_enter(struct precedent *precedent, const struct probe *probe, double seconds)
{
    if (!precedent->duellists[0])
        return;
    for (int i = 0; i < precedent->given; i++)
        if (precedent->duellists[i] == probe)
            precedent->timings[i] = seconds;
    if (precedent->timings[0] == 0 || precedent->timings[1] == 0)
        return;
    if (isfinite(precedent->timings[0]))
        precedent->lags[precedent->lag_count++] = precedent->timings[1] / precedent->timings[0];
    end_duel(precedent);
}

/* Its time over the best's. Noise only adds time, so it gets the benefit of whichever evidence is kinder. */
static double lag(const struct precedent *precedent, const struct standings *standings)
{
    if (!precedent->probe || standings->leader_count == 0)
        return INFINITY;
    double overall = precedent->probe->seconds / standings->leaders[0]->seconds, lags[PRECEDENT_DUELS];
    if (precedent->lag_count < LEAST_DUELS)
        return overall;
    memcpy(lags, precedent->lags, sizeof lags);
    sort_doubles(lags, precedent->lag_count);
    return fmin(overall, lags[precedent->lag_count / 2]);
}

static void begin_duel(struct precedent *precedent, const struct standings *standings)
{
    double behind = lag(precedent, standings);
    if (!isfinite(behind) || behind <= HOLDS || precedent->lag_count == PRECEDENT_DUELS
        || standings->trials - precedent->duelled_at < DUEL_INTERVAL)
        return;
    /* A best that is only recalled must wait for its turn, since a duel with any other would prove nothing. */
    struct probe *best = standings->leaders[0];
    if (!is_at_hand(best) || best->is_asked || precedent->probe->is_asked)
        return;
    precedent->duellists[0] = best;
    precedent->duellists[1] = precedent->probe;
    precedent->timings[0] = precedent->timings[1] = 0;
    precedent->given = 0;
    precedent->duelled_at = standings->trials;
}

struct probe *precedent_next_retiming(struct precedent *precedent, const struct standings *standings)
{
    if (!precedent->duellists[0])
        begin_duel(precedent, standings);
    if (!precedent->duellists[0] || precedent->given == 2)
        return NULL;
    struct probe *probe = precedent->duellists[precedent->given++];
    probe->is_asked = true;
    return probe;
}

double precedent_doubt(const struct precedent *precedent, const struct standings *standings)
{
    return fmin(fmax((lag(precedent, standings) - HOLDS) / (FAILS - HOLDS), 0), 1);
}
