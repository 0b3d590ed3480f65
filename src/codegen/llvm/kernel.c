// The function around a kernel: its parameters, its memory, and what it asks of whoever runs it.
#include <string.h>

#include "codegen/llvm/emitter.h"

enum {
    SPARING_REGISTERS = 232,
    STACK_BYTES = 16 << 10,         // a CPU kernel may run on a Java thread, whose stack is small
    STATIC_SHARED_BYTES = 48 << 10, // more must be asked for at the launch
};

typedef enum { ON_STACK, IN_WORKSPACE, IN_SHARED } home;

// The arrays of a kernel in pieces may outlive the function that makes them, so they follow its slots.
static placement first_placement(const ir_node *launch) {
    uint64_t slot_bytes = most_slot_bytes(launch);
    return (placement){.workspace_bytes = slot_bytes,
                       .stack_limit = launch->op == IR_LAUNCH_GRID ? UINT64_MAX
                                      : slot_bytes                 ? 0
                                                                   : STACK_BYTES};
}

// Finds an allocation its home, and its offset there.
static home place(placement *placed, const ir_node *allocation, uint64_t *offset) {
    uint64_t bytes = ir_allocated_bytes(allocation->imm);
    home where = placed->stack_bytes + bytes <= placed->stack_limit ? ON_STACK : IN_WORKSPACE;
    if (allocation->flags & IR_VOLATILE) where = IN_WORKSPACE;
    if (allocation->op == IR_SHARED) where = IN_SHARED;
    uint64_t *used = (uint64_t *[]){&placed->stack_bytes, &placed->workspace_bytes, &placed->shared_bytes}[where];
    *offset = *used;
    *used += bytes;
    return where;
}

static void place_all(placement *placed, const ir_node *node) {
    uint64_t offset = 0;
    if (node->op == IR_PRIVATE || node->op == IR_SHARED) place(placed, node, &offset);
    for (int i = 0; i < 2 && node->regions[i]; i++)
        ir_each_node (inner, node->regions[i]->nodes) place_all(placed, inner);
}

uint64_t llvm_provided_bytes(const ir_node *launch) {
    placement placed = first_placement(launch);
    place_all(&placed, launch);
    if (launch->op == IR_LAUNCH_RANGE) return placed.workspace_bytes;
    return placed.shared_bytes > STATIC_SHARED_BYTES ? placed.shared_bytes : 0;
}

LLVMValueRef emit_stack_slot(emitter *e, uint64_t bytes) {
    LLVMBasicBlockRef current = LLVMGetInsertBlock(e->b);
    LLVMPositionBuilderBefore(e->b, LLVMGetBasicBlockTerminator(e->entry));
    LLVMValueRef slot = LLVMBuildAlloca(e->b, LLVMArrayType2(emit_type(e, IR_I8), bytes), "");
    LLVMSetAlignment(slot, IR_ALLOCATION_ALIGNMENT);
    LLVMPositionBuilderAtEnd(e->b, current);
    return slot;
}

// With 0 bytes, the memory that the launch provides.
static LLVMValueRef shared_array(emitter *e, uint64_t bytes) {
    LLVMTypeRef type = LLVMArrayType2(emit_type(e, IR_I8), bytes);
    const char *name = arena_format(e->memory, "shared_%llu", (unsigned long long)e->placed.shared_bytes);
    LLVMValueRef array = LLVMAddGlobalInAddressSpace(e->module, type, name, SPACE_SHARED);
    LLVMSetAlignment(array, shared_alignment(e));
    if (bytes) {
        LLVMSetLinkage(array, LLVMInternalLinkage);
        LLVMSetInitializer(array, LLVMGetUndef(type));
    }
    return LLVMConstAddrSpaceCast(array, emit_type(e, IR_PTR));
}

static LLVMValueRef allocate(emitter *e, const ir_node *node) {
    uint64_t offset = 0;
    home where = place(&e->placed, node, &offset);
    if (where == ON_STACK) return emit_stack_slot(e, node->imm);
    if (node->imm == 0) return emit_bits(e, IR_PTR, 0);
    return e->provided ? emit_byte_offset(e, e->provided, offset) : shared_array(e, node->imm);
}

static LLVMValueRef constant_text(emitter *e, const ir_node *node) {
    LLVMValueRef bytes = LLVMConstStringInContext2(e->context, node->text, strlen(node->text), false);
    LLVMValueRef global =
        LLVMAddGlobalInAddressSpace(e->module, LLVMTypeOf(bytes), arena_format(e->memory, "format_%u", e->texts++),
                                    targets(e, LLVM_NVPTX) ? SPACE_GLOBAL : 0);
    LLVMSetInitializer(global, bytes);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return LLVMConstPointerCast(global, emit_type(e, IR_PTR));
}

static LLVMValueRef print(emitter *e, const ir_node *node) {
    LLVMValueRef format = constant_text(e, node), values = emit_stack_slot(e, 8 * ((uint64_t)node->args.count + 1));
    uint64_t offset = 0;
    ir_each_node (value, node->args) {
        if (ir_is_vector(value->type)) emit_refuse(e, node);
        uint64_t bytes = targets(e, LLVM_NVPTX) ? ir_scalar_bytes(value->type) : 8; // vprintf wants them packed
        offset = (offset + bytes - 1) / bytes * bytes;
        LLVMBuildStore(e->b, emit_value(e, value), emit_byte_offset(e, values, offset));
        offset += bytes;
    }
    if (targets(e, LLVM_NVPTX)) return emit_call(e, "vprintf", IR_I32, VALUES(format, values));
    LLVMTypeRef pointers[] = {LLVMTypeOf(format), LLVMTypeOf(values)};
    LLVMTypeRef type = LLVMFunctionType(emit_type(e, IR_VOID), pointers, 2, false);
    return LLVMBuildCall2(e->b, type, LLVMGetParam(e->function, RANGE_PRINT), VALUES(format, values), "");
}

static LLVMValueRef shuffle_word(emitter *e, LLVMValueRef word, LLVMValueRef lane) {
    LLVMValueRef everyone = emit_bits(e, IR_I32, UINT32_MAX), last_lane = emit_bits(e, IR_I32, 31);
    return emit_call(e, "llvm.nvvm.shfl.sync.idx.i32", IR_I32, VALUES(everyone, word, lane, last_lane));
}

static LLVMValueRef simd_read(emitter *e, const ir_node *node) {
    if (ir_is_vector(node->type) || node->type == IR_PTR) emit_refuse(e, node);
    LLVMValueRef value = emit_argument(e, node, 0), lane = emit_argument(e, node, 1);
    LLVMTypeRef type = LLVMTypeOf(value), word = emit_type(e, IR_I32);
    if (ir_scalar_bytes(node->type) < 8)
        return LLVMBuildTruncOrBitCast(e->b, shuffle_word(e, LLVMBuildZExtOrBitCast(e->b, value, word, ""), lane), type,
                                       "");
    LLVMValueRef halves = LLVMBuildBitCast(e->b, value, LLVMVectorType(word, 2), "");
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef position = emit_bits(e, IR_I32, i), half = LLVMBuildExtractElement(e->b, halves, position, "");
        halves = LLVMBuildInsertElement(e->b, halves, shuffle_word(e, half, lane), position, "");
    }
    return LLVMBuildBitCast(e->b, halves, type, "");
}

static LLVMValueRef simd_vote(emitter *e, const ir_node *node) {
    return emit_call(e, "llvm.nvvm.vote.ballot.sync", IR_I32,
                     VALUES(emit_bits(e, IR_I32, UINT32_MAX), emit_argument(e, node, 0)));
}

// `bar.sync` hangs if a warp's threads are at different barriers. Since sm_70 they can be counted one by one.
static LLVMValueRef barrier(emitter *e) {
    if (e->machine->sm < 70) return emit_call(e, "llvm.nvvm.barrier0", IR_VOID, NULL, 0);
    return emit_call(e, "llvm.nvvm.barrier.sync", IR_VOID, VALUES(emit_bits(e, IR_I32, 0)));
}

LLVMValueRef emit_service(emitter *e, const ir_node *node) {
    if (node->op == IR_PRIVATE) return allocate(e, node);
    if (node->op == IR_PRINT) return print(e, node);
    if (node->op == IR_TILE_DOT) return emit_tile_dot(e, node);
    if (node->op == IR_RECALL && !targets(e, LLVM_NVPTX)) return emit_recall(e, node);
    if (node->op == IR_PAUSE) return emit_pause(e, node);
    if (targets(e, LLVM_NVPTX)) {
        if (node->op == IR_SHARED) return allocate(e, node);
        if (node->op == IR_BARRIER) return barrier(e);
        if (node->op == IR_SIMD_READ) return simd_read(e, node);
        if (node->op == IR_SIMD_VOTE) return simd_vote(e, node);
        return emit_unit_operation(e, node);
    }
    emit_refuse(e, node);
}

static void add_attribute(emitter *e, LLVMAttributeIndex where, const char *name, uint64_t value) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(e->function, where, LLVMCreateEnumAttribute(e->context, kind, value));
}

static void start_function(emitter *e, LLVMTypeRef *params, unsigned count) {
    LLVMTypeRef type = LLVMFunctionType(emit_type(e, e->current ? IR_I32 : IR_VOID), params, count, false);
    e->function = LLVMAddFunction(e->module, e->current ? piece_name(e, e->current) : LLVM_KERNEL_NAME, type);
    add_attribute(e, LLVMAttributeFunctionIndex, "nounwind", 0);
    e->entry = emit_block(e);
    LLVMBasicBlockRef start = emit_block(e);
    LLVMPositionBuilderAtEnd(e->b, e->entry);
    LLVMBuildBr(e->b, start);
    LLVMPositionBuilderAtEnd(e->b, start);
}

static void describe_processor(emitter *e) {
    const llvm_machine *machine = e->machine;
    const char *vector_bits = arena_format(e->memory, "%u", 8 * machine->vector_bytes);
    LLVMAddTargetDependentFunctionAttr(e->function, "prefer-vector-width", vector_bits);
    LLVMAddTargetDependentFunctionAttr(e->function, "min-legal-vector-width", vector_bits);
    LLVMAddTargetDependentFunctionAttr(e->function, "no-jump-tables", "true");
    if (machine->tuning[0]) LLVMAddTargetDependentFunctionAttr(e->function, "tune-cpu", machine->tuning);
    // Apple's other rules are for variadic, narrow and stacked arguments, and no call into or out of a kernel has any.
    if (llvm_has_feature(machine, LLVM_APPLE_ABI)) {
        LLVMAddTargetDependentFunctionAttr(e->function, "frame-pointer", "all");
        LLVMAddTargetDependentFunctionAttr(e->function, "probe-stack", "inline-asm");
    }
    if (targets(e, LLVM_AARCH64) && machine->vector_bytes > 16) { // SVE of a known width
        uint64_t scale = machine->vector_bytes / 16;
        add_attribute(e, LLVMAttributeFunctionIndex, "vscale_range", scale << 32 | scale);
    }
}

static void start_range_function(emitter *e, ir_nodes captures, bool has_pauses) {
    LLVMTypeRef pointer = emit_type(e, IR_PTR), word = emit_type(e, IR_I64);
    start_function(e, (LLVMTypeRef[]){pointer, word, word, pointer, pointer, pointer}, RANGE_PARAMS);
    describe_processor(e);
    add_attribute(e, RANGE_WORKSPACE + 1, "noalias", 0);
    add_attribute(e, RANGE_WORKSPACE + 1, "align", IR_ALLOCATION_ALIGNMENT);
    e->provided = LLVMGetParam(e->function, RANGE_WORKSPACE);
    if (has_pauses) start_pauses(e, captures);
}

static void emit_pieces(emitter *e, ir_nodes captures, bool has_pauses) {
    uint64_t *offsets = arena_new(e->memory, uint64_t, captures.count);
    for (uint32_t i = 0; i < captures.count; i++) {
        offsets[i] = 8 * (uint64_t)i;
        if (!ir_table_get(&e->parts.slots, captures.at[i]))
            ir_table_set(e->memory, &e->capture_at, captures.at[i], &offsets[i]);
    }
    vec_each (each, &e->parts.pieces) {
        e->current = *each;
        start_range_function(e, captures, has_pauses);
        LLVMSetLinkage(e->function, LLVMInternalLinkage);
        emit_nodes(e, e->current->nodes);
        LLVMBuildRet(e->b, emit_bits(e, IR_I32, 0));
    }
    e->current = NULL;
}

static void start_range(emitter *e, ir_nodes captures) {
    bool has_pauses = ir_contains(e->launch, IR_PAUSE);
    e->parts = cut_into_pieces(e->memory, e->launch, captures);
    if (e->parts.pieces.count) emit_pieces(e, captures, has_pauses);
    start_range_function(e, captures, has_pauses);
    for (uint32_t i = 0; i < captures.count; i++)
        if (!ir_table_get(&e->capture_at, captures.at[i]))
            emit_define(e, captures.at[i], emit_capture(e, captures.at[i]->type, 8 * (uint64_t)i));
    emit_hand_over(e, captures);
    if (ir_contains(e->launch, IR_TILE_DOT)) configure_tiles(e);
    ir_nodes params = e->launch->regions[0]->params;
    emit_define(e, params.at[0], LLVMGetParam(e->function, RANGE_FIRST));
    emit_define(e, params.at[1], LLVMGetParam(e->function, RANGE_BELOW));
}

static void annotate_kernel(emitter *e, const char *name, uint64_t value) {
    LLVMMetadataRef parts[] = {LLVMValueAsMetadata(e->function), LLVMMDStringInContext2(e->context, name, strlen(name)),
                               LLVMValueAsMetadata(emit_bits(e, IR_I32, value))};
    LLVMMetadataRef annotation = LLVMMDNodeInContext2(e->context, parts, COUNT_OF(parts));
    LLVMAddNamedMetadataOperand(e->module, "nvvm.annotations", LLVMMetadataAsValue(e->context, annotation));
}

static LLVMValueRef read_position(emitter *e, const char *name, char axis, uint32_t below) {
    if (below == 1) return emit_bits(e, IR_I32, 0);
    const char *intrinsic = arena_format(e->memory, "llvm.nvvm.read.ptx.sreg.%s.%c", name, axis);
    LLVMValueRef position = emit_call(e, intrinsic, IR_I32, NULL, 0);
    emit_annotate(e, position, "range", emit_tuple(e, NULL, (uint32_t[]){0, below}, 2));
    return position;
}

static LLVMTypeRef gpu_param_type(const emitter *e, ir_type type) {
    if (type == IR_PTR) return LLVMPointerTypeInContext(e->context, SPACE_GLOBAL);
    return emit_type(e, ir_scalar_bytes(type) < 4 ? IR_I32 : type);
}

static void start_grid(emitter *e, ir_nodes captures) {
    if (captures.count > LLVM_MOST_GPU_ARGUMENTS)
        arena_fail(e->memory, ERROR_REFUSED, "the kernel has %u arguments, and CUDA takes at most %d%s", captures.count,
                   LLVM_MOST_GPU_ARGUMENTS, ir_site_trace(e->memory, e->launch->site));
    LLVMTypeRef *types = arena_new(e->memory, LLVMTypeRef, captures.count);
    for (uint32_t i = 0; i < captures.count; i++) types[i] = gpu_param_type(e, captures.at[i]->type);
    start_function(e, types, captures.count);
    add_attribute(e, LLVMAttributeFunctionIndex, "convergent", 0);
    annotate_kernel(e, "kernel", 1);
    for (uint32_t i = 0; i < captures.count; i++) {
        LLVMValueRef param = LLVMGetParam(e->function, i);
        LLVMTypeRef type = emit_type(e, captures.at[i]->type);
        emit_define(e, captures.at[i],
                    captures.at[i]->type == IR_PTR ? LLVMBuildAddrSpaceCast(e->b, param, type, "")
                                                   : LLVMBuildTruncOrBitCast(e->b, param, type, ""));
    }
    ir_nodes params = e->launch->regions[0]->params;
    for (uint32_t axis = 0; axis < 3; axis++) {
        const ir_node *size = ir_arg(e->launch, 3 + axis);
        if (size->op != IR_CONST || (int64_t)size->imm < 1) emit_refuse(e, e->launch);
        annotate_kernel(e, arena_format(e->memory, "reqntid%c", "xyz"[axis]), size->imm);
        emit_define(e, params.at[axis], read_position(e, "ctaid", "xyz"[axis], INT32_MAX));
        emit_define(e, params.at[3 + axis], read_position(e, "tid", "xyz"[axis], (uint32_t)size -> imm));
    }
    if (e->launch->imm) annotate_kernel(e, "minctasm", e->launch->imm);
    if (e->launch->flags & IR_SPARING) annotate_kernel(e, "maxnreg", SPARING_REGISTERS);
    if (llvm_provided_bytes(e->launch)) e->provided = shared_array(e, 0);
}

void emit_kernel(emitter *e) {
    const ir_region *body = e->launch->regions[0];
    if (e->launch->op != (targets(e, LLVM_NVPTX) ? IR_LAUNCH_GRID : IR_LAUNCH_RANGE)) emit_refuse(e, e->launch);
    ir_check_kernel(e->memory, e->launch);
    e->placed = first_placement(e->launch);
    ir_nodes captures = ir_captures(e->memory, body);
    ir_each_node (capture, captures)
        if (ir_is_vector(capture->type)) arena_fail(e->memory, ERROR_INTERNAL, "a kernel's argument is a vector");
    (e->launch->op == IR_LAUNCH_GRID ? start_grid : start_range)(e, captures);
    if (e->launch->op == IR_LAUNCH_GRID && (e->launch->flags & IR_STREAMING))
        emit_with_early_start(e, body);
    else
        emit_region(e, body);
    // Only x86's streaming stores escape the ordering that the thread pool's atomics give.
    if (e->has_streamed && targets(e, LLVM_X86_64)) emit_call(e, "llvm.x86.sse.sfence", IR_VOID, NULL, 0);
    release_tiles(e);
    LLVMBuildRetVoid(e->b);
}
