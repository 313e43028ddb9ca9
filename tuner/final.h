/* The final round, which alone can crown a winner.
 *
 * The search's fastest kernels, the default and the stored winner get the thorough check, and those that pass race with
 * nothing else running. The incumbent is the stored winner, or else the default, and it keeps its place unless another
 * is faster by more than noise. So neither a lucky timing nor a drift in the machine's speed can replace it. */
#pragma once

#include "tuner/pipeline.h"

/* Stores the round and its winner, and fills in the outcome, with text in `arena`. Fails if no kernel is sound. */
bool final_run(struct tuning *tuning, struct arena *arena, struct tuned *outcome, struct error *error);
