// The part of describing a device that is the same under OpenCL and Level Zero.
#include <stdio.h>
#include <string.h>

#include "codegen/spirv/spirv.h"
#include "devices/limits.h"
#include "devices/portable/portable_device.h"
#include "devices/settings.h"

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
    self->highest_spirv_version = highest;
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

bool portable_check_description(const portable_device *self, error *failure) {
    const ir_target *target = &self->base.target;
    bool has_room = target->max_group_size != 0;
    for (int axis = 0; axis < 3; axis++) has_room &= target->max_group_sides[axis] && target->max_groups[axis];
    return has_room || error_set(failure, ERROR_DEVICE, "%s reports no room for a work-group", self->base.name);
}

void portable_finish_description(portable_device *self) {
    const portable_features *features = &self->features;
    device *base = &self->base;
    pthread_mutex_init(&self->opening, NULL);
    base->target.runs_grids = true;
    base->target.is_gpu = base->type == DEVICE_GPU;
    if (!base->target.compute_units) base->target.compute_units = 1;
    // No driver says how many work-items a compute unit holds. On NVIDIA's and AMD's it is about two of the largest
    // groups.
    uint64_t resident = (uint64_t)2 * base->target.compute_units * base->target.max_group_size;
    if (base->type == DEVICE_GPU) base->target.private_bytes = device_private_bytes(base, resident);
    base->target.has_f64 = features->has_f64;
    (void)snprintf(base->code_key, sizeof base->code_key, "%s %.200s %s %x %d%d%d%d%d %u %u", base->backend, base->name,
                   base->version, self->spirv_version, base->type, features->has_f64, features->rounds_f32_division,
                   features->has_i64_atomics, features->has_i64_min_atomics, base->target.max_group_size,
                   base->target.shared_bytes);
}
