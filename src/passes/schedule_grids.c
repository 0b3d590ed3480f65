// The general schedule on a GPU: a thread for each iteration, with neighbouring threads along the index that makes
// their accesses contiguous.
#include "passes/grids.h"
#include "passes/groups.h"

enum { USUAL_GROUP_SIZE = 256, USUAL_ROW_WIDTH = 32 };

grid open_grid(scheduler *s, ir_nodes groups, const uint32_t group_size[3]) {
    ir_builder *b = s->base.r.b;
    grid g = {0};
    ir_nodes args = joined(b->memory, groups, IR_NONE), firsts = zeros_like(b, groups);
    for (uint32_t d = 0; d < 3; d++) {
        uint32_t limit = s->base.c->target->max_groups[d];
        vec_push(b->memory, &args, ir_i32(b, group_size[d]));
        if (limit >= INT32_MAX || (groups.at[d]->op == IR_CONST && groups.at[d]->imm <= limit)) continue;
        ir_node *slabs = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), blocks_covering(b, groups.at[d], limit)));
        firsts.at[d] = ir_with_int(b, IR_MUL, ir_region_param(slabs, 0), limit);
        args.at[d] = ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, groups.at[d], firsts.at[d]), limit);
        g.host_loops++;
    }
    g.launch = open_launch(s, IR_LAUNCH_GRID, args);
    for (uint32_t d = 0; d < 3; d++) {
        vec_push(b->memory, &g.group_ids,
                 ir_is_int(groups.at[d], 1) ? ir_i32(b, 0) : index_sum(b, ir_region_param(g.launch, d), firsts.at[d]));
        vec_push(b->memory, &g.local_ids, group_size[d] == 1 ? ir_i32(b, 0) : ir_region_param(g.launch, 3 + d));
    }
    return g;
}

void close_grid(scheduler *s, const grid *g) {
    close_launch(s, g->launch);
    for (uint32_t i = 0; i < g->host_loops; i++) ir_close(s->base.r.b, s->base.r.b->region->owner);
}

uint32_t group_size_within(const ir_target *target, uint32_t wanted) {
    if (wanted > target->max_group_size) wanted = target->max_group_size;
    return power_of_two_within(wanted < target->max_group_sides[0] ? wanted : target->max_group_sides[0]);
}

void schedule_groups_on_grid(scheduler *s, const ir_node *groups) {
    ir_rewriter *r = &s->base.r;
    uint32_t size[3] = {group_side(groups, 0), group_side(groups, 1), group_side(groups, 2)};
    grid g = open_grid(s, ir_mapped_list(r, (ir_nodes){.at = groups->args.at, .count = 3}), size);
    inline_with(r, groups->regions[0], work_item_ids(r->b, groups, g.group_ids, g.local_ids));
    close_grid(s, &g);
}

static uint32_t side_for(const ir_node *count, uint32_t most) {
    if (count->op != IR_CONST || (int64_t)count->imm >= most) return most;
    return power_of_two_within(2 * (uint64_t)((int64_t)count->imm > 1 ? count->imm : 1) - 1);
}

static void launch_threads(scheduler *s, const ir_node *parallel, const uint32_t dimension_of[3], uint32_t row_width) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    const ir_target *target = s->base.c->target;
    ir_nodes counts = ir_mapped_list(r, parallel->args), groups = IR_LIST(ir_i32(b, 1), ir_i32(b, 1), ir_i32(b, 1));
    uint32_t size[3] = {1, 1, 1}, room = group_size_within(target, USUAL_GROUP_SIZE);
    for (uint32_t axis = 0; axis < counts.count; axis++) {
        uint32_t most = axis == 0 && row_width < room ? row_width : room;
        if (most > target->max_group_sides[axis]) most = power_of_two_within(target->max_group_sides[axis]);
        size[axis] = side_for(counts.at[dimension_of[axis]], most);
        room /= size[axis];
        groups.at[axis] = blocks_covering(b, counts.at[dimension_of[axis]], size[axis]);
    }
    grid g = open_grid(s, groups, size);
    ir_nodes indices = zeros_like(b, counts);
    ir_node *is_in_range = ir_bool(b, true);
    for (uint32_t axis = 0; axis < counts.count; axis++) {
        uint32_t d = dimension_of[axis];
        indices.at[d] = scaled_sum(b, g.group_ids.at[axis], size[axis], g.local_ids.at[axis]);
        if (indices.at[d]->args.count) indices.at[d]->text = ir_region_param(parallel, d)->text;
        if (size[axis] > 1) is_in_range = both(b, is_in_range, ir_binary(b, IR_LT, indices.at[d], counts.at[d]));
    }
    ir_node *in_range = ir_open(b, IR_IF, IR_LIST(is_in_range));
    inline_with(r, parallel->regions[0], indices);
    ir_close(b, in_range);
    close_grid(s, &g);
}

void schedule_on_grid(scheduler *s, const ir_node *parallel) {
    if (ir_contains(parallel, IR_REDUCE)) {
        schedule_reduction_on_grid(s, parallel);
        return;
    }
    uint32_t dimension_of[3] = {contiguous_dimension(s->base.c, parallel)};
    for (uint32_t d = parallel->args.count, axis = 1; d-- > 0;)
        if (d != dimension_of[0]) dimension_of[axis++] = d;
    launch_threads(s, parallel, dimension_of, parallel->args.count == 1 ? USUAL_GROUP_SIZE : USUAL_ROW_WIDTH);
}
