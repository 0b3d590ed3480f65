// Lists NVIDIA's GPUs. It makes no context, which would take hundreds of milliseconds for each.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "devices/cuda/driver.h"
#include "devices/limits.h"
#include "ir/units.h"

enum { MOST_GPUS = 32, OLDEST_SM = 50, EARLY_START_DRIVER = 12030, PTX_8_4_DRIVER = 12040 };
enum { LAST_ATTRIBUTE = CU_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN };

// The driver compiles PTX for any GPU at least as new as the one that it names.
static uint32_t newest_known_sm(uint32_t sm) {
    static const uint32_t known[] = {90, 89, 86, 80, 75, 70, 61, 60, 52};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i] <= sm) return known[i];
    return OLDEST_SM;
}

static uint32_t sm_of(const int *attributes) {
    return (uint32_t)((10 * attributes[CU_DEVICE_CAPABILITY_MAJOR]) + attributes[CU_DEVICE_CAPABILITY_MINOR]);
}

// The 8-bit floats and Hopper's mixed bytes need PTX 8.4, which an older driver does not compile. Later GPUs lack the
// units of a group, and most have slow ones for doubles.
static uint64_t matrix_units(uint32_t sm, int driver_version) {
    uint64_t units = 0;
    for (uint32_t i = 0; i < IR_UNIT_COUNT && sm >= 80; i++) {
        const ir_unit *unit = &ir_units[i];
        bool is_there = unit->kind == IR_WARP_UNIT;
        if (unit->kind == IR_GROUP_UNIT) is_there = sm == 90 && driver_version >= PTX_8_4_DRIVER;
        if (i == IR_WARP_E4M3 || i == IR_WARP_E5M2) is_there = sm >= 89 && driver_version >= PTX_8_4_DRIVER;
        if (i == IR_WARP_SMALL_DOUBLE) is_there = sm == 80 || sm == 100;
        if (i == IR_WARP_DOUBLE) is_there = sm == 90;
        units |= (uint64_t)is_there << i;
    }
    return units;
}

// GYRE_GPU limits the code to the features of another NVIDIA GPU. A real GPU can stand in only for an older one.
static bool stand_in(int *attributes, uint32_t newest, error *failure) {
    static const struct {
        const char *name;
        int sm, shared_kib;
    } models[] = {{"sm_75", 75, 64},  {"sm_80", 80, 163},   {"sm_86", 86, 99},  {"sm_89", 89, 99},
                  {"sm_90", 90, 227}, {"sm_100", 100, 227}, {"sm_120", 120, 99}};
    const char *name = getenv("GYRE_GPU");
    for (size_t i = 0; name && i < COUNT_OF(models) && (uint32_t)models[i].sm <= newest; i++) {
        if (strcasecmp(name, models[i].name) != 0) continue;
        int *shared_bytes = &attributes[CU_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN];
        if (*shared_bytes > models[i].shared_kib << 10) *shared_bytes = models[i].shared_kib << 10;
        attributes[CU_DEVICE_CAPABILITY_MAJOR] = models[i].sm / 10;
        attributes[CU_DEVICE_CAPABILITY_MINOR] = models[i].sm % 10;
        return true;
    }
    return !name || !*name ||
           error_set(failure, ERROR_ARGUMENT,
                     "GYRE_GPU is '%s'; it must be one of sm_75, sm_80, sm_86, sm_89, sm_90, sm_100 and sm_120, and no "
                     "newer than the GPU",
                     name);
}

static void describe(cuda_device *gpu, const int *attributes, int driver_version) {
    device *base = &gpu->base;
    uint32_t sm = sm_of(attributes);
    gpu->machine = (llvm_machine){
        .architecture = LLVM_NVPTX, .features = "+ptx63", .converts_halves = true, .sm = newest_known_sm(sm)};
    (void)snprintf(gpu->machine.cpu, sizeof gpu->machine.cpu, "sm_%u", gpu->machine.sm);
    (void)snprintf(base->code_key, sizeof base->code_key, "cuda %s", gpu->machine.cpu);
    (void)snprintf(base->platform, sizeof base->platform, "NVIDIA CUDA");
    base->methods = &cuda_methods;
    base->backend = "cuda";
    base->type = DEVICE_GPU;
    base->target = (ir_target){
        .runs_grids = true,
        .is_gpu = true,
        .has_fma = true,
        .has_f64 = true,
        .compute_units = (uint32_t)attributes[CU_DEVICE_MULTIPROCESSOR_COUNT],
        .last_cache_bytes = (uint32_t)attributes[CU_DEVICE_L2_CACHE_SIZE],
        .max_group_size = (uint32_t)attributes[CU_DEVICE_MAX_THREADS_PER_BLOCK],
        .shared_bytes = (uint32_t)attributes[CU_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN],
        .has_simd_read = true,
        .starts_groups_in_order = true,
        .matrix_units = matrix_units(sm, driver_version),
        .unit_rate = sm == 80                        ? 1024
                     : sm / 10 == 9 || sm / 10 == 10 ? 2048
                                                     : 256,
        .copies_in_background = gpu->machine.sm >= 80,
        .starts_early = gpu->machine.sm >= 90 && driver_version >= EARLY_START_DRIVER &&
                        (!gpu->driver || gpu->driver->cuGraphAddDependencies),
        .leaving_releases_barrier = gpu->machine.sm >= 70,
    };
    for (int axis = 0; axis < 3; axis++) {
        base->target.max_group_sides[axis] = (uint32_t)attributes[CU_DEVICE_MAX_BLOCK_DIM_X + axis];
        base->target.max_groups[axis] = (uint32_t)attributes[CU_DEVICE_MAX_GRID_DIM_X + axis];
    }
}

// An H100's attributes. Discovery asks each GPU for those that are set here.
static const int model_attributes[LAST_ATTRIBUTE + 1] = {
    [CU_DEVICE_MAX_THREADS_PER_BLOCK] = 1024, [CU_DEVICE_MAX_BLOCK_DIM_X] = 1024,
    [CU_DEVICE_MAX_BLOCK_DIM_X + 1] = 1024,   [CU_DEVICE_MAX_BLOCK_DIM_X + 2] = 64,
    [CU_DEVICE_MAX_GRID_DIM_X] = INT32_MAX,   [CU_DEVICE_MAX_GRID_DIM_X + 1] = 65535,
    [CU_DEVICE_MAX_GRID_DIM_X + 2] = 65535,   [CU_DEVICE_MULTIPROCESSOR_COUNT] = 132,
    [CU_DEVICE_L2_CACHE_SIZE] = 50 << 20,     [CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
    [CU_DEVICE_CAPABILITY_MAJOR] = 9,         [CU_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 << 10,
};

static bool examine(cuda_device *gpu, int position, error *failure) {
    int attributes[LAST_ATTRIBUTE + 1] = {0}, version = 0;
    size_t memory_bytes = 0;
    device *base = &gpu->base;
    if (!CUDA_ASK(gpu, failure, cuDeviceGet, &gpu->ordinal, position) ||
        !CUDA_ASK(gpu, failure, cuDeviceGetName, base->name, sizeof base->name - 1, gpu->ordinal) ||
        !CUDA_ASK(gpu, failure, cuDeviceTotalMem, &memory_bytes, gpu->ordinal) ||
        !CUDA_ASK(gpu, failure, cuDriverGetVersion, &version))
        return false;
    for (int i = 0; i <= LAST_ATTRIBUTE; i++) {
        bool is_needed = model_attributes[i] || i == CU_DEVICE_CAPABILITY_MINOR || i == CU_DEVICE_COMPUTE_MODE ||
                         i == CU_DEVICE_KERNEL_EXEC_TIMEOUT;
        if (is_needed && !CUDA_ASK(gpu, failure, cuDeviceGetAttribute, &attributes[i], i, gpu->ordinal)) return false;
    }
    if (!stand_in(attributes, sm_of(attributes), failure)) return false;
    uint32_t sm = sm_of(attributes);
    if (sm < OLDEST_SM)
        return error_set(failure, ERROR_DEVICE, "%s is sm_%u; Gyre needs sm_%d or later", base->name, sm, OLDEST_SM);
    if (attributes[CU_DEVICE_COMPUTE_MODE] == CU_COMPUTE_MODE_PROHIBITED)
        return error_set(failure, ERROR_DEVICE, "the compute mode of %s is Prohibited: see nvidia-smi -c", base->name);
    describe(gpu, attributes, version);
    base->ordinal = (uint32_t)position;
    base->has_watchdog = attributes[CU_DEVICE_KERNEL_EXEC_TIMEOUT];
    base->memory_bytes = base->max_allocation_bytes = memory_bytes;
    base->target.private_bytes = device_private_bytes(
        base, (uint64_t)base->target.compute_units * (uint32_t)attributes[CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR]);
    (void)snprintf(base->version, sizeof base->version, "CUDA %d.%d, sm_%u", version / 1000, version % 1000 / 10, sm);
    return pthread_mutex_init(&gpu->staging.lock, NULL) == 0;
}

static uint32_t discover(device **found, uint32_t room, error *why_none) {
    static cuda_driver driver;
    static cuda_device gpus[MOST_GPUS];
    int present = 0;
    if (!cuda_load_driver(&driver, why_none) || !cuda_check(&driver, driver.cuInit(0), "cuInit", why_none) ||
        !cuda_check(&driver, driver.cuDeviceGetCount(&present), "cuDeviceGetCount", why_none))
        return 0;
    error_set(why_none, ERROR_DEVICE, "NVIDIA's driver finds no GPU");
    uint32_t count = 0;
    for (int i = 0; i < present && i < MOST_GPUS && count < room; i++) {
        gpus[i].driver = &driver;
        if (examine(&gpus[i], i, why_none)) found[count++] = &gpus[i].base;
    }
    return count;
}

const device_backend cuda_backend = {"cuda", discover};

static cuda_device offline;
static error offline_failure;

static void describe_offline(void) {
    int attributes[LAST_ATTRIBUTE + 1];
    memcpy(attributes, model_attributes, sizeof attributes);
    if (!stand_in(attributes, UINT32_MAX, &offline_failure)) return;
    describe(&offline, attributes, PTX_8_4_DRIVER);
    (void)snprintf(offline.base.name, sizeof offline.base.name, "NVIDIA sm_%u (code only)", sm_of(attributes));
}

device *cuda_offline_device(error *failure) {
    static pthread_once_t described = PTHREAD_ONCE_INIT;
    pthread_once(&described, describe_offline);
    if (offline.base.methods) return &offline.base;
    *failure = offline_failure;
    return NULL;
}
