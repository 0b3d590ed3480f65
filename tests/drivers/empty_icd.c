// An OpenCL driver whose platform has no device, as rusticl's has none until it is enabled.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static cl_int describe(cl_platform_id platform, cl_platform_info what, size_t room, void *answer, size_t *size) {
    const char *text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "rusticl";
    if (size) *size = strlen(text) + 1;
    if (answer) (void)snprintf(answer, room, "%s", text);
    return CL_SUCCESS;
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                           cl_uint *count) {
    if (count) *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    static const cl_icd_dispatch dispatch = {.clGetPlatformInfo = describe, .clGetDeviceIDs = list_devices};
    static const cl_icd_dispatch *platform = &dispatch;
    if (room) *platforms = (cl_platform_id)&platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) return (void *)describe;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)list_platforms : NULL;
}
