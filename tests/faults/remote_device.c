// Runs kernels on the CPU but shares no memory, so a transfer that is lost after a fault shows in the results.
#include <stdatomic.h>

#include "devices/cpu/processor.h"
#include "faults.h"

static const device_methods *real;
static atomic_long loads;

static bool works(error *failure) {
    return !fault_strikes(FAULT_DEVICE) || error_set(failure, ERROR_DEVICE, "the device failed: injected");
}

static bool open_device(device *self, error *failure) {
    return works(failure) && real->open(self, failure);
}

static device_kernel *load(device *self, device_code code, const ir_node *launch, error *failure) {
    atomic_fetch_add_explicit(&loads, 1, memory_order_relaxed);
    return works(failure) ? real->load(self, code, launch, failure) : NULL;
}

static device_memory *allocate(device *self, uint64_t bytes, error *failure) {
    return works(failure) ? real->allocate(self, bytes, failure) : NULL;
}

static device_queue *create_queue(device *self, error *failure) {
    return works(failure) ? real->create_queue(self, failure) : NULL;
}

static bool upload(device_queue *queue, device_pointer to, const void *from, uint64_t bytes, bool waits,
                   error *failure) {
    return works(failure) && real->upload(queue, to, from, bytes, waits, failure);
}

static bool download(device_queue *queue, void *to, device_pointer from, uint64_t bytes, bool waits, error *failure) {
    return works(failure) && real->download(queue, to, from, bytes, waits, failure);
}

static bool copy(device_queue *queue, device_pointer to, device_pointer from, uint64_t bytes, error *failure) {
    return works(failure) && real->copy(queue, to, from, bytes, failure);
}

static bool launch(device_queue *queue, const device_launch *request, error *failure) {
    return works(failure) && real->launch(queue, request, failure);
}

static bool finish(device_queue *queue, error *failure) {
    return works(failure) && real->finish(queue, failure);
}

device *remote_device(device *cpu) {
    static processor remote;
    static device_methods methods;
    if (real) return &remote.base;
    real = cpu->methods;
    methods = *real;
    methods.open = open_device;
    methods.load = load;
    methods.allocate = allocate;
    methods.create_queue = create_queue;
    methods.upload = upload;
    methods.download = download;
    methods.copy = copy;
    methods.launch = launch;
    methods.finish = finish;
    remote = *(processor *)cpu;
    remote.base.methods = &methods;
    remote.base.shares_memory = false;
    return &remote.base;
}

long remote_loads(void) {
    return loads;
}
