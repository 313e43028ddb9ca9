/* Loads, stores, prefetches and fences. */
#include <assert.h>

#include "base/integer.h"
#include "codegen/llvm/version.h"

/* The arguments of llvm.prefetch. */
enum { PREFETCH_TO_READ = 0, PREFETCH_TO_EVERY_LEVEL = 3, PREFETCH_DATA = 1 };

static int element_alignment(struct ir_type type)
{
    return ir_type_bytes(type) / type.lanes;
}

static LLVMValueRef first_lanes(const struct translation *translation, int64_t count, int lanes)
{
    LLVMValueRef mask[IR_MAX_LANES];
    for (int i = 0; i < lanes; i++)
        mask[i] = LLVMConstInt(LLVMInt1TypeInContext(translation->context), i < count, false);
    return LLVMConstVector(mask, (unsigned)lanes);
}

static LLVMValueRef load(struct translation *translation, ir_value node)
{
    LLVMTypeRef type = translate_type(translation, node->type);
    LLVMValueRef pointer = translate_value(translation, node->operands[0]);
    int alignment = element_alignment(node->type);
    if (node->number < node->type.lanes)
        return version_masked_load(translation, type, pointer, alignment,
                                   first_lanes(translation, node->number, node->type.lanes));
    LLVMValueRef value = LLVMBuildLoad2(translation->builder, type, pointer, "");
    LLVMSetAlignment(value, (unsigned)alignment);
    if (node->access == IR_READ_ONLY)
        translate_attach(translation, value, "invariant.load", translate_tuple(translation, NULL, NULL, 0));
    return value;
}

static LLVMValueRef store(struct translation *translation, ir_value node)
{
    struct ir_type type = node->operands[1]->type;
    LLVMValueRef pointer = translate_value(translation, node->operands[0]);
    LLVMValueRef value = translate_value(translation, node->operands[1]);
    int alignment = element_alignment(type);
    if (node->number < type.lanes)
        return version_masked_store(translation, value, pointer, alignment,
                                    first_lanes(translation, node->number, type.lanes));
    LLVMValueRef instruction = LLVMBuildStore(translation->builder, value, pointer);
    if (node->access == IR_STREAMING) {
        alignment = (int)int_min(ir_type_bytes(type), target_vector_bits(translation->target) / 8);
        translate_attach(translation, instruction, "nontemporal", translate_tuple(translation, NULL, (int[]){1}, 1));
    }
    LLVMSetAlignment(instruction, (unsigned)alignment);
    return instruction;
}

static LLVMValueRef prefetch(struct translation *translation, ir_value node)
{
    LLVMTypeRef type = translate_type(translation, IR_POINTER);
    LLVMValueRef arguments[] = {
        translate_value(translation, node->operands[0]),
        translate_int32(translation, PREFETCH_TO_READ),
        translate_int32(translation, PREFETCH_TO_EVERY_LEVEL),
        translate_int32(translation, PREFETCH_DATA),
    };
    return translate_intrinsic(translation, "llvm.prefetch", &type, 1, arguments, COUNT_OF(arguments));
}

/* On x86 a release fence is no instruction, since only streaming stores can pass others. */
static LLVMValueRef fence(struct translation *translation)
{
    if (translation->target->arch == ARCH_X86_64)
        return translate_intrinsic(translation, "llvm.x86.sse.sfence", NULL, 0, NULL, 0);
    return LLVMBuildFence(translation->builder, LLVMAtomicOrderingRelease, false, "");
}

LLVMValueRef translate_access(struct translation *translation, ir_value node)
{
    switch (node->kind) {
    case NODE_LOAD: return load(translation, node);
    case NODE_STORE: return store(translation, node);
    case NODE_PREFETCH: return prefetch(translation, node);
    default: assert(node->kind == NODE_FENCE); return fence(translation);
    }
}
