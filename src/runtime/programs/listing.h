// A program's kernels as text, for --printKernel and gyre.dumpPtx.
#pragma once

#include "runtime/observe/monitor.h"
#include "runtime/programs/program.h"

// In the forms that the options ask for.
bool listing_print_kernel(const monitor *observer, const program *code, uint32_t launch, error *failure);
// Writes the PTX of every kernel of a task, for a check where there is no GPU.
bool listing_write_ptx(const settings *options, const ir_function *translated, error *failure);
