/* Moves read-only loads and shuffles down to their first use in the same straight run of code.
 *
 * A shuffle network is built for a whole block at once. LLVM schedules much in the order that it is given, so it would
 * otherwise hold every vector of the block at the same time, and spill them. Arithmetic keeps its order. */
#include "codegen/ir/builder.h"

struct sinking {
    ir_value *placed;
    int count;
    bool *is_waiting; /* by id */
};

static bool can_wait(ir_value node)
{
    return ir_is_pure(node)
           && (node->kind == NODE_SHUFFLE || node->kind == NODE_INSERT
               || (node->kind == NODE_LOAD && !node->type.pointer) || node->kind == NODE_OFFSET);
}

static bool is_marker(ir_value node)
{
    return node->kind >= NODE_FUNCTION && node->kind <= NODE_RESULT;
}

static void place(struct sinking *sinking, ir_value node)
{
    sinking->is_waiting[node->id] = false;
    for (int i = 0; i < node->operand_count; i++)
        if (sinking->is_waiting[node->operands[i]->id])
            place(sinking, node->operands[i]);
    sinking->placed[sinking->count++] = node;
}

void builder_sink(struct arena *arena, struct ir_listing *listing)
{
    struct sinking sinking = {ARENA_NEW(arena, ir_value, listing->count), 0, ARENA_NEW(arena, bool, listing->id_count)};
    for (int i = 0, run = 0; i < listing->count; i++) {
        ir_value node = listing->nodes[i];
        for (; is_marker(node) && run < i; run++)
            if (sinking.is_waiting[listing->nodes[run]->id])
                place(&sinking, listing->nodes[run]);
        if (can_wait(node))
            sinking.is_waiting[node->id] = true;
        else
            place(&sinking, node);
    }
    listing->nodes = sinking.placed;
}
