/* Between workloads and the database: a workload's key, and the stored winners that are most like it. */
#pragma once

#include "base/target.h"
#include "db/db.h"
#include "ops/graph.h"
#include "space/space.h"

struct db_key records_key(struct arena *arena, const struct graph *graph, const struct target *target, bool cold);

bool records_is_gpu(const struct db_key *key);

/* How far apart two sizes are by ratio, with 0 taken as a half. */
double records_doublings(double a, double b);

/* How unlike two keys of one family are: 0 for the same record, and about 1 more for each doubling of a size. */
double records_distance(const struct db_key *a, const struct db_key *b);

/* Whether what a search found for `other`, of the same family, is likely to hold for `key`, whose space this is. */
bool records_are_near(const struct db_key *key, const struct db_key *other, const struct space *space);

/* The winners of the key's family on every target, nearest first. The key's own, if it has one, is the first. */
bool records_similar(struct db *db, struct arena *arena, const struct db_key *key, struct db_winners *winners,
                     struct error *error);

/* What `found` has that `wanted` has not: "2 threads (--threads 2) and a cold cache (--cache cold)". */
const char *records_difference(struct arena *arena, const struct db_key *wanted, const struct db_key *found);
