/* How a turn's time is split between its search and its final round, and when the search should end. It reads no
 * clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What one turn may spend. */
struct allowance {
    double seconds;         /* negative for no limit */
    int64_t trials;         /* new ones; negative for no limit */
    bool ends_if_converged; /* even with some of those left */
    bool ends_at_limit;
};

enum ending {
    ENDING_NONE, /* it was interrupted, or failed */
    ENDING_TIME,
    ENDING_TRIALS,
    ENDING_CONVERGED,
    ENDING_EXHAUSTED,
    ENDING_LIMIT,     /* the best kernel is as fast as the machine allows */
    ENDING_SKIPPED,   /* an earlier run finished it */
    ENDING_RECHECKED, /* there was only a final round */
};

/* "interrupted", "time", "trials", "converged", "exhausted", "limit", "skipped", "rechecked" */
const char *ending_name(enum ending ending);

/* What things have been seen to take, in seconds. 0 until they have been. */
struct costs {
    double preparing; /* a worker's inputs and their reference */
    double building;  /* a candidate, of late */
    double measuring; /* a trial, of late */
    double leader;    /* a trial of one of the fastest kernels */
    double call;      /* one call of the fastest */
    double unrest;    /* not seconds: see search_unrest */
    bool is_gpu;      /* whose worker makes the references for hostile data during the search */
};

enum { MOST_FINALISTS = 16 };

struct final_plan {
    int finalists;   /* beside the default and the stored winner */
    int challengers; /* in the runoff, likewise */
    bool verify_all; /* or only the one that would win */
    double heat_seconds, runoff_seconds, rematch_seconds;
    double checking_seconds, seconds; /* guesses at the thorough checks, and at the whole round */
};

struct final_plan budget_final(const struct allowance *allowance, const struct costs *costs);

/* The heat's seconds. One whose kernels don't settle sees one placement of the tensors, and fills the runoff with the
 * variants of a kernel that suited it. So it takes the time to settle, if the search has left that much. */
double budget_heat(const struct allowance *allowance, const struct costs *costs, int entrants, double spent);

/* The length of a runoff that starts `spent` seconds in. It takes up some of the time that the plan has left over. */
double budget_runoff(const struct allowance *allowance, const struct costs *costs, double spent);

/* Whether there is time for another runoff. A campaign that counts its trials does not spend time that it has spare. */
bool budget_allows_rematch(const struct allowance *allowance, const struct costs *costs, double spent);

enum disturbance {
    DISTURBANCE_NONE,
    DISTURBANCE_PROGRAMS, /* others used the cores */
    DISTURBANCE_SPELL,    /* the machine was slower than before, for no cause that it shows */
};

struct repeat {
    enum disturbance cause;
    int earlier; /* repeats in this final round */
    double seconds;
    double rest; /* the seconds that the round needs after this race */
};

/* What a final round has still to do after its heat, or after its runoff. */
double budget_after_race(const struct final_plan *plan, bool is_runoff);

/* Whether to run a race again. */
bool budget_allows_repeat(const struct allowance *allowance, double spent, struct repeat repeat);

/* Whether another trial, started `spent` seconds in, would leave too little for the final round. */
bool budget_is_spent(const struct allowance *allowance, const struct costs *costs, double spent);

/* Where a search stands. `stall` is its trials since the last gain. */
struct pace {
    double spent;
    int trials, stall;
};

/* Whether a search with no budget has kept its user waiting for as long as its chances are worth. */
bool budget_has_stalled(const struct costs *costs, struct pace pace);

/* The time to give to measuring the machine's limit; 0 if the turn is too short for that. */
double budget_for_limit(const struct allowance *allowance, bool only_rechecks);
