// A kernel cut down to what both OpenCL C and SPIR-V can say directly, so that their emitters only spell it.
//
// Compared with ops.h, a portable kernel has:
// - no pointer but its arguments and allocations, so that the address space of every access is plain to see;
// - no mask, no bool in memory, and no vector but in aligned loads and stores, pack, splat, extract, select and the
// results of regions;
// - no integer division by 0 or -1, no cast of a float that is out of range, and no min or max of floats;
// - no ctz, dp4a, half, prefetch or accumulate, and only the atomics that the device has;
// - a barrier whose imm is PORTABLE_FENCE, which orders this work-item's accesses for the whole device, and waits for
// nobody. It stands on both sides of an `ordered` access.
#pragma once

#include "ir/ir.h"

enum { PORTABLE_FENCE = 1 };
// Of allocations: enough for the widest access, four doubles.
enum { PORTABLE_ALIGNMENT = 32 };

typedef struct {
    bool has_f64;
    bool rounds_f32_division; // and square roots; otherwise they go through f64, if there is that
    bool has_i64_atomics;     // add and compare_swap; otherwise the kernel takes a lock as its last argument
    bool has_i64_min_atomics; // also min, max, and, or, xor
    // Intel's runtime for CPUs derives each group's loop from comparisons of the local ids, and so skips work-items
    // that pass `id == 0` or `5 - id > 0`. It cannot see through a mask.
    bool masks_local_ids;
    // PoCL packs the comparisons that outlive a barrier into a vector of bits, and with LLVM 15 reads those back as if
    // they were bytes. It cannot pack volatile variables.
    bool pins_conditions;
} portable_features;

typedef struct {
    const char *name;
    // The launch's captures. To a driver a bool is one byte, and a pointer is two arguments: a buffer, then an i64
    // offset in bytes.
    ir_nodes arguments;
    ir_node *lock;        // one buffer argument that holds a zeroed i32, or NULL
    ir_nodes ids;         // group x, y, z, then local x, y, z
    ir_nodes allocations; // they stand in no region
    ir_region *body;
    uint32_t group_size[3];
    bool pins_conditions; // as in the features, if it has a barrier
} portable_kernel;

// Leaves `launch` as it is. Refuses what the device cannot do.
portable_kernel portable_lower(arena *memory, const ir_node *launch, const portable_features *features);

enum { PORTABLE_NAME_SIZE = 64 };
// The kernel's entry point: a C identifier that is none of OpenCL's own.
void portable_name(const ir_node *launch, char name[PORTABLE_NAME_SIZE]);

// The variables that a yield, break or continue assigns, to match the last of its arguments.
ir_nodes portable_assigned(const ir_node *terminator);
// Whether the node may use the device's quick `native_` form of its function.
bool portable_is_native(const ir_node *node);

// PoCL turns `flag = 0; barrier; if (c) flag = 1;` in shared memory into a racing `flag = c`, unless it is volatile.
static inline bool portable_is_volatile(const ir_node *access) {
    if (access->flags & IR_VOLATILE) return true;
    return access->op == IR_STORE && ir_arg(access, 0)->op == IR_SHARED && ir_arg(access, 1)->op == IR_CONST;
}

// The integer type of the same width.
static inline ir_type portable_bits_type(ir_type type) {
    if (!ir_is_float(type)) return type;
    return type == IR_F64 ? IR_I64 : IR_I32;
}
