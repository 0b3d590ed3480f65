// Counting with atomics, as a histogram does. Additions to one address queue up in the device's memory, so each group
// counts the array's first elements in shared memory, and adds what it found there once, at its end.
#include "passes/schedule/gpu.h"

enum { GROUP_SIZE = 256, GROUPS_ON_A_UNIT = 8, NEAR_COUNTERS = 2048, FEWEST_ITERATIONS = 1 << 16 };

typedef struct {
    ir_rewriter r;
    const ir_node *counters; // in the device's memory
    ir_node *near;
} redirector;

static bool is_count(const ir_node *node) {
    return node->op == IR_ATOMIC && node->imm == IR_ADD && node->type == IR_I32 && !ir_mask(node);
}

// Nothing in the kernel may see a count before it is complete.
static bool is_only_counted(const ir_function *function, ir_nodes all, const ir_node *pointer) {
    ir_each_node (node, all) {
        if (is_access(node) && may_alias(function, ir_arg(node, 0), pointer) && !is_count(node)) return false;
        ir_each_node (value, node->args)
            if (is_count(value) && may_alias(function, ir_arg(value, 0), pointer)) return false;
    }
    return true;
}

static ir_node *find_counters(const ir_function *function, const ir_region *body) {
    ir_nodes all = ir_all_nodes(function->memory, body);
    ir_each_node (node, all) {
        if (!is_count(node) || ir_is_inside(ir_arg(node, 0), body) || ir_arg(node, 1)->type != IR_I32) continue;
        if (is_only_counted(function, all, ir_arg(node, 0))) return ir_arg(node, 0);
    }
    return NULL;
}

static void add_atomically(ir_builder *b, ir_node *pointer, ir_node *index, ir_node *amount) {
    ir_emit(b, &(ir_node){.op = IR_ATOMIC, .type = IR_I32, .imm = IR_ADD, .args = IR_LIST(pointer, index, amount)});
}

static bool redirect(ir_rewriter *r, ir_node *node) {
    const redirector *d = (const redirector *)r;
    if (!is_count(node) || ir_arg(node, 0) != d->counters) return false;
    ir_nodes args = ir_mapped_list(r, node->args);
    ir_node *is_near = ir_open(r->b, IR_IF, IR_LIST(ir_with_int(r->b, IR_ULT, args.at[1], NEAR_COUNTERS)));
    add_atomically(r->b, d->near, args.at[1], args.at[2]);
    ir_else(r->b, is_near);
    add_atomically(r->b, args.at[0], args.at[1], args.at[2]);
    ir_close(r->b, is_near);
    return true;
}

static ir_node *open_counter_loop(ir_builder *b, ir_node *thread) {
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_i32(b, NEAR_COUNTERS / GROUP_SIZE)));
    return scaled_sum(b, ir_region_param(loop, 0), GROUP_SIZE, thread);
}

static void launch_counting(scheduler *s, const nest_axes *axes, ir_node *counters) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    ir_node *total = to_i32(b, axes->total), *one = ir_i32(b, 1);
    ir_node *groups = ir_with_int(b, IR_MIN, high_part(b, total, NEAR_COUNTERS),
                                  (int64_t)s->base.c->target->compute_units * GROUPS_ON_A_UNIT);
    ir_node *stride = ir_with_int(b, IR_MUL, groups, GROUP_SIZE);
    grid g = open_grid(s, IR_LIST(groups, one, one), (uint32_t[]){GROUP_SIZE, 1, 1});
    const ir_region *kernel = b->region;
    ir_node *thread = g.local_ids.at[0];
    redirector d = {{.b = b, .hook = redirect}, counters, ir_allocate(b, IR_SHARED, sizeof(int32_t) * NEAR_COUNTERS)};
    ir_store(b, d.near, open_counter_loop(b, thread), ir_i32(b, 0), NULL, 0);
    close_back_to(b, kernel);
    add_barrier(b);

    ir_nodes captures = ir_captures(b->memory, axes->body);
    ir_map_list(&d.r, captures, ir_mapped_list(r, captures));
    ir_node *number = open_strided_loop(b, scaled_sum(b, g.group_ids.at[0], GROUP_SIZE, thread), stride, total, 1);
    inline_with(&d.r, axes->body, indices_from_number(b, axes, number));
    close_back_to(b, kernel);
    add_barrier(b);

    // An element that was not counted may not exist.
    ir_node *index = open_counter_loop(b, thread), *count = ir_load(b, IR_I32, d.near, index, NULL, 0);
    ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_NE, count, 0)));
    add_atomically(b, ir_mapped(r, counters), index, count);
    close_grid(s, &g);
}

void offer_counts(scheduler *s, const nest_axes *axes) {
    ir_builder *b = s->base.r.b;
    const ir_target *target = s->base.c->target;
    ir_node *counters = find_counters(s->base.c->function, axes->body);
    // A thread stops at its first failure, so it must take its iterations in Java's order.
    bool keeps_order = axes->dimension_of[0] + 1 == axes->body->params.count;
    if (!counters || !keeps_order || has_loop(axes->body) || region_contains(axes->body, IR_PARALLEL) ||
        !allows_group(target, GROUP_SIZE) || target->shared_bytes < 2 * sizeof(int32_t) * NEAR_COUNTERS)
        return;
    ir_add_remark(
        s->base.c->function, axes->parallel->site, false,
        "when the loop is long, each group of threads adds up its own counts before adding them to the array");
    ir_node *suits = both(b, reaches(b, axes->total, FEWEST_ITERATIONS), ir_with_int(b, IR_LE, axes->total, INT32_MAX));
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(suits));
    launch_counting(s, axes, counters);
    ir_else(b, choice);
}
