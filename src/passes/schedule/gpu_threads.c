// The general schedules on a GPU: a thread for each iteration, or for a few, with neighbouring threads along the index
// that makes their accesses contiguous. The groups of a KernelContext task are launched as they are.
//
//     parallel (i < n) { b[i] = a[i] }    =>    launch_grid, a thread t for every 4 iterations {
//                                                   jam c < 4 { i = 4 * t + c; b[i] = a[i] }
//                                               }
//
// A thread takes several iterations where they share loads, and where the kernel is light: it then waits for memory,
// and one small load for each thread is too few to keep the memory busy. Those of a light kernel are adjacent, as here,
// if coalesce.c will merge their accesses. Otherwise they lie a group's side apart.
#include <stdlib.h>

#include "analysis/index_forms.h"
#include "passes/schedule/gpu.h"
#include "passes/schedule/reuse.h"
#include "passes/workgroups/groups.h"

enum {
    USUAL_GROUP_SIZE = 256,
    SMALL_GROUP_SIZE = 64,
    USUAL_ROW_COUNT = USUAL_GROUP_SIZE / WARP,
    FEW_ON_A_UNIT = 1024,
    MANY_ON_A_UNIT = 4096,
    SHARING_COPIES = 8,
    STREAMING_COPIES = 4,
    COSTLIEST_STREAM = 300,
};

typedef struct {
    nest_axes axes;
    uint32_t sharing_axis; // 0 if there is none
    bool streams;
    bool overlaps_along_x; // see has_overlapping_columns
    const ir_node *leader; // see leading_access
} thread_nest;

typedef struct {
    uint32_t sides[3];
    uint32_t copies, copied_axis;
    bool are_adjacent; // otherwise a thread's iterations lie a group's side apart
    uint32_t phase;    // adjacent iterations start where their index plus this is a multiple of `copies`
    uint32_t columns;  // adjacent iterations along x, besides the copies along another axis; it divides their count
} thread_layout;

static bool has_divergent_loop(const variations *along, ir_nodes all) {
    ir_each_node (node, all)
        if (is_loop(node) && diverges(along, node)) return true;
    return false;
}

// The access that decides where runs begin: a store if there is one. NULL unless every access could merge.
static const ir_node *leading_access(const nest_axes *axes, ir_nodes all) {
    const ir_node *leader = NULL;
    ir_each_node (node, all) {
        if (!is_access(node) || variation_of(&axes->along_x, ir_arg(node, 1)).kind == UNIFORM) continue;
        if (!has_unit_stride(&axes->along_x, ir_arg(node, 1)) || ir_is_inside(ir_arg(node, 0), axes->body)) return NULL;
        if (!leader || (leader->op != IR_STORE && node->op == IR_STORE)) leader = node;
    }
    return leader;
}

static bool has_wide_elements(const nest_axes *axes, ir_nodes all) {
    ir_each_node (node, all) {
        if (!is_access(node)) continue;
        variation place = variation_of(&axes->along_x, ir_arg(node, 1));
        if (place.kind == STRIDED && place.stride >= STREAMING_COPIES) return true;
    }
    return false;
}

static bool shares_load_in_loop(const nest *of) {
    vec_each (one, &of->accesses)
        if (one->loop && one->node->op == IR_LOAD && one->along[0].kind == UNIFORM) return true;
    return false;
}

// Around a loop, as in a filter, copies from different rows share the work on the column.
static uint32_t streamed_axis(const nest *of) {
    return of->rank > 1 && of->loops.count > 1;
}

static bool can_stream(const nest *of, const nest_axes *axes, ir_nodes all) {
    if (region_cost(of->body) > COSTLIEST_STREAM || (region_traits(of->body) & IR_OP_COMBINES) ||
        (of->rank == 1 && has_loop(of->body) && !shares_load_in_loop(of)) || region_contains(of->body, IR_PARALLEL) ||
        has_wide_elements(axes, all))
        return false;
    variations along =
        variations_along(of->c.function->memory, of->body, of->body->params.at[axes->dimension_of[streamed_axis(of)]]);
    return !has_divergent_loop(&along, all);
}

// Whether a trip of the window's loop reads what the same trip of the next column does.
static bool has_overlapping_columns(const nest *of, const nest_axes *axes) {
    if (!of->window || of->window->loop->results.count > 1) return false;
    arena *memory = of->c.function->memory;
    const ir_node *first = of->window->loads.at[0];
    if (!has_unit_stride(&axes->along_x, ir_arg(first, 1))) return false;
    index_form start = form_of(memory, ir_arg(first, 1));
    ir_each_node (load, of->window->loads) {
        index_form own = form_of(memory, ir_arg(load, 1));
        if (ir_arg(load, 0) == ir_arg(first, 0) && have_same_terms(&own, &start) &&
            llabs(own.offset - start.offset) == 1)
            return true;
    }
    return false;
}

static const void *analyse(const nest *of) {
    arena *memory = of->c.function->memory;
    if (region_contains(of->body, IR_ACCUMULATE)) return NULL;
    thread_nest found = {.axes = axes_of(of)};
    if (may_optimise(of) && is_free_of_effects(of)) {
        ir_nodes all = ir_all_nodes(memory, of->body);
        uint32_t dimension = 0;
        if (find_sharing_dimension(&of->c, of->kernel, of->contiguous, &dimension))
            found.sharing_axis = found.axes.dimension_of[1] == dimension ? 1 : 2;
        found.overlaps_along_x = has_overlapping_columns(of, &found.axes);
        found.streams = can_stream(of, &found.axes, all);
        found.leader = has_loop(of->body) ? NULL : leading_access(&found.axes, all);
    }
    return arena_copy(memory, &found, sizeof found);
}

static uint32_t side_for(const ir_node *count, uint32_t most) {
    if (count->op != IR_CONST || (int64_t)count->imm >= most) return most;
    return power_of_two_within(2 * ((int64_t)count->imm > 1 ? count->imm : 1) - 1);
}

static schedule bind_threads(const nest *of, const nest_axes *axes, uint32_t group_size, uint32_t row_width) {
    const ir_target *target = of->c.target;
    uint32_t room = group_size_within(target, group_size);
    schedule steps = {0};
    for (uint32_t axis = 0; axis < of->rank; axis++) {
        uint32_t most = axis == 0 && of->rank > 1 && row_width < room ? row_width : room;
        if (most > target->max_group_sides[axis]) most = power_of_two_within(target->max_group_sides[axis]);
        uint32_t side = side_for(ir_arg(of->kernel, axes->dimension_of[axis]), most);
        add_step_along(&steps, BIND_THREADS, axes->dimension_of[axis], side);
        room /= side;
    }
    return steps;
}

// With the copies along y, a group is all along x, so that few rows leave no thread idle.
static void propose_sharing(const thread_nest *found, const nest_sizes *sizes, ranking *all) {
    const nest_axes *axes = &found->axes;
    uint32_t axis = found->sharing_axis;
    schedule steps = axis == 1 ? bind_threads(sizes->of, axes, SMALL_GROUP_SIZE, SMALL_GROUP_SIZE)
                               : bind_threads(sizes->of, axes, USUAL_GROUP_SIZE, WARP);
    add_step_along(&steps, JAM_ADJACENT, axes->dimension_of[axis], SHARING_COPIES);
    propose(all, sizes, &steps,
            axis_count(sizes, axes, axis) >= SHARING_COPIES && axis_count(sizes, axes, 0) >= WARP / 2 &&
                fills_units(sizes, SHARING_COPIES * USUAL_GROUP_SIZE));
}

// If the loop is fully unrolled, the copies also share the loads of its weights, and a thread may take a few columns.
static void propose_skewed(const thread_nest *found, const nest_sizes *sizes, ranking *all) {
    enum { FEWEST_COPIES = 4, MOST_COPIES = 16, COSTLIEST_SPELLING = 12000, GROUP_SIZE = 128 };
    enum { MOST_COLUMNS = 4, MOST_CELLS = 32 };
    const window *own = sizes->of->window;
    int64_t trips = 0, cost = constant_trips(own->loop) * region_cost(own->loop->regions[0]);
    if (!exact_trips(sizes, ir_arg(own->loop, 0), ir_arg(own->loop, 1), &trips)) return;
    uint32_t copies = MOST_COPIES;
    while (copies > FEWEST_COPIES &&
           (copies * cost > COSTLIEST_SPELLING || cost < 1 || (own->loop->results.count > 1 && copies == MOST_COPIES) ||
            sizes->counts[own->index] % copies * 16 > sizes->counts[own->index] ||
            !fills_units(sizes, copies * FEW_ON_A_UNIT)))
        copies /= 2;
    bool is_spelt_out = cost > 0 && copies * cost <= COSTLIEST_SPELLING;
    if (!is_spelt_out && trips < copies - 1) return;
    // The widest block that pays is the one that suits, since the cost model cannot tell them apart.
    int64_t width = axis_count(sizes, &found->axes, 0);
    bool suits =
        sizes->counts[own->index] >= copies && width >= WARP / 2 && fills_units(sizes, copies * USUAL_GROUP_SIZE);
    for (uint32_t columns = is_spelt_out && found->overlaps_along_x ? MOST_COLUMNS : 1; columns; columns /= 2) {
        uint32_t rows = copies;
        while (columns > 1 && rows && (rows * columns > MOST_CELLS || cost * rows * columns > COSTLIEST_SPELLING))
            rows /= 2;
        if (rows < FEWEST_COPIES || width % columns) continue;
        int64_t idle = -width & ((columns * WARP) - 1);
        bool pays = columns == 1 || (idle <= width / 8 && fills_units(sizes, rows * columns * FEW_ON_A_UNIT / 2));
        schedule steps = bind_threads(sizes->of, &found->axes, GROUP_SIZE, WARP);
        add_step_along(&steps, JAM_ADJACENT, own->index, rows);
        if (columns > 1) add_step_along(&steps, JAM_ADJACENT, found->axes.dimension_of[0], columns);
        add_step(&steps, SKEW_LOOP, is_spelt_out);
        propose(all, sizes, &steps, suits && pays);
        suits &= !pays;
    }
}

static void propose_streams(const thread_nest *found, const nest_sizes *sizes, ranking *all) {
    const nest_axes *axes = &found->axes;
    uint32_t loops = streamed_axis(sizes->of);
    schedule steps = bind_threads(sizes->of, axes, USUAL_GROUP_SIZE, WARP);
    add_step_along(&steps, JAM, axes->dimension_of[loops], STREAMING_COPIES);
    if (found->leader)
        add_step(&steps, WIDEN_ACCESSES,
                 STREAMING_COPIES / (ir_scalar_bytes(accessed_type(found->leader)) == 8 ? 2 : 1));
    propose(all, sizes, &steps,
            fills_units(sizes, MANY_ON_A_UNIT) &&
                axis_count(sizes, axes, 0) >= (int64_t)WARP * (loops ? 1 : STREAMING_COPIES) &&
                (sizes->of->rank == 1 ||
                 axis_count(sizes, axes, 1) >= (int64_t)USUAL_ROW_COUNT * (loops ? STREAMING_COPIES : 1)));
}

// A nest that is too thin for the usual group is numbered through instead, at the price of a division.
static void propose_numbered(const thread_nest *found, const nest_sizes *sizes, ranking *all) {
    const nest_axes *axes = &found->axes;
    const int64_t least[2] = {WARP, USUAL_ROW_COUNT};
    bool is_thin = false;
    for (uint32_t axis = 0; axis < 2; axis++) is_thin |= axis_count(sizes, axes, axis) < least[axis];
    schedule steps = {0};
    add_step(&steps, FUSE_INDICES, 0);
    add_step_along(&steps, BIND_THREADS, 0, group_size_within(sizes->of->c.target, USUAL_GROUP_SIZE));
    propose(all, sizes, &steps, is_thin && fills_units(sizes, USUAL_GROUP_SIZE));
}

// A compute unit takes a cycle for each thread's scattered store. So it pays to give an idle compute unit even part of
// a warp.
static uint32_t small_group_size(const nest_sizes *sizes) {
    bool scatters = false;
    vec_each (one, &sizes->of->accesses)
        scatters |= one->loop && one->node->op == IR_STORE && is_far_apart(one->along[sizes->of->contiguous]);
    uint32_t size = scatters && sizes->of->rank == 1 ? WARP / 4 : SMALL_GROUP_SIZE;
    while (size < SMALL_GROUP_SIZE && fills_units(sizes, size)) size *= 2;
    return size;
}

static void propose_threads(const void *data, const nest_sizes *sizes, ranking *all) {
    const thread_nest *found = data;
    const nest *of = sizes->of;
    if (found->sharing_axis) propose_sharing(found, sizes, all);
    if (of->window && may_optimise(of)) propose_skewed(found, sizes, all);
    if (found->streams) propose_streams(found, sizes, all);
    if (may_optimise(of) && of->rank > 1 && sizes->iterations <= INT32_MAX) propose_numbered(found, sizes, all);
    // Few long iterations are spread over all the compute units.
    bool are_few = may_optimise(of) && of->loops.count > 1 && !fills_units(sizes, FEW_ON_A_UNIT);
    schedule steps = bind_threads(of, &found->axes, are_few ? small_group_size(sizes) : USUAL_GROUP_SIZE, WARP);
    propose(all, sizes, &steps, true);
}

// A thread whose iterations all exist interleaves them, so that their loads are under way together.
static void copy_several(scheduler *s, const nest_axes *axes, const thread_layout *layout, ir_nodes places,
                         uint32_t distance) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    ir_node **place = &places.at[layout->copied_axis], *first = *place, *count = axes->counts.at[layout->copied_axis];
    ir_node *last = ir_with_int(b, IR_ADD, first, (int64_t)(layout->copies - 1) * distance);
    ir_node *is_whole = both(b, ir_binary(b, IR_ULT, last, count), layout->phase ? reaches(b, first, 0) : NULL);
    ir_node *whole = ir_open(b, IR_IF, IR_LIST(is_whole)), *jam = open_jam(b, layout->copies);
    jam->flags = IR_AGREEING;
    *place = scaled_sum(b, ir_region_param(jam, 0), distance, first);
    inline_with(r, axes->body, indices_from_axes(b, axes, places));
    ir_close(b, jam);
    ir_else(b, whole);
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_i32(b, layout->copies)));
    loop->imm = 1;
    *place = ir_binary(b, IR_ADD, ir_with_int(b, IR_MUL, ir_region_param(loop, 0), distance), first);
    ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_ULT, *place, count)));
    inline_with(r, axes->body, indices_from_axes(b, axes, places));
}

static void launch_threads(scheduler *s, const nest_axes *axes, const thread_layout *layout) {
    ir_builder *b = s->base.r.b;
    const uint32_t *size = layout->sides;
    uint32_t copies[3] = {layout->columns, 1, 1}, copied = layout->copied_axis;
    copies[copied] = layout->copies;
    ir_nodes groups = {0}, places = {0};
    for (uint32_t axis = 0; axis < 3; axis++) {
        ir_node *count = axes->counts.at[axis];
        if (axis == copied && layout->phase) count = ir_with_int(b, IR_ADD, to_i64(b, count), layout->phase);
        vec_push(b->memory, &groups, to_i32(b, blocks_covering(b, count, (int64_t)size[axis] * copies[axis])));
    }
    grid g = open_grid(s, groups, size);
    ir_node *is_in_range = ir_bool(b, true);
    for (uint32_t axis = 0; axis < 3; axis++) {
        ir_node *own = ir_with_int(b, IR_MUL, g.local_ids.at[axis], layout->are_adjacent ? copies[axis] : 1);
        ir_node *place = scaled_sum(b, g.group_ids.at[axis], (int64_t)size[axis] * copies[axis], own);
        vec_push(b->memory, &places, axis == copied ? ir_with_int(b, IR_SUB, place, layout->phase) : place);
        if (size[axis] > 1 && (axis != copied || copies[axis] == 1))
            is_in_range = both(b, is_in_range, ir_binary(b, IR_LT, place, axes->counts.at[axis]));
    }
    ir_open(b, IR_IF, IR_LIST(is_in_range));
    if (layout->columns > 1)
        places.at[0] = index_sum(b, places.at[0], ir_region_param(open_jam(b, layout->columns), 0));
    if (layout->copies > 1)
        copy_several(s, axes, layout, places, layout->are_adjacent ? 1 : size[copied]);
    else
        inline_with(&s->base.r, axes->body, indices_from_axes(b, axes, places));
    close_grid(s, &g);
}

// Launches with adjacent iterations if the host finds the rows aligned. It leaves the builder in the `else` of that
// test.
static void launch_adjacent_if_aligned(scheduler *s, const thread_nest *found, thread_layout layout) {
    ir_rewriter *r = &s->base.r;
    const nest_axes *axes = &found->axes;
    const ir_node *x = axes->body->params.at[axes->dimension_of[0]];
    ir_nodes all = ir_all_nodes(r->b->memory, axes->body);
    ir_node *merges = ir_bool(r->b, true);
    ir_each_node (node, all) {
        if (!is_access(node) || !has_unit_stride(&axes->along_x, ir_arg(node, 1))) continue;
        index_form form = form_of(r->b->memory, ir_arg(node, 1));
        merges = both(r->b, merges, terms_are_multiples(r, axes->body, &form, x, layout.copies));
        if (node == found->leader) layout.phase = (uint32_t)form.offset & (layout.copies - 1);
    }
    if (ir_is_int(merges, 0)) return;
    ir_node *choice = ir_open(r->b, IR_IF, IR_LIST(merges));
    layout.are_adjacent = true;
    launch_threads(s, axes, &layout);
    ir_else(r->b, choice);
}

static void launch_numbered(scheduler *s, const nest_axes *axes, uint32_t size) {
    ir_builder *b = s->base.r.b;
    ir_node *total = to_i32(b, axes->total), *one = ir_i32(b, 1);
    grid g = open_grid(s, IR_LIST(blocks_covering(b, total, size), one, one), (uint32_t[]){size, 1, 1});
    ir_node *number = scaled_sum(b, g.group_ids.at[0], size, g.local_ids.at[0]);
    ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, number, total)));
    inline_with(&s->base.r, axes->body, indices_from_number(b, axes, number));
    close_grid(s, &g);
}

static void launch_groups(scheduler *s, const ir_node *groups) {
    ir_rewriter *r = &s->base.r;
    uint32_t size[3] = {group_side(groups, 0), group_side(groups, 1), group_side(groups, 2)};
    grid g = open_grid(s, ir_mapped_list(r, (ir_nodes){.at = groups->args.at, .count = 3}), size);
    g.launch->imm = groups->imm;
    if (s->base.c->target->starts_early) g.launch->flags |= groups->flags & IR_STREAMING;
    inline_with(r, groups->regions[0], work_item_ids(r->b, groups, g.group_ids, g.local_ids));
    close_grid(s, &g);
}

static thread_layout layout_of(const nest_axes *axes, const schedule *steps) {
    thread_layout layout = {.copies = 1, .columns = 1, .are_adjacent = has_step(steps, JAM_ADJACENT)};
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t copies = step_size(steps, layout.are_adjacent ? JAM_ADJACENT : JAM, axes->dimension_of[axis]);
        layout.sides[axis] = step_size(steps, BIND_THREADS, axes->dimension_of[axis]);
        if (copies == 1) continue;
        layout.columns = layout.copies;
        layout.copies = copies;
        layout.copied_axis = axis;
    }
    return layout;
}

static void lower(scheduler *s, const void *data, const schedule *steps) {
    ir_builder *b = s->base.r.b;
    const ir_node *kernel = s->nest->kernel;
    if (kernel->op == IR_GROUPS) {
        launch_groups(s, kernel);
        return;
    }
    thread_nest found = *(const thread_nest *)data;
    const ir_region *host = b->region;
    count_axes(s, &found.axes);
    thread_layout layout = layout_of(&found.axes, steps), wide = layout;
    wide.copies = step_size(steps, WIDEN_ACCESSES, ANY_INDEX);
    if (wide.copies > 1) launch_adjacent_if_aligned(s, &found, wide);
    if (has_step(steps, FUSE_INDICES))
        launch_numbered(s, &found.axes, step_size(steps, BIND_THREADS, 0));
    else
        launch_threads(s, &found.axes, &layout);
    close_back_to(b, host);
    if (layout.columns > 1)
        ir_add_remark(b->function, kernel->site, false, "gives each thread a block of %u x %u iterations",
                      layout.copies, layout.columns);
    else if (layout.copies > 1)
        ir_add_remark(b->function, kernel->site, false, "gives each thread %u iterations, %s", layout.copies,
                      layout.are_adjacent ? "which share what they read" : "and loads for them together");
    else if (!ir_is_int(ir_arg(kernel, 0), 1))
        ir_add_remark(b->function, kernel->site, false, "gives each iteration a thread");
}

const generator threads_on_grid = {SCHEDULE_ACTIONS, analyse, propose_threads, lower};
