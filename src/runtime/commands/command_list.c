#include "runtime/commands/command_list.h"

#include "runtime/heap.h"

enum {
    STEADY_RUNS = 3,
    MOST_COMMANDS = 1 << 16,
    MOST_SEGMENTS = 1024,
    LONGEST_SEGMENT = 1024,
    // A long list starts with a few short segments, so that the device works while the host goes on. Where many
    // launches are patched, the rest are short too.
    LONG_LIST = 32,
    MANY_PATCHES = 16,
    FIRST_SEGMENT = 12,
    MOST_DOUBLINGS = 2,
};

typedef struct {
    program *owner;
    uint32_t argument_count;
    bool is_patched;
} command;

typedef struct {
    VEC(command) commands;
    VEC(device_launch) launches; // one for each command, with arguments of its own
    device_replay *replay;
    uint32_t runs; // with these kernels
} segment;

struct command_list {
    queue *queue;
    device *device;
    VEC(segment) segments;
    uint32_t at, next; // the segment being written, and the place in it
    uint32_t command_count;
    bool replays_singles, is_long, has_many_patches;
};

command_list *command_list_create(queue *home, error *failure) {
    command_list *self = heap_new(command_list, 1, failure);
    if (self) *self = (command_list){.queue = home, .device = queue_device(home)};
    return self;
}

static void forget_replay(const command_list *self, segment *part) {
    if (part->replay) self->device->methods->destroy_replay(self->device, part->replay);
    part->replay = NULL;
    part->runs = 0;
}

static void cut(command_list *self, segment *part, uint32_t count) {
    forget_replay(self, part);
    for (; part->commands.count > count; self->command_count--) {
        program_release(part->commands.at[--part->commands.count].owner);
        memory_free((void *)part->launches.at[--part->launches.count].arguments);
    }
}

void command_list_destroy(command_list *self) {
    if (!self) return;
    vec_each (each, &self->segments) {
        cut(self, each, 0);
        memory_free(each->commands.at);
        memory_free(each->launches.at);
    }
    memory_free(self->segments.at);
    memory_free(self);
}

void command_list_rewind(command_list *self, bool replays_singles) {
    self->at = self->next = 0;
    self->replays_singles = replays_singles;
    self->is_long |= self->command_count > LONG_LIST || self->has_many_patches;
}

static bool patch_replay(command_list *self, segment *part, error *failure) {
    uint32_t patches = 0;
    for (uint32_t i = 0; i < part->commands.count; i++) {
        if (!part->commands.at[i].is_patched) continue;
        if (!self->device->methods->patch_replay(self->device, part->replay, i, &part->launches.at[i], failure))
            return false;
        part->commands.at[i].is_patched = false;
        patches++;
    }
    self->has_many_patches |= patches > MANY_PATCHES;
    return true;
}

static bool submit(void *data, device_queue *to, error *failure) {
    command_list *self = data;
    const device_methods *methods = self->device->methods;
    segment *part = &self->segments.at[self->at++];
    if (self->next < part->commands.count) cut(self, part, self->next);
    self->next = 0;
    if (!part->replay && ++part->runs >= STEADY_RUNS && (part->commands.count > 1 || self->replays_singles)) {
        part->runs = 0;
        part->replay = methods->create_replay(self->device, part->launches.at, part->launches.count, failure);
        if (!part->replay) return false;
        vec_each (each, &part->commands) each->is_patched = false;
    }
    if (part->replay) return patch_replay(self, part, failure) && methods->replay(to, part->replay, failure);
    vec_each (each, &part->launches)
        if (!methods->launch(to, each, failure)) return false;
    return true;
}

static bool append(command_list *self, segment *part, program *owner, const device_launch *launch, uint32_t count,
                   error *failure) {
    cut(self, part, self->next);
    if (!heap_reserve(&part->commands, self->next + 1, failure) ||
        !heap_reserve(&part->launches, self->next + 1, failure))
        return false;
    device_argument *arguments = heap_new(device_argument, count + 1, failure);
    if (!arguments) return false;
    part->commands.at[part->commands.count++] = (command){program_retain(owner), count, true};
    part->launches.at[part->launches.count++] = (device_launch){.kernel = launch->kernel, .arguments = arguments};
    self->command_count++;
    return true;
}

static void patch(command *kept, device_launch *old, const device_launch *launch) {
    size_t bytes = kept->argument_count * sizeof *launch->arguments;
    if (memcmp(old->groups, launch->groups, sizeof old->groups) == 0 &&
        memcmp(old->group_size, launch->group_size, sizeof old->group_size) == 0 &&
        memcmp(old->arguments, launch->arguments, bytes) == 0)
        return;
    memcpy(old->groups, launch->groups, sizeof old->groups);
    memcpy(old->group_size, launch->group_size, sizeof old->group_size);
    memcpy((void *)old->arguments, launch->arguments, bytes);
    kept->is_patched = true;
}

static bool launch_now(const command_list *self, const device_launch *launch, error *failure) {
    device_queue *to = queue_enter(self->queue, failure);
    return to && self->device->methods->launch(to, launch, failure);
}

static uint32_t longest_segment(const command_list *self) {
    if (self->at > MOST_DOUBLINGS) return self->has_many_patches ? FIRST_SEGMENT << MOST_DOUBLINGS : LONGEST_SEGMENT;
    return self->is_long ? FIRST_SEGMENT << self->at : LONGEST_SEGMENT;
}

bool command_list_add(command_list *self, program *owner, const device_launch *launch, uint32_t argument_count,
                      error *failure) {
    if (self->at == MOST_SEGMENTS) return launch_now(self, launch, failure);
    if (self->at == self->segments.count && !heap_push(&self->segments, (segment){0}, failure)) return false;
    segment *part = &self->segments.at[self->at];
    if (self->next == part->commands.count || part->launches.at[self->next].kernel != launch->kernel) {
        if (self->command_count == MOST_COMMANDS) return launch_now(self, launch, failure);
        if (!append(self, part, owner, launch, argument_count, failure)) return false;
    }
    patch(&part->commands.at[self->next], &part->launches.at[self->next], launch);
    queue_defer(self->queue, submit, self);
    return ++self->next < longest_segment(self) || queue_submit(self->queue, failure);
}
