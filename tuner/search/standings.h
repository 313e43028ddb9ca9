/* The fastest probes, on a machine whose timings are noisy and whose speed drifts.
 *
 * Noise only adds time, so a probe has the least of its timings, and leaders that may just have been held up are timed
 * again. So is the best, every few trials. If all the latest timings of well-known probes were slow, the machine has
 * slowed, and new timings are divided by that pace. On a steady machine, little is timed again.
 *
 * A corrected timing that was taken just as the machine recovered is far too short. So it counts only while it is one
 * of its probe's last two, and never towards the pace. Otherwise the machine would seem ever slower, and a long search
 * would end with nothing but such luck among its leaders. */
#pragma once

#include "tuner/search/search.h"

/* A shorter memory takes bursts of noise for drift, and the kernels timed after them for fast ones. */
enum { STANDINGS_PACES = 16 };

struct standings {
    struct probe *leaders[SEARCH_LEADERS + 1]; /* fastest first */
    int leader_count;
    int trials, retimings;
    double disagreement; /* the sum over retimings of how far each was from its probe's time, as a logarithm */
    double paces[STANDINGS_PACES]; /* the latest timings of well-known probes, over their times */
    int pace_count;
    int paced_at;  /* the trials before the best was last asked for */
    double credit; /* retimings that may be asked for */
};

/* Sets the probe's seconds from a timing, its first or a further one. */
void standings_enter(struct standings *standings, struct probe *probe, double seconds);

/* The same for a timing of an earlier run. */
void standings_recall(struct standings *standings, struct probe *probe, double seconds);

struct probe *standings_next_retiming(struct standings *standings);

double standings_noise(const struct standings *standings);

/* The best's time at the present pace, or 0. */
double standings_best_now(const struct standings *standings);
