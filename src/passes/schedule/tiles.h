// Finds the nests that tiling pays for, on any device:
//
//     parallel (..., row, ..., column, ...) { prologue; for k (carried) { loads; arithmetic }; epilogue }
//
// where some values do not depend on the column and others not on the row, so a tile of iterations can share them.
// What is computed from them does not matter, and each iteration still takes its k in order. The kernel may write the
// arrays that it shares: iterations are independent, so none writes what another reads. contractions.c brings other
// nests to this form.
#pragma once

#include "ir/slices.h"
#include "passes/pass.h"

enum { ROWS, COLUMNS, SIDES };

// A load at the top of the loop, a branch around some, or a condition.
typedef struct {
    ir_node *value;
    uint32_t side;         // the side along which the value changes
    ir_type type;          // as it is staged
    bool runs_along_steps; // in memory; otherwise it is read along its side
} tile_operand;
typedef VEC(tile_operand) tile_operands;

// `x < y` or `x <= y`, where each is k, or is affine in the row and the column, or follows just one of them.
typedef struct {
    ir_node *test;
    int64_t slopes[2][SIDES]; // of x and y
    bool is_uneven[2][SIDES]; // it has no slope along that side, like `lengths[row]`
} tile_test;

typedef struct {
    const ir_node *parallel;
    const ir_node *loop;     // its bounds come from outside the kernel; it and the prologue write nothing
    uint32_t indices[SIDES]; // positions among the kernel's; the stores run along the columns. A third is a batch
    tile_operands operands;
    VEC(tile_test) step_tests; // a step changes nothing unless these hold; each compares k
    VEC(tile_test) use_tests;  // the loop's results are not used unless these hold
    uint32_t step_cost;        // without the operands
    uint32_t carried_bytes, widest_bytes;
} tile_nest;

// The loop of a kernel of that form, whatever its iterations share; or NULL.
const ir_node *leading_sum(const ir_region *body);
bool find_tile_nest(const compilation *c, const ir_node *parallel, tile_nest *nest);

// The kernel's indices, in its own order. `batch` is unused if it has only two.
ir_nodes tile_indices(arena *memory, const tile_nest *nest, ir_node *batch, ir_node *row, ir_node *column);
// How many batches there are.
ir_node *tile_batches(ir_rewriter *r, const tile_nest *nest);
// Copies the kernel's values for these parallel indices and this k.
slicer slicer_at(ir_rewriter *r, const tile_nest *nest, ir_nodes indices, ir_node *k);

// Builds an operand, in its staged type, for these parallel indices and this k.
ir_node *fetch_operand(ir_rewriter *r, const tile_nest *nest, const tile_operand *operand, ir_nodes indices,
                       ir_node *k);

// Steps, counted from the loop's first. No iteration of the tile takes one outside [first, below), and the step tests
// hold for them all within [first_sure, below_sure). The four are in order.
typedef struct {
    ir_node *first, *first_sure, *below_sure, *below;
} tile_steps;

tile_steps steps_of_tile(ir_rewriter *r, const tile_nest *nest, ir_nodes corner, const uint32_t extents[SIDES]);

// These copy the code before and after the loop. Map the indices first, and for the epilogue the loop's results.
void copy_tile_prologue(ir_rewriter *r, const tile_nest *nest);
void copy_tile_epilogue(ir_rewriter *r, const tile_nest *nest);
// `staged` has a value for each operand, or NULL to have it computed in place.
void map_staged(ir_rewriter *r, const tile_nest *nest, ir_nodes staged);
// Copies one trip of the loop, and returns the next carried values. If the trip `is_sure`, the step tests are left out.
ir_nodes copy_tile_step(ir_rewriter *r, const tile_nest *nest, ir_node *k, ir_nodes carried, ir_nodes staged,
                        bool is_sure);
