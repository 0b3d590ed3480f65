// Rules of the drivers that no plan of the sweep comes up against.
#include <string.h>

#include "api/process.h"
#include "faults.h"
#include "ir/units.h"
#include "runtime/memory/queue.h"
#include "scenarios.h"

static void too_many_groups_name_the_limit(rig which) {
    gyre_error problem = {0};
    const gyre_code code = rig_code(which);
    const gyre_argument array = gyre_array((gyre_buffer){GYRE_FLOAT, (float[1]){0}, 1});
    gyre_plan *tall = gyre_plan_create(rig_device(which, &problem), &problem);
    bool has_run = gyre_plan_add_graph(tall, "graph", &problem) &&
                   gyre_plan_add_code(tall, "add", &code, (gyre_argument[]){array, array, array}, 3,
                                      &(gyre_grid){2, {1, 65536}, {1, 1}}, &problem) &&
                   gyre_plan_execute(tall, NULL, &problem);
    expect(!has_run && strstr(problem.message, "65536 work-groups along y"), "no limit: %s", problem.message);
    gyre_plan_destroy(tall);
}

// The stand-in ends the process over a direct copy that is partly locked.
static void cuda_keeps_its_drivers_rules(void) {
    static _Alignas(4096) char pages[2 * 4096];
    error failure = {0};
    device *gpu = (device *)rig_device(ON_CUDA, NULL);
    const device_methods *methods = gpu->methods;
    expect(strcmp(gpu->name, "Stand-in 1") == 0, "a prohibited GPU was listed");
    expect((gpu->target.matrix_units >> IR_WARP_HALF & 1) && !(gpu->target.matrix_units >> IR_WARP_E4M3 & 1),
           "FP8 was offered on a driver that is too old for it");
    device_queue *handle = methods->open(gpu, &failure) ? methods->create_queue(gpu, &failure) : NULL;
    device_pointer to = {methods->allocate(gpu, sizeof pages, &failure), 0};
    expect(handle && to.memory && methods->lock_pages(gpu, pages, 5000) &&
               methods->upload(handle, to, pages + 6000, 8, false, &failure) &&
               methods->upload(handle, to, pages, sizeof pages, false, &failure) && methods->finish(handle, &failure),
           "%s", failure.message);
    methods->unlock_pages(gpu, pages);
    methods->release(gpu, to.memory);
    methods->destroy_queue(handle);
}

// OpenCL reports a failed command once, perhaps to a wait that was only for freeing memory.
static void a_failure_outlives_a_release(void) {
    error failure = {0};
    monitor observer = {.host = process_runtime(&failure)->host};
    queue *way = queue_create((device *)rig_device(ON_OPENCL, NULL), &observer, &failure);
    device_memory *memory = queue_allocate(way, 1, &failure);
    queue_enter(way, &failure);
    fault_arm(FAULT_DEVICE, 0, false);
    queue_release(way, memory);
    expect(!queue_finish(way, &failure) && strstr(failure.message, "clFinish"), "a failure was lost");
    expect(queue_finish(way, &failure), "a failure was reported twice");
    fault_disarm();
    queue_destroy(way);
}

void check_driver_rules(void) {
    a_failure_outlives_a_release();
    too_many_groups_name_the_limit(ON_CUDA);
    too_many_groups_name_the_limit(ON_LEVEL_ZERO);
    cuda_keeps_its_drivers_rules();
}
