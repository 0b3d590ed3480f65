// The OpenCL drivers of this machine: the loader's, then those that `make drivers` put in this checkout.
#pragma once

#include <limits.h>

#include "devices/opencl/driver.h"
#include "devices/trial/trial.h"

enum { OPENCL_MOST_VENDORS = TRIAL_MOST_STEPS - 1 }; // the loader is a step too

typedef struct {
    char file[PATH_MAX];          // an .icd file, or the environment variable that names the library
    char library[PATH_MAX];       // the file's first line
    char fault[TRIAL_FAULT_SIZE]; // why it must not be loaded; usually empty
} opencl_vendor;

typedef struct {
    bool has_loader;                      // without one, nothing was looked for
    char loaders_fault[TRIAL_FAULT_SIZE]; // usually empty
    opencl_vendor vendors[OPENCL_MOST_VENDORS];
    uint32_t vendor_count;
    opencl_platforms platforms;
    error problem; // why a driver was left out, or why there is no platform; otherwise ERROR_NONE
} opencl_installation;

// Starts the drivers on the first call.
const opencl_installation *opencl_installed(void);
