// The .icd files that name OpenCL drivers.
#pragma once

#include <limits.h>

#include "devices/opencl/driver.h"

typedef struct {
    char file[PATH_MAX];
    char library[PATH_MAX]; // the file's first line; empty if it cannot be read
} opencl_vendor;

typedef void opencl_vendor_visitor(const opencl_vendor *vendor, void *data);

// Visits a directory's .icd files in the order of their names, or `place` itself if it is one. Returns how many.
uint32_t opencl_each_vendor(const char *place, opencl_vendor_visitor *visit, void *data);
// Loads the driver for good, and returns the function that lists its platforms.
__typeof__(clGetPlatformIDs) *opencl_vendor_open(const opencl_vendor *vendor, error *failure);
