// What OpenCL and Level Zero devices have in common: the code that they take, and how arguments reach it.
#pragma once

#include "codegen/portable/portable.h"
#include "devices/signature.h"

typedef struct {
    device base;
    portable_features features;
    uint32_t spirv_version; // as in a module's header; 0 for a device that takes OpenCL C
    uint32_t argument_bytes;
} portable_device;

// The `generate` method.
device_code portable_generate(device *self, arena *memory, const ir_node *launch, device_code_form form);

// Sets `spirv_version`, given the highest that the driver takes, or fails if the user asks for another.
bool portable_choose_spirv(portable_device *self, uint32_t highest, error *failure);
// Completes the target and the code key, once the rest is filled in.
void portable_finish_description(portable_device *self);
bool portable_check_allocation(const device *self, uint64_t bytes, error *failure);

// Sets one argument of a driver's kernel. A buffer comes as the address of its `device_memory *`.
typedef bool argument_setter(void *kernel, uint32_t position, size_t size, const void *value, error *failure);
// `lock` is NULL on a device that has 64-bit atomics.
bool portable_set_arguments(const device_signature *signature, const device_argument *arguments, device_memory *lock,
                            argument_setter *set, void *kernel, error *failure);
