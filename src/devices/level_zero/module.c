// From a SPIR-V module to a kernel of the driver's.
#include "base/memory.h"
#include "devices/level_zero/driver.h"
#include "devices/platform.h"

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
    platform_signals signals;
    platform_save_signals(&signals);
    bool is_built = ZE(self->ze, ModuleCreate, self->context, self->handle, &description, module, &log);
    platform_restore_signals(&signals);
    if (log && !is_built) add_build_log(self, log, failure);
    if (log) self->ze->ModuleBuildLogDestroy(log);
    return is_built;
}

static bool create_kernel(struct level_zero_kernel *kernel, const ir_node *launch, error *failure) {
    char name[PORTABLE_NAME_SIZE];
    portable_name(launch, name);
    ze_kernel_desc_t description = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    return ZE(kernel->ze, KernelCreate, kernel->module, &description, &kernel->handle) &&
           ZE(kernel->ze, KernelSetGroupSize, kernel->handle, (uint32_t)ir_arg(launch, 3)->imm,
              (uint32_t)ir_arg(launch, 4)->imm, (uint32_t)ir_arg(launch, 5)->imm);
}

device_kernel *level_zero_load(device *self, device_code code, const ir_node *launch, error *failure) {
    const level_zero_device *owner = (level_zero_device *)self;
    struct level_zero_kernel *kernel = memory_allocate(sizeof *kernel, failure);
    if (!kernel) return NULL;
    *kernel = (struct level_zero_kernel){.ze = owner->ze, .launching = PTHREAD_MUTEX_INITIALIZER};
    if (signature_create(&kernel->signature, launch, failure) && build(owner, code, &kernel->module, failure) &&
        create_kernel(kernel, launch, failure))
        return (device_kernel *)kernel;
    level_zero_unload(self, (device_kernel *)kernel);
    return NULL;
}

void level_zero_unload(device *self, device_kernel *loaded) {
    (void)self;
    struct level_zero_kernel *kernel = (struct level_zero_kernel *)loaded;
    if (kernel->handle) kernel->ze->KernelDestroy(kernel->handle);
    if (kernel->module) kernel->ze->ModuleDestroy(kernel->module);
    signature_destroy(&kernel->signature);
    memory_free(kernel);
}
