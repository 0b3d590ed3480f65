// Gyre's C API: runs kernels that were written in Java, on any device, with no JVM in the process.
//
// A plan holds task graphs. A graph is a list of tasks, with the transfers that come before and after them. A task is
// a kernel and its arguments.
//
// Errors. A function that can fail returns false or NULL, and fills the gyre_error that it is given, unless that is
// NULL. Nothing exits or aborts. A call that is refused changes nothing.
//
// Threads. Every function may be called from any thread, but a plan from only one at a time.
//
// Text is UTF-8. Gyre copies the strings and structs that it is given; only a buffer's elements stay the caller's.
#ifndef GYRE_H
#define GYRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    GYRE_OK,
    GYRE_ERROR_ARGUMENT,  // the call is wrong, or names a file, class or method that is not there
    GYRE_ERROR_REFUSED,   // the kernel cannot be compiled for the device, or needs a JVM
    GYRE_ERROR_EXCEPTION, // the kernel threw; the message is the exception and its stack trace
    GYRE_ERROR_MEMORY,    // the host or the device is full
    GYRE_ERROR_NO_DEVICE, // the machine has no such device
    GYRE_ERROR_DEVICE,    // a driver failed
    GYRE_ERROR_INTERNAL,  // a fault in Gyre
} gyre_status;

typedef struct {
    gyre_status status;
    char message[4096];
} gyre_error;

// Such as "0.1.0".
const char *gyre_version(void);

// Does what -Dkey=value does on a JVM, for the plans that are created later. A NULL value unsets the option.
// "gyre.device" and "gyre.cache.dir" must be set before any other call, and "java.home" before a kernel is loaded.
bool gyre_set_option(const char *key, const char *value, gyre_error *problem);

// ---- Devices. They last as long as the process.

typedef struct gyre_device gyre_device;

// `name` is a back end ("cpu", "cuda", "opencl", ...), or numbers as `gyre --devices` lists them ("0:1"). With NULL or
// "", finds the default device: the one that "gyre.device" names, or the best GPU, or the CPU.
gyre_device *gyre_device_find(const char *name, gyre_error *problem);
// Stores up to `room` devices, and returns how many the machine has: 0 only if it fails.
size_t gyre_device_list(gyre_device **devices, size_t room, gyre_error *problem);
const char *gyre_device_name(const gyre_device *target);
const char *gyre_device_backend(const gyre_device *target);

// ---- Kernels

typedef struct gyre_kernel gyre_kernel;

// Finds a static void method. `class_path` lists folders and jars as for `java -cp`, and `class_name` is such as
// "org.example.Kernels". An overloaded method needs its descriptor, as `javap -s` shows it: "scale([FF)V".
//
// Gyre's own classes come from the gyre.jar beside this library. The JDK's (Math, Integer, ...) are read from the
// class library of the Java runtime that "java.home" names, or else JAVA_HOME, or else the `java` on the PATH.
// No static initialiser is run, so a kernel that uses a static field, other than a compile-time constant, is refused.
// As on a JVM, a class is read once. It and its kernels last as long as the process.
const gyre_kernel *gyre_kernel_load(const char *class_path, const char *class_name, const char *method,
                                    gyre_error *problem);

// ---- Buffers and arguments

typedef enum {
    GYRE_BOOLEAN, // bool
    GYRE_BYTE,    // int8_t
    GYRE_CHAR,    // uint16_t
    GYRE_SHORT,   // int16_t, or the bits of a half float
    GYRE_INT,     // int32_t
    GYRE_LONG,    // int64_t
    GYRE_FLOAT,
    GYRE_DOUBLE,
} gyre_type;

// The caller's memory, which must stay valid until the plans that use it are destroyed. It needs no header, and only
// the alignment of one element. The CPU device works on it in place. Two buffers of a plan are either the same
// memory or disjoint.
typedef struct {
    gyre_type type;
    void *elements;
    size_t length; // in elements, at most INT32_MAX
} gyre_buffer;

typedef enum {
    GYRE_ARGUMENT_INTEGER, // for any primitive parameter that can hold it; a boolean is 0 or 1
    GYRE_ARGUMENT_REAL,    // for a float or a double
    GYRE_ARGUMENT_BUFFER,  // for a primitive array (float[]) or a native one (FloatArray) of the same type
} gyre_argument_kind;

typedef struct {
    gyre_argument_kind kind;
    int64_t integer;
    double real;
    gyre_buffer buffer;
} gyre_argument;

static inline gyre_argument gyre_integer(int64_t value) {
    gyre_argument argument = {GYRE_ARGUMENT_INTEGER, value, 0, {GYRE_BYTE, NULL, 0}};
    return argument;
}

static inline gyre_argument gyre_real(double value) {
    gyre_argument argument = {GYRE_ARGUMENT_REAL, 0, value, {GYRE_BYTE, NULL, 0}};
    return argument;
}

static inline gyre_argument gyre_array(gyre_buffer buffer) {
    gyre_argument argument = {GYRE_ARGUMENT_BUFFER, 0, 0, buffer};
    return argument;
}

// The work-items of a task, in up to three dimensions. With every local size 0, Gyre chooses them. It also does,
// with a warning, if they are not positive or do not divide the global ones.
typedef struct {
    int dimensions;
    int64_t global[3], local[3];
} gyre_grid;

// A kernel that is not Java: OpenCL C for the "opencl" back end, PTX for "cuda", or SPIR-V for "spirv" and
// "level-zero". Gyre checks none of its accesses. It takes a plain pointer for each buffer.
typedef struct {
    const void *bytes;
    size_t size;
    const char *entry;      // the kernel's name
    const gyre_type *types; // one for each argument: the type of the scalar, or of the buffer's elements
} gyre_code;

// ---- Plans

typedef struct gyre_plan gyre_plan;

// A buffer that a graph does not name is sent before each execution, and fetched after it if a task writes it.
typedef enum {
    GYRE_SEND_ONCE,   // to the device, before the graph's first execution
    GYRE_SEND_ALWAYS, // to the device, before each execution
    GYRE_FETCH,       // from the device, after each execution
    GYRE_KEEP,        // stays on the device, for gyre_plan_fetch or for a later graph
    GYRE_CONSUME,     // is taken on the device from an earlier graph, which kept it
} gyre_transfer;

// With NULL, the plan runs on the default device.
gyre_plan *gyre_plan_create(gyre_device *target, gyre_error *problem);
// Frees the plan's device memory. NULL is allowed.
void gyre_plan_destroy(gyre_plan *self);

// Starts a graph, which takes the tasks and transfers that follow. Nothing can be added after the first execution.
bool gyre_plan_add_graph(gyre_plan *self, const char *name, gyre_error *problem);
// The arguments stand for the kernel's parameters in order, except that a KernelContext takes none. A kernel with a
// KernelContext needs a grid; for one with @Parallel loops, pass NULL.
bool gyre_plan_add_task(gyre_plan *self, const char *name, const gyre_kernel *kernel, const gyre_argument *arguments,
                        size_t count, const gyre_grid *grid, gyre_error *problem);
// The same for a kernel that is not Java, which always needs a grid.
bool gyre_plan_add_code(gyre_plan *self, const char *name, const gyre_code *code, const gyre_argument *arguments,
                        size_t count, const gyre_grid *grid, gyre_error *problem);
bool gyre_plan_add_transfer(gyre_plan *self, gyre_buffer buffer, gyre_transfer transfer, gyre_error *problem);

// Runs the graph of that name, or with NULL every graph in turn, and waits for it. The first execution compiles.
// After GYRE_ERROR_EXCEPTION the outputs are unspecified, and the plan can be executed again.
bool gyre_plan_execute(gyre_plan *self, const char *graph, gyre_error *problem);
// Copies a buffer from the device now.
bool gyre_plan_fetch(gyre_plan *self, gyre_buffer buffer, gyre_error *problem);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
