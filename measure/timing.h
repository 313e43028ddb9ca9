/* The time of a kernel's call, and how to compare two. */
#pragma once

#include <stdbool.h>

enum cache_mode { CACHE_HOT, CACHE_COLD };

enum { TIMING_MAX_SAMPLES = 48 };

struct timing {
    double seconds; /* the median of the samples */
    double spread;  /* half the distance between their quartiles, as a share of the median */
    int sample_count;
    double samples[TIMING_MAX_SAMPLES]; /* seconds a call, in the order taken; in a race, one for each round */
};

/* Sets `seconds` and `spread` from the samples. */
void timing_summarize(struct timing *timing);

/* Whether `a` is faster than `b` by more than noise. Both come from one race, whose rounds are compared in pairs, so a
 * drift in the machine's speed cancels. */
bool timing_beats(const struct timing *a, const struct timing *b);
