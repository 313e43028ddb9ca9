/* Who has won a final round, from its timings alone.
 *
 * All run in the heat, and its best few again in the runoff. The fastest of many has had some luck, so the heat alone
 * would flatter it, both against the incumbent and in the time that is stored. Kernels that tie in one spell of a
 * shared machine may be far apart in the next, so a contested runoff has rematches.
 *
 * Entrants are only ever compared lap by lap, within one race, so a drift in the machine's speed cancels. */
#pragma once

#include "measure/timing.h"

enum { HEAT, RUNOFF, MOST_RACES = 8 };

struct showing {
    struct timing races[MOST_RACES]; /* the heat, the runoff and its rematches; with no samples if it did not run */
    double searched;                 /* its seconds by the search's brief timings, or 0 */
    bool is_barred;                  /* it may not win */
    bool is_crowned;                 /* it is the stored winner */
};

/* The median over the laps of a's time over b's. */
double verdict_ratio(const struct timing *a, const struct timing *b);

/* Whether most kernels took far longer in a race than they have before; `before` is 0 for one that has no earlier time.
 * That shows what the system's accounts do not: a virtual machine's neighbours, throttling, others' work on a GPU. */
bool verdict_is_slow_spell(const double *raced, const double *before, int count);

/* The index of the winner among those that ran in the runoff, or -1 if all are barred. `incumbent` is an index, or -1.
 * It keeps its place unless another was faster in every race, and in one by more than noise; two such wins after the
 * heat make up for a loss in it, and one in the heat alone must leave it ahead over all races. Unless it is crowned, it
 * also loses to one that was ahead after the heat, and:
 * - well ahead over all races, and faster by more than noise in one after the heat;
 * - or ahead over all races, and far ahead in the search.
 * It never loses to one with a higher verdict_timing. */
int verdict_choose(const struct showing *showings, int count, int incumbent);

/* Whether more races might change the winner: another of the runoff was far ahead of it in some race or in the search,
 * and is not well behind over all races. Against a crowned one it must have been so in the runoff, and gets one
 * rematch. */
bool verdict_is_contested(const struct showing *showings, int count, int winner);

/* The time to store of one that ran in the runoff: its mean over the races after the heat. It has no samples. */
struct timing verdict_timing(const struct showing *showing);
