// Loads, stores and atomics: contiguous or scattered, masked or not.
#include "codegen/llvm/emitter.h"

enum { DEEPEST_WIDENING = 8, LARGEST_OFFSET = 1 << 20, SMALLEST_PAGE = 4096, FEW_LANES = 4 };

typedef struct {
    const ir_node *node;
    ir_type type;             // as it lies in memory, where a bool is a byte
    LLVMValueRef address;     // one pointer, or one for each lane
    LLVMValueRef mask;        // may be NULL
    LLVMValueRef operands[2]; // what is stored, combined or compared
    bool is_scattered;
} access;

// An index that cannot wrap is worked out in 64 bits, so that loops step pointers and constants become offsets. How the
// host made an argument must not matter: the kernel's text alone is the key of its code.
static LLVMValueRef wide_index(emitter *e, const ir_node *index, int depth) {
    bool distributes = index->op == IR_ADD || index->op == IR_SUB || index->op == IR_MUL;
    if (!distributes || !(index->flags & IR_NO_WRAP) || index->type == IR_I64 || depth == 0 ||
        !ir_is_inside(index, e->launch->regions[0]) || !is_at_hand(e, ir_arg(index, 0)) ||
        !is_at_hand(e, ir_arg(index, 1)))
        return LLVMBuildSExtOrBitCast(e->b, emit_value(e, index), emit_type(e, IR_I64), "");
    LLVMValueRef x = wide_index(e, ir_arg(index, 0), depth - 1), y = wide_index(e, ir_arg(index, 1), depth - 1);
    return emit_combine(e, index->op, IR_I64, x, y);
}

static LLVMValueRef step(emitter *e, ir_type type, LLVMValueRef pointer, LLVMValueRef index) {
    return LLVMBuildGEP2(e->b, emit_type(e, ir_scalar(type)), pointer, &index, 1, "");
}

static LLVMValueRef address_of(emitter *e, const ir_node *node, ir_type type) {
    const ir_node *index = ir_arg(node, 1);
    LLVMValueRef pointer = emit_present_address(e, ir_arg(node, 0));
    // Freezing keeps LLVM from widening what makes a vector index, which would double the gathers.
    if (ir_is_vector(index->type)) return step(e, type, pointer, LLVMBuildFreeze(e->b, emit_value(e, index), ""));
    // A GPU's arithmetic is 32 bits wide. A small constant becomes the instruction's offset: no index that is in use
    // lies near enough to the least int for the rest to wrap.
    if (targets(e, LLVM_NVPTX) && index->op == IR_ADD && ir_is_inside(index, e->launch->regions[0]) &&
        ir_arg(index, 1)->op == IR_CONST && ir_arg(index, 1)->imm < LARGEST_OFFSET)
        return step(e, type, step(e, type, pointer, wide_index(e, ir_arg(index, 0), 0)),
                    wide_index(e, ir_arg(index, 1), 0));
    return step(e, type, pointer, wide_index(e, index, targets(e, LLVM_NVPTX) ? 0 : DEEPEST_WIDENING));
}

static unsigned alignment_of(const access *a) {
    unsigned whole = ir_scalar_bytes(a->type) * ir_lanes(a->type);
    if (!(a->node->flags & IR_ALIGNED) || a->is_scattered) return ir_scalar_bytes(a->type);
    whole |= IR_ALLOCATION_ALIGNMENT; // nothing is aligned further
    return whole & -whole;
}

static LLVMValueRef plain_load(emitter *e, const access *a) {
    LLVMValueRef load = LLVMBuildLoad2(e->b, emit_type(e, a->type), a->address, "");
    LLVMSetAlignment(load, alignment_of(a));
    LLVMSetVolatile(load, (a->node->flags & IR_ORDERED) != 0);
    // LLVM would move an invariant load past a pause, after which its address may be stale.
    if ((a->node->flags & IR_READ_ONLY) && !e->pauses)
        emit_annotate(e, load, "invariant.load", emit_tuple(e, NULL, NULL, 0));
    return load;
}

static LLVMValueRef plain_store(emitter *e, const access *a) {
    LLVMValueRef store = LLVMBuildStore(e->b, a->operands[0], a->address);
    // LLVM 19 miscompiles three longs narrowed to bytes and stored on AArch64, but leaves a volatile store alone.
    LLVMSetVolatile(store,
                    (a->type == ir_vector(IR_I8, 3) && targets(e, LLVM_AARCH64)) || (a->node->flags & IR_ORDERED));
    LLVMSetAlignment(store, alignment_of(a));
    if (a->node->flags & IR_STREAMING) {
        emit_annotate(e, store, "nontemporal", emit_tuple(e, NULL, (uint32_t[]){1}, 1));
        e->has_streamed = true;
    }
    return NULL;
}

static LLVMValueRef masked_vector_access(emitter *e, const access *a) {
    static const char *const names[2][2] = {{"llvm.masked.store", "llvm.masked.scatter"},
                                            {"llvm.masked.load", "llvm.masked.gather"}};
    bool loads = a->node->op == IR_LOAD;
    unsigned lanes = ir_lanes(a->type);
    const char *name = emit_overload(e, emit_overload(e, names[loads][a->is_scattered], a->type),
                                     ir_vector(IR_PTR, a->is_scattered ? lanes : 1));
    LLVMValueRef mask = a->mask ? a->mask : emit_bits(e, ir_vector(IR_BOOL, lanes), true);
    LLVMValueRef alignment = emit_bits(e, IR_I32, alignment_of(a));
    if (loads) return emit_call(e, name, a->type, VALUES(a->address, alignment, mask, emit_bits(e, a->type, 0)));
    emit_call(e, name, IR_VOID, VALUES(a->operands[0], a->address, alignment, mask));
    return NULL;
}

static LLVMValueRef bits_of(emitter *e, ir_type type, LLVMValueRef value) {
    if (!ir_is_float(type)) return value;
    return LLVMBuildBitCast(e->b, value, LLVMIntTypeInContext(e->context, 8 * ir_scalar_bytes(type)), "");
}

static LLVMAtomicOrdering ordering_of(const emitter *e, const access *a) {
    bool is_ordered = (a->node->flags & IR_ORDERED) && !targets(e, LLVM_NVPTX);
    return is_ordered ? LLVMAtomicOrderingSequentiallyConsistent : LLVMAtomicOrderingMonotonic;
}

// LLVM 19 has neither fences nor ordered atomics for NVIDIA's GPUs.
static void fence_if_ordered(emitter *e, const access *a) {
    if (!(a->node->flags & IR_ORDERED)) return;
    if (targets(e, LLVM_NVPTX))
        emit_assembly(e, "membar.gl;", "~{memory}", IR_VOID, NULL, 0);
    else if (a->node->op == IR_LOAD || a->node->op == IR_STORE)
        LLVMBuildFence(e->b, LLVMAtomicOrderingSequentiallyConsistent, false, "");
}

// Compares bits. Returns the old value, and in `swapped` whether it was the expected one.
static LLVMValueRef compare_swap(emitter *e, const access *a, LLVMValueRef expected, LLVMValueRef replacement,
                                 LLVMValueRef *swapped) {
    LLVMValueRef pair =
        LLVMBuildAtomicCmpXchg(e->b, a->address, bits_of(e, a->type, expected), bits_of(e, a->type, replacement),
                               ordering_of(e, a), ordering_of(e, a), false);
    *swapped = LLVMBuildExtractValue(e->b, pair, 1, "");
    return LLVMBuildBitCast(e->b, LLVMBuildExtractValue(e->b, pair, 0, ""), LLVMTypeOf(expected), "");
}

static LLVMValueRef combine_by_retrying(emitter *e, const access *a) {
    LLVMValueRef guess = plain_load(e, a), swapped = NULL;
    LLVMSetVolatile(guess, true); // others are writing it
    join again = emit_join(e, (LLVMTypeRef[]){LLVMTypeOf(guess)}, 1);
    join done = emit_join(e, (LLVMTypeRef[]){LLVMTypeOf(guess)}, 1);
    emit_jump(e, &again, &guess);
    emit_enter(e, &again);
    LLVMValueRef combined = emit_combine(e, (ir_op)a->node->imm, a->type, again.values[0], a->operands[0]);
    // An update that changes nothing need not queue up with the others.
    LLVMBasicBlockRef changes = emit_block(e);
    LLVMValueRef is_idle =
        LLVMBuildICmp(e->b, LLVMIntEQ, bits_of(e, a->type, combined), bits_of(e, a->type, again.values[0]), "");
    emit_edge(e, &done, again.values);
    LLVMBuildCondBr(e->b, is_idle, done.block, changes);
    emit_enter(e, &(join){.block = changes});
    LLVMValueRef old = compare_swap(e, a, again.values[0], combined, &swapped);
    emit_edge(e, &again, &old);
    emit_edge(e, &done, &old);
    LLVMBuildCondBr(e->b, swapped, done.block, again.block);
    emit_enter(e, &done);
    return done.values[0];
}

// NVIDIA's float addition in global memory flushes subnormals, which makes no difference next to a term this large.
static LLVMValueRef add_keeping_subnormals(emitter *e, const access *a) {
    enum { MAGNITUDE_BITS = 0x7FFFFFFF, LEAST_SAFE_TERM = 27 << 23 }; // 2^-100
    LLVMValueRef magnitude =
        LLVMBuildAnd(e->b, bits_of(e, a->type, a->operands[0]), emit_bits(e, IR_I32, MAGNITUDE_BITS), "");
    join large = {.block = emit_block(e)}, tiny = {.block = emit_block(e)};
    join after = emit_join(e, (LLVMTypeRef[]){emit_type(e, a->type)}, 1);
    LLVMBuildCondBr(e->b, LLVMBuildICmp(e->b, LLVMIntUGE, magnitude, emit_bits(e, IR_I32, LEAST_SAFE_TERM), ""),
                    large.block, tiny.block);
    emit_enter(e, &large);
    LLVMValueRef old = LLVMBuildAtomicRMW(e->b, LLVMAtomicRMWBinOpFAdd, a->address, a->operands[0],
                                          LLVMAtomicOrderingMonotonic, false);
    emit_jump(e, &after, &old);
    emit_enter(e, &tiny);
    old = combine_by_retrying(e, a);
    emit_jump(e, &after, &old);
    emit_enter(e, &after);
    return after.values[0];
}

static LLVMValueRef combine_atomically(emitter *e, const access *a) {
    static const LLVMAtomicRMWBinOp operations[IR_OP_COUNT] = {
        [IR_ADD] = LLVMAtomicRMWBinOpAdd, [IR_MIN] = LLVMAtomicRMWBinOpMin, [IR_MAX] = LLVMAtomicRMWBinOpMax,
        [IR_AND] = LLVMAtomicRMWBinOpAnd, [IR_OR] = LLVMAtomicRMWBinOpOr,   [IR_XOR] = LLVMAtomicRMWBinOpXor,
    };
    ir_op op = (ir_op)a->node->imm;
    bool is_float = ir_is_float(a->type);
    // An atomic add of 0 is how Java code reads what others write. A volatile load does the same more quickly: it
    // bypasses a GPU's first-level cache, and does not queue behind other atomics.
    if (op == IR_ADD && ir_is_int(ir_arg(a->node, 2), 0) && targets(e, LLVM_NVPTX)) {
        LLVMValueRef load = plain_load(e, a);
        LLVMSetVolatile(load, true);
        return load;
    }
    if (op == IR_MUL || (is_float && op != IR_ADD)) return combine_by_retrying(e, a);
    if (a->type == IR_F32 && targets(e, LLVM_NVPTX) && ir_arg(a->node, 0)->op != IR_SHARED)
        return add_keeping_subnormals(e, a);
    return LLVMBuildAtomicRMW(e->b, is_float ? LLVMAtomicRMWBinOpFAdd : operations[op], a->address, a->operands[0],
                              ordering_of(e, a), false);
}

// No other thread sees private memory, so a plain update will do. On a CPU, a work-group's local arrays are private
// too.
static LLVMValueRef combine_in_private(emitter *e, const access *a) {
    access update = *a;
    LLVMValueRef old = plain_load(e, a);
    update.operands[0] = emit_combine(e, (ir_op)a->node->imm, a->type, old, a->operands[0]);
    plain_store(e, &update);
    return old;
}

static LLVMValueRef unfenced_access(emitter *e, const access *a) {
    LLVMValueRef swapped = NULL;
    switch (a->node->op) {
    case IR_LOAD: return plain_load(e, a);
    case IR_STORE: return plain_store(e, a);
    case IR_COMPARE_SWAP: return compare_swap(e, a, a->operands[0], a->operands[1], &swapped);
    default: return (ir_arg(a->node, 0)->op == IR_PRIVATE ? combine_in_private : combine_atomically)(e, a);
    }
}

static LLVMValueRef unmasked_access(emitter *e, const access *a) {
    fence_if_ordered(e, a);
    LLVMValueRef result = unfenced_access(e, a);
    fence_if_ordered(e, a);
    return result;
}

// An access whose mask, if it has one, is a single bool.
static LLVMValueRef whole_access(emitter *e, const access *a) {
    if (!a->mask) return unmasked_access(e, a);
    LLVMValueRef result = emit_bits(e, a->type, 0);
    join taken = {.block = emit_block(e)};
    join after = emit_join(e, (LLVMTypeRef[]){LLVMTypeOf(result)}, a->node->op == IR_STORE ? 0 : 1);
    emit_edge(e, &after, &result);
    LLVMBuildCondBr(e->b, a->mask, taken.block, after.block);
    emit_enter(e, &taken);
    result = unmasked_access(e, a);
    emit_jump(e, &after, &result);
    emit_enter(e, &after);
    return after.count ? after.values[0] : NULL;
}

static LLVMValueRef lane_of(emitter *e, LLVMValueRef vector, LLVMValueRef lane) {
    return vector ? LLVMBuildExtractElement(e->b, vector, lane, "") : NULL;
}

static LLVMValueRef lane_by_lane(emitter *e, const access *all) {
    LLVMValueRef first[] = {emit_bits(e, IR_I32, 0), emit_bits(e, all->type, 0)};
    join head = emit_join(e, (LLVMTypeRef[]){LLVMTypeOf(first[0]), LLVMTypeOf(first[1])}, 2);
    join done = {.block = emit_block(e)};
    emit_jump(e, &head, first);
    emit_enter(e, &head);
    LLVMValueRef lane = head.values[0];
    access one = {
        .node = all->node,
        .type = ir_scalar(all->type),
        .address = all->is_scattered ? lane_of(e, all->address, lane) : step(e, all->type, all->address, lane),
        .mask = lane_of(e, all->mask, lane),
        .operands = {lane_of(e, all->operands[0], lane), lane_of(e, all->operands[1], lane)},
    };
    LLVMValueRef old = whole_access(e, &one);
    LLVMValueRef next[] = {LLVMBuildNSWAdd(e->b, lane, emit_bits(e, IR_I32, 1), ""),
                           LLVMBuildInsertElement(e->b, head.values[1], old, lane, "")};
    emit_edge(e, &head, next);
    LLVMValueRef more = LLVMBuildICmp(e->b, LLVMIntSLT, next[0], emit_bits(e, IR_I32, ir_lanes(all->type)), "");
    LLVMBuildCondBr(e->b, more, head.block, done.block);
    emit_enter(e, &done);
    return next[1];
}

// Whether the access is contiguous and LLVM would spell its mask with many branches, one for each lane, as for NEON, or
// for bytes with AVX2. Those branches are mispredicted if data decides the mask.
static bool branches_for_lanes(const emitter *e, const access *a) {
    if (!a->mask || ir_lanes(a->type) <= FEW_LANES || a->is_scattered || LLVMIsConstant(a->mask)) return false;
    if (ir_arg(a->node, 0)->op == IR_PRIVATE) return false; // LLVM may yet keep it in registers
    if (targets(e, LLVM_AARCH64)) return e->machine->vector_bytes <= 16;
    return targets(e, LLVM_X86_64) && !llvm_has_feature(e->machine, ir_scalar_bytes(a->type) < 4 ? "avx512bw" : "avx");
}

// A vector that lies within one page cannot fault if any of its lanes is wanted, so it is loaded whole. The load is
// volatile, because LLVM must conclude nothing from its reaching beyond the array.
static LLVMValueRef load_within_page(emitter *e, const access *a) {
    unsigned lanes = ir_lanes(a->type), bytes = lanes * ir_scalar_bytes(a->type);
    LLVMValueRef result = emit_bits(e, a->type, 0);
    join wanted = {.block = emit_block(e)}, within = {.block = emit_block(e)}, across = {.block = emit_block(e)};
    join after = emit_join(e, (LLVMTypeRef[]){LLVMTypeOf(result)}, 1);
    LLVMValueRef bits = LLVMBuildBitCast(e->b, a->mask, LLVMIntTypeInContext(e->context, lanes), "");
    emit_edge(e, &after, &result);
    LLVMBuildCondBr(e->b, LLVMBuildIsNotNull(e->b, bits, ""), wanted.block, after.block);
    emit_enter(e, &wanted);
    LLVMValueRef place = LLVMBuildAnd(e->b, LLVMBuildPtrToInt(e->b, a->address, emit_type(e, IR_I64), ""),
                                      emit_bits(e, IR_I64, SMALLEST_PAGE - 1), "");
    LLVMBuildCondBr(e->b, LLVMBuildICmp(e->b, LLVMIntULE, place, emit_bits(e, IR_I64, SMALLEST_PAGE - bytes), ""),
                    within.block, across.block);
    emit_enter(e, &within);
    LLVMValueRef whole = plain_load(e, a);
    LLVMSetVolatile(whole, true);
    result = LLVMBuildSelect(e->b, a->mask, whole, result, "");
    emit_jump(e, &after, &result);
    emit_enter(e, &across);
    result = lane_by_lane(e, a);
    emit_jump(e, &after, &result);
    emit_enter(e, &after);
    return after.values[0];
}

// Every lane is stored, but the idle ones to a slot that nothing reads.
static LLVMValueRef store_without_branches(emitter *e, const access *a) {
    unsigned lanes = ir_lanes(a->type);
    LLVMValueRef places = step(e, a->type, a->address, emit_iota(e, ir_vector(IR_I32, lanes)));
    LLVMValueRef slot = emit_stack_slot(e, ir_scalar_bytes(a->type));
    LLVMSetAlignment(slot, ir_scalar_bytes(a->type));
    places = LLVMBuildSelect(e->b, a->mask, places, emit_splat(e, slot, lanes), "");
    return masked_vector_access(
        e, &(access){a->node, a->type, places, .operands = {a->operands[0]}, .is_scattered = true});
}

static void prefetch(emitter *e, const ir_node *node) {
    LLVMValueRef address = address_of(e, node, IR_I8);
    bool is_near = node->imm == 1;
    if (targets(e, LLVM_NVPTX)) {
        emit_assembly(e, is_near ? "prefetch.L1 [$0];" : "prefetch.L2 [$0];", "l", IR_VOID, &address, 1);
        return;
    }
    LLVMValueRef reading = emit_bits(e, IR_I32, 0), of_data = emit_bits(e, IR_I32, 1);
    emit_call(e, "llvm.prefetch.p0", IR_VOID, VALUES(address, reading, emit_bits(e, IR_I32, is_near ? 3 : 2), of_data));
}

LLVMValueRef emit_access(emitter *e, const ir_node *node) {
    if (node->op == IR_PREFETCH) {
        prefetch(e, node);
        return NULL;
    }
    if (is_async_copy(e, node)) {
        emit_async_copy(e, node, address_of(e, ir_arg(node, 2), ir_arg(node, 2)->type));
        return NULL;
    }
    ir_type type = node->op == IR_LOAD ? node->type : ir_arg(node, 2)->type;
    bool is_bool = ir_scalar(type) == IR_BOOL;
    access a = {
        .node = node,
        .type = is_bool ? ir_vector(IR_I8, ir_lanes(type)) : type,
        .mask = ir_mask(node) ? emit_value(e, ir_mask(node)) : NULL,
        .is_scattered = ir_is_vector(ir_arg(node, 0)->type) || ir_is_vector(ir_arg(node, 1)->type),
    };
    a.address = address_of(e, node, a.type);
    for (uint32_t i = 2; i < ir_ops[node->op].fewest_args; i++)
        a.operands[i - 2] = LLVMBuildZExtOrBitCast(e->b, emit_argument(e, node, i), emit_type(e, a.type), "");
    bool is_atomic = node->op != IR_LOAD && node->op != IR_STORE;
    LLVMValueRef result = NULL;
    if (ir_is_vector(type) && is_atomic) {
        result = lane_by_lane(e, &a); // no processor has vector atomics
    } else if (branches_for_lanes(e, &a)) {
        result = (node->op == IR_LOAD ? load_within_page : store_without_branches)(e, &a);
    } else if (ir_is_vector(type) && (a.mask || a.is_scattered)) {
        result = masked_vector_access(e, &a);
    } else {
        result = whole_access(e, &a);
    }
    return is_bool && result ? LLVMBuildIsNotNull(e->b, result, "") : result;
}
