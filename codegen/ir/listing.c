/* Drops dead code, and hashes what is left.
 *
 * Exported functions are live, and so are the effects in a live function. A live node keeps its operands, the region
 * that it lies in, and the function that it calls. Values that only feed each other round a loop are never reached. */
#include "base/hash.h"
#include "codegen/ir/builder.h"

struct marking {
    bool *live; /* by id */
    int *uses;
    ir_value *pending;
    int pending_count;
};

static void mark(struct marking *marking, ir_value node)
{
    if (marking->live[node->id])
        return;
    marking->live[node->id] = true;
    marking->pending[marking->pending_count++] = node;
}

static void use(struct marking *marking, ir_value node)
{
    marking->uses[node->id]++;
    mark(marking, node);
}

static void mark_all_needed(struct marking *marking, ir_value root)
{
    mark(marking, root);
    while (marking->pending_count) {
        ir_value node = marking->pending[--marking->pending_count];
        for (int i = 0; i < node->operand_count; i++)
            use(marking, node->operands[i]);
        if (node->kind == NODE_CALL)
            use(marking, node->function->opener);
        if (node->opener)
            mark(marking, node->opener);
        if (node->region)
            mark(marking, (node->kind == NODE_LOOP ? node->region->outer->scope : node->region)->opener);
    }
}

/* Goes backwards, so that a function's callers have been seen when its END is. */
static void mark_module(const struct ir *ir, struct marking *marking)
{
    bool in_live_function = false;
    for (int i = ir->count - 1; i >= 0; i--) {
        ir_value node = ir->nodes[i];
        if (node->kind == NODE_END && node->opener->kind == NODE_FUNCTION) {
            if (node->opener->function->exported)
                mark_all_needed(marking, node->opener);
            in_live_function = marking->live[node->opener->id];
        } else if (in_live_function && builder_has_effects(node)) {
            mark_all_needed(marking, node);
        }
    }
}

static bool is_listed(const struct marking *marking, ir_value node)
{
    switch (node->kind) {
    case NODE_PARAMETER:
    case NODE_ELSE:
    case NODE_END: return marking->live[node->opener->id];
    case NODE_COMMENT: return !node->region || marking->live[node->region->opener->id];
    default: return marking->live[node->id];
    }
}

static void list_dials(struct arena *arena, struct ir_listing *listing)
{
    bool *is_met = ARENA_NEW(arena, bool, listing->id_count);
    for (int i = 0; i < listing->count; i++)
        for (int j = 0; j < listing->nodes[i]->operand_count; j++) {
            ir_value operand = listing->nodes[i]->operands[j];
            if (operand->kind == NODE_DIAL && !is_met[operand->id])
                ARENA_PUSH(arena, listing->dials, listing->dial_count, operand);
            is_met[operand->id] = true;
        }
}

const struct ir_listing *ir_list(struct ir *ir)
{
    assert(!ir->function);
    if (ir->listing)
        return ir->listing;
    struct marking marking = {
        .live = ARENA_NEW(ir->arena, bool, ir->id_count),
        .uses = ARENA_NEW(ir->arena, int, ir->id_count),
        .pending = ARENA_NEW(ir->arena, ir_value, ir->id_count),
    };
    mark_module(ir, &marking);
    struct ir_listing *listing = ARENA_NEW(ir->arena, struct ir_listing, 1);
    *listing = (struct ir_listing){
        .target = &ir->target, .nodes = marking.pending, .id_count = ir->id_count, .uses = marking.uses};
    for (int i = 0; i < ir->count; i++)
        if (is_listed(&marking, ir->nodes[i])) {
            listing->nodes[listing->count++] = ir->nodes[i];
            listing->operation_count += ir->nodes[i]->kind != NODE_COMMENT;
        }
    builder_sink(ir->arena, listing);
    list_dials(ir->arena, listing);
    ir->listing = listing;
    return listing;
}

/* A listed node or a dial stands for its position, which dead code and comments do not change, and any other for its
 * contents. */
static uint64_t hash_operand(uint64_t hash, ir_value operand, const int *positions)
{
    return hash_mix(hash, positions[operand->id] ? (uint64_t)positions[operand->id] : operand->hash);
}

static uint64_t hash_node(uint64_t hash, ir_value node, const int *positions)
{
    const int64_t fields[] = {node->kind,       node->op,           node->access, node->type.element,
                              node->type.lanes, node->type.pointer, node->number, node->operand_count};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        hash = hash_mix(hash, (uint64_t)fields[i]);
    for (int i = 0; i < node->operand_count; i++)
        hash = hash_operand(hash, node->operands[i], positions);
    if (node->kind == NODE_CALL)
        hash = hash_operand(hash, node->function->opener, positions);
    if (node->kind == NODE_FUNCTION)
        hash = hash_string(hash_mix(hash, node->function->exported), node->function->name);
    if (node->kind == NODE_FUNCTION && node->function->threads)
        hash = hash_mix(hash_mix(hash, (uint64_t)node->function->threads), (uint64_t)node->function->word_count);
    if (node->kind == NODE_FUNCTION && node->function->resident_blocks)
        hash = hash_mix(hash, (uint64_t)node->function->resident_blocks);
    return node->size ? hash_bytes(hash, node->data, node->size) : hash;
}

uint64_t ir_code_hash(struct ir *ir)
{
    const struct ir_listing *listing = ir_list(ir);
    int *positions = ARENA_NEW(ir->arena, int, listing->id_count);
    int position = 0;
    for (int i = 0; i < listing->count; i++)
        if (listing->nodes[i]->kind != NODE_COMMENT)
            positions[listing->nodes[i]->id] = ++position;
    for (int i = 0; i < listing->dial_count; i++)
        positions[listing->dials[i]->id] = ++position;
    uint64_t hash = hash_string(hash_mix(ir->target.arch, ir->target.level), ir->target.cpu);
    for (int i = 0; i < listing->count; i++)
        if (listing->nodes[i]->kind != NODE_COMMENT)
            hash = hash_node(hash, listing->nodes[i], positions);
    return hash;
}

const int64_t *ir_dial_values(struct ir *ir, int *count)
{
    const struct ir_listing *listing = ir_list(ir);
    int64_t *values = ARENA_NEW(ir->arena, int64_t, listing->dial_count);
    for (*count = 0; *count < listing->dial_count; ++*count)
        values[*count] = listing->dials[*count]->number;
    return values;
}

uint64_t ir_hash(struct ir *ir)
{
    const struct ir_listing *listing = ir_list(ir);
    uint64_t hash = ir_code_hash(ir);
    for (int i = 0; i < listing->dial_count; i++)
        hash = hash_mix(hash, (uint64_t)listing->dials[i]->number);
    return hash;
}
