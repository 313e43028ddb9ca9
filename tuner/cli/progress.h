/* Shows one workload's tuning on standard error: a live line on a terminal, or a plain line now and then in a log. */
#pragma once

#include "tuner/campaign.h"

struct progress {
    const struct settings *settings;
    bool live;
    bool drawn;       /* a live line is on the screen */
    double logged_at; /* seconds into the tuning */
    int failures;
};

/* The observer borrows `progress`. */
struct observer progress_begin(struct progress *progress, const struct settings *settings);

/* Clears the live line. */
void progress_end(struct progress *progress);
