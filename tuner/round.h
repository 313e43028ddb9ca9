/* The checks and races of a final round, from its entrants to its winner. */
#pragma once

#include "tuner/pipeline.h"
#include "tuner/verdict.h"

enum {
    MOST_CONTENDERS = 8, /* any more that merges have left wait for the next round */
    MOST_ENTRANTS = MOST_FINALISTS + 2 + MOST_CONTENDERS,
};

struct round {
    struct tuning *tuning;
    struct arena *arena;
    struct final_plan plan;
    struct entry *entrants[MOST_ENTRANTS]; /* the finalists, borrowed from the ledger, then those built here */
    struct showing *showings;              /* as many */
    double least_seconds[MOST_ENTRANTS];   /* that each has taken on the judge's machine, or 0 */
    int count, finalists;
    int by_default, stored;         /* entrants; `stored` is -1 if there is no `holder` */
    int fallback;                   /* the entrant that is the default, or what --fix has made of it */
    int yardstick;                  /* the default, if it runs only to be compared with; else -1 */
    const struct db_winner *holder; /* the stored winner, if it is crowned */
    struct db_winners raced;
    struct station *judge;
    bool busy;
    int repeats;
};

/* Leaves each entrant's time or failure in its trial, and sets `winner` to -1 if none is sound. If a worker is lost,
 * the races start over, so that no times of two machines are compared. */
bool round_hold(struct round *round, int *winner, struct error *error);
