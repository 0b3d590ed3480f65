// What OpenCL and Level Zero devices have in common: the code that they take, and how arguments reach it.
#pragma once

#include <pthread.h>

#include "codegen/portable/portable.h"
#include "devices/signature.h"

typedef struct {
    device_code code;
    const char *name;
    uint32_t group_size[3];
    const ir_node *launch;   // NULL for a prebuilt kernel
    uint32_t argument_count; // of a prebuilt kernel
} portable_source;

// The driver's own objects. Either may be NULL.
typedef struct {
    void *module, *kernel;
} portable_handles;

// What the methods below leave to each back end.
typedef struct {
    bool (*create_context)(device *self, error *failure);
    // `destroy` follows even if this fails.
    bool (*build)(device *self, const portable_source *source, portable_handles *made, error *failure);
    void (*destroy)(device *self, portable_handles handles);
    // A buffer comes as the address of its `device_memory *`, and local memory as NULL.
    bool (*set_argument)(const device *self, portable_handles handles, uint32_t position, size_t size,
                         const void *value, error *failure);
    bool (*enqueue)(device_queue *queue, portable_handles handles, const device_launch *launch, error *failure);
} portable_driver;

typedef struct {
    device base;
    const portable_driver *driver;
    portable_features features;
    uint32_t spirv_version; // as in a module's header; 0 for a device that takes OpenCL C
    uint32_t highest_spirv_version;
    uint32_t argument_bytes;
    bool keeps_subnormals;

    pthread_mutex_t opening;
    bool has_context;
    device_memory *lock; // NULL on a device that has 64-bit atomics
} portable_device;

// portable_device.c
device_code portable_generate(device *self, arena *memory, const ir_node *launch, device_code_form form);
// A usual GPU, of which only `generate` works. Call it under arena_try.
device *portable_offline_device(arena *memory, bool takes_spirv);

// description.c
// Sets `spirv_version`, given the highest that the driver takes, or fails if the user asks for another.
bool portable_choose_spirv(portable_device *self, uint32_t highest, error *failure);
// Fails for limits under which nothing could run.
bool portable_check_description(const portable_device *self, error *failure);
// Completes the target and the code key, once the rest is filled in.
void portable_finish_description(portable_device *self);

// methods.c
bool portable_open(device *base, error *failure);
device_kernel *portable_load(device *self, device_code code, const ir_node *launch, error *failure);
device_kernel *portable_load_prebuilt(device *base, const device_prebuilt *kernel, error *failure);
void portable_unload(device *self, device_kernel *handle);
bool portable_launch(const portable_device *self, device_queue *queue, const device_launch *launch, error *failure);
void portable_add_build_log(const portable_device *self, const char *log, error *failure);

// For the initialiser of a device_methods.
#define PORTABLE_METHODS                                                                                               \
    .open = portable_open, .generate = portable_generate, .load = portable_load,                                       \
    .load_prebuilt = portable_load_prebuilt, .unload = portable_unload

static inline uint32_t portable_narrowed(uint64_t limit) {
    return limit < INT32_MAX ? (uint32_t)limit : INT32_MAX;
}
