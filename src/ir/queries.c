#include "ir/queries.h"

bool is_kernel(const ir_node *node) {
    return node->op == IR_PARALLEL || node->op == IR_GROUPS;
}

bool is_serial_code(const ir_node *node) {
    return node->op == IR_PARALLEL && node->args.count == 1 && ir_is_int(ir_arg(node, 0), 1);
}

bool is_loop(const ir_node *node) {
    return node->op == IR_FOR || node->op == IR_LOOP || node->op == IR_PARALLEL;
}

bool is_time_tile(const ir_node *node) {
    return node->op == IR_PARALLEL && (node->flags & IR_SCALAR_ONLY) && region_contains(node->regions[0], IR_PARALLEL);
}

bool is_access(const ir_node *node) {
    return node->op >= IR_LOAD && node->op <= IR_ACCUMULATE;
}

ir_type accessed_type(const ir_node *access) {
    return access->op == IR_LOAD ? access->type : ir_arg(access, 2)->type;
}

bool region_contains(const ir_region *region, ir_op op) {
    ir_each_node (node, region->nodes)
        if (ir_contains(node, op)) return true;
    return false;
}

unsigned region_traits(const ir_region *region) {
    unsigned traits = 0;
    ir_each_node (node, region->nodes) traits |= ir_traits_within(node);
    return traits;
}

unsigned loop_depth(const ir_node *node, const ir_region *region) {
    unsigned depth = 0;
    for (const ir_region *around = node->region; around != region; around = around->owner->region)
        depth += is_loop(around->owner);
    return depth;
}

// The budget bounds the walk, which may meet a shared value many times.
static bool computable_within(const ir_node *value, const ir_region *region, ir_nodes inputs, int *budget) {
    if (!ir_is_inside(value, region) || ir_list_has(inputs, value)) return true;
    if (!ir_has_trait(value, IR_OP_PURE) || --*budget < 0) return false;
    ir_each_node (argument, value->args)
        if (!computable_within(argument, region, inputs, budget)) return false;
    return true;
}

bool is_computable(const ir_node *value, const ir_region *region, ir_nodes inputs) {
    int budget = 64;
    return computable_within(value, region, inputs, &budget);
}

ir_nodes joined(arena *memory, ir_nodes first, ir_nodes second) {
    ir_nodes all = {0};
    ir_each_node (value, first) vec_push(memory, &all, value);
    ir_each_node (value, second) vec_push(memory, &all, value);
    return all;
}

ir_nodes inputs_of(arena *memory, const ir_node *node) {
    ir_nodes inputs = node->args;
    for (int i = 0; i < 2 && node->regions[i]; i++)
        inputs = joined(memory, inputs, ir_captures(memory, node->regions[i]));
    return inputs;
}

int64_t constant_trips(const ir_node *node) {
    if (node->op != IR_FOR || ir_arg(node, 0)->type != IR_I32) return 0;
    const ir_node *from = ir_arg(node, 0), *below = ir_arg(node, 1);
    return from->op == IR_CONST && below->op == IR_CONST ? (int64_t)below->imm - (int64_t)from->imm : 0;
}

static bool is_same_within(const ir_node *x, const ir_node *y, load_test *agree, const void *data, int depth) {
    if (x == y) return true;
    if (x->op != y->op || x->type != y->type || x->imm != y->imm || x->args.count != y->args.count) return false;
    bool may_agree = ir_has_trait(x, IR_OP_PURE) || (agree && x->op == IR_LOAD && agree(data, x, y));
    if (x->op != IR_CONST && (!depth || !may_agree)) return false;
    for (uint32_t i = 0; i < x->args.count; i++)
        if (!is_same_within(ir_arg(x, i), ir_arg(y, i), agree, data, depth - 1)) return false;
    return true;
}

bool is_same_through_loads(const ir_node *x, const ir_node *y, load_test *agree, const void *data) {
    return is_same_within(x, y, agree, data, 8);
}

bool is_same_value(const ir_node *x, const ir_node *y) {
    return is_same_through_loads(x, y, NULL, NULL);
}

bool has_loop(const ir_region *region) {
    return region_contains(region, IR_FOR) || region_contains(region, IR_LOOP) || region_contains(region, IR_PARALLEL);
}

const ir_region *common_region(const ir_region *x, const ir_region *y) {
    while (!ir_encloses(x, y)) x = x->owner->region;
    return x;
}

bool may_precede(const ir_node *first, const ir_node *second, const ir_region *region) {
    return first->id < second->id || loop_depth(ir_terminator(common_region(first->region, second->region)), region);
}

ir_node *loop_from(const ir_node *index) {
    const ir_node *loop = index->region->owner;
    if (loop->op == IR_FOR) return ir_arg(loop, 0);
    return loop->imm ? ir_arg(loop, (uint32_t)(loop->imm + index->imm)) : NULL;
}

ir_node *loop_below(const ir_node *index) {
    const ir_node *loop = index->op == IR_ARG ? index->region->owner : NULL;
    if (loop && loop->op == IR_PARALLEL) return ir_arg(loop, (uint32_t)index->imm);
    return loop && loop->op == IR_FOR && !index->imm ? ir_arg(loop, 1) : NULL;
}

uint32_t *count_uses(const ir_function *function) {
    uint32_t *uses = arena_new(function->memory, uint32_t, function->node_count);
    ir_nodes all = ir_all_nodes(function->memory, function->body);
    ir_each_node (node, all)
        ir_each_node (argument, node->args) uses[argument->id]++;
    return uses;
}

const ir_node *kernel_around(const ir_node *node) {
    const ir_node *found = NULL;
    for (const ir_node *around = node->region->owner; around; around = around->region->owner)
        if (is_kernel(around) || ir_has_trait(around, IR_OP_LAUNCHES)) found = around;
    return found;
}

bool follows_from(const ir_node *value, const ir_node *source, int depth) {
    if (value == source) return source->op != IR_CONST;
    ir_each_node (argument, depth && ir_has_trait(value, IR_OP_PURE) ? value->args : IR_NONE)
        if (follows_from(argument, source, depth - 1)) return true;
    return false;
}

ir_node *counter_step(const ir_node *carried, const ir_node *next) {
    if (next->op != IR_ADD || next->type != IR_I32 || !ir_list_has(next->args, carried)) return NULL;
    ir_node *step = ir_arg(next, ir_arg(next, 0) == carried);
    return ir_is_inside(step, carried->region) ? NULL : step;
}
