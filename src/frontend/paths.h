// Control flow with jumps as a tree, in which conditions can be joined and code moved before any of it is copied.
#pragma once

#include "ir/ir.h"

typedef enum { PATH_DEAD, PATH_JUMP, PATH_BRANCH, PATH_BLOCK, PATH_CYCLE } path_kind;

typedef struct path {
    ir_nodes nodes; // run first; a result among them stands for its one argument
    path_kind kind;
    ir_node *node; // the `if`, block or cycle; a jump's target, or NULL for the end of the whole
    ir_node *condition;
    ir_nodes values;      // of a jump
    struct path *arms[2]; // then and else; a block's inside and what follows it; a cycle's inside
} path;

path *paths_of(ir_function *function, const ir_region *region);
// Whether some jump leaves `arm` of `branch`. Otherwise it always throws, or never ends.
bool path_leaves(const path *arm, const ir_node *branch);
