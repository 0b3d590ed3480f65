// Times are in cycles of one compute unit. The constants are an H100's and a Xeon's.
#include "passes/schedule/cost_model.h"

#include <math.h>

#include "passes/schedule/gpu_units.h"

static const double gpu_hertz = 1.75e9, cpu_hertz = 2.5e9;

enum {
    GPU_LAUNCH = 3000,
    SCHEDULERS = 4, // of a compute unit, each issuing for one warp in a cycle
    RESIDENT_THREADS = 2048,
    GPU_BYTES_IN_CYCLE = 13,
    CACHE_BYTES_IN_CYCLE = 48,
    FAR_LOAD = 500,    // its latency
    LOAD_IN_LOOP = 40, // the latency that remains when several trips load together
    SLICE_BARRIER = 40,
    CPU_LAUNCH = 5000,
    CPU_BYTES_IN_CYCLE = 4,
};

static double blocks_in(double count, double size) {
    return ceil(count / size);
}

static double bytes_of(const nest_access *access) {
    return ir_scalar_bytes(accessed_type(access->node));
}

// What must come from memory or go there, in any schedule.
static double footprint(const nest_sizes *sizes) {
    const nest *of = sizes->of;
    double total = 0;
    vec_each (access, &of->accesses) {
        double elements = 1;
        for (uint32_t i = 0; i < of->rank; i++) elements *= access->follows >> i & 1 ? (double)sizes->counts[i] : 1;
        total += bytes_of(access) * elements * (access->follows >> of->rank ? sizes->runs[access->loop] : 1);
    }
    return total;
}

static double operations_in_iteration(const nest_sizes *sizes) {
    double total = 0;
    for (uint32_t i = 0; i < sizes->of->loops.count; i++) total += sizes->runs[i] * sizes->of->loops.at[i].operations;
    return total;
}

static const schedule_step *jam_of(const schedule *steps) {
    return find_step(steps, has_step(steps, JAM) ? JAM : JAM_ADJACENT, ANY_INDEX);
}

// A load that all of a thread's iterations have in common is made once.
static double share_of(const nest_access *access, const schedule *steps) {
    const schedule_step *jam = jam_of(steps), *skew = find_step(steps, SKEW_LOOP, ANY_INDEX);
    if (skew && access->slides) return 1.5 / jam->size;
    return jam && access->along[jam->index].kind == UNIFORM ? 1.0 / jam->size : 1;
}

// How often one warp's access goes to the first-level cache.
static double passes_for(const nest *of, const nest_access *access, const schedule *steps) {
    const schedule_step *transposed = find_step(steps, TRANSPOSE, ANY_INDEX);
    variation place = access->along[of->contiguous];
    if (access->node->op == IR_ATOMIC) return has_step(steps, GATHER_ATOMICS) ? WARP / 8 : WARP;
    if (!is_far_apart(place)) return fmax(1, fabs((double)place.stride) * bytes_of(access) / 4);
    if (transposed && access->node->op == IR_LOAD && is_nearly_unit(access->along[transposed->index])) return 3;
    return has_step(steps, SHARE_LOOPS) && access->follows_trips ? 3 : WARP;
}

static double warp_instructions(const nest_sizes *sizes, const schedule *steps) {
    double total = operations_in_iteration(sizes) + (has_step(steps, FUSE_INDICES) ? 10.0 * (sizes->of->rank - 1) : 0);
    vec_each (access, &sizes->of->accesses)
        total += sizes->runs[access->loop] * share_of(access, steps) * 3 * passes_for(sizes->of, access, steps);
    return total;
}

static double groups_in_launch(const nest_sizes *sizes, const schedule *steps) {
    if (has_step(steps, FUSE_INDICES)) return blocks_in(sizes->iterations, step_size(steps, BIND_THREADS, 0));
    double groups = 1;
    for (uint32_t i = 0; i < sizes->of->rank; i++)
        groups *=
            blocks_in((double)sizes->counts[i], (double)step_size(steps, BIND_THREADS, i) * step_size(steps, TILE, i) *
                                                    step_size(steps, JAM, i) * step_size(steps, JAM_ADJACENT, i));
    return groups;
}

static double threads_in_group(const schedule *steps) {
    return (double)step_size(steps, BIND_THREADS, 0) * step_size(steps, BIND_THREADS, 1) *
           step_size(steps, BIND_THREADS, 2);
}

// One thread's time from start to end, if it never had to wait its turn.
static double thread_latency(const nest_sizes *sizes, const schedule *steps) {
    const nest *of = sizes->of;
    double total = FAR_LOAD + (2.0 * of->loops.at[0].operations);
    for (uint32_t i = 1; i < of->loops.count; i++) {
        const nest_loop *loop = &of->loops.at[i];
        double trip = has_step(steps, SHARE_LOOPS) ? 6 + ((double)FAR_LOAD / step_size(steps, BLOCK_TRIPS, ANY_INDEX))
                                                   : (2.0 * loop->operations) + (loop->has_load ? LOAD_IN_LOOP : 0);
        total += sizes->runs[i] * trip;
    }
    return total;
}

static double copies_in_thread(const schedule *steps) {
    double copies = 1;
    for (uint32_t i = 0; i < KERNEL_INDICES; i++)
        copies *= step_size(steps, JAM, i) * step_size(steps, JAM_ADJACENT, i);
    return copies;
}

static double cycles_of_threads(const nest_sizes *sizes, const schedule *steps) {
    double groups = blocks_in(groups_in_launch(sizes, steps), sizes->of->c.target->compute_units);
    double threads = threads_in_group(steps), resident = step_size(steps, KEEP_RESIDENT, ANY_INDEX);
    double warps = has_step(steps, SHARE_LOOPS) ? threads / WARP : blocks_in(threads, WARP);
    if (!has_step(steps, KEEP_RESIDENT)) resident = fmin(RESIDENT_THREADS / threads, WARP);
    return (groups * warps * copies_in_thread(steps) * warp_instructions(sizes, steps) / SCHEDULERS) +
           (blocks_in(groups, resident) * thread_latency(sizes, steps));
}

// How many steps of the loop an average tile takes. A tile on a triangle's edge takes all that its longest row needs.
static double steps_in_tile(const nest_sizes *sizes, double extent) {
    const tile_nest *tiles = sizes->of->tiles;
    double trips = (double)trips_between(sizes, ir_arg(tiles->loop, 0), ir_arg(tiles->loop, 1));
    return tiles->step_tests.count ? fmin(trips, (trips + extent) / 2) : trips;
}

static double step_instructions(const tile_nest *tiles) {
    return (double)tiles->step_cost * (tiles->widest_bytes == 8 ? 2 : 1);
}

// The time of some groups that run side by side: limited by the unit's throughput, or by each one's latency.
static double side_by_side(double groups, double throughput, double latency) {
    return groups ? cbrt(pow(groups * throughput, 3) + pow(latency, 3)) : 0;
}

static double cycles_in_waves(const nest_sizes *sizes, const schedule *steps, double throughput, double latency) {
    const tile_nest *tiles = sizes->of->tiles;
    double resident = step_size(steps, KEEP_RESIDENT, ANY_INDEX);
    double groups = groups_in_launch(sizes, steps) / sizes->of->c.target->compute_units;
    // Tiles of uneven length end at uneven times.
    if (tiles->use_tests.count) groups = (groups / 2) + 0.5;
    groups = tiles->step_tests.count ? fmax(2, groups + 1) : ceil(groups);
    return (floor(groups / resident) * side_by_side(resident, throughput, latency)) +
           side_by_side(fmod(groups, resident), throughput, latency);
}

// What a group's step costs, and how long the group takes to start.
typedef struct {
    double throughput, latency, start;
} step_cycles;

static step_cycles cycles_of_staged_step(const tile_nest *tiles, const schedule *steps, const double cells[SIDES],
                                         const double extents[SIDES]) {
    double threads = threads_in_group(steps), warps = threads / WARP;
    double depth = step_size(steps, BLOCK_TRIPS, ANY_INDEX), run = step_size(steps, WIDEN_ACCESSES, ANY_INDEX);
    // For one warp.
    double instructions = (cells[ROWS] * cells[COLUMNS] * step_instructions(tiles)) + (10 / depth), passes = 0,
           far_bytes = 0;
    vec_each (o, &tiles->operands) {
        double bytes = ir_scalar_bytes(o->type), reads = blocks_in(cells[o->side] * bytes, 16);
        double fetches = extents[o->side] / threads, stores = o->runs_along_steps ? fetches : fetches / run;
        instructions += reads + (4 * fetches / run) + stores;
        passes += fmax(1, cells[o->side] * bytes / 8) + (2 * fetches * bytes / 4);
        far_bytes += extents[o->side] * bytes;
    }
    // Only the largest tiles come near the rate of issue; the others lose more to conflicts between registers' banks,
    // and to step tests.
    instructions *= cells[ROWS] * cells[COLUMNS] * tiles->widest_bytes >= 512 ? 1.08
                    : tiles->step_tests.count                                 ? 1.5
                                                                              : 1.2;
    passes = (1.1 * passes) + 0.7;
    double throughput =
        fmax(fmax(warps * instructions / SCHEDULERS, warps * passes), far_bytes / (2 * GPU_BYTES_IN_CYCLE));
    return (step_cycles){throughput, fmax(fmax(instructions, 10) + (SLICE_BARRIER / depth), FAR_LOAD / depth),
                         3 * FAR_LOAD};
}

// A warp's reads from shared memory hardly overlap its arithmetic. A slice that is cut short goes at half the speed.
static step_cycles cycles_of_copied_step(const tile_nest *tiles, const schedule *steps, const double cells[SIDES],
                                         const double extents[SIDES]) {
    enum { CHAINED_STEP = 6 };
    double depth = step_size(steps, BLOCK_TRIPS, ANY_INDEX);
    double own = (1.25 * cells[ROWS] * cells[COLUMNS] * step_instructions(tiles)) + (SLICE_BARRIER / depth);
    vec_each (o, &tiles->operands)
        own += o->value->type == IR_BOOL ? 0 : 0.21 * cells[o->side] * ir_scalar_bytes(o->type);
    double cut_short = tiles->step_tests.count        ? fmax(depth, extents[ROWS])
                       : has_step(steps, WHOLE_TRIPS) ? 0
                                                      : depth / 2;
    return (step_cycles){own * threads_in_group(steps) / WARP / SCHEDULERS, fmax(0.65 * own, CHAINED_STEP),
                         (3 * FAR_LOAD) + (2 * depth) + (cut_short * own)};
}

static double cycles_of_tiles_on_grid(const nest_sizes *sizes, const schedule *steps) {
    const tile_nest *tiles = sizes->of->tiles;
    double cells[SIDES], extents[SIDES];
    for (uint32_t side = 0; side < SIDES; side++) {
        cells[side] = step_size(steps, JAM, tiles->indices[side]);
        extents[side] = cells[side] * step_size(steps, BIND_THREADS, tiles->indices[side]);
    }
    step_cycles step =
        (has_step(steps, COPY_OPERANDS) ? cycles_of_copied_step : cycles_of_staged_step)(tiles, steps, cells, extents);
    double trips = steps_in_tile(sizes, extents[ROWS]);
    double output = extents[ROWS] * extents[COLUMNS] * tiles->carried_bytes / (2 * GPU_BYTES_IN_CYCLE);
    return cycles_in_waves(sizes, steps, (step.throughput * trips) + output,
                           (step.latency * trips) + step.start + output);
}

// Multiply-adds on one compute unit in a cycle.
static double unit_rate(const ir_target *target, const ir_unit *unit) {
    enum { MOST_FOR_WARPS = 1200, EMULATED = 16 };
    double halves = target->unit_rate ? target->unit_rate : EMULATED;
    if (unit->sum == IR_F64) return halves / 16;
    return (unit->kind == IR_GROUP_UNIT ? halves : fmin(halves, MOST_FOR_WARPS)) * 2.0 /
           ir_scalar_bytes(element_type(unit));
}

// For one element that a thread loads, works out and encodes.
static double instructions_for(const unit_plan *plan, const factor *of) {
    return 7 + (2.0 * of->tests.count) + (of->held.stored_as ? 0 : 2 + (3.0 * planned_parts(plan, of)));
}

static double cycles_of_packing(const nest_sizes *sizes, const unit_plan *plan, const factor *of, double trips) {
    double written = packed_bytes(plan, sizes, of, trips), units = sizes->of->c.target->compute_units;
    double elements = written / planned_parts(plan, of) / ir_scalar_bytes(element_type(plan->unit));
    return GPU_LAUNCH + (hypot(2 * written / GPU_BYTES_IN_CYCLE, elements * instructions_for(plan, of) / 100) / units);
}

static double cycles_of_units(const nest_sizes *sizes, const schedule *steps) {
    const unit_plan plan = unit_plan_of(sizes->of, steps);
    const uint32_t *extents = plan.shape.extents;
    double depth = slice_depth(plan.unit), trips = steps_in_tile(sizes, extents[ROWS]), packing = 0;
    // For one group in one slice.
    double products = 0, far_bytes = 0, instructions = 0;
    vec_each (sum, &plan.nest->sums) products += products_in_sum(&plan, sum);
    vec_each (each, &plan.nest->factors) {
        route way = plan.routes[each->side];
        far_bytes += (double)extents[each->side] * LINE_BYTES * planned_parts(&plan, each);
        if (way == COMPUTED) instructions += extents[each->side] * depth * instructions_for(&plan, each) / 100;
        if (way == PACKED) packing += cycles_of_packing(sizes, &plan, each, trips);
    }
    double multiplying =
        products * extents[ROWS] * extents[COLUMNS] * depth / unit_rate(sizes->of->c.target, plan.unit);
    double lines_read =
        (double)extents[ROWS] * plan.shape.warps[COLUMNS] +
        ((double)extents[COLUMNS] * plan.shape.warps[ROWS] / (plan.unit->kind == IR_GROUP_UNIT ? 4 : 1));
    double passes = (products * lines_read) + (far_bytes / LINE_BYTES);
    if (plan.unit->kind == IR_WARP_UNIT) multiplying = (0.92 * multiplying) + (0.3 * passes);
    double throughput = fmax(fmax(multiplying, passes), hypot(instructions, far_bytes / CACHE_BYTES_IN_CYCLE));
    double latency = fmax(throughput + (overlaps_slices(&plan) ? 0 : 4 * SLICE_BARRIER),
                          instructions ? FAR_LOAD + (multiplying / 2) + (2 * instructions)
                                       : (double)FAR_LOAD / (plan.shape.stages - 1));
    double output = result_bytes(&plan) / (2.0 * GPU_BYTES_IN_CYCLE), slices = blocks_in(trips, depth);
    return packing +
           cycles_in_waves(sizes, steps, (throughput * slices) + output, (latency * slices) + (3 * FAR_LOAD) + output);
}

static double cycles_on_grid(const nest_sizes *sizes, const schedule *steps) {
    double own = has_step(steps, BIND_UNIT)        ? cycles_of_units(sizes, steps)
                 : has_step(steps, STAGE_OPERANDS) ? cycles_of_tiles_on_grid(sizes, steps)
                                                   : cycles_of_threads(sizes, steps);
    return GPU_LAUNCH + hypot(own, footprint(sizes) / sizes->of->c.target->compute_units / GPU_BYTES_IN_CYCLE);
}

static double cycles_of_lanes(const nest_sizes *sizes, const schedule *steps) {
    const nest *of = sizes->of;
    const schedule_step *lanes = find_step(steps, BIND_LANES, ANY_INDEX);
    double width = fmin(lanes->size, of->c.target->vector_bytes / 4.0),
           each = operations_in_iteration(sizes) / 2 / width;
    vec_each (access, &of->accesses) {
        variation place = access->along[lanes->index];
        double cycles = place.kind == UNIFORM ? 0.5 / lanes->size : is_far_apart(place) ? 1 : bytes_of(access) / 16;
        if (access->node->op == IR_STORE && has_step(steps, STREAM_STORES)) cycles /= 2;
        each += sizes->runs[access->loop] * share_of(access, steps) * cycles;
    }
    double count = (double)sizes->counts[lanes->index],
           vectors = sizes->iterations / count * blocks_in(count, lanes->size);
    double units = vectors / (jam_of(steps) ? jam_of(steps)->size : 1);
    return each * vectors * lanes->size / fmax(1, fmin(units, of->c.target->compute_units));
}

// What a tile costs: for one step, for packing a step of its panel and of its rows, and once.
typedef struct {
    double step, column_packing, row_packing, ending, step_multiple;
} tile_cycles;

static tile_cycles cycles_of_plain_tile(const tile_nest *tiles, double rows, double columns, double across) {
    tile_cycles own = {.step = fmax(rows * across * tiles->step_cost / 2, 4) + ((rows + across) / 4),
                       .step_multiple = 1};
    vec_each (o, &tiles->operands)
        own.column_packing += o->side == COLUMNS ? (o->runs_along_steps ? columns / 2 : 4 * across) + 8 : 0;
    return own;
}

static tile_cycles cycles_on_cpu_unit(const tile_nest *tiles, const ir_unit *unit, double rows, double columns,
                                      double across) {
    enum { TILE_INSTRUCTION = 28, LINE_PACKING = 40 };
    double sums = tiles->loop->results.count, bytes = ir_scalar_bytes(ir_format_type(unit->formats[0]));
    double instructions = unit->kind == IR_TILE_UNIT
                              ? rows * columns / unit->rows / unit->columns * TILE_INSTRUCTION
                              : fmax(rows * across * (bytes == 1 ? 0.5 : 0.7), 4) + ((rows + across) / 4);
    tile_cycles own = {.step = sums * instructions / unit->steps, .step_multiple = unit->steps};
    own.ending = (unit->kind == IR_TILE_UNIT ? 4 : 1) * sums * rows * across;
    vec_each (o, &tiles->operands) {
        if (o->side == COLUMNS) own.column_packing += o->runs_along_steps ? columns * bytes / 8 : (2 * across) + 8;
        if (o->side == ROWS) own.row_packing += o->runs_along_steps ? rows * bytes / 16 : 8;
        if (o->side == ROWS) own.ending += LINE_PACKING * rows / 4;
    }
    return own;
}

// Each thread packs the panel of every strip that it works on, and a tile's rows once for a few strips.
static double cycles_of_tiles_on_ranges(const nest_sizes *sizes, const schedule *steps) {
    enum { USUAL_BLOCK = 8 };
    const tile_nest *tiles = sizes->of->tiles;
    const ir_target *target = sizes->of->c.target;
    double rows = step_size(steps, JAM_ADJACENT, ANY_INDEX), columns = step_size(steps, BIND_LANES, ANY_INDEX);
    double row_count = (double)sizes->counts[tiles->indices[ROWS]],
           column_count = (double)sizes->counts[tiles->indices[COLUMNS]];
    double wide = blocks_in(column_count, columns), strips = sizes->iterations / row_count / column_count * wide;
    double across = columns * tiles->widest_bytes / target->vector_bytes, down = blocks_in(row_count, rows);
    tile_cycles own =
        has_step(steps, BIND_UNIT)
            ? cycles_on_cpu_unit(tiles, &ir_units[step_size(steps, BIND_UNIT, ANY_INDEX) - 1], rows, columns, across)
            : cycles_of_plain_tile(tiles, rows, columns, across);
    double trips = steps_in_tile(sizes, rows), threads = fmin(target->compute_units, strips * down);
    double cell = (blocks_in(trips, own.step_multiple) * own.step_multiple * own.step) + own.ending +
                  (trips * own.row_packing / fmin(wide, USUAL_BLOCK));
    return ((strips * down * cell) + (trips * fmax(strips, threads) * own.column_packing)) / threads;
}

static double cycles_on_ranges(const nest_sizes *sizes, const schedule *steps) {
    double own =
        has_step(steps, STAGE_OPERANDS) ? cycles_of_tiles_on_ranges(sizes, steps) : cycles_of_lanes(sizes, steps);
    return CPU_LAUNCH + hypot(own, footprint(sizes) / sizes->of->c.target->compute_units / CPU_BYTES_IN_CYCLE);
}

double estimate_seconds(const nest_sizes *sizes, const schedule *steps) {
    if (sizes->iterations < 1) return 0;
    return sizes->of->c.target->runs_grids ? cycles_on_grid(sizes, steps) / gpu_hertz
                                           : cycles_on_ranges(sizes, steps) / cpu_hertz;
}
