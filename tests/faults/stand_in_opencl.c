// An OpenCL driver with one GPU, which takes SPIR-V and has no 64-bit atomics. A command can fail twice over: as it is
// queued, or later, which only its event tells.
#include <stdlib.h>
#include <string.h>

#include "devices/opencl/driver.h"
#include "stand_in.h"

typedef struct {
    unsigned char alive, argument; // TSan sees two threads that set one kernel's arguments
    cl_int status;                 // of an event's command
} object;

static object only; // the platform, the device and the context

static cl_int code_of(outcome result) {
    return result == WORKS ? CL_SUCCESS : result == IS_FULL ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES;
}

static void *create(size_t bytes, cl_int *status) {
    void *handle = NULL;
    *status = code_of(step_create((void *)&handle, bytes));
    return handle;
}

// OpenCL keeps an object for as long as a command needs it.
static outcome release(void *handle) {
    complete_commands();
    return step_destroy(handle);
}

static cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *size) {
    if (out && room < bytes) abort();
    cl_int status = code_of(step_only());
    if (out && status == CL_SUCCESS) memcpy(out, value, bytes);
    if (size) *size = bytes;
    return status;
}

static cl_int answer_text(const char *text, size_t room, void *out, size_t *size) {
    return answer(text, strlen(text) + 1, room, out, size);
}

static cl_int GetDeviceInfo(cl_device_id id, cl_device_info what, size_t room, void *out, size_t *size) {
    (void)id;
    size_t numbers[] = {256, 256, 256};
    switch (what) {
    case CL_DEVICE_NAME:
    case CL_DRIVER_VERSION:
    case CL_DEVICE_OPENCL_C_VERSION: return answer_text("Stand-in", room, out, size);
    case CL_DEVICE_VERSION: return answer_text("OpenCL 3.0 ", room, out, size);
    case CL_DEVICE_EXTENSIONS: return answer_text("cl_khr_fp64", room, out, size);
    case CL_DEVICE_IL_VERSION: return answer_text("SPIR-V_1.2", room, out, size);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return answer(numbers, sizeof numbers, room, out, size);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: break;
    case CL_DEVICE_TYPE: *numbers = CL_DEVICE_TYPE_GPU; break;
    case CL_DEVICE_ADDRESS_BITS:
    case CL_DEVICE_MAX_COMPUTE_UNITS: *numbers = 64; break;
    default: *numbers = 1 << 30;
    }
    return answer(numbers, sizeof *numbers, room, out, size);
}

static cl_int enqueue(cl_command_queue queue, void *to, const void *from, size_t bytes, bool blocks, cl_event *event) {
    static char unread;
    cl_int status = code_of(step_create((void *)event, sizeof(object)));
    if (status != CL_SUCCESS) return status;
    object *made = (object *)*event;
    made->status = code_of(step_copy(queue, to ? to : &unread, from, bytes));
    if (made->status != CL_SUCCESS) lose_command();
    if (blocks) complete_commands();
    return CL_SUCCESS;
}

static cl_int WaitForEvents(cl_uint count, const cl_event *events) {
    if (count == 0) abort();
    cl_int status = code_of(step_wait(*events));
    for (cl_uint i = 0; i < count && status == CL_SUCCESS; i++)
        if (((object *)events[i])->status != CL_SUCCESS) status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    return status;
}

// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)
#define CALL(name, result, ...) STAND_IN(cl_int, name, result, __VA_ARGS__)
#define STEP(name, result, ...) CALL(name, code_of(result), __VA_ARGS__)
#define MAKE(Type, name, bytes, ...) STAND_IN(Type, name, create(bytes, status), __VA_ARGS__, cl_int *status)
#define ANSWER size_t room, void *out, size_t *size
#define EVENTS cl_uint count, const cl_event *before, cl_event *event
typedef void context_listener(const char *, const void *, size_t, void *);
typedef void build_listener(cl_program, void *);

STEP(GetPlatformIDs, (*ids = (cl_platform_id)&only, *count = 1, step_only()), cl_uint room, cl_platform_id *ids,
     cl_uint *count)
CALL(GetPlatformInfo, answer_text("Stand-in", room, out, size), cl_platform_id id, cl_platform_info what, ANSWER)
STEP(GetDeviceIDs, (*ids = (cl_device_id)&only, *count = 1, step_only()), cl_platform_id id, cl_device_type type,
     cl_uint room, cl_device_id *ids, cl_uint *count)
STAND_IN(void *, GetExtensionFunctionAddressForPlatform, NULL, cl_platform_id id, const char *name)
STAND_IN(cl_context, CreateContext,
         (*status = *properties == CL_CONTEXT_PLATFORM ? code_of(step_only()) : CL_INVALID_PLATFORM, (cl_context)&only),
         const cl_context_properties *properties, cl_uint count, const cl_device_id *ids, context_listener *listen,
         void *data, cl_int *status)
MAKE(cl_program, CreateProgramWithSource, 1, cl_context context, cl_uint count, const char **texts, const size_t *sizes)
MAKE(cl_program, CreateProgramWithIL, 1, cl_context context, const void *module, size_t size)
MAKE(cl_program, CreateProgramWithBinary, 1, cl_context context, cl_uint count, const cl_device_id *ids,
     const size_t *sizes, const unsigned char **binaries, cl_int *each)
STEP(BuildProgram, step_use(program), cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
     build_listener *listen, void *data)
CALL(GetProgramInfo, answer_text("", room, out, size), cl_program program, cl_program_info what, ANSWER)
CALL(GetProgramBuildInfo, answer_text("a log", room, out, size), cl_program program, cl_device_id id,
     cl_program_build_info what, ANSWER)
STEP(ReleaseProgram, release(program), cl_program program)
MAKE(cl_kernel, CreateKernel, sizeof(object), cl_program program, const char *name)
STEP(SetKernelArg, (((object *)kernel)->argument++, step_only()), cl_kernel kernel, cl_uint position, size_t size,
     const void *value)
CALL(GetKernelWorkGroupInfo, answer(&(size_t){256}, sizeof(size_t), room, out, size), cl_kernel kernel, cl_device_id id,
     cl_kernel_work_group_info what, ANSWER)
STEP(ReleaseKernel, release(kernel), cl_kernel kernel)
MAKE(cl_mem, CreateBuffer, bytes, cl_context context, cl_mem_flags flags, size_t bytes, void *host)
STEP(ReleaseMemObject, release(buffer), cl_mem buffer)
MAKE(cl_command_queue, CreateCommandQueue, 1, cl_context context, cl_device_id id, cl_command_queue_properties flags)
STEP(ReleaseCommandQueue, step_destroy(queue), cl_command_queue queue)
CALL(EnqueueWriteBuffer, enqueue(queue, (char *)to + offset, from, bytes, blocks, event), cl_command_queue queue,
     cl_mem to, cl_bool blocks, size_t offset, size_t bytes, const void *from, EVENTS)
CALL(EnqueueReadBuffer, enqueue(queue, to, (char *)from + offset, bytes, blocks, event), cl_command_queue queue,
     cl_mem from, cl_bool blocks, size_t offset, size_t bytes, void *to, EVENTS)
CALL(EnqueueCopyBuffer, enqueue(queue, (char *)to + to_offset, (char *)from + offset, bytes, false, event),
     cl_command_queue queue, cl_mem from, cl_mem to, size_t offset, size_t to_offset, size_t bytes, EVENTS)
CALL(EnqueueNDRangeKernel, enqueue(queue, NULL, kernel, 1, false, event), cl_command_queue queue, cl_kernel kernel,
     cl_uint axes, const size_t *offset, const size_t *global, const size_t *local, EVENTS)
STEP(EnqueueMarkerWithWaitList, step_create((void *)event, sizeof(object)), cl_command_queue queue, EVENTS)
STEP(EnqueueBarrierWithWaitList, step_use(*before), cl_command_queue queue, EVENTS)
STEP(Flush, step_use(queue), cl_command_queue queue)
STEP(Finish, step_wait(queue), cl_command_queue queue)
CALL(GetEventInfo, answer(&((object *)event)->status, sizeof(cl_int), room, out, size), cl_event event,
     cl_event_info what, ANSWER)
STEP(GetEventProfilingInfo, step_use(event), cl_event event, cl_profiling_info what, ANSWER)
STEP(ReleaseEvent, step_destroy(event), cl_event event)
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)

void stand_in_opencl(void *table) {
#define ENTRY(name) name,
    *(opencl_functions *)table = (opencl_functions){OPENCL_FUNCTIONS(ENTRY) CreateProgramWithIL};
}
