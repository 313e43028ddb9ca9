/* The lowering's own state, while groups are still taking in values.
 *
 * A root is a value that gets loops: a result, an update, a reduction, or an intermediate that can't be inlined.
 * lower.c takes the roots in order and offers each to the drafts of groups, fuse.c decides whether it fits, root.c and
 * inline.c write it out over the draft's axes, and finish.c and stages.c turn a draft into a group. */
#pragma once

#include "lower/program.h"

/* Where a value can be loaded from. */
struct home {
    struct buffer *buffer;
    int writer;     /* the draft that stores it, or -1 for an input */
    int overwriter; /* the draft that updates the buffer next, or -1 */
    int since;      /* only roots placed after this many know of it */
    bool is_loaded; /* known once all roots are placed; scratch that is not is never filled */
};

struct node_state {
    struct home memory; /* of an input or update: the tensor. Of a reduction: scratch. */
    struct home copy;   /* scratch that the lowering had to store the value in */
    int reducer;        /* of a reduction: its root in the writer */
    int inlined_in;     /* 1 + the first draft that computes it through a long chain, or 0 */
};

enum root_kind { ROOT_RESULT, ROOT_COPY, ROOT_UPDATE, ROOT_REDUCE };

struct root {
    enum root_kind kind;
    const struct node *node;
    struct buffer *buffer;
    const char *name;
    int order;

    bool is_final; /* it is stored once for each point of the parallel axes */
    bool is_crosswise;
    int stage;
    struct store store;
    struct reducer reducer;
    int load_count;
    const struct expr **loads;
};

struct draft {
    int id, axis_count, root_count, after_count;
    struct axis axes[MAX_AXES];
    uint32_t reduced;
    struct pool *pool;
    struct map *values; /* from a node and an index to its expression */
    struct root *roots;
    int *after;
    int last_search; /* for a cycle, that came by it */
    bool is_awaited; /* some draft may wait for it; if none does, it is in no cycle */
};

struct lowering {
    struct arena *arena;
    const struct graph *graph;
    bool is_for_gpu; /* which has far too many blocks to give each the partial results of a crosswise reduction */
    struct isl_ctx *isl;
    struct node_state *nodes;
    const int *families; /* for each node: the same for values of one size that are computed from or with each other */
    struct draft **drafts;
    struct draft **queue; /* room for all, while a cycle is searched for */
    int draft_count, root_count, search_count;
    struct effort *effort;
    bool has_overflowed; /* some address is beyond what an extent can hold */
};

/* What outlives a new start. */
struct effort {
    size_t most_bytes;  /* that the arena may come to hold, less what lowering_charge has taken */
    struct map answers; /* isl's, by the text of the question */
};

/* For work that allocates nothing in the arena: the bytes that could have been filled in the same time. */
static inline void lowering_charge(const struct lowering *lowering, size_t bytes)
{
    lowering->effort->most_bytes -= bytes < lowering->effort->most_bytes ? bytes : lowering->effort->most_bytes;
}

/* Once this is so, every root is a misfit, and the workload is refused. */
static inline bool lowering_is_exhausted(const struct lowering *lowering)
{
    return arena_bytes(lowering->arena) > lowering->effort->most_bytes;
}

/* Why a root does not fit a draft. */
enum obstacle_kind {
    OBSTACLE_NONE,
    OBSTACLE_SPLIT,  /* it would if `axis` were split, with `inner` points in the inner part */
    OBSTACLE_STORE,  /* it might if `node` were stored whole */
    OBSTACLE_HAZARD, /* an update would overwrite what is still to be read */
    OBSTACLE_ORDER,  /* groups would wait for each other */
    OBSTACLE_MISFIT,
};

struct obstacle {
    enum obstacle_kind kind;
    int axis;
    struct extent inner;
    const struct node *node;
};

/* A position in a value. After a reshape only `flat` is known, and subscripts are worked out if they are needed. */
struct index {
    const struct affine *flat;
    const struct affine *const *subscripts;
};

static inline uint32_t draft_all_axes(const struct draft *draft)
{
    return (uint32_t)(((uint64_t)1 << draft->axis_count) - 1);
}

/* index.c */
struct index index_from_subscripts(struct pool *pool, struct shape shape, const struct affine *const *subscripts);
struct index index_over_axes(const struct draft *draft, uint32_t axes);
struct index index_reshape(struct pool *pool, struct index index, struct shape from, struct shape to);
struct index index_broadcast(struct pool *pool, struct index index, struct shape from, struct shape to);
struct index index_slice(struct pool *pool, struct index index, const struct slice *slices, struct shape to);
struct obstacle index_find_subscripts(const struct draft *draft, struct shape shape, struct index *index);

/* reduce.c: the points that a root is evaluated at, and what reductions mean. */
struct shape root_domain(struct arena *arena, const struct root *root);
uint32_t reduction_dimensions(const struct node *node);
struct extent reduction_length(struct arena *arena, const struct node *node);
bool reduction_needs_loops(struct arena *arena, const struct node *node);
bool reduction_suits_crosswise(struct arena *arena, const struct node *node);
struct reducer reduction_start(const struct lowering *lowering, struct pool *pool, const struct node *node,
                               const struct expr *term);
const struct expr *reduction_finish(struct pool *pool, const struct node *node, const struct reducer *reducer);
const struct expr *reduction_of_few(struct pool *pool, const struct node *node, const struct expr *only_term);

/* softmax.c: sum(exp(t - max(t))) is NaN, or from 1 to its length. So unlike just any divisor, it has a normal
 * reciprocal. And if the maximum is seen only through that sum, a NaN in t spreads to the row without its help. */
bool softmax_is_sum(const struct node *node);
bool softmax_subtracts_maximum(const struct graph *graph, const struct node *top);
bool softmax_hides_maximum(const struct graph *graph, const struct node *top);

/* chains.c */
const bool *chains_find_cuts(struct arena *arena, const struct graph *graph);

/* root.c: fills in the root's store or reducer, and its stage. */
struct obstacle inline_root(struct lowering *lowering, struct draft *draft, struct root *root);
bool update_is_whole(const struct node *node);

/* A chain this long is stored rather than computed again by a second group, which keeps the code linear in size. */
enum { LONG_CHAIN = 24 };

/* fuse.c: adds the root to the draft, or leaves the draft as it was. */
struct draft *draft_create(struct lowering *lowering, const struct root *root);
struct obstacle fuse_root(struct lowering *lowering, struct draft *draft, const struct root *root);
bool draft_reads(const struct draft *draft, int root_count, const struct buffer *buffer);
struct home *load_home(const struct lowering *lowering, const struct expr *load);

/* dependence.c: whether the two accesses can touch one element from points that differ along the `along` axes. With
 * `at_all`, whether they can touch one element. True if isl can't tell. */
bool dependence_exists(struct lowering *lowering, const struct draft *draft, struct access write, struct access read,
                       uint32_t along, bool at_all);

/* finish.c, stages.c */
struct group finish_group(struct lowering *lowering, struct draft *draft);
void stages_arrange(struct arena *arena, struct group *group, const struct root *roots, int count);
int stages_count(const struct root *roots, int count);
