// Kernels as SPIR-V modules for OpenCL and Level Zero.
#pragma once

#include "codegen/portable/portable.h"

#define SPIRV_VERSION(major, minor) ((uint32_t)(major) << 16 | (uint32_t)(minor) << 8)
#define SPIRV_MINOR(version) ((version) >> 8 & 0xFF)

typedef struct {
    const uint32_t *words;
    uint32_t count;
} spirv_module;

spirv_module spirv_write(arena *memory, const portable_kernel *kernel, uint32_t version);
// One of our own modules as text that spirv-as takes.
const char *spirv_listing(arena *memory, spirv_module code);
