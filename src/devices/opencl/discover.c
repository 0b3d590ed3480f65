// Lists the OpenCL devices, and describes each by what it reports.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "codegen/spirv/spirv.h"
#include "devices/opencl/driver.h"
#include "devices/opencl/opencl.h"
#include "devices/platform.h"
#include "devices/settings.h"

enum { MOST_DEVICES = 64, LONGEST_LIST = 16 << 10 };

// Once a query has failed, the later ones do nothing.
typedef struct {
    const opencl_device *device;
    cl_int status;
} inquiry;

static void ask(inquiry *q, cl_device_info what, size_t room, void *answer) {
    if (q->status == CL_SUCCESS) q->status = q->device->cl->GetDeviceInfo(q->device->id, what, room, answer, NULL);
}

// Hosts are little-endian, so one zeroed word takes a number of any width.
static uint64_t ask_number(inquiry *q, cl_device_info what) {
    uint64_t number = 0;
    ask(q, what, sizeof number, &number);
    return number;
}

static uint32_t narrowed(uint64_t number) {
    return number < INT32_MAX ? (uint32_t)number : INT32_MAX;
}

static bool lists(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = strcasestr(words, word); at; at = strcasestr(at + length, word))
        if (at[length] != '_' && !isalnum((unsigned char)at[length])) return true;
    return false;
}

static bool offers(const char *extensions, const char *extension) {
    const char *disabled = device_setting("gyre.opencl.disable");
    return lists(extensions, extension) && !(disabled && lists(disabled, extension));
}

static void describe_features(inquiry *q, opencl_device *self) {
    char extensions[LONGEST_LIST] = "";
    ask(q, CL_DEVICE_EXTENSIONS, sizeof extensions - 1, extensions);
    uint64_t floats = ask_number(q, CL_DEVICE_SINGLE_FP_CONFIG);
    self->portable.features = (portable_features){
        .has_f64 = offers(extensions, "cl_khr_fp64"),
        .rounds_f32_division = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        .has_i64_atomics = offers(extensions, "cl_khr_int64_base_atomics"),
        .has_i64_min_atomics = offers(extensions, "cl_khr_int64_extended_atomics"),
    };
    self->portable.base.target.has_fma = floats & CL_FP_FMA;
    self->portable.keeps_subnormals = floats & CL_FP_DENORM;
    self->takes_register_limit = offers(extensions, "cl_nv_compiler_options");
    if (offers(extensions, "cl_khr_il_program"))
        self->create_with_il = (__typeof__(clCreateProgramWithIL) *)self->cl->GetExtensionFunctionAddressForPlatform(
            self->platform, "clCreateProgramWithILKHR");
    if (!self->create_with_il) self->create_with_il = self->cl->CreateProgramWithIL;
}

static void describe_limits(inquiry *q, portable_device *self) {
    ir_target *target = &self->base.target;
    size_t sides[16] = {0};
    ask(q, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides);
    for (int i = 0; i < 3; i++) {
        target->max_group_sides[i] = narrowed(sides[i]);
        // OpenCL states no limit on the number of groups; this is the lowest known, NVIDIA's.
        target->max_groups[i] = i == 0 ? INT32_MAX : UINT16_MAX;
    }
    target->max_group_size = narrowed(ask_number(q, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    target->compute_units = narrowed(ask_number(q, CL_DEVICE_MAX_COMPUTE_UNITS));
    target->shared_bytes = narrowed(ask_number(q, CL_DEVICE_LOCAL_MEM_SIZE));
    target->last_cache_bytes = ask_number(q, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    self->argument_bytes = narrowed(ask_number(q, CL_DEVICE_MAX_PARAMETER_SIZE));
    self->base.memory_bytes = ask_number(q, CL_DEVICE_GLOBAL_MEM_SIZE);
    self->base.max_allocation_bytes = ask_number(q, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

static device_type type_of(uint64_t bits, const char *platform) {
    if (bits & CL_DEVICE_TYPE_GPU) return DEVICE_GPU;
    if (bits & CL_DEVICE_TYPE_CPU) return DEVICE_CPU;
    return strstr(platform, "FPGA") || strstr(platform, "Xilinx") ? DEVICE_FPGA : DEVICE_ACCELERATOR;
}

static bool describe(opencl_device *self, error *failure) {
    device *base = &self->portable.base;
    char language[LONGEST_LIST] = "", driver[sizeof base->version] = "";
    inquiry q = {self, self->cl->GetPlatformInfo(self->platform, CL_PLATFORM_NAME, sizeof base->platform - 1,
                                                 base->platform, NULL)};
    ask(&q, CL_DEVICE_NAME, sizeof base->name - 1, base->name);
    ask(&q, CL_DEVICE_OPENCL_C_VERSION, sizeof language - 1, language);
    ask(&q, CL_DRIVER_VERSION, sizeof driver - 1, driver);
    (void)snprintf(base->version, sizeof base->version, "%.50s, driver %.60s", language, driver);
    base->methods = &opencl_methods;
    base->backend = opencl_backend.name;
    base->type = type_of(ask_number(&q, CL_DEVICE_TYPE), base->platform);
    self->save_directory = device_setting("gyre.opencl.save");
    self->load_directory = device_setting("gyre.opencl.load");
    describe_features(&q, self);
    describe_limits(&q, &self->portable);
    bool is_usable = ask_number(&q, CL_DEVICE_AVAILABLE) && ask_number(&q, CL_DEVICE_ENDIAN_LITTLE);
    if (!opencl_check(q.status, "clGetDeviceInfo", failure)) return false;
    return is_usable || error_set(failure, ERROR_DEVICE, "%s is switched off or big-endian", base->name);
}

uint32_t opencl_describe_platform(const opencl_driver *driver, cl_platform_id platform, opencl_device *devices,
                                  uint32_t room, error *failure) {
    cl_device_id ids[MOST_DEVICES];
    cl_uint listed = 0;
    platform_signals signals;
    platform_save_signals(&signals);
    cl_int status = driver->cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &listed);
    platform_restore_signals(&signals);
    if (!opencl_check(status, "clGetDeviceIDs", failure)) return 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < listed && i < MOST_DEVICES && count < room; i++) {
        devices[count] = (opencl_device){.cl = &driver->cl, .platform = platform, .id = ids[i]};
        count += describe(&devices[count], failure);
    }
    return count;
}

uint32_t opencl_spirv_version(opencl_device *self) {
    static const char prefix[] = "SPIR-V_1.";
    char versions[LONGEST_LIST] = "";
    inquiry q = {.device = self};
    ask(&q, CL_DEVICE_IL_VERSION, sizeof versions - 1, versions);
    // Intel's FPGA emulator lists versions, and then takes none.
    if (self->portable.base.type == DEVICE_FPGA) return 0;
    if (ask_number(&q, CL_DEVICE_ADDRESS_BITS) != 64 || !self->create_with_il) return 0;
    uint32_t highest = 0;
    for (const char *at = strstr(versions, prefix); at; at = strstr(at + 1, prefix)) {
        uint32_t version = SPIRV_VERSION(1, at[sizeof prefix - 1] & 0xF);
        if (version > highest) highest = version;
    }
    return highest;
}

static bool prepare_for_spirv(opencl_device *self, error *failure) {
    device *base = &self->portable.base;
    uint32_t highest = opencl_spirv_version(self);
    base->backend = spirv_backend.name;
    if (highest) return portable_choose_spirv(&self->portable, highest, failure);
    // A version that the user asked for in vain is the better reason.
    if (failure->kind == ERROR_NONE) error_set(failure, ERROR_DEVICE, "%s takes no SPIR-V", base->name);
    return false;
}

// The order of platforms says nothing, so GPUs go first.
static uint32_t discover(device **found, uint32_t room, bool for_spirv, error *why_none) {
    static const device_type order[] = {DEVICE_GPU, DEVICE_CPU, DEVICE_ACCELERATOR, DEVICE_FPGA};
    why_none->kind = ERROR_NONE;
    const opencl_driver *driver = opencl_driver_get(why_none);
    opencl_device *all = driver ? memory_allocate(MOST_DEVICES * sizeof *all, why_none) : NULL;
    if (!all) return 0;
    uint32_t total = 0, count = 0;
    for (uint32_t i = 0; i < driver->platform_count; i++)
        total += opencl_describe_platform(driver, driver->platforms[i], all + total, MOST_DEVICES - total, why_none);
    for (size_t rank = 0; rank < COUNT_OF(order); rank++) {
        for (opencl_device *each = all; each < all + total && count < room; each++) {
            if (each->portable.base.type != order[rank] || (for_spirv && !prepare_for_spirv(each, why_none))) continue;
            portable_finish_description(&each->portable);
            found[count++] = &each->portable.base;
        }
    }
    if (!count) memory_free(all);
    return count;
}

static uint32_t discover_opencl(device **found, uint32_t room, error *why_none) {
    return discover(found, room, false, why_none);
}

static uint32_t discover_spirv(device **found, uint32_t room, error *why_none) {
    return discover(found, room, true, why_none);
}

const device_backend opencl_backend = {.name = "opencl", .discover = discover_opencl};
const device_backend spirv_backend = {.name = "spirv", .discover = discover_spirv};
