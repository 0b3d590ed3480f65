// The Level Zero loader's functions, and what the parts of the back end share. All are from version 1.0.
#pragma once

#include <level_zero/ze_api.h>

#include "devices/portable/portable_device.h"

// clang-format off
#define LEVEL_ZERO_FUNCTIONS(F)                                                                                        \
    F(Init) F(DriverGet) F(DriverGetProperties) F(DeviceGet) F(DeviceGetProperties) F(DeviceGetComputeProperties)      \
    F(DeviceGetModuleProperties) F(DeviceGetMemoryProperties) F(DeviceGetCommandQueueGroupProperties) F(ContextCreate) \
    F(MemAllocDevice) F(MemAllocHost) F(MemFree) F(ModuleCreate) F(ModuleDestroy) F(ModuleBuildLogGetString)           \
    F(ModuleBuildLogDestroy) F(KernelCreate) F(KernelDestroy) F(KernelSetGroupSize) F(KernelSetArgumentValue)          \
    F(CommandListCreateImmediate) F(CommandListDestroy) F(CommandListAppendBarrier) F(CommandListAppendMemoryCopy)     \
    F(CommandListAppendLaunchKernel) F(CommandListAppendWriteGlobalTimestamp) F(EventPoolCreate) F(EventPoolDestroy)   \
    F(EventCreate) F(EventDestroy) F(EventHostSynchronize) F(EventHostReset) F(KernelGetProperties)
// clang-format on

typedef struct {
#define MEMBER(name) __typeof__(ze##name) *name;
    LEVEL_ZERO_FUNCTIONS(MEMBER)
#undef MEMBER
} level_zero_functions;

// Starts no driver yet.
bool level_zero_open_loader(level_zero_functions *loader, error *failure);
bool level_zero_check(ze_result_t result, const char *call, error *failure);
// Calls a function of `ze`, and says so in `failure` if it fails.
#define ZE(ze, name, ...) level_zero_check((ze)->name(__VA_ARGS__), "ze" #name, failure)

typedef struct {
    portable_device portable;
    const level_zero_functions *ze;
    ze_driver_handle_t driver;
    ze_device_handle_t handle;
    uint32_t queue_group;
    uint64_t tick_nanoseconds, tick_mask;
    ze_context_handle_t context;
} level_zero_device;

// describe.c
// Describes up to `room` devices, and returns how many it could.
uint32_t level_zero_describe_all(const level_zero_functions *ze, level_zero_device *devices, uint32_t room,
                                 error *failure);

// module.c
bool level_zero_build(device *base, const portable_source *source, portable_handles *made, error *failure);
void level_zero_destroy(device *base, portable_handles handles);

// device.c
extern const device_methods level_zero_methods;
extern const portable_driver level_zero_driver;
