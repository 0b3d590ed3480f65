// What stands for Java's objects where there is no JVM. Classes and kernels last as long as the process, and the rest
// as long as their plan, so nothing counts references.
#pragma once

#include <gyre.h>

#include "api/class_files.h"
#include "frontend/classfile.h"
#include "frontend/host.h"

typedef struct loaded_class loaded_class;
typedef struct class_loader class_loader;

struct host_object {
    loaded_class *type;
    uint64_t bits;       // of a box
    gyre_buffer buffer;  // of a primitive array or a gyre.internal.Storage
    host_object storage; // of a native array
};

struct gyre_kernel {
    struct host_object object;
    loaded_class *owner;
    const java_method *method;
};

struct loaded_class {
    struct host_object object;
    const char *name;
    class_loader *loader;
    class_bytes contents;
    VEC(loaded_class *) parents;
    loaded_class *element; // of an array of objects
    VEC(gyre_kernel) methods;
};

// The JVM's letter for each gyre_type.
#define TYPE_LETTERS "ZBCSIJFD"

static inline uint32_t type_bytes(gyre_type type) {
    return (uint32_t)"\1\1\2\2\4\10\4\10"[type];
}

extern host object_host;
