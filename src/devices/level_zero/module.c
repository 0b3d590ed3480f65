// From a SPIR-V module to a kernel of the driver's.
#include "base/memory.h"
#include "devices/level_zero/driver.h"

static void add_build_log(const level_zero_device *self, ze_module_build_log_handle_t log, error *failure) {
    size_t size = 0;
    error ignored;
    if (self->ze->ModuleBuildLogGetString(log, &size, NULL) != ZE_RESULT_SUCCESS) return;
    char *text = memory_allocate(size + 1, &ignored);
    if (text && self->ze->ModuleBuildLogGetString(log, &size, text) == ZE_RESULT_SUCCESS)
        portable_add_build_log(&self->portable, text, failure);
    memory_free(text);
}

static bool build(const level_zero_device *self, device_code code, ze_module_handle_t *module, error *failure) {
    static const char *const flags[2][2] = {
        {"", "-ze-opt-greater-than-4GB-buffer-required"},
        {"-ze-fp32-correctly-rounded-divide-sqrt",
         "-ze-fp32-correctly-rounded-divide-sqrt -ze-opt-greater-than-4GB-buffer-required"}};
    ze_module_desc_t description = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
        .format = ZE_MODULE_FORMAT_IL_SPIRV,
        .inputSize = code.size,
        .pInputModule = code.bytes,
        .pBuildFlags =
            flags[self->portable.features.rounds_f32_division][self->portable.base.max_allocation_bytes > UINT32_MAX],
    };
    ze_module_build_log_handle_t log = NULL;
    bool is_built = ZE(self->ze, ModuleCreate, self->context, self->handle, &description, module, &log);
    if (log && !is_built) add_build_log(self, log, failure);
    if (log) self->ze->ModuleBuildLogDestroy(log);
    return is_built;
}

// Unlike OpenCL, Level Zero would launch a kernel whose last arguments were never set.
static bool check_arguments(const level_zero_device *self, const portable_source *source, ze_kernel_handle_t kernel,
                            error *failure) {
    ze_kernel_properties_t about = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    return ZE(self->ze, KernelGetProperties, kernel, &about) &&
           (about.numKernelArgs == source->argument_count ||
            error_set(failure, ERROR_ARGUMENT, "The prebuilt kernel %s has %u parameters, but would be given %u",
                      source->name, about.numKernelArgs, source->argument_count));
}

bool level_zero_build(device *base, const portable_source *source, portable_handles *made, error *failure) {
    const level_zero_device *self = (level_zero_device *)base;
    ze_module_handle_t module = NULL;
    if (!build(self, source->code, &module, failure)) return false;
    made->module = module;
    ze_kernel_desc_t description = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = source->name};
    ze_kernel_handle_t kernel = NULL;
    if (!ZE(self->ze, KernelCreate, module, &description, &kernel)) return false;
    made->kernel = kernel;
    const uint32_t *size = source->group_size;
    return (source->launch || check_arguments(self, source, kernel, failure)) &&
           ZE(self->ze, KernelSetGroupSize, kernel, size[0], size[1], size[2]);
}

void level_zero_destroy(device *base, portable_handles handles) {
    const level_zero_functions *ze = ((level_zero_device *)base)->ze;
    if (handles.kernel) ze->KernelDestroy(handles.kernel);
    if (handles.module) ze->ModuleDestroy(handles.module);
}
