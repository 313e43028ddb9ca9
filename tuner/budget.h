/* How a workload's time is split between its search and its final round, and when the search should end. */
#pragma once

#include "tuner/request.h"

/* What things have been seen to take, in seconds. 0 until they have been. */
struct costs {
    double preparing; /* a worker's inputs and their reference */
    double building;  /* a candidate, of late */
    double measuring; /* a trial, of late */
    double leader;    /* a trial of one of the fastest kernels */
};

struct final_plan {
    int finalists;   /* beside the default and the stored winner */
    bool verify_all; /* or only the one that would win */
    double race_seconds;
    double seconds; /* a guess at the whole round */
};

struct final_plan budget_final(const struct settings *settings, const struct costs *costs, int most_finalists);

/* Whether another trial, started `spent` seconds in, would leave too little for the final round. */
bool budget_is_spent(const struct settings *settings, const struct costs *costs, int most_finalists, double spent);

/* Whether a search with no budget has gone so long without a gain that more is not worth waiting for. */
bool budget_has_stalled(const struct costs *costs, int lanes, int stall);
