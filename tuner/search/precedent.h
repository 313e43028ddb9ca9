/* Whether what was fastest on a near shape still holds, which decides how long a search goes on.
 *
 * The fastest of that shape's schedules was timed at the start, and the best perhaps much later. If the machine has
 * sped up since, it seems to have been left behind. So while it does, the two fight duels: each is given out to be
 * timed, one straight after the other. */
#pragma once

#include "tuner/search/standings.h"

enum { PRECEDENT_DUELS = 5 };

struct precedent {
    struct probe *probe; /* or NULL */

    /* The duel under way: the best and that probe, how many of them have been given out, and their timings. */
    struct probe *duellists[2];
    int given;
    double timings[2];

    int duelled_at;               /* the trials before the last duel */
    double lags[PRECEDENT_DUELS]; /* its timing over the best's, in each duel since the best last gained */
    int lag_count;
};

/* Takes the fastest of the starts that are a near shape's, or of their twins, whose kernel the caller still has. */
void precedent_choose(struct precedent *precedent, struct probe *const *starts, int count);

/* Takes note of a probe's timing, in case it is a duellist. */
void precedent_enter(struct precedent *precedent, const struct probe *probe, double seconds);

/* Says that the best has gained, so that the duels so far were against a slower kernel. */
void precedent_forget_duels(struct precedent *precedent);

/* A duellist to be timed, or NULL. */
struct probe *precedent_next_retiming(struct precedent *precedent, const struct standings *standings);

/* From 0 where it holds, to 1 where it has failed or there is none. */
double precedent_doubt(const struct precedent *precedent, const struct standings *standings);
