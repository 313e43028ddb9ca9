#include "codegen/llvm/version.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

#include "codegen/llvm/llvm.h"

const char *llvm_version(void)
{
    return LLVM_VERSION_STRING;
}

int version_major(void)
{
    return LLVM_VERSION_MAJOR;
}

/* The alignment follows the pointer as an argument of its own, until LLVM 22 makes it the pointer's attribute. */
static LLVMValueRef call_masked(struct translation *translation, const char *name, LLVMTypeRef type,
                                const LLVMValueRef given[3], int pointer_position, int alignment)
{
    LLVMTypeRef overloads[] = {type, LLVMTypeOf(given[pointer_position])};
    LLVMValueRef arguments[4];
    int count = 0;
    for (int i = 0; i < 3; i++) {
        arguments[count++] = given[i];
        if (LLVM_VERSION_MAJOR < 22 && i == pointer_position)
            arguments[count++] = translate_int32(translation, alignment);
    }
    LLVMValueRef call = translate_intrinsic(translation, name, overloads, 2, arguments, count);
    if (LLVM_VERSION_MAJOR >= 22) {
        unsigned kind = LLVMGetEnumAttributeKindForName("align", strlen("align"));
        LLVMAddCallSiteAttribute(call, (unsigned)pointer_position + 1,
                                 LLVMCreateEnumAttribute(translation->context, kind, (uint64_t)alignment));
    }
    return call;
}

LLVMValueRef version_masked_load(struct translation *translation, LLVMTypeRef type, LLVMValueRef pointer, int alignment,
                                 LLVMValueRef mask)
{
    LLVMValueRef arguments[] = {pointer, mask, LLVMConstNull(type)};
    return call_masked(translation, "llvm.masked.load", type, arguments, 0, alignment);
}

LLVMValueRef version_masked_store(struct translation *translation, LLVMValueRef value, LLVMValueRef pointer,
                                  int alignment, LLVMValueRef mask)
{
    LLVMValueRef arguments[] = {value, pointer, mask};
    return call_masked(translation, "llvm.masked.store", LLVMTypeOf(value), arguments, 1, alignment);
}
