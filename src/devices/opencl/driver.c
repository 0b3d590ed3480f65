// Finds the OpenCL platforms: the loader's, then those that `make drivers` put in this checkout.
#include "devices/opencl/driver.h"

#include <stdlib.h>

#include "devices/opencl/vendors.h"
#include "devices/platform.h"

static opencl_driver driver;
static error why_not;

static void add_platform(cl_platform_id platform) {
    for (uint32_t i = 0; i < driver.platform_count; i++)
        if (driver.platforms[i] == platform) return;
    if (driver.platform_count < OPENCL_MOST_PLATFORMS) driver.platforms[driver.platform_count++] = platform;
}

static void add_platforms(__typeof__(clGetPlatformIDs) *list) {
    cl_platform_id platforms[OPENCL_MOST_PLATFORMS];
    cl_uint count = 0;
    if (list(OPENCL_MOST_PLATFORMS, platforms, &count) != CL_SUCCESS) return;
    for (uint32_t i = 0; i < count && i < OPENCL_MOST_PLATFORMS; i++) add_platform(platforms[i]);
}

// A driver's objects carry its own table of functions, so the loader's entry points serve them too.
static void add_vendor(const opencl_vendor *vendor, void *unused) {
    (void)unused;
    error ignored;
    __typeof__(clGetPlatformIDs) *list = opencl_vendor_open(vendor, &ignored);
    if (list) add_platforms(list);
}

static void load_drivers(void) {
#define SYMBOL(name) {"cl" #name, offsetof(opencl_functions, name), false},
    static const platform_symbol symbols[] = {
        {"clCreateProgramWithIL", offsetof(opencl_functions, CreateProgramWithIL), true}, OPENCL_FUNCTIONS(SYMBOL)};
#undef SYMBOL
    if (!platform_load(LIBRARY_OPENCL, symbols, COUNT_OF(symbols), &driver.cl, &why_not)) return;
    const char *checkout = platform_use_checkout_drivers();
    platform_signals signals;
    platform_save_signals(&signals);
    add_platforms(driver.cl.GetPlatformIDs);
    if (checkout && !getenv("OCL_ICD_VENDORS")) opencl_each_vendor(checkout, add_vendor, NULL);
    platform_restore_signals(&signals);
    if (!driver.platform_count) error_set(&why_not, ERROR_DEVICE, "the OpenCL loader found no driver");
}

const opencl_driver *opencl_driver_get(error *failure) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_drivers);
    if (driver.platform_count) return &driver;
    *failure = why_not;
    return NULL;
}

static const char *status_name(cl_int status) {
#define NAME(constant) [-(constant)] = #constant
    static const char *const names[] = {NAME(CL_DEVICE_NOT_FOUND),
                                        NAME(CL_DEVICE_NOT_AVAILABLE),
                                        NAME(CL_COMPILER_NOT_AVAILABLE),
                                        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE),
                                        NAME(CL_OUT_OF_RESOURCES),
                                        NAME(CL_OUT_OF_HOST_MEMORY),
                                        NAME(CL_PROFILING_INFO_NOT_AVAILABLE),
                                        NAME(CL_MEM_COPY_OVERLAP),
                                        NAME(CL_BUILD_PROGRAM_FAILURE),
                                        NAME(CL_INVALID_VALUE),
                                        NAME(CL_INVALID_COMMAND_QUEUE),
                                        NAME(CL_INVALID_MEM_OBJECT),
                                        NAME(CL_INVALID_BINARY),
                                        NAME(CL_INVALID_BUILD_OPTIONS),
                                        NAME(CL_INVALID_KERNEL_NAME),
                                        NAME(CL_INVALID_ARG_INDEX),
                                        NAME(CL_INVALID_ARG_SIZE),
                                        NAME(CL_INVALID_KERNEL_ARGS),
                                        NAME(CL_INVALID_WORK_GROUP_SIZE),
                                        NAME(CL_INVALID_WORK_ITEM_SIZE),
                                        NAME(CL_INVALID_OPERATION),
                                        NAME(CL_INVALID_BUFFER_SIZE),
                                        NAME(CL_INVALID_GLOBAL_WORK_SIZE)};
#undef NAME
    return status < 0 && status > -(cl_int)COUNT_OF(names) && names[-status] ? names[-status] : "an OpenCL error";
}

bool opencl_check(cl_int status, const char *call, error *failure) {
    if (status == CL_SUCCESS) return true;
    bool is_full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return error_set(failure, is_full ? ERROR_DEVICE_MEMORY : ERROR_DEVICE, "%s failed with %s (%d)", call,
                     status_name(status), status);
}
