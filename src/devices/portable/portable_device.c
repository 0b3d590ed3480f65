// Checks a launch against a device's limits, and sends it through the shared lowering to one of the two emitters.
#include "devices/portable/portable_device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/opencl_c/opencl_c.h"
#include "codegen/spirv/spirv.h"
#include "devices/settings.h"

// Drivers for CPUs keep a whole group's private arrays on one thread's stack, and crash if they do not fit.
enum { CPU_PRIVATE_BYTES = 4 << 20 };

static uint64_t allocated_bytes(const portable_kernel *kernel, ir_op op) {
    uint64_t bytes = 0;
    ir_each_node (allocation, kernel->allocations) bytes += allocation->op == op ? allocation->imm : 0;
    return bytes;
}

static uint64_t argument_bytes(const portable_kernel *kernel) {
    uint64_t bytes = kernel->lock ? sizeof(void *) : 0;
    ir_each_node (argument, kernel->arguments)
        bytes += (uint64_t)ir_scalar_bytes(argument->type) * (argument->type == IR_PTR ? 2 : 1);
    return bytes;
}

static void check_limits(const portable_device *self, arena *memory, const ir_node *launch,
                         const portable_kernel *kernel) {
    const ir_target *target = &self->base.target;
    const uint32_t *size = kernel->group_size;
    uint64_t items = (uint64_t)size[0] * size[1] * size[2];
    const struct {
        uint64_t needed, limit;
        const char *what;
    } limits[] = {
        {items, target->max_group_size, "work-items in a work-group"},
        {size[0], target->max_group_sides[0], "work-items along a work-group's x"},
        {size[1], target->max_group_sides[1], "work-items along a work-group's y"},
        {size[2], target->max_group_sides[2], "work-items along a work-group's z"},
        {allocated_bytes(kernel, IR_SHARED), target->shared_bytes, "bytes of local memory"},
        {items * allocated_bytes(kernel, IR_PRIVATE), self->base.type == DEVICE_CPU ? CPU_PRIVATE_BYTES : UINT64_MAX,
         "bytes of private arrays in a work-group"},
        {argument_bytes(kernel), self->argument_bytes, "bytes of arguments"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].needed > limits[i].limit)
            arena_fail(memory, ERROR_REFUSED, "the kernel needs %" PRIu64 " %s, and the limit of %s is %" PRIu64 "%s",
                       limits[i].needed, limits[i].what, self->base.name, limits[i].limit,
                       ir_site_trace(memory, launch->site));
}

device_code portable_generate(device *self, arena *memory, const ir_node *launch, device_code_form form) {
    const portable_device *portable = (const portable_device *)self;
    portable_kernel kernel = portable_lower(memory, launch, &portable->features);
    check_limits(portable, memory, launch, &kernel);
    const char *source = NULL;
    if (portable->spirv_version) {
        spirv_module module = spirv_write(memory, &kernel, portable->spirv_version);
        if (form == CODE_LOADABLE) return (device_code){module.words, module.count * sizeof(uint32_t)};
        source = spirv_listing(memory, module);
    } else {
        source = opencl_c_write(memory, &kernel, self->type == DEVICE_FPGA);
    }
    return (device_code){source, strlen(source)};
}

// 0 unless the text is a version from 1.0 to 1.6.
static uint32_t parse_version(const char *wanted) {
    static const char blanks[] = " \t\r\n";
    wanted += strspn(wanted, blanks);
    if (strncmp(wanted, "1.", 2) != 0 || wanted[2] < '0' || wanted[2] > '6') return 0;
    return wanted[3 + strspn(wanted + 3, blanks)] ? 0 : SPIRV_VERSION(1, wanted[2] - '0');
}

bool portable_choose_spirv(portable_device *self, uint32_t highest, error *failure) {
    // Later versions have nothing that we use, and drivers have had the least practice with them.
    const uint32_t usual = SPIRV_VERSION(1, 2);
    const char *wanted = device_setting("tornado.spirv.version");
    self->spirv_version = highest < usual ? highest : usual;
    if (!wanted) return true;
    self->spirv_version = parse_version(wanted);
    if (!self->spirv_version)
        return error_set(failure, ERROR_ARGUMENT, "tornado.spirv.version is \"%s\", but must be from 1.0 to 1.6",
                         wanted);
    if (self->spirv_version > highest)
        return error_set(failure, ERROR_DEVICE, "tornado.spirv.version is %s, but %s takes SPIR-V up to 1.%u", wanted,
                         self->base.name, SPIRV_MINOR(highest));
    return true;
}

device *portable_offline_device(arena *memory, bool takes_spirv) {
    static const device_methods methods = {.generate = portable_generate};
    portable_device *model = arena_new(memory, portable_device, 1);
    model->base = (device){.methods = &methods, .type = DEVICE_GPU, .name = "the model GPU"};
    model->base.target = (ir_target){.runs_grids = true,
                                     .has_fma = true,
                                     .has_f64 = true,
                                     .compute_units = 32,
                                     .last_cache_bytes = 4 << 20,
                                     .max_group_size = 256,
                                     .max_group_sides = {256, 256, 256},
                                     .shared_bytes = 32 << 10,
                                     .max_groups = {INT32_MAX, UINT16_MAX, UINT16_MAX}};
    model->features = (portable_features){
        .has_f64 = true, .rounds_f32_division = true, .has_i64_atomics = true, .has_i64_min_atomics = true};
    model->argument_bytes = 1024;
    error failure;
    if (takes_spirv && !portable_choose_spirv(model, SPIRV_VERSION(1, 6), &failure))
        arena_fail(memory, failure.kind, "%s", failure.message);
    return &model->base;
}

void portable_finish_description(portable_device *self) {
    const portable_features *features = &self->features;
    device *base = &self->base;
    pthread_mutex_init(&self->opening, NULL);
    base->target.runs_grids = true;
    base->target.has_f64 = features->has_f64;
    (void)snprintf(base->code_key, sizeof base->code_key, "%s %.200s %s %x %d%d%d%d%d %u %u", base->backend, base->name,
                   base->version, self->spirv_version, base->type, features->has_f64, features->rounds_f32_division,
                   features->has_i64_atomics, features->has_i64_min_atomics, base->target.max_group_size,
                   base->target.shared_bytes);
}

static bool create_lock(portable_device *self, error *failure) {
    const device_methods *methods = self->base.methods;
    const int32_t unlocked = 0;
    device_pointer lock = {.memory = methods->allocate(&self->base, sizeof unlocked, failure)};
    if (!lock.memory) return false;
    device_queue *queue = methods->create_queue(&self->base, failure);
    if (queue && methods->upload(queue, lock, &unlocked, sizeof unlocked, true, failure)) self->lock = lock.memory;
    if (queue) methods->destroy_queue(queue);
    if (!self->lock) methods->release(&self->base, lock.memory);
    return self->lock != NULL;
}

bool portable_open(portable_device *self, bool (*create_context)(device *, error *), error *failure) {
    pthread_mutex_lock(&self->opening);
    bool is_open = create_context(&self->base, failure) &&
                   (self->features.has_i64_atomics || self->lock || create_lock(self, failure));
    pthread_mutex_unlock(&self->opening);
    return is_open;
}

void portable_add_build_log(const portable_device *self, const char *log, error *failure) {
    size_t used = strlen(failure->message);
    (void)snprintf(failure->message + used, sizeof failure->message - used, " on %s:\n%s", self->base.name, log);
}

static bool set_prebuilt_arguments(const device_signature *signature, const device_argument *arguments,
                                   argument_setter *set, void *kernel, error *failure) {
    for (uint32_t i = 0; i < signature->count; i++) {
        ir_type type = signature->types[i];
        const void *value = type == IR_PTR ? (const void *)&arguments[i].pointer.memory : &arguments[i].bits;
        if (arguments[i].pointer.offset)
            return error_set(failure, ERROR_ARGUMENT,
                             "A prebuilt kernel cannot take an array that is mapped at an offset");
        if (!(type == IR_VOID ? set(kernel, i, sizeof(uint64_t), NULL, failure)
                              : set(kernel, i, ir_scalar_bytes(type), value, failure)))
            return false;
    }
    return true;
}

bool portable_set_arguments(const portable_device *self, const device_signature *signature,
                            const device_argument *arguments, argument_setter *set, void *kernel, error *failure) {
    if (signature->is_prebuilt) return set_prebuilt_arguments(signature, arguments, set, kernel, failure);
    uint32_t position = 0;
    for (uint32_t i = 0; i < signature->count; i++) {
        bool is_buffer = signature->types[i] == IR_PTR;
        const device_pointer *pointer = &arguments[i].pointer;
        if (is_buffer && !set(kernel, position++, sizeof(void *), (const void *)&pointer->memory, failure))
            return false;
        // Hosts are little-endian, so a narrow scalar is the start of its bits.
        const uint64_t *bits = is_buffer ? &pointer->offset : &arguments[i].bits;
        if (!set(kernel, position++, ir_scalar_bytes(signature->types[i]), bits, failure)) return false;
    }
    return !self->lock || set(kernel, position, sizeof(void *), (const void *)&self->lock, failure);
}
