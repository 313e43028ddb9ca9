/* What the files that turn an IR listing into an LLVM module share. Nothing outside this folder includes it. */
#pragma once

#include <llvm-c/Core.h>

#include "base/target.h"
#include "codegen/ir/node.h"

struct translation {
    struct arena *arena;
    const struct ir_listing *listing;
    const struct target *target;
    const char *prefix;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef *values;        /* by id */
    struct piece **pieces;       /* by id, in their place on a GPU: one for each lane */
    struct construct *construct; /* the innermost open function, loop or if */
    struct construct *ended;     /* the last one to end */
    LLVMValueRef function;
    const struct ir_function *entry; /* on a GPU, what `function` is made from */
    bool inlines;                    /* whether some function is to be inlined */
    LLVMValueRef dials;              /* the global that has their values */
};

/* Fills the module. The caller sets the fields up to `builder`. */
void translate_module(struct translation *translation);

/* A half type is held as an integer, so that moving it keeps its bits. One lane is a scalar. */
LLVMTypeRef translate_type(const struct translation *translation, struct ir_type type);

/* Of a constant, a table, a dial, or a node that has been translated. On a GPU it must have one lane. */
LLVMValueRef translate_value(struct translation *translation, ir_value value);

/* Of a pure operation, and of an access, a prefetch or a fence. */
LLVMValueRef translate_operation(struct translation *translation, ir_value node);
LLVMValueRef translate_access(struct translation *translation, ir_value node);

/* Of a unary or binary operation or a multiply-add, on these operands. */
LLVMValueRef translate_arithmetic(struct translation *translation, ir_value node, LLVMValueRef *operands);

/* `a` as `type`, by the signedness of the conversion `node`, which is not of a half type. */
LLVMValueRef translate_conversion(struct translation *translation, ir_value node, LLVMValueRef a, LLVMTypeRef type);

/* A constant with the table's bytes. */
LLVMValueRef translate_table(const struct translation *translation, ir_value table, unsigned address_space);

/* `lanes` lanes of a followed by b, which may be NULL, from `first` on. Those past the end hold anything. */
LLVMValueRef translate_slice(struct translation *translation, LLVMValueRef a, LLVMValueRef b, int first, int lanes);

LLVMValueRef translate_int32(const struct translation *translation, int value);

/* Calls an intrinsic. `overloads` has the types that its full name would spell. */
LLVMValueRef translate_intrinsic(struct translation *translation, const char *name, LLVMTypeRef *overloads,
                                 int overload_count, LLVMValueRef *arguments, int argument_count);

LLVMAttributeRef translate_attribute(const struct translation *translation, const char *name, uint64_t value);

/* Metadata: the name, unless it is NULL, then the numbers. */
LLVMMetadataRef translate_tuple(const struct translation *translation, const char *name, const int *numbers, int count);
void translate_attach(const struct translation *translation, LLVMValueRef instruction, const char *kind,
                      LLVMMetadataRef metadata);

/* Tables and stack slots, as the IR promises; and functions, so that a loop lies in the same cache lines when it is
 * linked into a program as when it was timed. */
enum { ALIGNMENT_BYTES = CACHE_LINE_BYTES };
