// A task whose kernel the user supplies. It gets a translation with parameters but no body, so that its arrays are
// bound and transferred like any other's.
//
// TornadoVM's convention puts hidden arguments first, and a header in front of each array. Our buffers have no header,
// so such a kernel works on copies that do.
#include <ctype.h>
#include <string.h>

#include "devices/platform.h"
#include "ir/builder.h"
#include "runtime/plan/plan_state.h"

enum { MOST_ARGUMENTS = 128, MOST_HIDDEN = 4, CONTEXT_WORDS = 3 };

struct prebuilt {
    arena *memory;
    translation stand_in;
    device_prebuilt kernel_code;
    uint32_t hidden; // arguments before the user's
    device_code atomics;
    bool has_headers;

    // On the task's present device.
    device_kernel *kernel;
    device_memory *context, *atomics_memory, **with_header;
    device_argument *arguments;
};

static const char ptx_entry[] = ".entry";

static bool is_in_name(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '$';
}

// TornadoVM names a module's only kernel after its task, whatever the entry point is called.
static const char *find_ptx_entry(arena *memory, const char *ptx, const char *wanted) {
    const char *found = NULL;
    uint32_t count = 0;
    for (const char *at = strstr(ptx, ptx_entry); at; at = strstr(at, ptx_entry), count++) {
        for (at += strlen(ptx_entry); isspace((unsigned char)*at);) at++;
        found = at;
        if (strncmp(at, wanted, strlen(wanted)) == 0 && !is_in_name(at[strlen(wanted)])) return at;
    }
    if (count != 1) arena_fail(memory, ERROR_ARGUMENT, "The prebuilt PTX has no kernel named %s", wanted);
    return found;
}

// The driver would read as many arguments as the kernel declares.
static void read_ptx(prebuilt *self, const char *ptx) {
    device_prebuilt *code = &self->kernel_code;
    const char *name = find_ptx_entry(self->memory, ptx, code->entry), *end = name + strcspn(name, "){");
    int length = 0;
    while (is_in_name(name[length])) length++;
    code->entry = arena_format(self->memory, "%.*s", length, name);
    uint32_t declared = 0;
    for (const char *at = strstr(name, ".param"); at && at < end; at = strstr(at + 1, ".param")) declared++;
    if (declared != code->argument_count)
        arena_fail(self->memory, ERROR_ARGUMENT, "The prebuilt kernel %s has %u parameters, but would be given %u",
                   code->entry, declared, code->argument_count);
    if (strstr(ptx, ".version")) return;
    code->code.bytes = arena_format(self->memory, ".version 7.0\n.target sm_70\n.address_size 64\n%s", ptx);
    code->code.size = strlen(code->code.bytes);
}

typedef struct {
    prebuilt *self;
    const task *owner;
    const prebuilt_request *request;
} creation;

static void bind_arguments(const creation *job, ir_type *types) {
    prebuilt *self = job->self;
    ir_function *function = ir_function_create(self->memory, "prebuilt");
    binding *bindings = arena_new(self->memory, binding, job->request->task.argument_count + 1);
    for (uint32_t i = 0; i < job->request->task.argument_count; i++) {
        const prebuilt_argument *argument = &job->request->arguments[i];
        types[i] = ir_add_param(function, argument->type, NULL)->type;
        bindings[i] = (binding){.kind = argument->type == IR_PTR ? BINDING_STORAGE : BINDING_SCALAR,
                                .bits = argument->bits,
                                .object = job->owner->request.arguments[i],
                                .is_written = argument->is_written};
    }
    ir_builder b = ir_build_body(function);
    ir_yield(&b, IR_NONE);
    self->stand_in =
        (translation){.function = function, .bindings = bindings, .takes_context = true, .sees_groups = true};
}

static void create(void *data) {
    const creation *job = data;
    prebuilt *self = job->self;
    const prebuilt_request *request = job->request;
    uint32_t count = request->task.argument_count;
    if (count > MOST_ARGUMENTS)
        arena_fail(self->memory, ERROR_ARGUMENT, "A prebuilt task takes at most %d arguments", MOST_ARGUMENTS);
    char *bytes = arena_allocate(self->memory, request->code.size + sizeof(uint32_t));
    memcpy(bytes, request->code.bytes, request->code.size);
    prebuilt_language language = memcmp(bytes, "\3\2\x23\7", 4) == 0 ? PREBUILT_SPIRV
                                 : strstr(bytes, ptx_entry)          ? PREBUILT_PTX
                                                                     : PREBUILT_OPENCL_C;
    self->has_headers = request->has_tornado_convention;
    self->hidden = !self->has_headers ? 0 : language == PREBUILT_PTX ? 1 : MOST_HIDDEN;
    // The context, then constant memory, local memory and the atomics.
    ir_type *types = arena_new(self->memory, ir_type, MOST_HIDDEN + count);
    memcpy(types, (ir_type[]){IR_PTR, IR_PTR, IR_VOID, IR_PTR}, self->hidden * sizeof *types);
    bind_arguments(job, types + self->hidden);
    self->kernel_code = (device_prebuilt){.language = language,
                                          .code = {bytes, request->code.size},
                                          .entry = arena_format(self->memory, "%s", request->entry),
                                          .types = types,
                                          .argument_count = self->hidden + count};
    if (language == PREBUILT_PTX) read_ptx(self, bytes);
    if (request->atomics.size)
        self->atomics = (device_code){arena_copy(self->memory, request->atomics.bytes, request->atomics.size),
                                      request->atomics.size};
    self->with_header = arena_new(self->memory, device_memory *, count + 1);
    self->arguments = arena_new(self->memory, device_argument, MOST_HIDDEN + count);
}

bool prebuilt_create(task *owner, const prebuilt_request *request, error *failure) {
    prebuilt *self = owner->prebuilt = heap_new(prebuilt, 1, failure);
    if (self) self->memory = arena_create(failure);
    return self && self->memory && arena_try(self->memory, create, &(creation){self, owner, request}, failure);
}

void prebuilt_destroy(prebuilt *self) {
    if (self && self->memory) arena_destroy(self->memory);
    memory_free(self);
}

translation *prebuilt_translation(prebuilt *self) {
    return &self->stand_in;
}

static void free_memory(lane *way, device_memory **memory) {
    lane_release(way, *memory);
    *memory = NULL;
}

static void unload(task *owner) {
    if (!owner->prebuilt->kernel) return;
    lane_wait(owner->lane);
    owner->device->methods->unload(owner->device, owner->prebuilt->kernel);
    owner->prebuilt->kernel = NULL;
}

void prebuilt_leave_device(task *owner) {
    prebuilt *self = owner->prebuilt;
    if (!owner->lane) return;
    unload(owner);
    free_memory(owner->lane, &self->context);
    free_memory(owner->lane, &self->atomics_memory);
    for (uint32_t i = 0; i < owner->request.argument_count; i++) free_memory(owner->lane, &self->with_header[i]);
}

static bool load(task *owner, error *failure) {
    prebuilt *self = owner->prebuilt;
    device *target = owner->device;
    const task_grid *grid = &owner->request.grid;
    if (!target->methods->load_prebuilt)
        return error_set(failure, ERROR_ARGUMENT,
                         "%s runs no prebuilt kernels: move %s to a CUDA, OpenCL or SPIR-V "
                         "device",
                         target->name, owner->name);
    if (!grid->is_given) return error_set(failure, ERROR_ARGUMENT, "The prebuilt task %s needs a grid", owner->name);
    if (memcmp(self->kernel_code.group_size, grid->local, sizeof grid->local) != 0) unload(owner);
    memcpy(self->kernel_code.group_size, grid->local, sizeof grid->local);
    if (!self->kernel) self->kernel = target->methods->load_prebuilt(target, &self->kernel_code, failure);
    return self->kernel != NULL;
}

// Allocates `*memory` unless that is done, and sends `start` to its first bytes.
static bool provide(lane *way, device_memory **memory, uint64_t bytes, device_code start, error *failure) {
    if (!*memory) *memory = lane_allocate(way, bytes, failure);
    return *memory && (!start.size || way->device->methods->upload(way->queue, (device_pointer){*memory, 0},
                                                                   start.bytes, start.size, true, failure));
}

static bool pass_hidden(task *owner, error *failure) {
    prebuilt *self = owner->prebuilt;
    const uint32_t *global = owner->request.grid.global;
    int64_t context[CONTEXT_WORDS] = {global[0], global[1], global[2]};
    if (!provide(owner->lane, &self->context, sizeof context, (device_code){context, sizeof context}, failure) ||
        !provide(owner->lane, &self->atomics_memory, self->atomics.size + sizeof(int32_t), self->atomics, failure))
        return false;
    for (uint32_t i = 0; i < self->hidden; i++)
        self->arguments[i].pointer.memory = i == MOST_HIDDEN - 1 ? self->atomics_memory : self->context;
    return true;
}

static bool copy_elements(const task *owner, uint32_t position, bool is_inward, error *failure) {
    const place *own = &owner->compiled.places[position];
    device_pointer elements = {owner->prebuilt->with_header[position], ARRAY_HEADER_BYTES};
    uint64_t bytes = own->use->array->host.bytes;
    return !bytes || owner->device->methods->copy(owner->lane->queue, is_inward ? elements : own->pointer,
                                                  is_inward ? own->pointer : elements, bytes, failure);
}

static bool pass_argument(task *owner, uint32_t position, error *failure) {
    prebuilt *self = owner->prebuilt;
    const place *own = &owner->compiled.places[position];
    device_argument *argument = &self->arguments[self->hidden + position];
    *argument = (device_argument){self->stand_in.bindings[position].bits, own->pointer};
    if (!own->use || !self->has_headers) return true;
    const host_array *host = &own->use->array->host;
    int32_t header[ARRAY_HEADER_BYTES / sizeof(int32_t)] = {(int32_t)(host->bytes / host->element_bytes)};
    device_memory **memory = &self->with_header[position];
    if (!*memory &&
        !provide(owner->lane, memory, sizeof header + host->bytes, (device_code){header, sizeof header}, failure))
        return false;
    argument->pointer = (device_pointer){*memory, 0};
    return copy_elements(owner, position, true, failure);
}

bool prebuilt_run(task *owner, bool only_compiles, error *failure) {
    prebuilt *self = owner->prebuilt;
    const task_grid *grid = &owner->request.grid;
    if (!load(owner, failure)) return false;
    if (only_compiles || !grid->global[0] || !grid->global[1] || !grid->global[2]) return true;
    owner->lane->is_busy = true;
    if (self->hidden && !pass_hidden(owner, failure)) return false;
    for (uint32_t i = 0; i < owner->request.argument_count; i++)
        if (!pass_argument(owner, i, failure)) return false;
    device_launch launch = {.kernel = self->kernel, .arguments = self->arguments};
    for (int axis = 0; axis < 3; axis++) {
        launch.groups[axis] = grid->global[axis] / grid->local[axis];
        launch.group_size[axis] = grid->local[axis];
    }
    if (plan_logs(owner->graph->plan)) plan_log(owner->graph->plan, "LAUNCH prebuilt task %s", owner->name);
    owner->launches = 1;
    uint64_t start = platform_nanoseconds();
    if (!lane_launch(owner->lane, &launch, failure) ||
        !plan_trace(owner->graph->plan, "launch", owner->name, owner->device, start, 0, failure))
        return false;
    owner->lane->is_busy = true;
    for (uint32_t i = 0; self->has_headers && i < owner->request.argument_count; i++)
        if (self->stand_in.bindings[i].is_written && !copy_elements(owner, i, false, failure)) return false;
    return true;
}
