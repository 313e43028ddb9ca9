#include "codegen/llvm/masks.h"

#include <llvm-c/Target.h>

#include "base/integer.h"

/* How far back to look for the comparison behind a mask. Failing to find it only costs speed. */
enum { SEARCH_DEPTH = 5 };

static bool is_mask(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind
           && LLVMGetElementType(type) == LLVMInt1TypeInContext(LLVMGetTypeContext(type));
}

/* Of an element, or 0. */
static unsigned compared_bits(const struct translation *translation, LLVMValueRef mask, int depth)
{
    if (depth == 0 || !LLVMIsAInstruction(mask) || !is_mask(mask))
        return 0;
    if (LLVMIsACmpInst(mask) && !is_mask(LLVMGetOperand(mask, 0)))
        return (unsigned)LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(translation->module),
                                              LLVMGetElementType(LLVMTypeOf(LLVMGetOperand(mask, 0))));
    unsigned bits = 0;
    for (int i = LLVMGetNumOperands(mask) - 1; i >= 0 && !bits; i--)
        bits = compared_bits(translation, LLVMGetOperand(mask, (unsigned)i), depth - 1);
    return bits;
}

static LLVMTypeRef wide_type(const struct translation *translation, LLVMValueRef mask)
{
    unsigned bits = compared_bits(translation, mask, SEARCH_DEPTH);
    if (!bits)
        return NULL;
    return LLVMVectorType(LLVMIntTypeInContext(translation->context, bits), LLVMGetVectorSize(LLVMTypeOf(mask)));
}

static LLVMValueRef widen_at_end(const struct translation *translation, LLVMBasicBlockRef block, LLVMValueRef mask,
                                 LLVMTypeRef type)
{
    LLVMPositionBuilderBefore(translation->builder, LLVMGetBasicBlockTerminator(block));
    return LLVMBuildSExt(translation->builder, mask, type, "");
}

static LLVMValueRef narrow_before(const struct translation *translation, LLVMValueRef place, LLVMValueRef wide)
{
    LLVMPositionBuilderBefore(translation->builder, place);
    return LLVMBuildICmp(translation->builder, LLVMIntSLT, wide, LLVMConstNull(LLVMTypeOf(wide)), "");
}

static void widen_phi(struct translation *translation, LLVMValueRef phi)
{
    LLVMTypeRef type = LLVMIsAPHINode(phi) ? wide_type(translation, phi) : NULL;
    if (!type)
        return;
    LLVMPositionBuilderBefore(translation->builder, phi);
    LLVMValueRef wide = LLVMBuildPhi(translation->builder, type, "");
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef block = LLVMGetIncomingBlock(phi, i);
        LLVMValueRef value = widen_at_end(translation, block, LLVMGetIncomingValue(phi, i), type);
        LLVMAddIncoming(wide, &value, &block, 1);
    }
    LLVMValueRef place = phi;
    while (LLVMIsAPHINode(place))
        place = LLVMGetNextInstruction(place);
    LLVMReplaceAllUsesWith(phi, narrow_before(translation, place, wide));
    LLVMInstructionEraseFromParent(phi);
}

/* LLVM itself repeats a comparison in the blocks that use it. */
static void widen_operands(struct translation *translation, LLVMValueRef user)
{
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(user) && !LLVMIsAPHINode(user); i++) {
        LLVMValueRef mask = LLVMGetOperand(user, i);
        if (!is_mask(mask) || !LLVMIsAInstruction(mask) || LLVMIsACmpInst(mask)
            || LLVMGetInstructionParent(mask) == LLVMGetInstructionParent(user))
            continue;
        LLVMTypeRef type = wide_type(translation, mask);
        if (type) {
            LLVMValueRef wide = widen_at_end(translation, LLVMGetInstructionParent(mask), mask, type);
            LLVMSetOperand(user, i, narrow_before(translation, user, wide));
        }
    }
}

static unsigned lanes_of(LLVMValueRef vector)
{
    return LLVMGetVectorSize(LLVMTypeOf(vector));
}

static bool is_joined(LLVMValueRef value)
{
    if (!LLVMIsAShuffleVectorInst(value) || lanes_of(value) != 2 * lanes_of(LLVMGetOperand(value, 0)))
        return false;
    for (unsigned i = 0; i < lanes_of(value); i++)
        if (LLVMGetMaskValue(value, i) != (int)i)
            return false;
    return true;
}

static LLVMValueRef half_of(struct translation *translation, LLVMValueRef value, int which)
{
    if (LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVectorTypeKind)
        return value;
    if (is_joined(value))
        return LLVMGetOperand(value, (unsigned)which);
    int lanes = (int)lanes_of(value) / 2;
    return translate_slice(translation, value, NULL, which * lanes, lanes);
}

/* An instruction, about to be done again on parts of its operands. */
struct part {
    LLVMValueRef model;
    LLVMValueRef operands[3];
    int count;
};

static bool is_too_wide(const struct translation *translation, const struct part *part)
{
    for (int i = 0; i < part->count; i++)
        if (is_mask(part->operands[i]) && is_joined(part->operands[i]))
            return true;
    return LLVMIsACmpInst(part->model)
           && LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(translation->module), LLVMTypeOf(part->operands[0]))
                  > (unsigned)target_vector_bits(translation->target);
}

static LLVMValueRef build_part(const struct translation *translation, const struct part *part)
{
    LLVMBuilderRef builder = translation->builder;
    const LLVMValueRef *operands = part->operands;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(part->model);
    switch (opcode) {
    case LLVMICmp: return LLVMBuildICmp(builder, LLVMGetICmpPredicate(part->model), operands[0], operands[1], "");
    case LLVMFCmp: return LLVMBuildFCmp(builder, LLVMGetFCmpPredicate(part->model), operands[0], operands[1], "");
    case LLVMSelect: return LLVMBuildSelect(builder, operands[0], operands[1], operands[2], "");
    case LLVMSExt:
    case LLVMZExt: {
        /* To a whole register first, from which narrowing is a few packs. */
        unsigned lanes = lanes_of(operands[0]);
        unsigned bits = (unsigned)int_min(int_max(target_vector_bits(translation->target) / lanes, 8), 64);
        LLVMTypeRef type = LLVMVectorType(LLVMIntTypeInContext(translation->context, bits), lanes);
        return LLVMBuildSExt(builder, operands[0], type, "");
    }
    default: return LLVMBuildBinOp(builder, opcode, operands[0], operands[1], "");
    }
}

static LLVMValueRef build_in_halves(struct translation *translation, const struct part *whole)
{
    if (!is_too_wide(translation, whole))
        return build_part(translation, whole);
    LLVMValueRef halves[2];
    for (int which = 0; which < 2; which++) {
        struct part half = *whole;
        for (int i = 0; i < whole->count; i++)
            half.operands[i] = half_of(translation, whole->operands[i], which);
        halves[which] = build_in_halves(translation, &half);
    }
    if (LLVMTypeOf(halves[0]) != LLVMTypeOf(halves[1]))
        halves[1] = LLVMBuildIntCast2(translation->builder, halves[1], LLVMTypeOf(halves[0]), true, "");
    return translate_slice(translation, halves[0], halves[1], 0, 2 * (int)lanes_of(halves[0]));
}

/* LLVM does well with a wide comparison that goes straight into selects and casts. */
static bool feeds_logic(LLVMValueRef comparison)
{
    for (LLVMUseRef use = LLVMGetFirstUse(comparison); use; use = LLVMGetNextUse(use))
        if (is_mask(LLVMGetUser(use)) || LLVMIsACallInst(LLVMGetUser(use)))
            return true;
    return false;
}

static bool can_split(LLVMValueRef instruction)
{
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMICmp:
    case LLVMFCmp: return is_mask(instruction) && feeds_logic(instruction);
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
    case LLVMSelect:
    case LLVMSExt:
    case LLVMZExt: return true;
    default: return false;
    }
}

static LLVMValueRef either_half(const struct translation *translation, LLVMValueRef mask)
{
    if (!is_joined(mask))
        return mask;
    LLVMValueRef low = either_half(translation, LLVMGetOperand(mask, 0));
    LLVMValueRef high = either_half(translation, LLVMGetOperand(mask, 1));
    return LLVMTypeOf(low) == LLVMTypeOf(high) ? LLVMBuildOr(translation->builder, low, high, "") : mask;
}

static LLVMValueRef split_any(struct translation *translation, LLVMValueRef call)
{
    static const char ANY[] = "llvm.vector.reduce.or";
    if (LLVMGetIntrinsicID(LLVMGetCalledValue(call)) != LLVMLookupIntrinsicID(ANY, sizeof ANY - 1)
        || !is_joined(LLVMGetOperand(call, 0)))
        return NULL;
    LLVMValueRef mask = either_half(translation, LLVMGetOperand(call, 0));
    LLVMTypeRef type = LLVMTypeOf(mask);
    return translate_intrinsic(translation, ANY, &type, 1, &mask, 1);
}

static LLVMValueRef split_lanewise(struct translation *translation, LLVMValueRef instruction)
{
    struct part whole = {.model = instruction, .count = LLVMGetNumOperands(instruction)};
    for (int i = 0; i < whole.count; i++)
        whole.operands[i] = LLVMGetOperand(instruction, (unsigned)i);
    if (!is_too_wide(translation, &whole))
        return NULL;
    LLVMValueRef value = build_in_halves(translation, &whole);
    if (!LLVMIsACastInst(instruction))
        return value;
    LLVMTypeRef type = LLVMTypeOf(instruction);
    value = LLVMBuildIntCast2(translation->builder, value, type, true, "");
    return LLVMIsAZExtInst(instruction) ? LLVMBuildNeg(translation->builder, value, "") : value;
}

static void split(struct translation *translation, LLVMValueRef instruction)
{
    LLVMValueRef value = NULL;
    LLVMPositionBuilderBefore(translation->builder, instruction);
    if (LLVMIsACallInst(instruction))
        value = split_any(translation, instruction);
    else if (can_split(instruction))
        value = split_lanewise(translation, instruction);
    if (value) {
        LLVMReplaceAllUsesWith(instruction, value);
        LLVMInstructionEraseFromParent(instruction);
    }
}

/* `visit` may erase the instruction. */
static void visit_all(struct translation *translation, LLVMValueRef function,
                      void (*visit)(struct translation *, LLVMValueRef))
{
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef next = LLVMGetFirstInstruction(block); next;) {
            LLVMValueRef instruction = next;
            next = LLVMGetNextInstruction(instruction);
            visit(translation, instruction);
        }
}

void masks_fit_registers(struct translation *translation)
{
    if (translation->target->level >= LEVEL_X86_V4)
        return;
    for (LLVMValueRef function = LLVMGetFirstFunction(translation->module); function;
         function = LLVMGetNextFunction(function)) {
        visit_all(translation, function, widen_phi);
        visit_all(translation, function, split);
        visit_all(translation, function, widen_operands);
    }
}
