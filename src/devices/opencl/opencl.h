// Devices that OpenCL drivers offer: `opencl` gives them OpenCL C, and `spirv` gives SPIR-V to those that take it.
#pragma once

#include "devices/device.h"

extern const device_backend opencl_backend, spirv_backend;
