/* Drives LLVM. Each module gets a context of its own, which costs little, so that nothing builds up in a long campaign
 * and no kernel depends on those before it. Target machines are slow to make, and are kept. */
#include "codegen/llvm/llvm.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <string.h>

#include "base/integer.h"
#include "codegen/llvm/cpus.h"
#include "codegen/llvm/gpus.h"
#include "codegen/llvm/masks.h"
#include "codegen/llvm/object.h"

/* The IR arrives folded, numbered, unrolled and vectorized. What is left is to move invariants out of loops.
 * instcombine would double the time of this step, and is free to rework the planned shuffles. */
#define FUNCTION_PASSES "function(early-cse,loop-mssa(licm))"

#ifdef __SANITIZE_ADDRESS__
enum { VERIFIES = true };
#else
enum { VERIFIES = false };
#endif

struct machine {
    struct spelling spelling;
    LLVMTargetMachineRef handle;
};

struct llvm {
    struct arena *arena;
    struct machine *machines;
    int machine_count;
};

struct job {
    struct translation translation;
    struct spelling spelling;
    LLVMTargetMachineRef machine;
    struct error *error;
    bool failed; /* whether LLVM has reported an error */
};

/* These hold for the whole process, as the C API has no other way to set them. */
static void set_options(void)
{
    static const char *const OPTIONS[] = {
        "tensortune",
        /* Ordering accesses that may alias is cubic in their number: 5 s for 2,048 in a block, and 0.3 s with this. */
        "-dag-maps-huge-region=128",
        /* Scheduling again after register allocation takes a tenth of the time, for cores that reorder anyway. */
        "-post-RA-scheduler=false",
        /* A select stays one. As a branch on a tensor's data, it would be mispredicted. */
        "-x86-cmov-converter=false",
    };
    LLVMParseCommandLineOptions(COUNT_OF(OPTIONS), OPTIONS, NULL);
}

static void set_up_process(void)
{
    set_options();
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

struct llvm *llvm_create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_process);
    struct arena *arena = arena_create();
    struct llvm *llvm = ARENA_NEW(arena, struct llvm, 1);
    llvm->arena = arena;
    return llvm;
}

void llvm_destroy(struct llvm *llvm)
{
    if (!llvm)
        return;
    for (int i = 0; i < llvm->machine_count; i++)
        LLVMDisposeTargetMachine(llvm->machines[i].handle);
    arena_destroy(llvm->arena);
}

/* Takes LLVM's message. */
static bool fail(struct job *job, const char *action, char *message)
{
    error_format(job->error, ERROR_FAILED, "LLVM %s could not %s: %s", llvm_version(), action, message);
    LLVMDisposeMessage(message);
    job->failed = true;
    return false;
}

static void handle_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    struct job *job = context;
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && !job->failed)
        fail(job, "compile the kernel", LLVMGetDiagInfoDescription(diagnostic));
}

static bool same_spelling(struct spelling a, struct spelling b)
{
    return strcmp(a.triple, b.triple) == 0 && strcmp(a.cpu, b.cpu) == 0 && strcmp(a.features, b.features) == 0;
}

static bool find_machine(struct llvm *llvm, struct job *job)
{
    struct spelling spelling = job->spelling;
    for (int i = 0; i < llvm->machine_count; i++)
        if (same_spelling(llvm->machines[i].spelling, spelling)) {
            job->machine = llvm->machines[i].handle;
            return true;
        }
    LLVMTargetRef backend;
    char *message;
    if (LLVMGetTargetFromTriple(spelling.triple, &backend, &message))
        return fail(job, "set up the target", message);
    job->machine = LLVMCreateTargetMachine(backend, spelling.triple, spelling.cpu, spelling.features,
                                           LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    ARENA_PUSH(llvm->arena, llvm->machines, llvm->machine_count, (struct machine){spelling, job->machine});
    return true;
}

static bool verify(struct job *job)
{
    char *message = NULL;
    if (VERIFIES && LLVMVerifyModule(job->translation.module, LLVMReturnStatusAction, &message))
        return fail(job, "accept the kernel", message);
    LLVMDisposeMessage(message);
    return true;
}

static bool build_module(struct job *job)
{
    LLVMModuleRef module = job->translation.module;
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(job->machine);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(module, job->spelling.triple);
    translate_module(&job->translation);
    return verify(job);
}

static bool optimize(struct job *job)
{
    const char *passes = job->translation.inlines ? "always-inline," FUNCTION_PASSES : FUNCTION_PASSES;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(job->translation.module, passes, job->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!failure) {
        if (!job->translation.target->gpu)
            masks_fit_registers(&job->translation);
        return !job->failed && verify(job);
    }
    char *message = LLVMGetErrorMessage(failure);
    fail(job, "optimize the kernel", LLVMCreateMessage(message));
    LLVMDisposeErrorMessage(message);
    return false;
}

/* LLVM calls a library for whatever the target has no instruction for, and says nothing. */
static bool check_symbols(const char *object, struct error *error)
{
    const char *name = object_undefined_symbol(object);
    return !name
           || error_set(error, ERROR_FAILED,
                        "LLVM %s made the kernel call '%s', but a kernel may call nothing; please report this bug",
                        llvm_version(), name);
}

static bool emit(struct job *job, enum llvm_output output, struct text *out)
{
    char *message;
    if (output == LLVM_TEXT) {
        message = LLVMPrintModuleToString(job->translation.module);
        text_append(out, message, strlen(message));
        LLVMDisposeMessage(message);
        return true;
    }
    LLVMMemoryBufferRef buffer;
    bool is_object = output == LLVM_OBJECT && !job->translation.target->gpu;
    LLVMCodeGenFileType type = is_object ? LLVMObjectFile : LLVMAssemblyFile;
    if (LLVMTargetMachineEmitToMemoryBuffer(job->machine, job->translation.module, type, &message, &buffer))
        return fail(job, "compile the kernel", message);
    bool ok = !job->failed && (!is_object || check_symbols(LLVMGetBufferStart(buffer), job->error));
    if (ok)
        text_append(out, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return ok;
}

bool llvm_compile(struct llvm *llvm, struct ir *ir, const char *prefix, enum llvm_output output, struct text *out,
                  struct error *error)
{
    const struct ir_listing *listing = ir_list(ir);
    LLVMContextRef context = LLVMContextCreate();
    struct job job = {
        .translation = {.arena = arena_create(),
                        .listing = listing,
                        .target = listing->target,
                        .prefix = prefix,
                        .context = context,
                        .module = LLVMModuleCreateWithNameInContext(prefix, context),
                        .builder = LLVMCreateBuilderInContext(context)},
        .spelling = listing->target->gpu ? gpus_spelling(listing->target) : cpus_spelling(listing->target),
        .error = error,
    };
    LLVMContextSetDiscardValueNames(context, true);
    LLVMContextSetDiagnosticHandler(context, handle_diagnostic, &job);
    bool ok = find_machine(llvm, &job) && build_module(&job) && optimize(&job) && emit(&job, output, out);
    LLVMDisposeBuilder(job.translation.builder);
    LLVMDisposeModule(job.translation.module);
    LLVMContextDispose(context);
    arena_destroy(job.translation.arena);
    return ok;
}
