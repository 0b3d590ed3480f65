// The steps from the evaluator's blocks, cycles and jumps to the IR that the passes take.
#pragma once

#include "frontend/refusals.h"

// Replaces every block, cycle and jump by `if` and `loop`. On entry an `if` ends its region and has no results, and a
// region of an `if`, a block or a cycle that ends without a jump has failed a guard. A cycle's imm, 1 if the loop is
// marked @Parallel, passes to its `loop`.
void remove_breaks(ir_function *function);

// Turns the `loop`s that count into `for`. The function must be pruned.
void find_counted_loops(ir_function *function);
