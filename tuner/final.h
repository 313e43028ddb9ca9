/* The final round, which alone can crown a winner.
 *
 * The search's fastest kernels, the default and the stored winner race with nothing else running. The incumbent is the
 * stored winner, or else the default, and it keeps its place unless another is faster by more than noise. So neither a
 * lucky timing nor a drift in the machine's speed can replace it. All get the thorough check where that is cheap; where
 * it is not, the one that would win gets it, and if that fails, the next. */
#pragma once

#include "tuner/pipeline.h"

/* Stores the round and its winner, and fills in the outcome, with text in `arena`. Fails if no kernel is sound. */
bool final_run(struct tuning *tuning, struct arena *arena, struct tuned *outcome, struct error *error);

/* The index of the winner of a race. `incumbent` is an index too, or negative if there is none. */
int final_choose(const struct timing *timings, int count, int incumbent);
