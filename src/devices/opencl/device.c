// An OpenCL device's context, buffers, queues and events. A `device_memory *` is a cl_mem.
#include "base/memory.h"
#include "devices/limits.h"
#include "devices/opencl/driver.h"
#include "devices/platform.h"

typedef struct {
    const opencl_device *device;
    const opencl_functions *cl;
    cl_command_queue handle;
} opencl_queue;

typedef struct {
    cl_event marker; // the last one recorded, or NULL
} opencl_event;

static bool create_context(device *base, error *failure) {
    opencl_device *self = (opencl_device *)base;
    if (self->context) return true;
    cl_int status = CL_SUCCESS;
    platform_signals signals;
    platform_save_signals(&signals);
    self->context = self->cl->CreateContext(NULL, 1, &self->id, NULL, NULL, &status);
    platform_restore_signals(&signals);
    return opencl_check(status, "clCreateContext", failure);
}

static bool open_device(device *self, error *failure) {
    return portable_open((portable_device *)self, create_context, failure);
}

static device_memory *allocate(device *base, uint64_t bytes, error *failure) {
    const opencl_device *self = (opencl_device *)base;
    if (!device_check_allocation(base, bytes, failure)) return NULL;
    cl_int status = CL_SUCCESS;
    cl_mem buffer = self->cl->CreateBuffer(self->context, CL_MEM_READ_WRITE, bytes ? bytes : 1, NULL, &status);
    if (opencl_check(status, "clCreateBuffer", failure)) return (device_memory *)buffer;
    if (status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY) failure->kind = ERROR_DEVICE_MEMORY;
    return NULL;
}

static void release(device *self, device_memory *memory) {
    ((opencl_device *)self)->cl->ReleaseMemObject((cl_mem)memory);
}

static device_queue *create_queue(device *base, error *failure) {
    const opencl_device *self = (opencl_device *)base;
    opencl_queue *queue = memory_allocate(sizeof *queue, failure);
    if (!queue) return NULL;
    cl_int status = CL_SUCCESS;
    *queue = (opencl_queue){self, self->cl,
                            self->cl->CreateCommandQueue(self->context, self->id, CL_QUEUE_PROFILING_ENABLE, &status)};
    if (opencl_check(status, "clCreateCommandQueue", failure)) return (device_queue *)queue;
    memory_free(queue);
    return NULL;
}

static void destroy_queue(device_queue *queue) {
    opencl_queue *q = (opencl_queue *)queue;
    q->cl->Finish(q->handle);
    q->cl->ReleaseCommandQueue(q->handle);
    memory_free(q);
}

static bool upload(device_queue *queue, device_pointer to, const void *from, uint64_t bytes, bool waits,
                   error *failure) {
    const opencl_queue *q = (opencl_queue *)queue;
    if (!bytes) return true;
    cl_int status =
        q->cl->EnqueueWriteBuffer(q->handle, (cl_mem)to.memory, waits, to.offset, bytes, from, 0, NULL, NULL);
    return opencl_check(status, "clEnqueueWriteBuffer", failure);
}

static bool download(device_queue *queue, void *to, device_pointer from, uint64_t bytes, bool waits, error *failure) {
    const opencl_queue *q = (opencl_queue *)queue;
    if (!bytes) return true;
    cl_int status =
        q->cl->EnqueueReadBuffer(q->handle, (cl_mem)from.memory, waits, from.offset, bytes, to, 0, NULL, NULL);
    return opencl_check(status, "clEnqueueReadBuffer", failure);
}

static bool copy(device_queue *queue, device_pointer to, device_pointer from, uint64_t bytes, error *failure) {
    const opencl_queue *q = (opencl_queue *)queue;
    if (!bytes) return true;
    cl_int status = q->cl->EnqueueCopyBuffer(q->handle, (cl_mem)from.memory, (cl_mem)to.memory, from.offset, to.offset,
                                             bytes, 0, NULL, NULL);
    return opencl_check(status, "clEnqueueCopyBuffer", failure);
}

static bool set_argument(void *data, uint32_t position, size_t size, const void *value, error *failure) {
    const struct opencl_kernel *kernel = data;
    return opencl_check(kernel->device->cl->SetKernelArg(kernel->handle, position, size, value), "clSetKernelArg",
                        failure);
}

// A kernel that needs many registers may allow fewer work-items than its device does.
static void name_group_limit(const struct opencl_kernel *kernel, size_t items, error *failure) {
    const opencl_device *self = kernel->device;
    size_t limit = 0;
    cl_int status = self->cl->GetKernelWorkGroupInfo(kernel->handle, self->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit,
                                                     &limit, NULL);
    if (status == CL_SUCCESS && limit < items)
        error_set(failure, ERROR_DEVICE, "the kernel needs %zu work-items in a work-group, and its limit on %s is %zu",
                  items, self->portable.base.name, limit);
}

static bool enqueue(const opencl_queue *q, const struct opencl_kernel *kernel, const device_launch *launch,
                    error *failure) {
    size_t global[3], local[3];
    for (int i = 0; i < 3; i++) {
        local[i] = launch->group_size[i];
        global[i] = local[i] * launch->groups[i];
    }
    cl_int status = q->cl->EnqueueNDRangeKernel(q->handle, kernel->handle, 3, NULL, global, local, 0, NULL, NULL);
    if (opencl_check(status, "clEnqueueNDRangeKernel", failure)) return true;
    if (status == CL_INVALID_WORK_GROUP_SIZE || status == CL_OUT_OF_RESOURCES)
        name_group_limit(kernel, local[0] * local[1] * local[2], failure);
    return false;
}

static bool launch_kernel(device_queue *queue, const device_launch *launch, error *failure) {
    const opencl_queue *q = (opencl_queue *)queue;
    struct opencl_kernel *kernel = (struct opencl_kernel *)launch->kernel;
    pthread_mutex_lock(&kernel->launching);
    bool is_queued = portable_set_arguments(&q->device->portable, &kernel->signature, launch->arguments, set_argument,
                                            kernel, failure) &&
                     enqueue(q, kernel, launch, failure);
    pthread_mutex_unlock(&kernel->launching);
    return is_queued;
}

static bool finish(device_queue *queue, error *failure) {
    const opencl_queue *q = (opencl_queue *)queue;
    return opencl_check(q->cl->Finish(q->handle), "clFinish", failure);
}

static device_event *create_event(device *self, error *failure) {
    (void)self;
    return memory_allocate(sizeof(opencl_event), failure);
}

static void forget_marker(const opencl_device *self, opencl_event *event) {
    if (event->marker) self->cl->ReleaseEvent(event->marker);
    event->marker = NULL;
}

static void destroy_event(device *self, device_event *event) {
    forget_marker((opencl_device *)self, (opencl_event *)event);
    memory_free(event);
}

// Another queue may only wait for what has been flushed.
static bool record(device_queue *queue, device_event *event, error *failure) {
    const opencl_queue *q = (opencl_queue *)queue;
    forget_marker(q->device, (opencl_event *)event);
    cl_int status = q->cl->EnqueueMarkerWithWaitList(q->handle, 0, NULL, &((opencl_event *)event)->marker);
    return opencl_check(status, "clEnqueueMarkerWithWaitList", failure) &&
           opencl_check(q->cl->Flush(q->handle), "clFlush", failure);
}

static bool await(device_queue *queue, device_event *event, error *failure) {
    const opencl_queue *q = (opencl_queue *)queue;
    const cl_event *marker = &((opencl_event *)event)->marker;
    return !*marker || opencl_check(q->cl->EnqueueBarrierWithWaitList(q->handle, 1, marker, NULL),
                                    "clEnqueueBarrierWithWaitList", failure);
}

static bool read_clock(const opencl_device *self, const device_event *event, cl_ulong *time, error *failure) {
    cl_int status = self->cl->GetEventProfilingInfo(((const opencl_event *)event)->marker, CL_PROFILING_COMMAND_END,
                                                    sizeof *time, time, NULL);
    return opencl_check(status, "clGetEventProfilingInfo", failure);
}

static bool elapsed(device *self, device_event *from, device_event *to, uint64_t *nanoseconds, error *failure) {
    cl_ulong first = 0, last = 0;
    if (!read_clock((opencl_device *)self, from, &first, failure) ||
        !read_clock((opencl_device *)self, to, &last, failure))
        return false;
    *nanoseconds = last > first ? last - first : 0;
    return true;
}

const device_methods opencl_methods = {
    .open = open_device,
    .generate = portable_generate,
    .load = opencl_load,
    .load_prebuilt = opencl_load_prebuilt,
    .unload = opencl_unload,
    .allocate = allocate,
    .release = release,
    .create_queue = create_queue,
    .destroy_queue = destroy_queue,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch_kernel,
    .finish = finish,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .await = await,
    .elapsed = elapsed,
};
