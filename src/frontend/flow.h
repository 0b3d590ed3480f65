// A method's control flow, arranged so that it can be walked as nested blocks and loops.
//
// After Ramsey, "Beyond Relooper" (2022): a block that several branches reach is "labelled", and is placed after its
// dominator's code. So is every block that follows a loop, after that loop. Any other stands where it is branched to,
// as does code that only throws.
#pragma once

#include "frontend/bytecode.h"

typedef struct flow_block flow_block;
typedef VEC(flow_block *) flow_blocks;

struct flow_block {
    const instruction *first, *last;
    flow_blocks next, previous; // without repeats
    uint32_t handler_count;     // the last so many of `next` handle the exceptions of a `try` that begins here
    uint32_t order;             // in reverse postorder, from 1; 0 if unreachable
    flow_block *dominator;
    flow_block *loop;  // the header of the innermost loop that holds this block; a header's is itself
    flow_block *outer; // of a header: that of the loop around its own
    // The labelled blocks that follow this one's code, and those that follow its loop; the last to run comes first.
    flow_blocks after_code, after_loop;
    bool is_labelled, is_parallel, only_throws;
    uint16_t counter;                 // the local that a parallel loop counts with
    const exception_range *caught_by; // a handler that may carry on after an exception here
    bool needs_finally;               // an exception here leads to a `finally` that does more than compute
    bool wraps_exceptions;            // it calls a record's accessor for a pattern
    uint64_t *live;                   // the locals that are read before they are written
    uint64_t *written;                // of a header: the locals that its loop writes
};

typedef struct method_flow {
    flow_block *entry;
    flow_block **block_at; // by pc
} method_flow;

// Fails with ERROR_REFUSED for malformed code and for a loop with several entries.
// Exception handlers are no part of the graph.
const method_flow *flow_analyse(arena *memory, const class_file *file, const java_method *method);
// The same, but the first instruction of each `try` is a block of its own, which may go on to the handlers.
const method_flow *flow_with_handlers(arena *memory, const class_file *file, const java_method *method);

// Whether the local may be read after the instruction `at` of `block`.
bool flow_is_live_after(const flow_block *block, const instruction *at, uint32_t local);

bool flow_loop_holds(const flow_block *header, const flow_block *block);
// Whether every call that returns passes through the block, assuming that each loop around it makes a trip.
bool flow_always_reaches(const method_flow *flow, const java_method *method, const flow_block *block);
// What runs after an instruction that does not branch, past a `goto`.
const instruction *flow_next_step(const method_flow *flow, const instruction *at);

static inline bool bits_have(const uint64_t *bits, uint32_t position) {
    return bits[position / 64] >> (position % 64) & 1;
}
