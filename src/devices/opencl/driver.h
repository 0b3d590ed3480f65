// The OpenCL loader's functions, and what the parts of the back end share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <pthread.h>

#include "devices/portable/portable_device.h"

// clang-format off
#define OPENCL_FUNCTIONS(F)                                                                                            \
    F(GetPlatformIDs) F(GetPlatformInfo) F(GetDeviceIDs) F(GetDeviceInfo) F(CreateContext)           \
    F(CreateProgramWithSource) F(CreateProgramWithBinary) F(BuildProgram) F(GetProgramBuildInfo)     \
    F(ReleaseProgram) F(CreateKernel) F(SetKernelArg) F(GetKernelWorkGroupInfo) F(ReleaseKernel) F(CreateBuffer)       \
    F(ReleaseMemObject) F(CreateCommandQueue) F(ReleaseCommandQueue) F(EnqueueWriteBuffer) F(EnqueueReadBuffer)        \
    F(EnqueueCopyBuffer) F(EnqueueNDRangeKernel) F(EnqueueMarkerWithWaitList) F(EnqueueBarrierWithWaitList) F(Flush)   \
    F(Finish) F(GetEventProfilingInfo) F(ReleaseEvent) F(GetExtensionFunctionAddressForPlatform)
// clang-format on

typedef struct {
#define MEMBER(name) __typeof__(cl##name) *name;
    OPENCL_FUNCTIONS(MEMBER)
    MEMBER(CreateProgramWithIL) // NULL in loaders before OpenCL 2.1
#undef MEMBER
} opencl_functions;

enum { OPENCL_MOST_PLATFORMS = 32 };

typedef struct {
    opencl_functions cl;
    cl_platform_id platforms[OPENCL_MOST_PLATFORMS];
    uint32_t platform_count;
} opencl_driver;

// Loads the drivers on the first call.
const opencl_driver *opencl_driver_get(error *failure);
// Whether `status` is a success. If not, says that `call` failed.
bool opencl_check(cl_int status, const char *call, error *failure);

typedef struct {
    portable_device portable;
    const opencl_functions *cl;
    cl_platform_id platform;
    cl_device_id id;
    __typeof__(clCreateProgramWithIL) *create_with_il;
    bool takes_register_limit;
    const char *save_directory, *load_directory; // of code, and of binaries made from it; or NULL
    cl_context context;
} opencl_device;

struct opencl_kernel {
    const opencl_device *device;
    cl_kernel handle;
    device_signature signature;
    pthread_mutex_t launching; // a kernel object holds its arguments
};

extern const device_methods opencl_methods;
device_kernel *opencl_load(device *self, device_code code, const ir_node *launch, error *failure);
device_kernel *opencl_load_prebuilt(device *self, const device_prebuilt *kernel, error *failure);
void opencl_unload(device *self, device_kernel *loaded);

// Describes up to `room` of a platform's devices, as they take OpenCL C. Returns how many it could.
uint32_t opencl_describe_platform(const opencl_driver *driver, cl_platform_id platform, opencl_device *devices,
                                  uint32_t room, error *failure);
// The highest version of SPIR-V that the device takes, or 0.
uint32_t opencl_spirv_version(opencl_device *self);
