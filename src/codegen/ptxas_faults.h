// Respells what NVIDIA's assembler, which is part of its CUDA and OpenCL drivers, is known to translate wrongly.
#pragma once

#include "base/arena.h"

const char *respell_ptx(arena *memory, const char *ptx);
