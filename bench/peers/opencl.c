// The kernels on the first OpenCL driver that runs on the CPU, which also chooses the size of the plain ones' groups.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "group_shapes.h"

#define CHECK(call) require((call) == CL_SUCCESS, #call)

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem memory[MAX_BUFFERS];

const char *peer_start(void) {
    enum { MAX_PLATFORMS = 16 };
    static char name[256];
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device = NULL;
    CHECK(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count));
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS && !device; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
            CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_VERSION, sizeof name, name, NULL));
    require(device != NULL, "finding an OpenCL driver for the CPU");

    const char *source = "#include \"groups.h\"\n";
    require((context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)) != NULL, "clCreateContext");
    require((queue = clCreateCommandQueue(context, device, 0, NULL)) != NULL, "clCreateCommandQueue");
    require((program = clCreateProgramWithSource(context, 1, &source, NULL, NULL)) != NULL, "clCreateProgram");
    CHECK(clBuildProgram(program, 1, &device, "-I .", NULL, NULL));
    return name;
}

bool peer_prepare(const job *work) {
    kernel = clCreateKernel(program, work->kernel, NULL);
    if (!kernel) return false;
    for (int i = 0; i < work->count; i++) {
        memory[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, work->bytes[i], work->buffers[i], NULL);
        require(memory[i] != NULL, "clCreateBuffer");
        CHECK(clSetKernelArg(kernel, i, sizeof(cl_mem), &memory[i]));
    }
    const int sizes[] = {work->m, work->n, work->k};
    for (int i = 0; i < 3; i++) CHECK(clSetKernelArg(kernel, work->count + i, sizeof(int), &sizes[i]));
    return true;
}

double peer_run(const job *work) {
    const size_t range[] = {work->dimensions == 1 ? work->m : work->n, work->m};
    group_shape own = shape_of(work);
    double start = now();
    CHECK(clEnqueueNDRangeKernel(queue, kernel, work->dimensions, NULL, own.group[0] ? own.items : range,
                                 own.group[0] ? own.group : NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
    return now() - start;
}

void peer_fetch(const job *work) {
    int last = work->count - 1;
    CHECK(clEnqueueReadBuffer(queue, memory[last], CL_TRUE, 0, work->bytes[last], work->buffers[last], 0, NULL, NULL));
}

void peer_release(const job *work) {
    for (int i = 0; i < work->count; i++) CHECK(clReleaseMemObject(memory[i]));
    CHECK(clReleaseKernel(kernel));
}
