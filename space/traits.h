/* What the choices of a group depend on: how it walks memory, and how much it computes. All at the tuned sizes. */
#pragma once

#include "space/schedule.h"

enum {
    LONG_OPERATION = 8,  /* more instructions than this are a chain that the processor can't hide alone */
    L1_BYTES = 16 << 10, /* the share of each cache that one buffer may count on */
    L2_BYTES = 256 << 10,
    CACHED_BYTES = 2 << 20,        /* more than this does not stay in the cores' own caches */
    SURELY_CACHED_BYTES = 4 << 20, /* and more than this hangs on a shared cache's other users */
    WIDE_L3_BYTES = 24 << 20,      /* what a kernel may count on in the last level of a core with 512-bit vectors */
    STREAMED_BYTES = 4 << 20,      /* an output this large would not stay in cache for its reader anyway */
    BALANCING_CHUNKS = 4,          /* for each thread, so that a fast core can take work from a slow one */
    SHORT_AXIS = 32,               /* up to this long, an axis may be taken whole into the block */
    MOST_PARTS = 1024,             /* of a split reduction */
};

/* A load or store in the innermost loops of one stage. */
struct stream {
    struct access access;
    int bytes; /* of an element */
    bool is_store;
    bool is_operand; /* of a matrix product, so that packing can make it contiguous */
    int stage;
};

struct traits {
    const struct group *group;
    const struct target *target;
    uint32_t all;
    double points;

    struct stream *streams;
    int stream_count;
    double bytes, stored_bytes; /* distinct ones */
    uint32_t contiguous;        /* the axes along which some large stream is */
    int main_axis;              /* the one of those that most bytes follow, or else the innermost; -1 with no axes */
    uint32_t reuse;             /* the parallel axes that an operand of a matrix product does not vary along */

    int cost;         /* vector instructions for a point, over all stages */
    int longest_cost; /* of one operation */
    int reducer_count;
    int step_latency; /* cycles from one step of an accumulator to the next */
};

struct traits traits_of(struct arena *arena, const struct group *group, const struct target *target);

static inline bool traits_is_transpose(const struct traits *traits)
{
    return __builtin_popcount(traits->contiguous) > 1;
}

static inline bool traits_is_plain_transpose(const struct traits *traits)
{
    return !traits->group->reduced && traits_is_transpose(traits);
}

static inline bool traits_is_one_cheap_stage(const struct traits *traits)
{
    const struct group *group = traits->group;
    return group->stage_count == 1 && !group_cut_axes(group) && traits->longest_cost <= LONG_OPERATION;
}

static inline bool traits_has_wide_vectors(const struct traits *traits)
{
    return target_vector_bits(traits->target) >= 8 * CACHE_LINE_BYTES;
}

/* Whether the tensors are too large for the cores' own caches, and sit well within a wide core's shared one. */
static inline bool traits_is_in_last_level(const struct traits *traits)
{
    return traits_has_wide_vectors(traits) && traits->bytes > SURELY_CACHED_BYTES && 2 * traits->bytes <= WIDE_L3_BYTES;
}

/* Streaming saves a quarter on tensors that come from memory, but takes twice as long on those that a cache holds. A
 * transpose's rows may evict each other from a cache of any size. */
static inline bool traits_is_worth_streaming(const struct traits *traits)
{
    bool is_cached = traits_has_wide_vectors(traits) && traits->bytes <= WIDE_L3_BYTES && !traits_is_transpose(traits);
    return traits->stored_bytes >= STREAMED_BYTES && !is_cached && !traits->group->reads_own_stores
           && traits->target->arch == ARCH_X86_64;
}

/* In elements. STRIDE_UNKNOWN if it has a named size, or if an index from data varies along the axis. */
enum { STRIDE_UNKNOWN = 1 << 30 };
int64_t stream_stride(const struct stream *stream, int axis);

/* A load that takes one element of each cache line, from more lines than L1 holds: a diagonal, or one column. */
bool stream_is_sparse(const struct traits *traits, const struct stream *stream);

/* Of these axes, the one along which the largest load moves least, or -1. */
int traits_reading_axis(const struct traits *traits, uint32_t axes);

struct candidate {
    struct block block;
    int accumulators;
    double cycles; /* estimated, for the whole group on one core with its data in cache */
};

/* estimate.c: L1 has one set for each line of a page, so it holds the fewer rows, the more often two divides their
 * distance. A named size counts as the worst. */
double rows_in_l1(int64_t distance);

/* estimate.c: fills in the best accumulators and the cycles. */
struct candidate estimate_block(const struct traits *traits, struct block block);

/* candidates.c: the blocks worth trying, most promising first. There is at least one. */
struct candidate *list_candidates(struct arena *arena, const struct traits *traits, int *count);

/* heuristic.c: the default schedule, with this block. */
void choose_default(const struct traits *traits, const struct candidate *candidate, struct group_schedule *schedule);

/* The parts to split a reduction into, for the schedule's threads and chunks. */
int choose_parts(const struct traits *traits, const struct group_schedule *schedule);
