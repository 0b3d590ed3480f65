// Many of LLVM's passes take time in the square of a function's size, so a large CPU kernel is cut into functions of
// bounded size. A piece is a run of nodes in one region. Values pass between pieces through slots in the workspace,
// which also bounds the stack that a kernel takes.
#pragma once

#include "ir/ir.h"

typedef struct piece {
    ir_nodes nodes;
    ir_nodes exits; // the blocks and cycles outside it that it may jump to
    uint32_t number;
} piece;

// A zeroed one leaves the kernel whole.
typedef struct {
    VEC(piece *) pieces; // each after those that it calls
    ir_table piece_at;   // its first node -> piece *
    ir_table holder;     // a value, block or cycle -> the innermost piece that has it; NULL for the kernel itself
    ir_table slots;      // a value that other pieces use -> uint64_t *: its offset in the workspace
    uint64_t slot_bytes; // the first slot is for the count that pauses keep
} partition;

// Room for all the slots that the kernel could need, of which only the first few are touched. 0 if it stays whole.
uint64_t most_slot_bytes(const ir_node *launch);
partition cut_into_pieces(arena *memory, const ir_node *launch, ir_nodes captures);

// The values that a jump to this block or cycle sets.
static inline ir_nodes jump_destinations(const ir_node *target) {
    return target->op == IR_BLOCK ? target->results : target->regions[0]->params;
}
