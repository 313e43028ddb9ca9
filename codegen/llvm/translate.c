/* Functions and control flow.
 *
 * A loop becomes `if (from < to) do ... while ((i += step) < to)`. Its body is then sure to run once it is entered,
 * which is what lets LLVM move a load out of it. */
#include "codegen/llvm/translate.h"

#include <llvm-c/DebugInfo.h>

#include "codegen/llvm/cpus.h"
#include "codegen/llvm/pieces.h"
#include "codegen/llvm/ptx.h"

/* Each function costs LLVM a fixed time, so one with a single caller is inlined. But the time grows faster than a
 * function's size does, so not in a module of more nodes than this. */
enum { MOST_NODES_TO_INLINE = 2000 };

/* A fetch window of current x86 cores. More would mean more padding to run through on entering a short loop. */
enum { LOOP_ALIGNMENT = 32 };

/* Long enough that LLVM moves a rare branch out of line, and spills there first. */
enum { RARE_ODDS = 2000 };

struct construct {
    struct construct *outer;
    int position; /* of its opener, in the listing */
    bool has_loops;
    LLVMBasicBlockRef body, after;
    LLVMBasicBlockRef before;  /* from which a loop is entered */
    LLVMBasicBlockRef taken;   /* the last block of a loop or first branch */
    LLVMBasicBlockRef skipped; /* from which `after` is reached otherwise, or NULL */
};

static LLVMBasicBlockRef current_block(const struct translation *translation)
{
    return LLVMGetInsertBlock(translation->builder);
}

static LLVMBasicBlockRef new_block(const struct translation *translation)
{
    return LLVMCreateBasicBlockInContext(translation->context, "");
}

static void enter_block(const struct translation *translation, LLVMBasicBlockRef block)
{
    LLVMAppendExistingBasicBlock(translation->function, block);
    LLVMPositionBuilderAtEnd(translation->builder, block);
}

static struct construct *open_construct(struct translation *translation, int position)
{
    struct construct *construct = ARENA_NEW(translation->arena, struct construct, 1);
    construct->outer = translation->construct;
    construct->position = position;
    translation->construct = construct;
    return construct;
}

static void add_incoming(struct translation *translation, ir_value phi, ir_value value, LLVMBasicBlockRef from)
{
    if (translation->target->gpu)
        pieces_add_incoming(translation, phi, value, from);
    else
        LLVMAddIncoming(translate_value(translation, phi), (LLVMValueRef[]){translate_value(translation, value)}, &from,
                        1);
}

static void add_flag(const struct translation *translation, const char *name)
{
    LLVMAddAttributeAtIndex(translation->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            translate_attribute(translation, name, 0));
}

static void add_attributes(const struct translation *translation)
{
    LLVMValueRef function = translation->function;
    add_flag(translation, "nounwind");
    LLVMAddTargetDependentFunctionAttr(function, "no-builtins", "");
    LLVMAddTargetDependentFunctionAttr(function, "no-jump-tables", "true");
    LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", cpus_tuning(translation->target));
    if (translation->target->level >= LEVEL_X86_V4) {
        /* Otherwise, tuning for some CPUs splits 512-bit vectors in two. */
        LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", "512");
        LLVMAddTargetDependentFunctionAttr(function, "min-legal-vector-width", "512");
    }
}

static LLVMTypeRef function_type(const struct translation *translation, const struct ir_function *function)
{
    LLVMTypeRef *parameters = ARENA_NEW(translation->arena, LLVMTypeRef, function->parameter_count);
    for (int i = 0; i < function->parameter_count; i++)
        parameters[i] = translate_type(translation, function->parameters[i]);
    return LLVMFunctionType(translate_type(translation, function->result), parameters,
                            (unsigned)function->parameter_count, false);
}

static void set_linkage(struct translation *translation, ir_value node)
{
    if (node->function->exported) {
        LLVMSetVisibility(translation->function, LLVMHiddenVisibility);
        return;
    }
    const struct ir_listing *listing = translation->listing;
    bool inlined = listing->uses[node->id] == 1 && listing->operation_count <= MOST_NODES_TO_INLINE;
    LLVMSetLinkage(translation->function, LLVMInternalLinkage);
    add_flag(translation, inlined ? "alwaysinline" : "noinline");
    translation->inlines |= inlined;
}

static void declare_function(struct translation *translation, ir_value node)
{
    const struct ir_function *function = node->function;
    const char *name =
        arena_format(translation->arena, "%s%c%s", translation->prefix, function->exported ? '_' : '.', function->name);
    translation->function = LLVMAddFunction(translation->module, name, function_type(translation, function));
    LLVMSetAlignment(translation->function, ALIGNMENT_BYTES);
    add_attributes(translation);
    set_linkage(translation, node);
}

static LLVMValueRef begin_function(struct translation *translation, ir_value node, int position)
{
    if (translation->target->gpu)
        translation->function = ptx_declare_entry(translation, node->function);
    else
        declare_function(translation, node);
    open_construct(translation, position);
    enter_block(translation, new_block(translation));
    return translation->function;
}

static LLVMValueRef call(struct translation *translation, ir_value node)
{
    LLVMValueRef callee = translate_value(translation, node->function->opener);
    LLVMValueRef *arguments = ARENA_NEW(translation->arena, LLVMValueRef, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        arguments[i] = translate_value(translation, node->operands[i]);
    return LLVMBuildCall2(translation->builder, LLVMGlobalGetValueType(callee), callee, arguments,
                          (unsigned)node->operand_count, "");
}

/* Only in the entry block is a slot part of the fixed frame. */
static LLVMValueRef stack_slot(struct translation *translation, ir_value node)
{
    LLVMBasicBlockRef block = current_block(translation);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(translation->function);
    LLVMPositionBuilder(translation->builder, entry, LLVMGetFirstInstruction(entry));
    LLVMTypeRef type = LLVMArrayType2(LLVMInt8TypeInContext(translation->context), (uint64_t)node->number);
    LLVMValueRef slot = LLVMBuildAlloca(translation->builder, type, "");
    LLVMSetAlignment(slot, ALIGNMENT_BYTES);
    LLVMPositionBuilderAtEnd(translation->builder, block);
    return slot;
}

static LLVMValueRef begin_phi(struct translation *translation, ir_value node, LLVMBasicBlockRef from)
{
    if (translation->target->gpu)
        pieces_begin_phi(translation, node);
    else
        translation->values[node->id] = LLVMBuildPhi(translation->builder, translate_type(translation, node->type), "");
    add_incoming(translation, node, node->operands[0], from);
    return translation->values[node->id];
}

static LLVMValueRef begin_loop(struct translation *translation, ir_value node, int position)
{
    struct construct *loop = open_construct(translation, position);
    loop->before = current_block(translation);
    loop->body = new_block(translation);
    loop->after = new_block(translation);
    LLVMValueRef from = translate_value(translation, node->operands[0]);
    LLVMValueRef to = translate_value(translation, node->operands[1]);
    if (node->is_entered) {
        LLVMBuildBr(translation->builder, loop->body);
    } else {
        LLVMValueRef entered = LLVMBuildICmp(translation->builder, LLVMIntSLT, from, to, "");
        LLVMBuildCondBr(translation->builder, entered, loop->body, loop->after);
        loop->skipped = loop->before;
    }
    enter_block(translation, loop->body);
    return begin_phi(translation, node, loop->before);
}

static void align_loop(const struct translation *translation, LLVMValueRef branch)
{
    /* A loop's metadata starts with itself. */
    LLVMMetadataRef items[] = {LLVMTemporaryMDNode(translation->context, NULL, 0),
                               translate_tuple(translation, "llvm.loop.align", (int[]){LOOP_ALIGNMENT}, 1)};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(translation->context, items, 2);
    LLVMMetadataReplaceAllUsesWith(items[0], loop);
    translate_attach(translation, branch, "llvm.loop", loop);
}

static void end_loop(struct translation *translation, ir_value node, struct construct *loop)
{
    LLVMBuilderRef builder = translation->builder;
    LLVMValueRef index = translate_value(translation, node);
    LLVMValueRef step = LLVMConstInt(LLVMTypeOf(index), (unsigned long long)node->number, true);
    LLVMValueRef next = LLVMBuildNSWAdd(builder, index, step, "");
    /* This hides an outer loop from strength reduction, which would spend up to a third of the compile time to save it
     * a few multiplications, at the price of registers. */
    if (loop->has_loops && !translation->target->gpu)
        next = LLVMBuildFreeze(builder, next, "");
    LLVMValueRef again = LLVMBuildICmp(builder, LLVMIntSLT, next, translate_value(translation, node->operands[1]), "");
    if (node->operand_count > 2)
        again = LLVMBuildAnd(builder, again, LLVMBuildNot(builder, translate_value(translation, node->operands[2]), ""),
                             "");
    loop->taken = current_block(translation);
    LLVMAddIncoming(index, &next, &loop->taken, 1);
    for (ir_value *carried = &translation->listing->nodes[loop->position + 1]; (*carried)->kind == NODE_CARRIED;
         carried++)
        add_incoming(translation, *carried, (*carried)->operands[1], loop->taken);
    LLVMValueRef branch = LLVMBuildCondBr(builder, again, loop->body, loop->after);
    if (!loop->has_loops && translation->target->arch == ARCH_X86_64 && !translation->target->gpu)
        align_loop(translation, branch);
    enter_block(translation, loop->after);
}

static void begin_if(struct translation *translation, ir_value node, int position)
{
    struct construct *branch = open_construct(translation, position);
    branch->body = new_block(translation);
    branch->skipped = new_block(translation);
    branch->after = new_block(translation);
    LLVMValueRef condition = translate_value(translation, node->operands[0]);
    LLVMValueRef jump = LLVMBuildCondBr(translation->builder, condition, branch->body, branch->skipped);
    if (node->number)
        translate_attach(translation, jump, "prof",
                         translate_tuple(translation, "branch_weights", (int[]){1, RARE_ODDS}, 2));
    enter_block(translation, branch->body);
}

static void begin_else(struct translation *translation)
{
    struct construct *branch = translation->construct;
    branch->taken = current_block(translation);
    LLVMBuildBr(translation->builder, branch->after);
    enter_block(translation, branch->skipped);
}

static void end_if(struct translation *translation, struct construct *branch)
{
    branch->skipped = current_block(translation);
    LLVMBuildBr(translation->builder, branch->after);
    enter_block(translation, branch->after);
}

static void end_construct(struct translation *translation, ir_value opener)
{
    struct construct *construct = translation->construct;
    if (opener->kind == NODE_FUNCTION)
        LLVMBuildRet(translation->builder,
                     opener->operand_count ? translate_value(translation, opener->operands[0]) : NULL);
    else if (opener->kind == NODE_LOOP)
        end_loop(translation, opener, construct);
    else
        end_if(translation, construct);
    if (construct->outer)
        construct->outer->has_loops |= construct->has_loops || opener->kind == NODE_LOOP;
    translation->construct = construct->outer;
    translation->ended = construct;
}

static LLVMValueRef result(struct translation *translation, ir_value node)
{
    const struct construct *ended = translation->ended;
    LLVMValueRef phi = begin_phi(translation, node, ended->taken);
    if (ended->skipped)
        add_incoming(translation, node, node->operands[1], ended->skipped);
    return phi;
}

static LLVMValueRef translate_node(struct translation *translation, ir_value node, int position)
{
    if (translation->target->gpu && node->kind < NODE_FUNCTION) {
        ptx_translate(translation, node);
        return NULL;
    }
    switch (node->kind) {
    case NODE_LOAD:
    case NODE_STORE:
    case NODE_PREFETCH:
    case NODE_FENCE: return translate_access(translation, node);
    case NODE_STACK: return stack_slot(translation, node);
    case NODE_CALL: return call(translation, node);
    case NODE_FUNCTION: return begin_function(translation, node, position);
    case NODE_PARAMETER: return LLVMGetParam(translation->function, (unsigned)node->number);
    case NODE_LOOP: return begin_loop(translation, node, position);
    case NODE_CARRIED: return begin_phi(translation, node, translation->construct->before);
    case NODE_IF: begin_if(translation, node, position); return NULL;
    case NODE_ELSE: begin_else(translation); return NULL;
    case NODE_END: end_construct(translation, node->opener); return NULL;
    case NODE_RESULT: return result(translation, node);
    case NODE_COMMENT: return NULL;
    default: return translate_operation(translation, node);
    }
}

void translate_module(struct translation *translation)
{
    const struct ir_listing *listing = translation->listing;
    translation->values = ARENA_NEW(translation->arena, LLVMValueRef, listing->id_count);
    if (translation->target->gpu)
        translation->pieces = ARENA_NEW(translation->arena, struct piece *, listing->id_count);
    for (int i = 0; i < listing->count; i++)
        translation->values[listing->nodes[i]->id] = translate_node(translation, listing->nodes[i], i);
}
