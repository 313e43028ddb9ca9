/* One stage over the current tile of the parallel axes:
 *
 *     for each tile of the reduced axes:
 *         pack the operands
 *         for each parallel block:
 *             for each reduced block: step the accumulators, and store
 *             fold the accumulators into the partial results
 *     for each parallel block: the finals
 *
 * With one tile of the reduced axes there are no partial results, and the finals follow the fold at once. */
#pragma once

#include "codegen/cpu/emitter.h"

struct partials {
    struct kept *value, *position;
};

struct stage_job {
    int index;
    const struct stage *stage;
    struct kept *const *kept;  /* for each of the group's keeps, or NULL where it is recomputed */
    struct partials *partials; /* for each reducer, or NULL */
    struct slabs *slabs;       /* for each crosswise reduction */
};

struct stage_job stage_prepare(struct emitter *emitter, int index, struct kept *const *kept);

/* At the start of the task that has the stage's points. */
void stage_open(struct emitter *emitter, const struct stage_job *job, ir_value chunk);

/* The work at every point, over one part of the reduced axes. */
void stage_emit_points(struct emitter *emitter, const struct stage_job *job, ir_value part);

/* Whether the finals still have to be done after that. */
bool stage_has_finish(const struct emitter *emitter, const struct stage_job *job);
void stage_emit_finish(struct emitter *emitter, const struct stage_job *job);

/* Makes what the stage kept available to later ones. */
void stage_publish(struct emitter *emitter, const struct stage_job *job);
