/* A module's list of nodes, and the table that numbers the pure ones. */
#include <string.h>

#include "base/hash.h"
#include "codegen/ir/builder.h"

enum { FIRST_CAPACITY = 256 };

struct ir *ir_create(struct arena *arena, const struct target *target)
{
    struct ir *ir = ARENA_NEW(arena, struct ir, 1);
    ir->arena = arena;
    ir->target = *target;
    ir->capacity = FIRST_CAPACITY;
    ir->nodes = ARENA_NEW(arena, ir_value, FIRST_CAPACITY);
    ir->numbered_capacity = FIRST_CAPACITY;
    ir->numbered = ARENA_NEW(arena, ir_value, FIRST_CAPACITY);
    return ir;
}

static bool gpu_has(int capability, enum ir_feature feature)
{
    enum { AMPERE = 80 };
    switch (feature) {
    case IR_HAS_BFLOAT16_ROUNDING:
    case IR_HAS_EXTREMES: return capability >= AMPERE;
    case IR_HAS_SCALE:
    case IR_HAS_MASKED_ARITHMETIC:
    case IR_HAS_MASKED_ACCESS: return false;
    default: return true;
    }
}

bool ir_has(const struct ir *ir, enum ir_feature feature)
{
    if (ir->target.gpu)
        return gpu_has(ir->target.gpu, feature);
    bool neon = ir->target.arch == ARCH_AARCH64;
    switch (feature) {
    case IR_HAS_ROUNDING: return neon || ir->target.level >= LEVEL_X86_V2;
    case IR_HAS_FMA:
    case IR_HAS_FLOAT16_CONVERSION: return neon || ir->target.level >= LEVEL_X86_V3;
    case IR_HAS_EXTREMES: return neon;
    case IR_HAS_SCALE:
    case IR_HAS_MASKED_ARITHMETIC:
    case IR_HAS_MASKED_ACCESS: return !neon && ir->target.level >= LEVEL_X86_V4;
    default: return false;
    }
}

struct ir_type ir_type_of(ir_value value)
{
    return value->type;
}

static bool is_global(ir_value node)
{
    return node->kind == NODE_CONSTANT || node->kind == NODE_TABLE || node->kind == NODE_DIAL;
}

struct ir_node *builder_copy(struct ir *ir, const struct ir_node *draft)
{
    assert(ir->region || is_global(draft) || draft->kind == NODE_FUNCTION || draft->kind == NODE_END
           || draft->kind == NODE_COMMENT);
    assert(draft->type.lanes <= IR_MAX_LANES && !(draft->type.lanes & (draft->type.lanes - 1)));
    struct ir_node *node = arena_copy(ir->arena, draft, 1, sizeof *draft);
    node->id = ir->id_count++;
    node->region = ir->region && !is_global(draft) ? ir->region->scope : NULL;
    if (draft->operand_count)
        node->operands =
            (ir_value *)arena_copy(ir->arena, (void *)draft->operands, (size_t)draft->operand_count, sizeof(ir_value));
    if (draft->size)
        node->data = arena_copy(ir->arena, draft->data, draft->size, 1);
    return node;
}

struct ir_node *builder_append(struct ir *ir, const struct ir_node *draft)
{
    for (int i = 0; i < draft->operand_count; i++)
        assert(draft->kind == NODE_RESULT || builder_in_scope(draft->operands[i]));
    if (ir->count == ir->capacity) {
        ir->capacity *= 2;
        ir_value *nodes = ARENA_NEW(ir->arena, ir_value, ir->capacity);
        memcpy((void *)nodes, (void *)ir->nodes, (size_t)ir->count * sizeof(ir_value));
        ir->nodes = nodes;
    }
    struct ir_node *node = builder_copy(ir, draft);
    ir->nodes[ir->count++] = node;
    ir->listing = NULL;
    return node;
}

static uint64_t hash_draft(ir_value draft)
{
    uint64_t shape = (uint64_t)draft->kind << 40 | (uint64_t)draft->op << 32 | (uint64_t)draft->type.element << 16
                     | (uint64_t)draft->type.lanes;
    uint64_t hash = hash_mix(shape, (uint64_t)draft->number);
    for (int i = 0; i < draft->operand_count; i++)
        hash = hash_mix(hash, (uint64_t)draft->operands[i]->id);
    return draft->size ? hash_bytes(hash, draft->data, draft->size) : hash;
}

static bool same_node(ir_value a, ir_value b)
{
    if (a->kind != b->kind || a->op != b->op || !ir_same_type(a->type, b->type) || a->number != b->number
        || a->operand_count != b->operand_count || a->size != b->size)
        return false;
    for (int i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    return !a->size || memcmp(a->data, b->data, a->size) == 0;
}

static ir_value *find_slot(const struct ir *ir, ir_value node, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        ir_value *slot = &ir->numbered[i & (ir->numbered_capacity - 1)];
        if (!*slot || ((*slot)->hash == hash && same_node(*slot, node)))
            return slot;
    }
}

/* Leaves out the nodes of closed regions, so the table's size follows the largest function and not the module. */
static void rebuild_table(struct ir *ir)
{
    ir_value *old = ir->numbered;
    size_t old_capacity = ir->numbered_capacity;
    ir->numbered_count = 0;
    for (size_t i = 0; i < old_capacity; i++)
        ir->numbered_count += old[i] && builder_in_scope(old[i]);
    if (4 * ir->numbered_count > old_capacity)
        ir->numbered_capacity *= 2;
    ir->numbered = ARENA_NEW(ir->arena, ir_value, ir->numbered_capacity);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i] && builder_in_scope(old[i]))
            *find_slot(ir, old[i], old[i]->hash) = old[i];
}

ir_value builder_number(struct ir *ir, const struct ir_node *draft)
{
    if (2 * ir->numbered_count >= ir->numbered_capacity)
        rebuild_table(ir);
    uint64_t hash = hash_draft(draft);
    ir_value *slot = find_slot(ir, draft, hash);
    if (*slot && builder_in_scope(*slot))
        return *slot;
    struct ir_node *node = is_global(draft) ? builder_copy(ir, draft) : builder_append(ir, draft);
    node->hash = hash;
    ir->numbered_count += !*slot;
    *slot = node;
    return node;
}

ir_value builder_pure(struct ir *ir, const struct ir_node *draft)
{
    ir_value folded = builder_fold(ir, draft);
    return folded ? folded : builder_number(ir, draft);
}

void ir_comment(struct ir *ir, const char *remark)
{
    builder_append(ir, &(struct ir_node){.kind = NODE_COMMENT, .name = arena_string(ir->arena, remark)});
}

void ir_name(struct ir *ir, ir_value value, const char *name)
{
    if (!value->name && !builder_is_constant(value))
        ((struct ir_node *)value)->name = arena_string(ir->arena, name);
}
