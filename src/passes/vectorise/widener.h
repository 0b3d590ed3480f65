// The state of turning one `lanes` region into vector code, shared by the lanes_*.c files.
//
// A uniform value stays a scalar. So does a strided one: it maps to its value in lane 0, and becomes a vector only
// where one is needed. All others map to vectors. Some lane is active wherever a scalar access or a loop is reached.
#pragma once

#include "analysis/offsets.h"
#include "passes/pass.h"

enum { CACHE_LINE_BYTES = 64 };

typedef struct {
    pass base;
    unsigned lanes; // 0 outside a `lanes` region
    variations along;
    ir_node *index;
    offset_finder items;    // empty unless the region's count is a small constant
    const ir_node *group;   // where the lanes are work-items, their group's index
    ir_node *mask;          // the active lanes, or NULL for all
    ir_node *leading_lanes; // a mask known to include lane 0
    ir_node *scope;         // the block to leave once guards have ended every active lane
    ir_nodes scope_zeros;   // the values that such a break passes
    bool steps_are_aligned; // this step is aligned, so streaming stores keep their flag
    bool streams;           // the steps are short and many, so loads are prefetched
    ir_nodes prefetched;    // pairs of a pointer and an index
    bool is_duplicated;     // in one of two copies of a branch
    ir_table staged;        // an access -> its staging buffer: see lanes_rows.c
    ir_node *staged_row;
    const uint32_t *uses;
} widener;

typedef struct {
    const ir_node *original;
    ir_node *pointer, *value, *mask; // no value for a load; no mask for all lanes
    ir_type type;
    unsigned flags;
} wide_access;

// Where the lanes of an access lie: see lanes_patterns.c.
typedef struct {
    const ir_target *target;
    const int32_t *at; // NULL if they are not at constant distances, or a gather is quicker
    unsigned element_bytes, cost;
    bool stores, is_masked, stays_inside;
} lane_pattern;

ir_node *vector_of(widener *w, ir_node *value);
// `values` as scalars or vectors, as their counterparts in `models` are.
ir_nodes shaped_like(widener *w, ir_nodes values, ir_nodes models);
bool stays_scalar(const widener *w, const ir_node *value);
ir_node *lane_numbers(widener *w);
ir_node *active_lanes(widener *w);
// The least int among a vector's active lanes.
ir_node *least_of_lanes(widener *w, ir_node *all);
// Lane i of the result is lane `sources[i]` of x and y joined.
ir_node *shuffled(ir_builder *b, ir_node *x, ir_node *y, const int *sources, unsigned count);
// Lane i of the result is lane i ^ `distance` of x: one round of combining a vector's lanes.
ir_node *swapped_lanes(ir_builder *b, ir_node *x, unsigned distance);

// NULL if the node is no division that needs more than a vector type.
ir_node *widened_division(widener *w, const ir_node *node);
void widen_access(widener *w, ir_node *access);
// Fetches ahead of a load of so many elements, if each work-group takes it to another place.
void prefetch_for_later_groups(widener *w, const wide_access *a, ir_node *index, unsigned count);
lane_pattern pattern_of(const ir_target *target, offset_finder *items, const ir_node *access, unsigned lanes,
                        bool is_masked);
ir_node *access_by_pattern(widener *w, const wide_access *a, const lane_pattern *form);
ir_node *widened_simd_read(widener *w, const ir_node *read);
void widen_guard(widener *w, ir_node *guard);
void widen_if(widener *w, ir_node *branch);
void widen_loop(widener *w, ir_node *loop);
// Widens a region's nodes in a scope of their own under `mask`. Returns what it yields, shaped like `models`, and then,
// if it has guards, the lanes that are left.
ir_nodes widen_scope(widener *w, const ir_region *region, ir_node *mask, ir_nodes models);
// Widens a uniform `for` over [from, below), from the given widened starts.
ir_nodes widen_uniform_for(widener *w, const ir_node *loop, ir_node *from, ir_node *below, ir_nodes starts);
// `from` is NULL, or stands for a `for`'s own start, in the same shape.
void widen_divergent_loop(widener *w, const ir_node *loop, ir_node *from, ir_nodes starts);

// The accesses of a `for` that walk along a row of their own in each lane, and can be done in transposed blocks.
ir_nodes row_accesses(const compilation *c, const variations *along, const ir_node *loop);
// Bytes and shorts are staged as ints, which processors shuffle best.
ir_type staged_type(const ir_node *access);
// Returns false if the loop has none.
bool widen_loop_over_rows(widener *w, ir_node *loop);
