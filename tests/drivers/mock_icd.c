// An OpenCL driver that can only be listed, and behaves as its file is named: a copy called crashes-devices.so crashes
// when it is asked for its devices. Each load adds a byte to the file that MOCK_LOADS names.
//
//   crashes-, exits-, hangs-    at: load, platforms, devices, queries
//   jealous                     aborts if another copy was loaded first, as two LLVMs do
//   empty                       has no device, as rusticl has none until it is enabled
//   old, cramped, wordy         reports OpenCL 1.1, a work-group limit of 0, or a very long driver version
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static const char *own_name = "";
static const cl_icd_dispatch *only_object; // both the platform and the device

static bool is(const char *trait) {
    return strstr(own_name, trait) != NULL;
}

static void reach(const char *stage) {
    if (!is(stage)) return;
    if (is("crashes")) (void)raise(SIGSEGV);
    while (is("hangs")) pause();
    (void)fputs("a banner\nthe licence has expired\n", stderr);
    exit(0);
}

static cl_int answer_with(const void *value, size_t bytes, size_t room, void *answer, size_t *size) {
    if (size) *size = bytes;
    if (answer && room < bytes) return CL_INVALID_VALUE;
    if (answer) memcpy(answer, value, bytes);
    return CL_SUCCESS;
}

static cl_int describe_platform(cl_platform_id platform, cl_platform_info what, size_t room, void *answer,
                                size_t *size) {
    const char *text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : is("empty") ? "rusticl" : "Mock";
    return answer_with(text, strlen(text) + 1, room, answer, size);
}

static cl_int describe_device(cl_device_id device, cl_device_info what, size_t room, void *answer, size_t *size) {
    reach("queries");
    char text[1000] = "";
    const size_t numbers[] = {is("cramped") && what == CL_DEVICE_MAX_WORK_GROUP_SIZE ? 0 : 64, 64, 64};
    switch (what) {
    case CL_DEVICE_NAME: (void)snprintf(text, sizeof text, "%s", own_name); break;
    case CL_DEVICE_VERSION: (void)snprintf(text, sizeof text, "OpenCL 1.%d mock", is("old") ? 1 : 2); break;
    case CL_DRIVER_VERSION: memset(text, '1', is("wordy") ? sizeof text - 1 : 1); break;
    case CL_DEVICE_OPENCL_C_VERSION:
    case CL_DEVICE_EXTENSIONS:
    case CL_DEVICE_IL_VERSION: break;
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return answer_with(numbers, sizeof numbers, room, answer, size);
    default: return answer_with(numbers, sizeof *numbers, room, answer, size);
    }
    return answer_with(text, strlen(text) + 1, room, answer, size);
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                           cl_uint *count) {
    reach("devices");
    if (count) *count = !is("empty");
    if (room) *devices = (cl_device_id)&only_object;
    return is("empty") ? CL_DEVICE_NOT_FOUND : CL_SUCCESS;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    reach("platforms");
    if (room) *platforms = (cl_platform_id)&only_object;
    if (count) *count = 1;
    return CL_SUCCESS;
}

__attribute__((constructor)) static void load(void) {
    static const cl_icd_dispatch dispatch = {
        .clGetPlatformInfo = describe_platform, .clGetDeviceIDs = list_devices, .clGetDeviceInfo = describe_device};
    only_object = &dispatch;
    Dl_info self;
    if (dladdr(&dispatch, &self)) own_name = basename(self.dli_fname);
    const char *path = getenv("MOCK_LOADS");
    FILE *loads = path ? fopen(path, "ae") : NULL;
    if (loads) (void)fputc('.', loads);
    if (loads) (void)fclose(loads);
    if (is("jealous") && getenv("MOCK_IS_LOADED")) abort();
    setenv("MOCK_IS_LOADED", "", false);
    reach("load");
}

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) return (void *)describe_platform;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)list_platforms : NULL;
}
