#include "tuner/verdict.h"

#include <math.h>

#include "base/integer.h"

/* Finalists were picked for their low times, so they are expected to be somewhat slower in a race. */
static const double SLOW_SPELL = 1.25;

/* Shares of another's time: two over all races, and one on one occasion. */
static const double AHEAD = 0.98, WELL_AHEAD = 0.97, FAR_AHEAD = 0.95;

bool verdict_is_slow_spell(const double *raced, const double *before, int count)
{
    int majority = 0;
    for (int i = 0; i < count; i++)
        if (before[i] > 0 && raced[i] > 0)
            majority += raced[i] > SLOW_SPELL * before[i] ? 1 : -1;
    return majority > 0;
}

double verdict_ratio(const struct timing *a, const struct timing *b)
{
    struct timing ratios = {.sample_count = (int)int_min(a->sample_count, b->sample_count)};
    for (int i = 0; i < ratios.sample_count; i++)
        ratios.samples[i] = a->samples[i] / b->samples[i];
    timing_summarize(&ratios);
    return ratios.sample_count ? ratios.seconds : 1;
}

static bool has_run(const struct showing *showing, int race)
{
    return showing->races[race].sample_count > 0;
}

/* The geometric mean over the races that both ran, from the `first` on. */
static double mean_ratio(const struct showing *a, const struct showing *b, int first)
{
    double sum = 0;
    int races = 0;
    for (int race = first; race < MOST_RACES; race++) {
        sum += log(verdict_ratio(&a->races[race], &b->races[race]));
        races += has_run(a, race) && has_run(b, race);
    }
    return races ? exp(sum / races) : 1;
}

static bool led_search(const struct showing *a, const struct showing *b)
{
    return a->searched > 0 && a->searched <= FAR_AHEAD * b->searched;
}

/* Where the machine flips between two speeds, one kernel can win most laps and yet have the higher median. */
static bool is_timed_slower(const struct showing *a, const struct showing *b)
{
    return has_run(b, RUNOFF) && verdict_timing(a).seconds > verdict_timing(b).seconds;
}

static bool dethrones(const struct showing *challenger, const struct showing *incumbent)
{
    if (is_timed_slower(challenger, incumbent))
        return false;
    bool is_never_behind = true;
    int wins_after_heat = 0;
    for (int race = RUNOFF; race < MOST_RACES; race++) {
        is_never_behind &= verdict_ratio(&challenger->races[race], &incumbent->races[race]) <= 1;
        wins_after_heat += timing_beats(&challenger->races[race], &incumbent->races[race]);
    }
    /* Kernels may have had no time to settle in the heat, so two later wins outweigh it. */
    is_never_behind &= wins_after_heat > 1 || verdict_ratio(&challenger->races[HEAT], &incumbent->races[HEAT]) <= 1;
    double overall = mean_ratio(challenger, incumbent, HEAT);
    bool wins_any =
        wins_after_heat || (overall <= AHEAD && timing_beats(&challenger->races[HEAT], &incumbent->races[HEAT]));
    bool leads = mean_ratio(challenger, incumbent, RUNOFF) < 1
                 && ((overall <= WELL_AHEAD && wins_after_heat) || (overall < 1 && led_search(challenger, incumbent)));
    return (is_never_behind && wins_any) || (leads && !incumbent->is_crowned);
}

static bool is_running(const struct showing *showing)
{
    return !showing->is_barred && has_run(showing, RUNOFF);
}

int verdict_choose(const struct showing *showings, int count, int incumbent)
{
    if (incumbent >= 0 && showings[incumbent].is_barred)
        incumbent = -1;
    int winner = -1;
    for (int i = 0; i < count; i++) {
        if (!is_running(&showings[i]) || (incumbent >= 0 && !dethrones(&showings[i], &showings[incumbent])))
            continue;
        if (winner < 0 || mean_ratio(&showings[i], &showings[winner], HEAT) < 1)
            winner = i;
    }
    return winner < 0 ? incumbent : winner;
}

static bool was_far_ahead(const struct showing *a, const struct showing *b)
{
    for (int race = 0; race < MOST_RACES; race++)
        if (verdict_ratio(&a->races[race], &b->races[race]) <= FAR_AHEAD)
            return true;
    return led_search(a, b);
}

/* Whether `a` was far ahead in the runoff, and they have not met since. */
static bool awaits_rematch(const struct showing *a, const struct showing *b)
{
    for (int race = RUNOFF + 1; race < MOST_RACES; race++)
        if (has_run(a, race))
            return false;
    return verdict_ratio(&a->races[RUNOFF], &b->races[RUNOFF]) <= FAR_AHEAD;
}

bool verdict_is_contested(const struct showing *showings, int count, int winner)
{
    const struct showing *won = &showings[winner];
    for (const struct showing *rival = showings; rival < showings + count; rival++) {
        bool is_close = !won->is_crowned && was_far_ahead(rival, won) && mean_ratio(won, rival, HEAT) > WELL_AHEAD;
        if (is_running(rival) && (is_close || awaits_rematch(rival, won)))
            return true;
    }
    return false;
}

struct timing verdict_timing(const struct showing *showing)
{
    struct timing total = {0};
    int races = 0;
    for (int race = RUNOFF; race < MOST_RACES; race++) {
        total.seconds += showing->races[race].seconds;
        total.spread += showing->races[race].spread;
        races += has_run(showing, race);
    }
    return races ? (struct timing){.seconds = total.seconds / races, .spread = total.spread / races} : total;
}
