// From the front end's IR to a host program with kernels in it.
#pragma once

#include "ir/ir.h"
#include "ir/target.h"

// Takes a function as the front end leaves it: no block, cycle or vector, and no launch. Afterwards its body is what
// the runtime interprets (see the end of ops.h), and each launch in it is a kernel for a back end, best compiled when
// it is first reached: most variants never are. Call it under arena_try; it may refuse, and the function is then lost.
void passes_run(ir_function *function, const ir_target *target, const ir_options *options);

// The name of the pipeline's row at `position`, for tests: NULL past the last, and "" for one that only ends a phase.
const char *passes_name(size_t position);
// Runs the one pass of that name, for tests. Returns false if there is none.
bool passes_run_one(const char *name, ir_function *function, const ir_target *target, const ir_options *options);
