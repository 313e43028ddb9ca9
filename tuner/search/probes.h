/* A search's probes. Those that nobody needs any more are used again, so that a long search keeps only a hash of each
 * point that it has visited.
 *
 *     if (probes_want_sweep(probes)) {
 *         probes_spare(leader);            for every probe that the search or its strategy still points to
 *         probes_sweep(probes);
 *     } */
#pragma once

#include "base/seen.h"
#include "tuner/search/search.h"

struct probes {
    struct seen visited; /* its arena holds the probes too */
    int choice_count;
    struct probe **items; /* those in use, then the free ones */
    int count, allocated;
    int releases; /* since the last sweep */
};

bool probes_have_visited(const struct probes *probes, const int *point);

/* A copy of the draft and its point, which counts as visited from now on. */
struct probe *probes_add(struct probes *probes, struct probe draft);

/* One in use at that point, or NULL. */
struct probe *probes_find(const struct probes *probes, const int *point);

/* Another in use that has the probe's kernel and is no twin itself, or NULL. */
struct probe *probes_find_twin(const struct probes *probes, const struct probe *probe);

void probes_release(struct probes *probes, struct probe *probe);
bool probes_want_sweep(const struct probes *probes);

/* Keeps it through the next sweep. It may be NULL. */
void probes_spare(const struct probe *probe);

/* Frees the released ones, but for starts, those asked for, those spared, and the twins and parents of all of these. */
void probes_sweep(struct probes *probes);
