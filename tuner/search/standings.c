#include "tuner/search/standings.h"

#include <math.h>

enum {
    PACING_INTERVAL = 8, /* trials between timings of the best */
    WELL_KNOWN = 2,      /* timings, of which one was probably undisturbed */
    MOST_CREDIT = 8,
    MOST_CHANCES = 12, /* timings, after which a kernel that is behind is truly so */
};

/* A retiming needs no compiling, but is not free. */
static const double RETIMINGS_A_TRIAL = 0.5;

/* The noise that is assumed at first, for how many retimings that counts, and the most that one retiming adds. */
static const double FIRST_NOISE = 0.07, FIRST_NOISE_WEIGHT = 3, MOST_NOISE = 0.3;

/* In units of the noise: what a probe with one timing may gain by more, and what its time may be off by for each trial
 * since its last. It is timed again if that could put it so far ahead of the best. */
static const double HOPE = 2, STALENESS = 0.05, WORTHWHILE = 0.03;

static double pace(const struct standings *standings)
{
    double least = INFINITY;
    for (int i = 0; i < STANDINGS_PACES; i++)
        least = fmin(least, standings->paces[i]);
    return fmax(least, 1);
}

static void rank(struct standings *standings, struct probe *probe)
{
    int count = 0;
    for (int i = 0; i < standings->leader_count; i++)
        if (standings->leaders[i] != probe)
            standings->leaders[count++] = standings->leaders[i];
    standings->leader_count = count;
    if (!isfinite(probe->seconds))
        return;
    int place = count;
    for (; place > 0 && probe->seconds < standings->leaders[place - 1]->seconds; place--)
        standings->leaders[place] = standings->leaders[place - 1];
    standings->leaders[place] = probe;
    standings->leader_count += count < SEARCH_LEADERS;
}

static void revise(struct standings *standings, struct probe *probe, double seconds)
{
    if (probe->timings >= WELL_KNOWN && probe->is_witness)
        standings->paces[standings->pace_count++ % STANDINGS_PACES] = seconds / probe->least_timing;
    probe->least_timing = fmin(probe->least_timing, seconds);
    seconds /= pace(standings);
    standings->disagreement += fmin(fabs(log(seconds / probe->seconds)), MOST_NOISE);
    standings->retimings++;
    probe->seconds = fmin(fmin(probe->least_timing, probe->last_timing), seconds);
    probe->last_timing = seconds;
}

void standings_enter(struct standings *standings, struct probe *probe, double seconds)
{
    if (probe->timings == 0) {
        standings->trials++;
        standings->credit = fmin(standings->credit + RETIMINGS_A_TRIAL, MOST_CREDIT);
    }
    if (probe->seconds == 0 || !isfinite(seconds)) {
        probe->least_timing = seconds;
        probe->seconds = probe->last_timing = seconds / pace(standings);
    } else if (isfinite(probe->seconds)) {
        revise(standings, probe, seconds);
    }
    probe->is_witness |= pace(standings) == 1;
    probe->timings++;
    probe->timed_at = standings->trials;
    probe->is_asked = false;
    rank(standings, probe);
}

void standings_recall(struct standings *standings, struct probe *probe, double seconds)
{
    probe->seconds = probe->least_timing = probe->last_timing = seconds;
    rank(standings, probe);
}

/* Whether a near shape's winner holds decides how long the search goes on, so it is timed as lately as the best. */
static bool needs_fair_chance(const struct probe *probe, const struct probe *best)
{
    return probe->is_like && probe != best
           && (probe->timings <= WELL_KNOWN || (probe->timed_at < best->timed_at && probe->timings < MOST_CHANCES));
}

double standings_noise(const struct standings *standings)
{
    return (standings->disagreement + FIRST_NOISE_WEIGHT * FIRST_NOISE) / (standings->retimings + FIRST_NOISE_WEIGHT);
}

static struct probe *most_hopeful(const struct standings *standings, const struct probe *best)
{
    double noise = standings_noise(standings);
    struct probe *chosen = NULL;
    double most = WORTHWHILE;
    for (int i = 0; i < standings->leader_count; i++) {
        struct probe *probe = standings->leaders[i];
        if (probe->timings == 0 || probe->is_asked)
            continue;
        if (needs_fair_chance(probe, best))
            return probe;
        double doubt = noise * (HOPE / probe->timings + STALENESS * (standings->trials - probe->timed_at));
        double lead = doubt - log(probe->seconds / best->seconds);
        chosen = lead > most ? probe : chosen;
        most = fmax(most, lead);
    }
    return chosen;
}

static struct probe *best_witness(const struct standings *standings, struct probe *best)
{
    for (int i = 0; i < standings->leader_count; i++)
        if (standings->leaders[i]->is_witness)
            return standings->leaders[i];
    return best;
}

/* Only a probe that has been timed in this run has a kernel at hand. */
struct probe *standings_next_retiming(struct standings *standings)
{
    struct probe *best = NULL;
    for (int i = 0; i < standings->leader_count && !best; i++)
        best = standings->leaders[i]->timings > 0 ? standings->leaders[i] : NULL;
    if (!best || standings->credit < 1)
        return NULL;
    bool needs_pace = standings->trials - standings->paced_at >= PACING_INTERVAL;
    struct probe *probe = needs_pace ? best_witness(standings, best) : most_hopeful(standings, best);
    if (!probe)
        return NULL;
    standings->paced_at = needs_pace ? standings->trials : standings->paced_at;
    standings->credit--;
    probe->is_asked = true;
    return probe;
}

double standings_best_now(const struct standings *standings)
{
    return standings->leader_count ? standings->leaders[0]->seconds * pace(standings) : 0;
}
