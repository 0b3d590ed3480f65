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

// Takes over the signature.
static device_kernel *load(device *self, device_signature signature, device_code code, const char *name,
                           const uint32_t *group_size, error *failure) {
    const level_zero_device *owner = (level_zero_device *)self;
    struct level_zero_kernel *kernel = memory_allocate(sizeof *kernel, failure);
    if (!kernel) {
        signature_destroy(&signature);
        return NULL;
    }
    *kernel =
        (struct level_zero_kernel){.ze = owner->ze, .signature = signature, .launching = PTHREAD_MUTEX_INITIALIZER};
    ze_kernel_desc_t description = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    if (build(owner, code, &kernel->module, failure) &&
        ZE(kernel->ze, KernelCreate, kernel->module, &description, &kernel->handle) &&
        ZE(kernel->ze, KernelSetGroupSize, kernel->handle, group_size[0], group_size[1], group_size[2]))
        return (device_kernel *)kernel;
    level_zero_unload(self, (device_kernel *)kernel);
    return NULL;
}

device_kernel *level_zero_load(device *self, device_code code, const ir_node *launch, error *failure) {
    char name[PORTABLE_NAME_SIZE];
    portable_name(launch, name);
    uint32_t group_size[3];
    for (uint32_t axis = 0; axis < 3; axis++) group_size[axis] = (uint32_t)ir_arg(launch, 3 + axis)->imm;
    device_signature signature;
    return signature_create(&signature, launch, failure) ? load(self, signature, code, name, group_size, failure)
                                                         : NULL;
}

device_kernel *level_zero_load_prebuilt(device *self, const device_prebuilt *kernel, error *failure) {
    device_signature signature;
    if (!signature_of_prebuilt(&signature, kernel, self, PREBUILT_SPIRV, failure)) return NULL;
    return load(self, signature, kernel->code, kernel->entry, kernel->group_size, failure);
}

void level_zero_unload(device *self, device_kernel *loaded) {
    (void)self;
    struct level_zero_kernel *kernel = (struct level_zero_kernel *)loaded;
    if (kernel->handle) kernel->ze->KernelDestroy(kernel->handle);
    if (kernel->module) kernel->ze->ModuleDestroy(kernel->module);
    signature_destroy(&kernel->signature);
    memory_free(kernel);
}
