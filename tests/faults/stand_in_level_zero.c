// A Level Zero driver with one GPU. Unlike OpenCL's, it frees an object at once, whatever commands still need it.
#include <stdio.h>
#include <stdlib.h>

#include "devices/level_zero/driver.h"
#include "stand_in.h"

enum { PREBUILT_PARAMETERS = 3, MOST_GROUPS = 65535 };

typedef struct {
    unsigned char alive, argument; // TSan sees two threads that set one kernel's arguments
    bool is_signalled;
} object;

static object only; // the driver, the device and the context

static ze_result_t code_of(outcome result) {
    return result == WORKS     ? ZE_RESULT_SUCCESS
           : result == IS_FULL ? ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
                               : ZE_RESULT_ERROR_DEVICE_LOST;
}

// A real driver would wait for ever for an event that nothing signals.
static outcome wait_for(const object *event) {
    if (!event->is_signalled) abort();
    return step_wait(event);
}

static outcome set_event(object *event, bool is_signalled) {
    if (event && is_signalled && event->is_signalled) abort();
    outcome result = step_only();
    if (event && result == WORKS) event->is_signalled = is_signalled;
    return result;
}

// A build that fails has a log too.
static outcome build(ze_module_handle_t *module, ze_module_build_log_handle_t *log) {
    outcome result = step_create((void *)log, 1);
    return result == WORKS ? step_create((void *)module, 1) : result;
}

static const ze_device_properties_t identity = {
    .type = ZE_DEVICE_TYPE_GPU, .maxMemAllocSize = 1 << 30, .name = "Stand-in"};
static const ze_device_compute_properties_t limits = {.maxTotalGroupSize = 256,
                                                      .maxGroupSizeX = 256,
                                                      .maxGroupSizeY = 256,
                                                      .maxGroupSizeZ = 256,
                                                      .maxGroupCountX = UINT32_MAX,
                                                      .maxGroupCountY = MOST_GROUPS,
                                                      .maxGroupCountZ = MOST_GROUPS,
                                                      .maxSharedLocalMemory = 64 << 10};
static const ze_device_module_properties_t language = {
    .spirvVersionSupported = ZE_MAKE_VERSION(1, 2), .flags = ZE_DEVICE_MODULE_FLAG_FP64, .maxArgumentsSize = 2048};
static const uint64_t ticks = 1;

// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)
#define STEP(name, result, ...) STAND_IN(ze_result_t, name, code_of(result), __VA_ARGS__)
#define TELL(name, effect, ...) STEP(name, (effect, step_only()), __VA_ARGS__)
#define DEVICE ze_device_handle_t gpu
#define CONTEXT ze_context_handle_t context
#define LIST ze_command_list_handle_t list
#define EVENTS ze_event_handle_t event, uint32_t count, ze_event_handle_t *before

STEP(Init, step_only(), ze_init_flags_t flags)
TELL(DriverGet, (*count = 1, *out = (ze_driver_handle_t)&only), uint32_t *count, ze_driver_handle_t *out)
TELL(DriverGetProperties, out->driverVersion = 1, ze_driver_handle_t driver, ze_driver_properties_t *out)
TELL(DeviceGet, (*count = 1, *out = (ze_device_handle_t)&only), ze_driver_handle_t driver, uint32_t *count,
     ze_device_handle_t *out)
TELL(DeviceGetProperties, *out = identity, DEVICE, ze_device_properties_t *out)
TELL(DeviceGetComputeProperties, *out = limits, DEVICE, ze_device_compute_properties_t *out)
TELL(DeviceGetModuleProperties, *out = language, DEVICE, ze_device_module_properties_t *out)
TELL(DeviceGetMemoryProperties, out->totalSize = 1 << 30, DEVICE, uint32_t *count, ze_device_memory_properties_t *out)
TELL(DeviceGetCommandQueueGroupProperties, (*count = 1, out->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE),
     DEVICE, uint32_t *count, ze_command_queue_group_properties_t *out)
TELL(ContextCreate, *out = (ze_context_handle_t)&only, ze_driver_handle_t driver, const ze_context_desc_t *about,
     ze_context_handle_t *out)
STEP(MemAllocDevice, step_create((void *)out, bytes), CONTEXT, const ze_device_mem_alloc_desc_t *about, size_t bytes,
     size_t alignment, DEVICE, void **out)
STEP(MemAllocHost, step_create((void *)out, bytes), CONTEXT, const ze_host_mem_alloc_desc_t *about, size_t bytes,
     size_t alignment, void **out)
STEP(MemFree, step_destroy(memory), CONTEXT, void *memory)
STEP(ModuleCreate, build(out, log), CONTEXT, DEVICE, const ze_module_desc_t *about, ze_module_handle_t *out,
     ze_module_build_log_handle_t *log)
STEP(ModuleDestroy, step_destroy(module), ze_module_handle_t module)
TELL(ModuleBuildLogGetString, *size = (size_t)snprintf(text, text ? *size : 0, "a log") + 1,
     ze_module_build_log_handle_t log, size_t *size, char *text)
STEP(ModuleBuildLogDestroy, step_destroy(log), ze_module_build_log_handle_t log)
STEP(KernelCreate, step_create((void *)out, sizeof(object)), ze_module_handle_t module, const ze_kernel_desc_t *about,
     ze_kernel_handle_t *out)
STEP(KernelDestroy, step_destroy(kernel), ze_kernel_handle_t kernel)
TELL(KernelGetProperties, out->numKernelArgs = PREBUILT_PARAMETERS, ze_kernel_handle_t kernel,
     ze_kernel_properties_t *out)
STEP(KernelSetGroupSize, step_use(kernel), ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z)
TELL(KernelSetArgumentValue, ((object *)kernel)->argument++, ze_kernel_handle_t kernel, uint32_t position, size_t size,
     const void *value)
STEP(CommandListCreateImmediate, step_create((void *)out, 1), CONTEXT, DEVICE, const ze_command_queue_desc_t *about,
     ze_command_list_handle_t *out)
STEP(CommandListDestroy, step_destroy(list), LIST)
STEP(CommandListAppendBarrier, set_event((object *)event, true), LIST, EVENTS)
STEP(CommandListAppendMemoryCopy, step_copy(list, to, from, bytes), LIST, void *to, const void *from, size_t bytes,
     EVENTS)
STEP(CommandListAppendLaunchKernel, step_launch(list, kernel), LIST, ze_kernel_handle_t kernel,
     const ze_group_count_t *groups, EVENTS)
STEP(CommandListAppendWriteGlobalTimestamp, step_copy(list, out, &ticks, sizeof ticks), LIST, uint64_t *out, EVENTS)
STEP(EventPoolCreate, step_create((void *)out, 1), CONTEXT, const ze_event_pool_desc_t *about, uint32_t count,
     ze_device_handle_t *gpus, ze_event_pool_handle_t *out)
STEP(EventPoolDestroy, step_destroy(pool), ze_event_pool_handle_t pool)
STEP(EventCreate, step_create((void *)out, sizeof(object)), ze_event_pool_handle_t pool, const ze_event_desc_t *about,
     ze_event_handle_t *out)
STEP(EventDestroy, step_destroy(event), ze_event_handle_t event)
STEP(EventHostSynchronize, wait_for((object *)event), ze_event_handle_t event, uint64_t timeout)
STEP(EventHostReset, set_event((object *)event, false), ze_event_handle_t event)
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)

void stand_in_level_zero(void *table) {
#define ENTRY(name) name,
    *(level_zero_functions *)table = (level_zero_functions){LEVEL_ZERO_FUNCTIONS(ENTRY)};
}
