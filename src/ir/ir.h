// The IR: SSA in nested regions. ops.h says what each operation means.
//
// A value is in scope after its node, in its own region and those nested there. Nodes are never edited once built:
// a pass copies the function's body through the builder (see rewrite.h), so there are no use lists to keep.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

// A scalar type in the low byte; above it, the lane count of a vector.
typedef uint16_t ir_type;
enum { IR_VOID, IR_BOOL, IR_I8, IR_I16, IR_I32, IR_I64, IR_F32, IR_F64, IR_PTR, IR_SCALAR_TYPES };

static inline ir_type ir_scalar(ir_type type) {
    return type & 0xFF;
}
static inline bool ir_is_vector(ir_type type) {
    return type > 0xFF;
}
static inline unsigned ir_lanes(ir_type type) {
    return ir_is_vector(type) ? type >> 8 : 1;
}
// One lane gives the scalar type.
static inline ir_type ir_vector(ir_type type, unsigned lanes) {
    return (ir_type)(ir_scalar(type) | (lanes > 1 ? lanes << 8 : 0));
}
static inline bool ir_is_float(ir_type type) {
    return ir_scalar(type) == IR_F32 || ir_scalar(type) == IR_F64;
}
static inline bool ir_is_integer(ir_type type) {
    return ir_scalar(type) >= IR_I8 && ir_scalar(type) <= IR_I64;
}
unsigned ir_scalar_bytes(ir_type type);

typedef enum {
#define OP(constant, spelling, fewest, most, traits) IR_##constant,
#include "ir/ops.h"
#undef OP
    IR_OP_COUNT
} ir_op;

enum {
    IR_OP_PURE = 1 << 0, // no effect, cannot fail: may be shared, moved or dropped
    IR_OP_SAME = 1 << 1, // arguments and result have one type
    IR_OP_COMMUTES = 1 << 2,
    IR_OP_INTEGERS = 1 << 3,
    IR_OP_FLOATS = 1 << 4,
    IR_OP_COMPARES = 1 << 5,
    IR_OP_APPROXIMATES = 1 << 6,
    IR_OP_READS = 1 << 7,
    IR_OP_WRITES = 1 << 8,
    IR_OP_EFFECT = 1 << 9,    // must be kept and stay in order, though it touches no buffer
    IR_OP_COMBINES = 1 << 10, // imm is IR_ADD, IR_MUL, IR_MIN, IR_MAX, IR_AND, IR_OR or IR_XOR
    IR_OP_ALLOCATES = 1 << 11,
    IR_OP_GROUPED = 1 << 12, // involves the other work-items of the group
    IR_OP_STRUCTURED = 1 << 13,
    IR_OP_LAUNCHES = 1 << 14,
    IR_OP_ENDS = 1 << 15,
};

typedef struct {
    const char *spelling;
    uint32_t fewest_args, most_args;
    unsigned traits;
} ir_op_info;
extern const ir_op_info ir_ops[IR_OP_COUNT];

enum {
    IR_NO_WRAP = 1 << 0,     // add, sub, mul: does not overflow wherever its value matters
    IR_SAFE = 1 << 1,        // div, rem, udiv, urem: where this runs, y > 0, and for the last two x >= 0
    IR_APPROXIMATE = 1 << 2, // floats: the device's quick, less exact form will do
    IR_ALIGNED = 1 << 3,     // load, store: the address is a multiple of the vector's size; lanes: see ops.h
    IR_READ_ONLY = 1 << 4,   // load: nothing writes this memory during the kernel
    IR_STREAMING = 1 << 5,   // aligned, unmasked store: not read again soon, so it may bypass the cache
    IR_UNLIKELY = 1 << 6,    // if: the condition hardly ever holds
    // Terms may be combined in any order. On a param or a carried value: the source marks it @Reduce.
    // On a loop: its iterations depend on each other only through its accumulates, and for a `for` through its carried
    // values, which are all reductions (see analysis/reductions.h).
    IR_REDUCES = 1 << 7,
    IR_MARKED = 1 << 8,       // for: the source says @Parallel, and that is yet to be examined
    IR_ROW_START = 1 << 9,    // load, mul: where a row of an array of arrays starts; no two rows overlap
    IR_KEEPS_FIRST = 1 << 10, // accumulate of floats by min or max: compares, so of 0.0 and -0.0 Java's first stays
    IR_KEEPS_LAST = 1 << 11,  // likewise, but the last stays
    IR_SCALAR_ONLY = 1 << 12, // parallel: its iterations are not to be vectorised
    IR_AGREEING = 1 << 13,    // jam: copies that go the same way at run time stay interleaved
    IR_VOLATILE = 1 << 14,    // load, store: others store there too, so a pass must not add such a store;
                              // private: the memory outlasts its range, for a `recall`
    IR_STRICT = 1 << 15,      // floats: part of StrictMath, so rounded as written in every maths mode
    // store to shared memory, of 4, 8 or 16 bytes from an aligned load: both may be put off until an await_copies
    IR_ASYNC = 1 << 16,
    IR_CALLED = 1 << 17,       // fma: the source calls Math.fma, so the JVM too rounds once
    IR_BY_HAND = 1 << 18,      // groups: the programmer wrote it, and no pass has laid it out for the device
    IR_WORK_ITEMS = 1 << 19,   // parallel, lanes: a CPU's loop of constant length over the work-items of one group
    IR_OUTER = 1 << 20,        // for: its trips are long, so a back end need not strength-reduce its index
    IR_SPARING = 1 << 21,      // launch_grid: a thread should use a few registers fewer than the limit
    IR_ORDERED = 1 << 22,      // an access: other iterations see this one's other accesses on their own side of it
    IR_COUNTS_TRIPS = 1 << 23, // marked for: the source's variable is a multiple of the index
    IR_FLAG_COUNT = 24,
};

enum { IR_SIMD_WIDTH = 32 }; // the work-items that a simd_read reaches

// A place in the Java source, with the calls that led there.
typedef struct ir_site {
    const struct ir_site *caller;
    const char *class_name; // binary name, with dots
    const char *method, *file;
    int line; // 0 when the class has no line table
} ir_site;

typedef struct ir_node ir_node;
typedef struct ir_region ir_region;
typedef VEC(ir_node *) ir_nodes;

struct ir_node {
    ir_op op;
    ir_type type; // IR_VOID for statements and structured nodes, whose values are their `results`
    uint32_t flags;
    uint32_t id; // unique in the function, growing with time: the index for side tables
    uint64_t imm;
    ir_nodes args;
    ir_region *region; // where the value is defined; NULL for constants and the function's parameters
    ir_region *regions[2];
    ir_nodes results;
    union {
        ir_node *owner;  // of a result
        ir_node *target; // of a break or continue
    };
    const char *text; // see ops.h; otherwise the Java variable's name, if known (for a kernel, the method's)
    const ir_site *site;
};

struct ir_region {
    ir_node *owner; // NULL for the function's body
    ir_nodes params, nodes;
    uint32_t depth; // 0 for the function's body
};

// What a guard throws, kept when the guard itself has been lowered to a failure record.
typedef struct {
    const char *text;
    const ir_site *site;
} ir_failure;

// Something that the user may want to know of how their code was compiled.
typedef struct {
    const ir_site *site;
    const char *message;
    bool is_warning; // shown on every compilation; the others only on request
} ir_remark;

typedef struct ir_function {
    arena *memory;
    const char *name;
    ir_nodes params;
    ir_region *body;
    bool buffers_overlap; // otherwise two pointer parameters never share memory
    VEC(ir_failure) failures;
    VEC(ir_remark) remarks;
    VEC(struct ir_function *) parts; // what its `on_cpu`s run
    uint32_t node_count;
    uint32_t deepest; // no region's depth is greater
} ir_function;

// Enough stack for a walk that recurses into the function's regions: see base/stack.h.
static inline size_t ir_stack_bytes(const ir_function *function) {
    return (size_t)function->deepest << 12;
}

ir_function *ir_function_create(arena *memory, const char *name);
ir_node *ir_add_param(ir_function *function, ir_type type, const char *name);
ir_node *ir_node_create(ir_function *function, ir_op op, ir_type type);
void ir_add_remark(ir_function *function, const ir_site *site, bool is_warning, const char *format, ...) PRINTF_LIKE(4);
// One "\tat Class.method(File.java:LINE)" line for each call, innermost first, each after a line break.
const char *ir_site_trace(arena *memory, const ir_site *site);

static inline bool ir_has_trait(const ir_node *node, unsigned traits) {
    return (ir_ops[node->op].traits & traits) != 0;
}
static inline ir_node *ir_arg(const ir_node *node, uint32_t position) {
    return node->args.at[position];
}
static inline ir_node *ir_terminator(const ir_region *region) {
    return vec_last(&region->nodes);
}
// Integer constants are kept sign-extended, and bools as 0 or 1.
static inline bool ir_is_int(const ir_node *node, int64_t value) {
    return node->op == IR_CONST && !ir_is_float(node->type) && (int64_t)node->imm == value;
}
// The mask of a memory operation, or NULL.
static inline ir_node *ir_mask(const ir_node *access) {
    return access->args.count > ir_ops[access->op].fewest_args ? vec_last(&access->args) : NULL;
}
// Whether a pointer is a parameter or an allocation, rather than a choice among such.
static inline bool ir_is_whole_buffer(const ir_node *pointer) {
    return pointer->op == IR_PARAM || ir_has_trait(pointer, IR_OP_ALLOCATES);
}
// Whether `inner` is `outer`, or is nested in it.
bool ir_encloses(const ir_region *outer, const ir_region *inner);
// Whether `value` is defined in `region` or in one nested there.
bool ir_is_inside(const ir_node *value, const ir_region *region);

// Every node under `region`, in order, a structured node before its contents.
ir_nodes ir_all_nodes(arena *memory, const ir_region *region);
// The traits of `node` and of all nodes under it, joined.
unsigned ir_traits_within(const ir_node *node);
// Whether `node`, or one under it, is an `op`.
bool ir_contains(const ir_node *node, ir_op op);
// The values other than constants that `region` uses from outside, in order of first use: a kernel's arguments.
ir_nodes ir_captures(arena *memory, const ir_region *region);

// A list for one call: IR_LIST(a, b).
#define IR_LIST(...) ((ir_nodes){.at = (ir_node *[]){__VA_ARGS__}, .count = COUNT_OF(((ir_node *[]){__VA_ARGS__}))})
#define IR_NONE ((ir_nodes){0})
// The nodes of `list` from `first` on, sharing its storage.
static inline ir_nodes ir_list_from(ir_nodes list, uint32_t first) {
    return first < list.count ? (ir_nodes){.at = list.at + first, .count = list.count - first} : IR_NONE;
}

bool ir_list_has(ir_nodes list, const ir_node *node);

// Declares `node` as each element of an ir_nodes in turn.
#define ir_each_node(node, list)                                                                                       \
    for (ir_node * node, *const *node##_at = (list).at,                                                                \
                                *const *node##_end = node##_at ? node##_at + (list).count : NULL;                      \
         node##_at != node##_end && ((node = *node##_at), true); node##_at++)

// A table from nodes to pointers. A zeroed one is empty. It is allocated in pages, so that a table for one kernel does
// not grow with the size of the whole function.
typedef VEC(void **) ir_table;
enum { IR_TABLE_PAGE = 128 };
static inline void *ir_table_get(const ir_table *table, const ir_node *node) {
    void **page = node->id / IR_TABLE_PAGE < table->capacity ? table->at[node->id / IR_TABLE_PAGE] : NULL;
    return page ? page[node->id % IR_TABLE_PAGE] : NULL;
}
void ir_table_set(arena *memory, ir_table *table, const ir_node *node, void *value);
