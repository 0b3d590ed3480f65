// What the passes may ask about a device, and the user's choices for a compilation.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    // True: kernels are `launch_grid`s of scalar work-items (vectors appear only as wide loads and stores, with pack
    // and extract). False: they are `launch_range`s, vectorised by us, with no barrier, simd_read or shared in them.
    bool runs_grids;
    bool has_fma;
    bool has_f64;
    uint32_t compute_units; // threads of a CPU, multiprocessors of a GPU
    uint64_t matrix_units;  // a bit for each row of ir_units that it has

    // Devices that run ranges.
    uint32_t vector_bytes, vector_registers;
    bool has_cheap_masks; // a masked access costs about as much as a plain one
    bool takes_pauses;    // its long kernels need `pause`s
    uint32_t l1_bytes, l2_bytes;

    uint64_t last_cache_bytes;
    uint32_t max_group_size, max_group_sides[3];
    uint32_t shared_bytes;  // for one group
    uint32_t private_bytes; // for one thread, as its memory allows; 0 leaves only the limit in limits.c

    // Devices that run grids.
    bool is_gpu; // one of its threads is far slower than a CPU's
    uint32_t max_groups[3];
    uint32_t unit_rate;          // multiply-adds of halves in a cycle on one compute unit, by its quickest matrix unit
    bool has_simd_read;          // and simd_vote; otherwise they are done through shared memory
    bool copies_in_background;   // it makes async stores without waiting for their loads
    bool starts_early;           // a kernel may start before the one ahead of it has ended
    bool starts_groups_in_order; // so a group may wait for one with a lower number
    bool leaving_releases_barrier; // a work-item may end while others wait at a barrier
} ir_target;

typedef enum { IR_MATH_EXACT, IR_MATH_DEFAULT, IR_MATH_FUSED, IR_MATH_FAST } ir_math_mode;

typedef enum { IR_SERIAL_AUTO, IR_SERIAL_ON_DEVICE, IR_SERIAL_ON_CPU } ir_serial_code;

typedef struct {
    ir_math_mode math;
    bool checks;    // false drops every guard
    bool optimises; // false keeps each kernel as it was written: no tiling, no staging
    bool validates; // run the validator after every pass
    bool dumps;     // print the IR after every pass, on standard error
    // If not 0, each kernel takes its legal schedule of that number, and every legal optimisation is made, in the
    // smallest blocks, whether it pays or not. That lets small tests reach all the code.
    uint32_t schedule;
    ir_serial_code serial_code;    // where the serial loops of a device with grids run
    bool is_part;                  // the function is a part of another, and has been through the first passes with it
    const struct schedule *chosen; // while a function with one kernel is lowered: its schedule
} ir_options;
