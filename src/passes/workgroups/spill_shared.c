// Moves local arrays to global memory, with a part for each group, when a kernel has more than the device's local
// memory holds. That happens where the kernel's own arrays fill it, and the passes have added to them, such as a flag
// that the group has failed.
//
//     launch_grid { flag = shared[4]            flags = scratch(groups * 64)
//                   flag[0] = x }         =>    launch_grid { flags[group * 16 + 0] = x }
//
// The smallest go first. A barrier orders both kinds of memory, so nothing else changes.
#include "ir/limits.h"
#include "passes/pass.h"

typedef struct {
    pass base;
    ir_nodes spilled;
    ir_node *group; // i64: its position in the launch
} spiller;

static bool is_only_accessed(ir_nodes all, const ir_node *array) {
    ir_each_node (node, all)
        if (ir_list_has(is_access(node) ? ir_list_from(node->args, 1) : node->args, array)) return false;
    return true;
}

static ir_nodes choose_spilled(arena *memory, const ir_node *launch, uint64_t room) {
    ir_nodes all = ir_all_nodes(memory, launch->regions[0]), spilled = {0};
    uint64_t bytes = 0;
    ir_each_node (node, all) bytes += node->op == IR_SHARED ? ir_allocated_bytes(node->imm) : 0;
    while (bytes > room) {
        ir_node *smallest = NULL;
        ir_each_node (node, all)
            if (node->op == IR_SHARED && (!smallest || node->imm < smallest->imm) && !ir_list_has(spilled, node) &&
                is_only_accessed(all, node))
                smallest = node;
        if (!smallest) break;
        vec_push(memory, &spilled, smallest);
        bytes -= ir_allocated_bytes(smallest->imm);
    }
    return spilled;
}

static void copy_launch(spiller *s, const ir_node *launch) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    ir_nodes args = ir_mapped_list(r, launch->args);
    ir_node *groups = ir_i64(b, 1);
    for (uint32_t axis = 0; axis < 3; axis++)
        groups = ir_binary(b, IR_MUL, groups, to_i64(b, ir_with_int(b, IR_MAX, args.at[axis], 0)));
    ir_each_node (array, s->spilled) {
        ir_node *bytes = ir_with_int(b, IR_MUL, groups, (int64_t)ir_allocated_bytes(array->imm));
        ir_map(r, array, ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes)));
    }
    ir_node *copy = ir_open_like(b, launch, args);
    s->group = ir_i64(b, 0);
    for (uint32_t axis = 3; axis-- > 0;)
        s->group = index_sum(b, ir_binary(b, IR_MUL, s->group, to_i64(b, args.at[axis])),
                             to_i64(b, ir_region_param(copy, axis)));
    inline_with(r, launch->regions[0], copy->regions[0]->params);
    ir_close(b, copy);
}

static void copy_access(spiller *s, const ir_node *access) {
    ir_rewriter *r = &s->base.r;
    ir_node model = *access;
    uint64_t elements = ir_allocated_bytes(ir_arg(access, 0)->imm) / ir_scalar_bytes(accessed_type(access));
    model.args = ir_mapped_list(r, access->args);
    model.args.at[1] = scaled_sum(r->b, s->group, (int64_t)elements, to_i64(r->b, model.args.at[1]));
    if (access->op == IR_STORE) model.flags |= IR_VOLATILE;
    ir_map(r, access, ir_emit(r->b, &model));
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    spiller *s = (spiller *)r;
    if (node->op == IR_LAUNCH_GRID) {
        s->spilled = choose_spilled(r->b->memory, node, s->base.c->target->shared_bytes);
        if (s->spilled.count) copy_launch(s, node);
        return s->spilled.count > 0;
    }
    if (!is_access(node) || !ir_list_has(s->spilled, ir_arg(node, 0))) return ir_list_has(s->spilled, node);
    copy_access(s, node);
    return true;
}

static bool overflows(const compilation *c) {
    ir_nodes all = ir_all_nodes(c->function->memory, c->function->body);
    ir_each_node (node, all)
        if (node->op == IR_LAUNCH_GRID && choose_spilled(c->function->memory, node, c->target->shared_bytes).count)
            return true;
    return false;
}

void spill_shared(const compilation *c) {
    spiller s = {.base = {.r.hook = rewrite, .c = c}};
    if (c->target->runs_grids && overflows(c)) ir_rewrite(c->function, &s.base.r);
}
