// Chooses among the schedules on a GPU, and holds the general one: a thread for each iteration, or for a few, with
// neighbouring threads along the index that makes their accesses contiguous.
//
//     parallel (i < n) { ... }    =>    if (the sizes suit a special schedule) that schedule's launch
//                                       else launch_grid ceil(n / 256) groups of 256 {
//                                           i = group * 256 + thread; if (i < n) { ... }
//                                       }
//
// Three of the special schedules are here too: for iterations that share loads, for thin nests, and for a few long
// iterations. The groups of a KernelContext task are launched as they are.
#include "passes/schedule/gpu.h"
#include "passes/schedule/reuse.h"
#include "passes/workgroups/groups.h"

enum { USUAL_GROUP_SIZE = 256, SMALL_GROUP_SIZE = 64, USUAL_ROW_COUNT = USUAL_GROUP_SIZE / WARP, FEW_ON_A_UNIT = 1024 };

void schedule_groups_on_grid(scheduler *s, const ir_node *groups) {
    ir_rewriter *r = &s->base.r;
    uint32_t size[3] = {group_side(groups, 0), group_side(groups, 1), group_side(groups, 2)};
    grid g = open_grid(s, ir_mapped_list(r, (ir_nodes){.at = groups->args.at, .count = 3}), size);
    g.launch->imm = groups->imm;
    inline_with(r, groups->regions[0], work_item_ids(r->b, groups, g.group_ids, g.local_ids));
    close_grid(s, &g);
}

static uint32_t side_for(const ir_node *count, uint32_t most) {
    if (count->op != IR_CONST || (int64_t)count->imm >= most) return most;
    return power_of_two_within(2 * ((int64_t)count->imm > 1 ? count->imm : 1) - 1);
}

static void choose_sides(const ir_target *target, const nest_axes *axes, const thread_layout *layout,
                         uint32_t size[3]) {
    uint32_t room = group_size_within(target, layout->group_size);
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t most =
            axis == 0 && axes->body->params.count > 1 && layout->row_width < room ? layout->row_width : room;
        if (most > target->max_group_sides[axis]) most = power_of_two_within(target->max_group_sides[axis]);
        size[axis] = side_for(axes->counts.at[axis], most);
        room /= size[axis];
    }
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

void launch_threads(scheduler *s, const nest_axes *axes, const thread_layout *layout) {
    ir_builder *b = s->base.r.b;
    uint32_t size[3], copies[3] = {1, 1, 1}, copied = layout->copied_axis;
    choose_sides(s->base.c->target, axes, layout, size);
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
        if (size[axis] > 1 && copies[axis] == 1)
            is_in_range = both(b, is_in_range, ir_binary(b, IR_LT, place, axes->counts.at[axis]));
    }
    ir_open(b, IR_IF, IR_LIST(is_in_range));
    if (layout->copies > 1)
        copy_several(s, axes, layout, places, layout->are_adjacent ? 1 : size[copied]);
    else
        inline_with(&s->base.r, axes->body, indices_from_axes(b, axes, places));
    close_grid(s, &g);
}

static void offer_sharing(scheduler *s, const nest_axes *axes) {
    enum { COPIES = 8 };
    ir_builder *b = s->base.r.b;
    uint32_t dimension = 0;
    if (!find_sharing_dimension(s->base.c, axes->parallel, axes->dimension_of[0], &dimension)) return;
    uint32_t axis = axes->dimension_of[1] == dimension ? 1 : 2;
    ir_node *suits = both(b, reaches(b, axes->counts.at[axis], COPIES), reaches(b, axes->counts.at[0], WARP / 2));
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(both(b, suits, fills_units(s, axes, COPIES * USUAL_GROUP_SIZE))));
    // With the copies along y, a group is all along x, so that few rows leave no thread idle.
    launch_threads(s, axes,
                   &(thread_layout){.group_size = axis == 1 ? SMALL_GROUP_SIZE : USUAL_GROUP_SIZE,
                                    .row_width = axis == 1 ? SMALL_GROUP_SIZE : WARP,
                                    .copies = COPIES,
                                    .copied_axis = axis,
                                    .are_adjacent = true});
    ir_else(b, choice);
    ir_add_remark(b->function, axes->parallel->site, false,
                  "when large enough, each thread runs %d iterations, which share what they read", COPIES);
}

// A nest that is too thin for the usual group is numbered through instead, at the price of a division.
static void offer_numbered(scheduler *s, const nest_axes *axes) {
    ir_builder *b = s->base.r.b;
    ir_node *width = axes->counts.at[0], *height = axes->counts.at[1], *one = ir_i32(b, 1);
    if (axes->body->params.count == 1) return;
    ir_node *is_wide = both(b, width->op == IR_CONST ? ir_bool(b, true) : reaches(b, width, WARP),
                            height->op == IR_CONST ? NULL : reaches(b, height, USUAL_ROW_COUNT));
    if (ir_is_int(is_wide, 1)) return;
    ir_node *suits = both(b, ir_not(b, is_wide), ir_with_int(b, IR_LE, axes->total, INT32_MAX));
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(both(b, suits, fills_units(s, axes, USUAL_GROUP_SIZE))));
    uint32_t size[3] = {group_size_within(s->base.c->target, USUAL_GROUP_SIZE), 1, 1};
    ir_node *total = to_i32(b, axes->total);
    grid g = open_grid(s, IR_LIST(blocks_covering(b, total, size[0]), one, one), size);
    ir_node *number = scaled_sum(b, g.group_ids.at[0], size[0], g.local_ids.at[0]);
    ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, number, total)));
    inline_with(&s->base.r, axes->body, indices_from_number(b, axes, number));
    close_grid(s, &g);
    ir_else(b, choice);
}

// Few long iterations are spread over all the compute units.
static void offer_small_groups(scheduler *s, const nest_axes *axes) {
    ir_builder *b = s->base.r.b;
    if (!has_loop(axes->body)) return;
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(ir_not(b, fills_units(s, axes, FEW_ON_A_UNIT))));
    launch_threads(s, axes, &(thread_layout){.group_size = SMALL_GROUP_SIZE, .row_width = WARP, .copies = 1});
    ir_else(b, choice);
}

static nest_axes axes_of(scheduler *s, const ir_node *parallel) {
    ir_builder *b = s->base.r.b;
    uint32_t dimensions = parallel->args.count, x = contiguous_dimension(s->base.c, parallel);
    nest_axes axes = {.parallel = parallel, .body = parallel->regions[0], .dimension_of = {x}};
    for (uint32_t d = dimensions, axis = 1; d-- > 0;)
        if (d != x) axes.dimension_of[axis++] = d;
    for (uint32_t axis = 0; axis < 3; axis++) {
        ir_node *count =
            axis < dimensions ? ir_mapped(&s->base.r, ir_arg(parallel, axes.dimension_of[axis])) : ir_i32(b, 1);
        vec_push(b->memory, &axes.counts, ir_with_int(b, IR_MAX, count, 0));
    }
    axes.total = iteration_count(b, axes.counts);
    axes.along_x = variations_along(b->memory, axes.body, axes.body->params.at[x]);
    return axes;
}

void schedule_on_grid(scheduler *s, const ir_node *parallel) {
    ir_builder *b = s->base.r.b;
    if (ir_contains(parallel, IR_ACCUMULATE)) {
        schedule_reduction_on_grid(s, parallel);
        return;
    }
    const ir_region *host = b->region;
    nest_axes axes = axes_of(s, parallel);
    if (s->base.c->options->optimises && !(parallel->flags & IR_SCALAR_ONLY)) {
        if (!(region_traits(axes.body) & (IR_OP_EFFECT | IR_OP_ALLOCATES))) {
            offer_tiles(s, &axes);
            offer_rows(s, &axes);
            offer_transposes(s, &axes);
            offer_sharing(s, &axes);
            offer_streams(s, &axes);
        }
        offer_counts(s, &axes);
        offer_numbered(s, &axes);
        offer_small_groups(s, &axes);
    }
    launch_threads(s, &axes, &(thread_layout){.group_size = USUAL_GROUP_SIZE, .row_width = WARP, .copies = 1});
    close_back_to(b, host);
}
