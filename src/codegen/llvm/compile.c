// Drives LLVM: a context for each kernel, a short list of passes, then code generation.
#include <llvm-c/Analysis.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "base/os/process.h"
#include "base/stack.h"
#include "codegen/llvm/emitter.h"
#include "codegen/ptxas_faults.h"

// Our own passes have vectorised and tiled, so LLVM only tidies up: -O2 would take four times as long.
#define TIDY "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg"
#define LOOPS "sroa," TIDY ",loop-mssa(licm),loop(indvars,loop-unroll-full),sroa"

#define STARTER(Name)                                                                                                  \
    static void start_##Name(void) {                                                                                   \
        LLVMInitialize##Name##TargetInfo();                                                                            \
        LLVMInitialize##Name##Target();                                                                                \
        LLVMInitialize##Name##TargetMC();                                                                              \
        LLVMInitialize##Name##AsmPrinter();                                                                            \
    }
STARTER(X86)
STARTER(AArch64)
STARTER(RISCV)
STARTER(NVPTX)

static const char cpu_passes[] = LOOPS ",loop-unroll<O2;no-partial;no-runtime;no-peeling>," TIDY;
static const char gpu_passes[] =
    "infer-address-spaces,loop(loop-rotate)," LOOPS ",loop-unroll<O3;no-peeling>,sroa," TIDY;

// A GPU's kernel is not cut into pieces, and LLVM's work on loops and addresses grows as the square of its size. So
// past these it is only tidied, and the rest is left to the driver's compiler.
enum { MOST_OPTIMISED_OPERATIONS = 20000, MOST_OPTIMISED_LOOPS = 128 };
static const char large_gpu_passes[] = "infer-address-spaces,sroa,early-cse";

static const struct {
    const char *triple, *passes;
    void (*start)(void);
} architectures[] = {
    [LLVM_X86_64] = {"x86_64-unknown-linux-gnu", cpu_passes, start_X86},
    [LLVM_AARCH64] = {"aarch64-unknown-linux-gnu", cpu_passes, start_AArch64},
    [LLVM_RISCV64] = {"riscv64-unknown-linux-gnu", cpu_passes, start_RISCV},
    [LLVM_NVPTX] = {"nvptx64-nvidia-cuda", gpu_passes, start_NVPTX},
};

typedef struct {
    emitter e;
    llvm_form form;
    bool only_tidies;
    LLVMTargetMachineRef target;
    LLVMMemoryBufferRef output;
    char *message;
    char complaint[512]; // LLVM's first error
    jmp_buf escape;
    llvm_code code;
} compilation;

// LLVM's handler for fatal errors is one for the process and must not return, so it has to find its way out here.
static _Thread_local compilation *running;

static void complain(compilation *c, const char *reason) {
    if (!c->complaint[0]) (void)snprintf(c->complaint, sizeof c->complaint, "%s", reason);
}

static void escape_fatal_error(const char *reason) {
    if (!running) return;
    complain(running, reason);
    longjmp(running->escape, 1);
}

static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data) {
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
    char *description = LLVMGetDiagInfoDescription(diagnostic);
    complain(data, description);
    LLVMDisposeMessage(description);
}

static void start_llvm(void) {
    LLVMInstallFatalErrorHandler(escape_fatal_error);
    const char *const options[] = {
        "gyre",
        // LLVM would turn some conditional moves back into branches, which a search cannot predict.
        "-x86-cmov-converter=false",
        // Its search for integers that could live in mask registers is slow, and our masks are there already.
        "-disable-x86-domain-reassignment",
        // Past this depth it leaves a counter's truncation unfolded, which `indvars` takes for a counter, and crashes.
        "-scalar-evolution-max-cast-depth=1000",
    };
    LLVMParseCommandLineOptions(COUNT_OF(options), options, "");
    for (size_t i = 0; i < COUNT_OF(architectures); i++) architectures[i].start();
}

static _Noreturn void fail(compilation *c, const char *stage, const char *reason) {
    arena_fail(c->e.memory, ERROR_INTERNAL, "LLVM failed %s for %s: %s", stage, c->e.machine->cpu, reason);
}

static void create_module(compilation *c) {
    emitter *e = &c->e;
    const char *triple = architectures[e->machine->architecture].triple;
    LLVMTargetRef target = NULL;
    if (LLVMGetTargetFromTriple(triple, &target, &c->message)) fail(c, "to find the target", c->message);
    c->target = LLVMCreateTargetMachine(target, triple, processor_for(e), features_for(e),
                                        c->only_tidies ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                        LLVMCodeModelDefault);
    e->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(e->context, note_diagnostic, c);
    e->b = LLVMCreateBuilderInContext(e->context);
    e->module = LLVMModuleCreateWithNameInContext("gyre", e->context);
    LLVMSetTarget(e->module, triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(c->target);
    LLVMSetModuleDataLayout(e->module, layout);
    LLVMDisposeTargetData(layout);
}

static void optimise(compilation *c) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    const char *passes = c->only_tidies ? large_gpu_passes : architectures[c->e.machine->architecture].passes;
    LLVMErrorRef problem = LLVMRunPasses(c->e.module, passes, c->target, options);
    LLVMDisposePassBuilderOptions(options);
    if (!problem) return;
    char *reason = LLVMGetErrorMessage(problem);
    complain(c, reason);
    LLVMDisposeErrorMessage(reason);
    fail(c, "to optimise", c->complaint);
}

static void keep(compilation *c, const char *bytes, size_t size) {
    c->code = (llvm_code){memcpy(arena_allocate(c->e.memory, size + 1), bytes, size), size};
}

static bool is_large(arena *memory, const ir_node *launch) {
    ir_nodes all = ir_all_nodes(memory, launch->regions[0]);
    uint32_t loops = 0;
    ir_each_node (node, all) loops += node->op == IR_FOR || node->op == IR_LOOP;
    return all.count > MOST_OPTIMISED_OPERATIONS || loops > MOST_OPTIMISED_LOOPS;
}

static void compile(void *data) {
    compilation *c = data;
    c->only_tidies = targets(&c->e, LLVM_NVPTX) && is_large(c->e.memory, c->e.launch);
    create_module(c);
    emit_kernel(&c->e);
    if (LLVMVerifyModule(c->e.module, LLVMReturnStatusAction, &c->message)) fail(c, "to verify a kernel", c->message);
    LLVMDisposeMessage(c->message);
    c->message = NULL;
    if (setjmp(c->escape)) {
        // LLVM stopped half way, so what it holds cannot even be disposed of safely.
        c->e.context = NULL;
        fail(c, "on a kernel", c->complaint);
    }
    running = c;
    optimise(c);
    if (c->form == LLVM_IR) {
        c->message = LLVMPrintModuleToString(c->e.module);
        keep(c, c->message, strlen(c->message));
        return;
    }
    LLVMCodeGenFileType file = c->form == LLVM_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
    if (LLVMTargetMachineEmitToMemoryBuffer(c->target, c->e.module, file, &c->message, &c->output))
        fail(c, "to generate code", c->message);
    if (c->complaint[0]) fail(c, "to generate code", c->complaint);
    keep(c, LLVMGetBufferStart(c->output), LLVMGetBufferSize(c->output));
    if (!targets(&c->e, LLVM_NVPTX)) return;
    const char *ptx = respell_ptx(c->e.memory, c->code.bytes);
    c->code = (llvm_code){ptx, strlen(ptx)};
}

static void compile_and_clean_up(void *data) {
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    os_hold_exit();
    pthread_once(&started, start_llvm);
    compilation *c = data;
    error failure;
    bool has_succeeded = arena_try(c->e.memory, compile, c, &failure);
    running = NULL;
    LLVMDisposeMessage(c->message);
    if (c->e.context) {
        LLVMDisposeMemoryBuffer(c->output);
        LLVMDisposeBuilder(c->e.b);
        LLVMContextDispose(c->e.context);
        LLVMDisposeTargetMachine(c->target);
    }
    os_release_exit();
    if (!has_succeeded) arena_fail_with(c->e.memory, &failure);
}

llvm_code llvm_compile(arena *memory, const llvm_machine *machine, const ir_node *launch, llvm_form form) {
    compilation c = {.e = {.memory = memory, .machine = machine, .launch = launch}, .form = form};
    stack_call(memory, STACK_LARGE_BYTES, compile_and_clean_up, &c); // LLVM recurses as deep as expressions go
    return c.code;
}
