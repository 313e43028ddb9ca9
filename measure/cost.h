/* What measuring a workload costs, from its graph alone, for limits that must be set before anything runs. */
#pragma once

#include "measure/host.h"
#include "measure/timing.h"
#include "ops/graph.h"

/* The elements of every value, and the terms of every matrix product. `sizes` is graph->tuned, or from graph_bind. */
double cost_operations(const struct graph *graph, const int64_t *sizes);

/* The memory that cold timing rotates through, unless one copy of the tensors is larger. */
int64_t cost_rotation_bytes(const struct host *host);

/* How many workers fit in the host's memory. 0, with `error` set, if none does. */
int cost_capacity(const struct graph *graph, enum cache_mode cache, const struct host *host, struct error *error);

/* Seconds after which one check or timing is taken to hang. `best` is the best time so far, or 0. */
double cost_timeout(const struct graph *graph, const struct host *host, double best);
