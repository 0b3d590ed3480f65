// A new order for the statements of a block of steps.
//
// Each loop whose range follows the step is cut where the block begins and ends, which cuts the statements into
// pieces. The pieces that depend on each other in a cycle form a group, and the groups run one after another, each for
// all of the block's steps. An index that no dependence within a group crosses is free: its loop moves outside, and is
// parallel.
#pragma once

#include "passes/steps/statements.h"

enum { MOST_PIECES = 64, MOST_FREE = 3 };

// Where an index lies beside the block, in the direction of the steps.
typedef enum { BEFORE_BLOCK, IN_BLOCK, AFTER_BLOCK } zone;

typedef struct {
    const statement *of;
    zone first[DEEPEST_NEST], last[DEEPEST_NEST]; // they differ only for loops that are not cut, or are free
    bounds zones, domain;                         // the second includes the first
    uint32_t free[MOST_FREE];                     // the depths that the group's parallel indices stand for
    unsigned free_depths;                         // a bit for each
    unsigned carried_depths; // those of the loops that carry a dependence from it, within its group
    unsigned mixed_depths;   // those at which it depends on itself other than through its target
} piece;

typedef struct {
    VEC(piece *) pieces; // in the source's order
    uint32_t free_count;
    bounds ranges[MOST_FREE]; // on column 0
} group;

typedef struct {
    VEC(group *) groups;
    bounds known; // of the block's ends
    bool is_cut;
} regrouping;

typedef struct dependences dependences;

dependences *find_dependences(step_model *m);
// NULL if the work ran out.
regrouping *regroup(step_model *m, const dependences *all, bool cuts);
// Whether two pieces share one run of their loop at that depth, given that they do further out.
bool share_loop(const piece *x, const piece *y, uint32_t depth);

// Builds the groups' kernels for the steps from `from` to `below`.
typedef struct {
    ir_node *pointer;
    ir_node *lowest[DEEPEST_NEST], *extent[DEEPEST_NEST];
} temporary_memory;

typedef struct {
    step_model *m;
    ir_rewriter *r;
    ir_node *columns[CONSTANT];
    ir_table memory_of; // a temporary's pointer -> temporary_memory *
} generator;

ir_node *spell_linear(const generator *g, linear form, ir_type type);
void generate_groups(generator *g, const regrouping *order);
