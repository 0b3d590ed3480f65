// What OpenCL and Level Zero devices have in common: the code that they take, and how arguments reach it.
#pragma once

#include <pthread.h>

#include "codegen/portable/portable.h"
#include "devices/signature.h"

typedef struct {
    device base;
    portable_features features;
    uint32_t spirv_version; // as in a module's header; 0 for a device that takes OpenCL C
    uint32_t argument_bytes;
    bool keeps_subnormals;

    pthread_mutex_t opening;
    device_memory *lock; // NULL on a device that has 64-bit atomics
} portable_device;

// The `open` method, around one that makes the driver's context unless it is made.
bool portable_open(portable_device *self, bool (*create_context)(device *, error *), error *failure);
// A usual GPU, of which only `generate` works. Call it under arena_try.
device *portable_offline_device(arena *memory, bool takes_spirv);
// The `generate` method.
device_code portable_generate(device *self, arena *memory, const ir_node *launch, device_code_form form);

// Sets `spirv_version`, given the highest that the driver takes, or fails if the user asks for another.
bool portable_choose_spirv(portable_device *self, uint32_t highest, error *failure);
// Completes the target and the code key, once the rest is filled in.
void portable_finish_description(portable_device *self);
void portable_add_build_log(const portable_device *self, const char *log, error *failure);

// Sets one argument of a driver's kernel. A buffer comes as the address of its `device_memory *`.
typedef bool argument_setter(void *kernel, uint32_t position, size_t size, const void *value, error *failure);
bool portable_set_arguments(const portable_device *self, const device_signature *signature,
                            const device_argument *arguments, argument_setter *set, void *kernel, error *failure);
