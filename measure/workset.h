/* The tensors that kernels are timed on, laid out as a caller's would be.
 *
 *     struct workset *workset = workset_create(graph, inputs, 0, error);
 *     workset_calibrate(workset, code);
 *     double seconds = workset_run(workset, code, 100) / 100;
 *
 * To time cold, it holds many copies, and each call takes another. Inputs that are updated in place drift as calls
 * repeat, perhaps into subnormals, which are slow. So they are restored, off the clock, as often as that takes. */
#pragma once

#include "ops/graph.h"
#include "runtime/kernel.h"

struct workset;

/* Restoring this seldom hardly disturbs the caches, so calibration looks no further, nor for longer than this. */
enum { WORKSET_LONGEST_PERIOD = 256 };
#define WORKSET_CALIBRATION_SECONDS 0.03

/* The places that a workset moves between, and the most that they take together. */
enum { WORKSET_MOST_PLACES = 16, WORKSET_PLACES_BYTES = 64 << 20 };

/* Holds as many copies as fill `rotation_bytes`, and at least one. The graph and `inputs`, the data of each input, must
 * outlive it. NULL, with `error` set, if memory is short. */
struct workset *workset_create(const struct graph *graph, void *const *inputs, int64_t rotation_bytes,
                               struct error *error);
void workset_destroy(struct workset *workset);

/* Learns from a right kernel which parts of the inputs change, and how many calls they stay sane for. Call it before
 * workset_run. Only the first call does anything. */
void workset_calibrate(struct workset *workset, const struct tensortune_code *code);

/* Which of two kernels is faster can hang on the physical pages that their tensors were given, by a tenth either way.
 * This gives later calls other pages. Many copies, or large tensors, have pages enough to even that out, and stay. */
void workset_move(struct workset *workset);

/* How many places one copy of so many bytes moves between. 1 if it stays. */
int workset_place_count(double copy_bytes);

/* Makes `calls` calls through the runtime, and returns their seconds in all. Negative if one had no memory. */
double workset_run(struct workset *workset, const struct tensortune_code *code, int64_t calls);

/* Whether the first `few` elements that differ from the originals are still far from subnormals and from overflow. */
bool workset_is_sane(enum dtype type, const void *data, const void *original, size_t bytes, int64_t few);
