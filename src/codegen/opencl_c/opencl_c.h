// Kernels as OpenCL C 1.2 that a person can read.
#pragma once

#include "codegen/portable/portable.h"

// `for_fpga` adds the attributes that synthesis tools take.
const char *opencl_c_write(arena *memory, const portable_kernel *kernel, bool for_fpga);
