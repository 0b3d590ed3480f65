// Lets a processor's long kernels be stopped, and the host's arrays be moved under them, by a `pause` in each loop.
// Where the loops' counts follow from the launch's arguments, the host weighs a typical unit, and if that is short
// launches the kernel as it was.
#include "passes/pass.h"

// In operations.
enum { LONGEST_PLAIN_UNIT = 1 << 25, LONGEST_PLAIN_LOOP = 1 << 16, STRIP = 1 << 13, CHEAP_TRIP = 128 };

typedef struct {
    pass base;
    const ir_region *kernel;
    ir_table samples; // a value in the kernel -> its typical value, on the host
    bool is_pausing;
} pauser;

// NULL unless the value is integer arithmetic on the launch's arguments and the loops' indices.
static ir_node *sample(pauser *p, ir_node *value) {
    ir_builder *b = p->base.r.b;
    if (!ir_is_inside(value, p->kernel)) return ir_mapped(&p->base.r, value);
    ir_node *known = ir_table_get(&p->samples, value), model = *value;
    if (known || !ir_has_trait(value, IR_OP_PURE) || ir_is_vector(value->type)) return known;
    // A test of an index could single out one trip, so that no other is typical.
    if (value->type == IR_BOOL ? !is_computable(value, p->kernel, IR_NONE) : !ir_is_integer(value->type)) return NULL;
    model.args = IR_NONE;
    ir_each_node (argument, value->args) {
        ir_node *sampled = sample(p, argument);
        if (!sampled) return NULL;
        vec_push(b->memory, &model.args, sampled);
    }
    known = ir_emit(b, &model);
    ir_table_set(b->memory, &p->samples, value, known);
    return known;
}

static ir_node *typical_work(pauser *p, const ir_region *region);

// The middle trip stands for all, which is right for a triangular nest too.
static ir_node *typical_loop_work(pauser *p, const ir_node *loop) {
    ir_builder *b = p->base.r.b;
    ir_node *from = loop->op == IR_FOR ? sample(p, ir_arg(loop, 0)) : NULL;
    ir_node *below = from ? sample(p, ir_arg(loop, 1)) : NULL;
    if (!below) return NULL;
    ir_node *middle = ir_binary(b, IR_ADD, ir_with_int(b, IR_SHR, from, 1),
                                ir_with_int(b, IR_SHR, ir_with_int(b, IR_SUB, below, 1), 1));
    ir_table_set(b->memory, &p->samples, ir_region_param(loop, 0), ir_binary(b, IR_MAX, middle, from));
    ir_node *trip = typical_work(p, loop->regions[0]);
    if (!trip) return NULL;
    ir_node *trips = ir_binary(b, IR_SUB, ir_cast(b, IR_CONVERT, IR_F64, below), ir_cast(b, IR_CONVERT, IR_F64, from));
    return ir_binary(b, IR_MUL, ir_binary(b, IR_MAX, trips, ir_float(b, IR_F64, 1)), trip);
}

// An f64, or NULL if the data decides.
static ir_node *typical_work(pauser *p, const ir_region *region) {
    ir_builder *b = p->base.r.b;
    ir_node *work = ir_float(b, IR_F64, region_cost(region) + 1);
    ir_each_node (node, region->nodes) {
        for (int i = 0; i < 2 && node->regions[i]; i++) {
            if (!is_loop(node) && !has_loop(node->regions[i])) continue;
            ir_node *inner = is_loop(node) ? typical_loop_work(p, node) : typical_work(p, node->regions[i]);
            if (!inner) return NULL;
            work = ir_binary(b, IR_ADD, work, inner);
        }
    }
    return work;
}

static ir_node *has_short_units(pauser *p, const ir_node *launch) {
    ir_builder *b = p->base.r.b;
    ir_node *last = ir_with_int(b, IR_SUB, ir_mapped(&p->base.r, ir_arg(launch, 0)), 1);
    ir_node *middle = ir_with_int(b, IR_SHR, last, 1);
    p->kernel = launch->regions[0];
    ir_table_set(b->memory, &p->samples, ir_region_param(launch, 0), middle);
    ir_table_set(b->memory, &p->samples, ir_region_param(launch, 1), ir_with_int(b, IR_ADD, middle, 1));
    ir_node *work = typical_work(p, p->kernel);
    return work ? ir_binary(b, IR_LT, work, ir_float(b, IR_F64, LONGEST_PLAIN_UNIT)) : ir_bool(b, false);
}

static uint64_t work_between_pauses(const ir_region *region);

// The work of a loop that is too short to need a pause, or else 0.
static uint64_t plain_loop_work(const ir_node *loop) {
    if (loop->op != IR_FOR || ir_arg(loop, 0)->op != IR_CONST || ir_arg(loop, 1)->op != IR_CONST) return 0;
    uint64_t trips = ir_arg(loop, 1)->imm - ir_arg(loop, 0)->imm;
    uint64_t work = trips < LONGEST_PLAIN_LOOP ? trips * work_between_pauses(loop->regions[0]) : 0;
    return work < LONGEST_PLAIN_LOOP ? work : 0;
}

static uint64_t work_between_pauses(const ir_region *region) {
    uint64_t work = 1;
    ir_each_node (node, region->nodes) {
        work += is_loop(node) ? plain_loop_work(node) : node_cost(node);
        for (int i = 0; i < 2 && node->regions[i] && !is_loop(node); i++) work += work_between_pauses(node->regions[i]);
    }
    return work;
}

static void add_pause(ir_builder *b, uint64_t work) {
    ir_emit(b, &(ir_node){.op = IR_PAUSE, .imm = work});
}

// With no `work`, it has no pause.
static ir_nodes copy_loop(ir_rewriter *r, const ir_node *loop, ir_nodes arguments, uint64_t work) {
    ir_node *copy = ir_open_like(r->b, loop, arguments);
    if (work) add_pause(r->b, work);
    ir_yield(r->b, inline_with(r, loop->regions[0], copy->regions[0]->params));
    return ir_close(r->b, copy);
}

// A pause in each trip would be felt, so there is one for each strip of trips.
static ir_nodes copy_in_strips(ir_rewriter *r, const ir_node *loop, ir_nodes arguments, int64_t trips) {
    ir_builder *b = r->b;
    ir_node *below = arguments.at[1];
    ir_node *strips = ir_open(b, IR_LOOP, joined(b->memory, IR_LIST(arguments.at[0]), ir_list_from(arguments, 2)));
    ir_node *from = ir_region_param(strips, 0);
    ir_node *clear_of_overflow = ir_with_int(b, IR_MIN, from, (from->type == IR_I64 ? INT64_MAX : INT32_MAX) - trips);
    ir_node *end = ir_binary(b, IR_MIN, ir_with_int(b, IR_ADD, clear_of_overflow, trips), below);
    add_pause(b, STRIP);
    ir_nodes carried = ir_list_from(strips->regions[0]->params, 1);
    carried = copy_loop(r, loop, joined(b->memory, IR_LIST(from, end), carried), 0);
    ir_yield(b, joined(b->memory, IR_LIST(ir_binary(b, IR_LT, end, below), end), carried));
    return ir_list_from(ir_close(b, strips), 1);
}

static void copy_with_pauses(ir_rewriter *r, const ir_node *loop) {
    ir_nodes arguments = ir_mapped_list(r, loop->args);
    uint64_t work = work_between_pauses(loop->regions[0]);
    bool is_tight = loop->op == IR_FOR && work < CHEAP_TRIP && !has_loop(loop->regions[0]);
    ir_map_list(r, loop->results,
                is_tight ? copy_in_strips(r, loop, arguments, (int64_t)(STRIP / work))
                         : copy_loop(r, loop, arguments, work));
}

static void copy_launch(pauser *p, ir_node *launch, bool pauses) {
    p->is_pausing = pauses;
    ir_copy_node(&p->base.r, launch);
    p->is_pausing = false;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    pauser *p = (pauser *)r;
    if (p->is_pausing && is_loop(node) && !plain_loop_work(node)) {
        copy_with_pauses(r, node);
        return true;
    }
    if (node->op != IR_LAUNCH_RANGE || node->imm) return false;
    ir_node *is_short = has_short_units(p, node);
    if (is_short->op == IR_CONST) {
        copy_launch(p, node, !is_short->imm);
        return true;
    }
    ir_node *branch = ir_open(r->b, IR_IF, IR_LIST(is_short));
    copy_launch(p, node, false);
    ir_else(r->b, branch);
    copy_launch(p, node, true);
    ir_close(r->b, branch);
    return true;
}

void add_pauses(const compilation *c) {
    pauser p = {.base = {.r.hook = rewrite, .c = c}};
    if (c->target->takes_pauses) ir_rewrite(c->function, &p.base.r);
}
