/* Types, constants, intrinsics and metadata. */
#include <assert.h>
#include <string.h>

#include "codegen/llvm/object.h"
#include "codegen/llvm/pieces.h"

static LLVMTypeRef element_type(const struct translation *translation, enum dtype element)
{
    switch (element) {
    case DTYPE_BOOL: return LLVMInt1TypeInContext(translation->context);
    case DTYPE_FLOAT32: return LLVMFloatTypeInContext(translation->context);
    case DTYPE_FLOAT64: return LLVMDoubleTypeInContext(translation->context);
    default: return LLVMIntTypeInContext(translation->context, 8 * (unsigned)dtype_bytes(element));
    }
}

LLVMTypeRef translate_type(const struct translation *translation, struct ir_type type)
{
    if (type.pointer)
        return LLVMPointerTypeInContext(translation->context, 0);
    LLVMTypeRef element = element_type(translation, type.element);
    return type.lanes == 1 ? element : LLVMVectorType(element, (unsigned)type.lanes);
}

LLVMValueRef translate_int32(const struct translation *translation, int value)
{
    return LLVMConstInt(LLVMInt32TypeInContext(translation->context), (unsigned long long)value, true);
}

/* A float goes by its bits, which keeps a NaN's. */
static LLVMValueRef lane_constant(const struct translation *translation, enum dtype element, uint64_t bits)
{
    LLVMTypeRef type = element_type(translation, element);
    if (!dtype_is_float(element))
        return LLVMConstInt(type, bits, dtype_is_signed(element));
    LLVMTypeRef integer = element_type(translation, dtype_integer(dtype_bytes(element), false));
    return LLVMConstBitCast(LLVMConstInt(integer, bits, false), type);
}

static LLVMValueRef make_constant(const struct translation *translation, ir_value constant)
{
    LLVMValueRef lanes[IR_MAX_LANES];
    lanes[0] = lane_constant(translation, constant->type.element, ir_lane_bits(constant, 0));
    for (int i = 1; i < constant->type.lanes; i++) {
        uint64_t bits = ir_lane_bits(constant, i);
        bool repeats = bits == ir_lane_bits(constant, i - 1);
        lanes[i] = repeats ? lanes[i - 1] : lane_constant(translation, constant->type.element, bits);
    }
    return constant->type.lanes == 1 ? lanes[0] : LLVMConstVector(lanes, (unsigned)constant->type.lanes);
}

static LLVMValueRef add_constant(const struct translation *translation, LLVMValueRef value, const char *name,
                                 unsigned address_space)
{
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(translation->module, LLVMTypeOf(value), name, address_space);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, ALIGNMENT_BYTES);
    return global;
}

LLVMValueRef translate_table(const struct translation *translation, ir_value table, unsigned address_space)
{
    LLVMValueRef bytes = LLVMConstStringInContext2(translation->context, table->data, table->size, true);
    return add_constant(translation, bytes, "table", address_space);
}

/* As something else may initialize it, LLVM assumes nothing about the values. */
static LLVMValueRef declare_dials(const struct translation *translation, LLVMTypeRef type)
{
    const struct ir_listing *listing = translation->listing;
    LLVMValueRef *values = ARENA_NEW(translation->arena, LLVMValueRef, listing->dial_count);
    for (int i = 0; i < listing->dial_count; i++)
        values[i] = LLVMConstInt(type, (unsigned long long)listing->dials[i]->number, true);
    LLVMValueRef array = LLVMConstArray2(type, values, (uint64_t)listing->dial_count);
    LLVMValueRef global = add_constant(translation, array, "dials", 0);
    LLVMSetExternallyInitialized(global, true);
    LLVMSetSection(global, OBJECT_DIALS_SECTION);
    return global;
}

/* At the start of the function, so that all of it can use the value. */
static LLVMValueRef load_dial(struct translation *translation, ir_value dial)
{
    LLVMBuilderRef builder = translation->builder;
    LLVMTypeRef type = translate_type(translation, IR_INDEX);
    if (!translation->dials)
        translation->dials = declare_dials(translation, type);
    int place = 0;
    while (translation->listing->dials[place] != dial)
        place++;
    LLVMBasicBlockRef block = LLVMGetInsertBlock(builder), entry = LLVMGetEntryBasicBlock(translation->function);
    LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef index = translate_int32(translation, place);
    LLVMValueRef value = LLVMBuildLoad2(builder, type, LLVMConstInBoundsGEP2(type, translation->dials, &index, 1), "");
    LLVMPositionBuilderAtEnd(builder, block);
    return value;
}

static bool is_in_this_function(const struct translation *translation, LLVMValueRef instruction)
{
    return instruction && LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)) == translation->function;
}

LLVMValueRef translate_value(struct translation *translation, ir_value value)
{
    if (translation->target->gpu)
        return pieces_lane(translation, value, 0);
    LLVMValueRef *slot = &translation->values[value->id];
    if (value->kind == NODE_DIAL && !is_in_this_function(translation, *slot))
        *slot = load_dial(translation, value);
    if (!*slot) {
        assert(value->kind == NODE_CONSTANT || value->kind == NODE_TABLE);
        *slot =
            value->kind == NODE_CONSTANT ? make_constant(translation, value) : translate_table(translation, value, 0);
    }
    return *slot;
}

LLVMValueRef translate_intrinsic(struct translation *translation, const char *name, LLVMTypeRef *overloads,
                                 int overload_count, LLVMValueRef *arguments, int argument_count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    assert(id);
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(translation->module, id, overloads, (size_t)overload_count);
    return LLVMBuildCall2(translation->builder, LLVMGlobalGetValueType(callee), callee, arguments,
                          (unsigned)argument_count, "");
}

LLVMAttributeRef translate_attribute(const struct translation *translation, const char *name, uint64_t value)
{
    return LLVMCreateEnumAttribute(translation->context, LLVMGetEnumAttributeKindForName(name, strlen(name)), value);
}

LLVMMetadataRef translate_tuple(const struct translation *translation, const char *name, const int *numbers, int count)
{
    LLVMMetadataRef *items = ARENA_NEW(translation->arena, LLVMMetadataRef, count + 1);
    size_t length = 0;
    if (name)
        items[length++] = LLVMMDStringInContext2(translation->context, name, strlen(name));
    for (int i = 0; i < count; i++)
        items[length++] = LLVMValueAsMetadata(translate_int32(translation, numbers[i]));
    return LLVMMDNodeInContext2(translation->context, items, length);
}

void translate_attach(const struct translation *translation, LLVMValueRef instruction, const char *kind,
                      LLVMMetadataRef metadata)
{
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(translation->context, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(translation->context, metadata));
}
