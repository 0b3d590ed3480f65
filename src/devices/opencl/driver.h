// An OpenCL driver's functions, and what the parts of the back end share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>

#include "devices/portable/portable_device.h"

// clang-format off
#define OPENCL_FUNCTIONS(F)                                                                                            \
    F(GetPlatformIDs) F(GetPlatformInfo) F(GetDeviceIDs) F(GetDeviceInfo) F(CreateContext) F(CreateProgramWithSource)  \
    F(CreateProgramWithBinary) F(BuildProgram) F(GetProgramBuildInfo) F(GetProgramInfo) F(ReleaseProgram)              \
    F(CreateKernel) F(SetKernelArg) F(GetKernelWorkGroupInfo) F(ReleaseKernel) F(CreateBuffer) F(ReleaseMemObject)     \
    F(CreateCommandQueue) F(ReleaseCommandQueue) F(EnqueueWriteBuffer) F(EnqueueReadBuffer) F(EnqueueCopyBuffer)       \
    F(EnqueueNDRangeKernel) F(EnqueueMarkerWithWaitList) F(EnqueueBarrierWithWaitList) F(Flush) F(Finish)              \
    F(WaitForEvents) F(GetEventInfo) F(GetEventProfilingInfo) F(ReleaseEvent)                                          \
    F(GetExtensionFunctionAddressForPlatform)
// clang-format on

typedef struct {
#define MEMBER(name) __typeof__(cl##name) *name;
    OPENCL_FUNCTIONS(MEMBER)
    MEMBER(CreateProgramWithIL) // only from OpenCL 2.1 on
#undef MEMBER
} opencl_functions;

enum { OPENCL_MOST_PLATFORMS = 32 };

typedef struct {
    cl_platform_id id;
    opencl_functions cl;
} opencl_platform;

typedef struct {
    opencl_platform at[OPENCL_MOST_PLATFORMS];
    uint32_t count;
} opencl_platforms;

typedef struct {
    portable_device portable;
    const opencl_functions *cl;
    cl_platform_id platform;
    cl_device_id id;
    __typeof__(clCreateProgramWithIL) *create_with_il;
    bool is_nvidias;
    const char *save_directory, *load_directory; // of code, and of binaries made from it; or NULL
    cl_context context;
} opencl_device;

// driver.c
// Opens the ICD loader, which starts no driver yet.
bool opencl_open_loader(opencl_functions *loader, error *failure);
// Starts every driver that the loader knows. To know none is no failure.
bool opencl_add_loader(opencl_platforms *platforms, const opencl_functions *loader, error *failure);
// Starts one driver, without the loader.
bool opencl_add_vendor(opencl_platforms *platforms, const char *library, error *failure);
// Whether `status` is a success. If not, says that `call` failed.
bool opencl_check(cl_int status, const char *call, error *failure);

// describe.c
// Describes up to `room` of a platform's devices, as they take OpenCL C. Returns how many it could.
uint32_t opencl_describe_platform(const opencl_platform *platform, opencl_device *devices, uint32_t room,
                                  error *failure);
// The highest version of SPIR-V that the device takes, or 0.
uint32_t opencl_spirv_version(opencl_device *self);

// program.c
bool opencl_build(device *base, const portable_source *source, portable_handles *made, error *failure);

// device.c
extern const device_methods opencl_methods;
extern const portable_driver opencl_driver;
