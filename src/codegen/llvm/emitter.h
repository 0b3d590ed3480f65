// The state and helpers shared by the files that spell a kernel as LLVM IR.
#pragma once

#include <llvm-c/Core.h>

#include "codegen/llvm/llvm.h"
#include "codegen/llvm/pieces.h"
#include "ir/limits.h"

enum { SPACE_GLOBAL = 1, SPACE_SHARED = 3 };
enum { RANGE_ARGUMENTS, RANGE_FIRST, RANGE_BELOW, RANGE_WORKSPACE, RANGE_PRINT, RANGE_PAUSE, RANGE_PARAMS };

// How much has been handed out, in the order of the kernel's nodes.
typedef struct {
    uint64_t stack_bytes, workspace_bytes, shared_bytes;
    uint64_t stack_limit;
} placement;

typedef struct pauses pauses;

typedef struct {
    arena *memory;
    const llvm_machine *machine;
    const ir_node *launch;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef b;
    LLVMValueRef function;
    LLVMBasicBlockRef entry; // holds only stack slots
    ir_table values, joins;
    placement placed;
    LLVMValueRef provided; // see llvm_provided_bytes; NULL if there is none
    pauses *pauses;        // NULL if the kernel has none
    partition parts;
    const piece *current; // NULL in the kernel's own function
    ir_table capture_at;  // of a kernel in pieces: a capture with no slot -> uint64_t *: its offset in the arguments
    uint32_t texts;
    bool has_streamed, holds_tiles;
} emitter;

// A block that several edges reach, each with its own values.
typedef struct {
    LLVMBasicBlockRef block;
    LLVMValueRef *values;
    uint32_t count;
} join;

static inline bool targets(const emitter *e, llvm_architecture architecture) {
    return e->machine->architecture == architecture;
}

static inline bool is_in_this_piece(const emitter *e, const ir_node *node) {
    return ir_table_get(&e->parts.holder, node) == e->current;
}

// values.c
LLVMTypeRef emit_type(const emitter *e, ir_type type);
// A constant in each lane: `bits` as in a constant's imm.
LLVMValueRef emit_bits(const emitter *e, ir_type type, uint64_t bits);
LLVMValueRef emit_real(const emitter *e, ir_type type, double value);
LLVMValueRef emit_iota(const emitter *e, ir_type type);
LLVMValueRef emit_splat(emitter *e, LLVMValueRef scalar, unsigned lanes);
LLVMValueRef emit_value(emitter *e, const ir_node *node);
// Whether emit_value can give a value that the node being spelt does not itself use.
bool is_at_hand(const emitter *e, const ir_node *value);
LLVMValueRef emit_byte_offset(emitter *e, LLVMValueRef pointer, uint64_t bytes);
// Loads one of a range's arguments.
LLVMValueRef emit_capture(emitter *e, ir_type type, uint64_t offset);
LLVMValueRef emit_argument(emitter *e, const ir_node *node, uint32_t position);
void emit_define(emitter *e, const ir_node *node, LLVMValueRef value);
// Calls the function or intrinsic of that name, declaring it from its arguments.
LLVMValueRef emit_call(emitter *e, const char *name, ir_type result, LLVMValueRef *arguments, unsigned count);
// `name` with the suffix that LLVM gives an intrinsic overloaded on `type`.
const char *emit_overload(emitter *e, const char *name, ir_type type);
// Calls an intrinsic that is overloaded on its result alone.
LLVMValueRef emit_intrinsic(emitter *e, const char *name, ir_type result, LLVMValueRef *arguments, unsigned count);
LLVMValueRef emit_assembly(emitter *e, const char *text, const char *constraints, ir_type result,
                           LLVMValueRef *arguments, unsigned count);
// A metadata tuple of `label`, which may be NULL, and some i32s.
LLVMMetadataRef emit_tuple(emitter *e, const char *label, const uint32_t *numbers, unsigned count);
void emit_annotate(emitter *e, LLVMValueRef instruction, const char *kind, LLVMMetadataRef metadata);
_Noreturn void emit_refuse(emitter *e, const ir_node *node);

// The last two arguments of the calls above.
#define VALUES(...) (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__}))

// control.c
LLVMBasicBlockRef emit_block(emitter *e);
join emit_join(emitter *e, LLVMTypeRef *types, uint32_t count);
// Records that the current block leads to `to`; the caller makes the branch.
void emit_edge(emitter *e, const join *to, LLVMValueRef *values);
void emit_jump(emitter *e, const join *to, LLVMValueRef *values);
void emit_enter(emitter *e, const join *into);
// `nodes` must not end a region.
void emit_nodes(emitter *e, ir_nodes nodes);
// Spells the nodes of a region. Returns what it yields, or NULL if it ends by jumping away.
LLVMValueRef *emit_region(emitter *e, const ir_region *region);

// piece_calls.c
const char *piece_name(const emitter *e, const piece *which);
void emit_piece_call(emitter *e, const piece *called);
// Stores those of these new values that other pieces use.
void emit_hand_over(emitter *e, ir_nodes values);
LLVMValueRef emit_from_slot(emitter *e, const ir_node *node);
// Ends the whole kernel.
void emit_stop(emitter *e);
// Jumps to a block or cycle of another piece.
void emit_exit(emitter *e, const ir_node *target, LLVMValueRef *values);

// arithmetic.c and conversions.c
LLVMValueRef emit_pure(emitter *e, const ir_node *node);
LLVMValueRef emit_conversion(emitter *e, const ir_node *node);
// One of the operations that IR_OP_COMBINES names.
LLVMValueRef emit_combine(emitter *e, ir_op op, ir_type type, LLVMValueRef x, LLVMValueRef y);

// access.c
LLVMValueRef emit_access(emitter *e, const ir_node *node);

// tensor_cores.c
enum { FIRST_COPYING_SM = 80 };
// The machine's own, or those that the kernel's matrix units need.
const char *processor_for(const emitter *e);
const char *features_for(const emitter *e);
unsigned shared_alignment(const emitter *e);
LLVMValueRef emit_unit_operation(emitter *e, const ir_node *node);
bool is_async_copy(const emitter *e, const ir_node *store);
// `source` is the address of the load whose value is stored.
void emit_async_copy(emitter *e, const ir_node *store, LLVMValueRef source);

// cpu_units.c
LLVMValueRef emit_dot(emitter *e, const ir_node *node, const LLVMValueRef *x);
LLVMValueRef emit_tile_dot(emitter *e, const ir_node *node);
// A kernel with a `tile_dot` configures the tiles on entry, and releases them before each return.
void configure_tiles(emitter *e);
void release_tiles(emitter *e);

// pauses.c
// Call it for each function of a kernel that has pauses.
void start_pauses(emitter *e, ir_nodes captures);
LLVMValueRef emit_pause(emitter *e, const ir_node *node);
LLVMValueRef emit_recall(emitter *e, const ir_node *node);
LLVMValueRef emit_present_address(emitter *e, const ir_node *pointer);

// kernel.c
void emit_kernel(emitter *e);
LLVMValueRef emit_stack_slot(emitter *e, uint64_t bytes);
// Allocations, printing and what involves the work-group.
LLVMValueRef emit_service(emitter *e, const ir_node *node);

// early_start.c
void emit_with_early_start(emitter *e, const ir_region *body);
