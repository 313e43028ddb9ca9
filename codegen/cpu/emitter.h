/* The state of code generation for the CPU, and what its files offer each other. From the outside in:
 *
 *     kernel.c    phases, and the three exported functions
 *     group.c     a group's tasks, and task.c the function of each
 *     stage.c     one stage over a tile
 *     keep.c      buffers for kept values and partial results
 *     tiles.c     the loops over a chunk's tiles
 *     nest.c      the loops over a tile's blocks
 *     reducer.c   accumulators; fold.c merges their lanes, and crosswise.c has those in memory
 *     value.c     an expression's vectors in one block
 *     place.c     from an access to the addresses of lanes */
#pragma once

#include "codegen/cpu/access.h"
#include "codegen/cpu/tiling.h"
#include "codegen/loops.h"
#include "codegen/table.h"
#include "codegen/tally.h"

struct region {
    bool is_shared;
    struct memory before;
};

/* A function of a chunk's number that does part of a group's work. */
struct task {
    const struct ir_function *function;
    int chunks;
    int phase;
    struct memory local;
};

/* A buffer of values of the group's own, over some of its axes. */
struct kept {
    enum dtype type;
    struct region region;
    uint32_t axes;
    uint32_t tiled; /* the axes along which it holds just the current tile */
    struct extent stride[MAX_AXES], elements;
    int panel_axis; /* -1, or the axis whose blocks are each contiguous, with all of the reduced axes */
    struct extent panel_stride;
    bool is_copy;  /* filling it takes little but loads and stores */
    ir_value skip; /* elements before this part's, in the partial results of a split reduction */
};

/* One of the loops around a block, at the tuned sizes. */
struct sweep {
    int axis;
    int64_t step, trips;
};

/* The current one along an axis. Its size is a multiple of every block's, unless it covers the axis. */
struct tile {
    ir_value index; /* NULL for all of the axis */
    ir_value size;
};

struct emitter {
    struct arena *arena;
    struct ir *ir;
    struct loop_cache *loops;
    const struct target *target;
    struct memory scratch;
    struct map scratch_regions; /* by buffer */
    struct task *tasks;
    int task_count;

    /* The group. Arrays are by expression. */
    const struct group *group;
    const struct group_schedule *schedule;
    struct layout layout, accumulators, finals;
    struct tiling tiling;
    uint32_t tabled; /* the axes whose segments are the rows of a table */
    bool has_panels;
    const int *uses;
    const struct table **piece_tables;
    const struct kept **loadable; /* where a value can be loaded from at present, or NULL */

    /* The stage's loops from the inside out, for prefetches to look along. */
    struct sweep sweeps[2 * MAX_AXES];
    int sweep_count;

    /* The task. */
    ir_value tensors, scratch_base, local_base, status;
    struct sizes sizes;
    struct map pointers; /* by buffer */
    struct memory local;
    struct tile tiles[MAX_AXES];
};

static inline ir_value emit_add(struct emitter *emitter, ir_value a, ir_value b)
{
    return ir_binary(emitter->ir, IR_ADD, a, b);
}

static inline ir_value emit_times(struct emitter *emitter, ir_value a, int64_t factor)
{
    return index_times(emitter->ir, a, factor);
}

static inline ir_value emit_extent(struct emitter *emitter, struct extent extent)
{
    return sizes_extent(&emitter->sizes, extent);
}

/* A dial in place of a constant. Any other value stays. */
static inline ir_value emit_dial(struct emitter *emitter, const char *name, ir_value value)
{
    int64_t constant;
    return ir_is_int(value, &constant) ? ir_dial(emitter->ir, name, constant) : value;
}

static inline ir_value tile_start(struct emitter *emitter, int axis)
{
    return ir_binary(emitter->ir, IR_MULTIPLY, emitter->tiles[axis].index, emitter->tiles[axis].size);
}

/* It may be past the axis's own. */
static inline ir_value tile_end(struct emitter *emitter, int axis)
{
    return emit_add(emitter, tile_start(emitter, axis), emitter->tiles[axis].size);
}

/* place.c: memory as one block sees it. */
struct place {
    enum dtype type;
    enum ir_access access;
    uint32_t axes;
    ir_value base;                   /* of the block's first point, but for indices from data */
    int64_t stride[MAX_AXES];        /* in elements */
    ir_value named_stride[MAX_AXES]; /* instead, where it is not constant */
    const struct affine *data_terms; /* an index that may have terms from data, or NULL */
};

struct place place_of_access(struct emitter *emitter, const struct cursor *cursor, struct access access);
struct place place_of_kept(struct emitter *emitter, const struct cursor *cursor, const struct kept *kept);
struct place place_of_table(struct emitter *emitter, const struct cursor *cursor, const struct expr *const *loads);

/* Fills in `vectors[vector]`, and those of the others too if they are best loaded together. */
void place_load(struct emitter *emitter, struct cursor *cursor, const struct place *place, int vector,
                ir_value *vectors);
void place_prefetch(struct emitter *emitter, struct cursor *cursor, const struct place *place);

/* The cache lines that are `distance` bytes after the block's, whatever the schedule says. */
void place_prefetch_at(struct emitter *emitter, struct cursor *cursor, const struct place *place, ir_value distance);

/* Stores one vector, or with -1 all those in use. */
void place_store(struct emitter *emitter, struct cursor *cursor, const struct place *place, int vector,
                 const ir_value *vectors);
bool place_is_consecutive(struct emitter *emitter, struct cursor *cursor, const struct place *place);

/* value.c: the value has the layout's lanes, or one if it does not vary along them. */
ir_value value_of(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector);
ir_value value_in_lanes(struct emitter *emitter, struct cursor *cursor, const struct expr *expr, int vector);
void value_define(struct cursor *cursor, const struct expr *expr, ir_value *vectors);

/* Whether the expression is a float product that is computed here, so that an addition can fuse with it. */
bool value_is_product(const struct emitter *emitter, const struct cursor *cursor, const struct expr *expr);

/* What the index gains from the block's first point to each lane of a vector. */
ir_value value_lane_offsets(struct emitter *emitter, const struct layout *layout, const struct affine *index,
                            int vector, struct ir_type type);
ir_value value_at_origin(struct emitter *emitter, const struct cursor *cursor, const struct affine *index);

struct output {
    const struct expr *value;
    struct place place;
};

/* Computes and stores a block, calling `step` (if not NULL) for each vector before any store to its points. */
void value_store_all(struct emitter *emitter, struct cursor *cursor, const struct output *outputs, int count,
                     void (*step)(struct emitter *, struct cursor *, int vector, void *context), void *context);

/* nest.c */
struct nest {
    uint32_t axes;
    int inner;                    /* the axis to loop over last, or -1 */
    const struct access *aligned; /* a store to align, if points may be done twice; else NULL */
    bool prefetches;
    ir_value *carried;
    int carried_count;
    void (*body)(struct emitter *emitter, struct cursor *cursor, void *context);
    void *context;
};

void nest_emit(struct emitter *emitter, const struct cursor *outer, const struct nest *nest);

/* tiles.c: appends the loops over these axes' blocks, or with no `block` over their tiles, to the emitter's sweeps. */
void sweeps_add(struct emitter *emitter, uint32_t axes, uint32_t tiled, const struct block *block);

/* Opens a loop over part `part` of `parts` of the tiles of these axes, and makes each the current one in turn. */
void tiles_begin(struct emitter *emitter, uint32_t axes, const int64_t *sizes, ir_value part, int parts);
void tiles_end(struct emitter *emitter, uint32_t axes);

/* reducer.c: the state of a stage's reducers is one array of values, for loops to carry. */
ir_value *reducers_start(struct emitter *emitter, const struct stage *stage, int *count);
void reducers_step(struct emitter *emitter, struct cursor *cursor, const struct stage *stage, int vector,
                   ir_value *state);

/* fold.c: merges the accumulators of each parallel point. Returns a tally for each vector of the finals' layout. */
struct tally *reducer_fold(struct emitter *emitter, const struct cursor *cursor, const struct reducer *reducer,
                           struct tally *accumulators);
struct tally *reducer_accumulators(struct emitter *emitter, const struct stage *stage, int index,
                                   const ir_value *state);

/* keep.c */
struct kept *kept_partials(struct emitter *emitter, enum dtype type);
struct kept *kept_for(struct emitter *emitter, const struct keep *keep, enum placement placement);

/* Computes a reused value into its buffer: for the current tile, or all of it, shared out among chunks. */
void kept_fill_tile(struct emitter *emitter, const struct expr *value, const struct kept *kept);
void kept_fill_whole(struct emitter *emitter, const struct expr *value, const struct kept *kept, ir_value chunk,
                     int chunks);

/* crosswise.c: the partial results of one, a slab for each chunk. */
struct slabs {
    const struct crosswise *crosswise;
    struct access access;
    uint32_t slots; /* reduced lane axes: the slab has a place for each of the block's points along them */
    struct extent elements;
    int count;
    ir_value skip; /* the bytes before the current chunk's slab */
};

struct slabs slabs_create(struct emitter *emitter, const struct crosswise *crosswise);
void slabs_open(struct emitter *emitter, struct slabs *slabs, ir_value chunk);
void slabs_add_block(struct emitter *emitter, struct cursor *cursor, const struct slabs *slabs, const ir_value *terms);

/* A group of its own that merges the slabs and stores the result, and what becomes of the group's `schedule` for it. */
const struct group *slabs_merger(struct arena *arena, const struct group *group, const struct slabs *slabs,
                                 struct group_schedule *schedule);

/* task.c: returns the chunk's number. */
ir_value task_begin(struct emitter *emitter, const char *suffix);
void task_end(struct emitter *emitter, int chunks, int phase);
ir_value task_open_buffer(struct emitter *emitter, const struct buffer *buffer);
struct region region_take(struct emitter *emitter, bool is_shared, struct extent bytes);
ir_value region_pointer(struct emitter *emitter, struct region region);

/* group.c: adds the group's tasks from `phase` on, and returns the phase after its last. */
int group_emit(struct emitter *emitter, const struct group *group, const struct group_schedule *schedule, int phase);
