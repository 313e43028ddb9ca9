/* Runs a search on a recording, as a campaign on two cores would: with several probes out at once, repeated kernels
 * skipped, and the recorded noise on each timing. Its clock adds up the recorded costs. */
#pragma once

#include "bench/search/recording.h"
#include "tuner/search/strategy.h"

/* A kernel is near the best if it takes at most this many times as long. */
#define REPLAY_NEAR 1.05

struct replay_result;

struct replay_setup {
    const struct recording *recording;
    const struct strategy *strategy;
    uint64_t seed;
    const struct prior *prior;        /* or NULL for the one that is shipped, which has seen every recording */
    const struct replay_result *like; /* of a search of another shape, or NULL */
    bool to_convergence;              /* or else until a finalist is near the best */
    double most_seconds;              /* or 0 for no limit */
    bool uses_all_time;               /* whatever it has found */
    bool without_retiming;
    bool has_spells; /* the machine is half as slow again, every other spell of up to 1.5 s */
};

struct replay_result {
    const struct recording *recording;
    int trials;
    double seconds;       /* by the recorded costs, of retimings and repeated kernels too */
    double overhead;      /* the search's own processor time, which comes on top */
    double slowness;      /* the winner's true time over the best kernel's */
    const char *schedule; /* the winner's: the truly fastest of the default and the finalists */
    const char *runners_up[SEARCH_RUNNERS_UP];
    int runner_up_count;
};

/* Whether a campaign would take the two for near shapes. */
bool replay_are_near(struct arena *arena, const struct recording *recording, const struct recording *other);

struct replay_result replay_run(struct arena *arena, const struct replay_setup *setup);
