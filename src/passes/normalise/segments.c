// Lets the host take a loop over a few large segments, whose bounds come from data. Each segment is then a plain nest,
// which fills the device, has its checks proven and can be tiled.
//
//     parallel (e) {                                          for e {
//         parallel (starts[e] <= i < starts[e + 1], j)   =>       from, below = starts[e], starts[e + 1]
//     }                                                           parallel (from <= i < below, j)
//                                                             }
//
// The host does not know the segments' sizes, so it takes each to fill an equal share of the array that they write.
#include "passes/pass.h"

enum {
    GUESSED_TRIPS = 16,
    LEAST_WORK_ON_A_CORE = 1 << 15,
    WORK_IN_A_LAUNCH = 256, // what one thread of a GPU does in the time that a launch takes
};

// With one index and a loop inside, a nest may be a product's columns, whose rows are the loop around it.
static bool is_segment(const ir_node *nest) {
    bool has_loaded_bound = false;
    ir_each_node (bound, nest->args) has_loaded_bound |= !is_computable(bound, nest->region, nest->region->params);
    return has_loaded_bound && (nest->regions[0]->params.count > 1 || !has_loop(nest->regions[0]));
}

// The last store of a segment, if the host can run all that stands around the kernel's inner nests.
static const ir_node *segment_store(arena *memory, const ir_region *body) {
    const ir_node *found = NULL;
    if (region_traits(body) & (IR_OP_COMBINES | IR_OP_ALLOCATES)) return NULL;
    ir_each_node (node, body->nodes) {
        bool is_for_host = node->op == IR_LOAD || node->op == IR_GUARD ||
                           (ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS) && !ir_has_trait(node, IR_OP_APPROXIMATES));
        if (!is_for_host && node->op != IR_PARALLEL) return NULL;
        ir_nodes all = !is_for_host && is_segment(node) ? ir_all_nodes(memory, node->regions[0]) : IR_NONE;
        ir_each_node (store, all)
            if (store->op == IR_STORE && ir_arg(store, 0)->op == IR_PARAM) found = store;
    }
    return found;
}

// The trips of the last nest of sequential loops in a region.
static void add_trips(ir_rewriter *r, const ir_region *body, const ir_region *region, ir_nodes *counts) {
    const ir_node *last = NULL;
    ir_each_node (node, region->nodes)
        if (node->op == IR_FOR) last = node;
    if (!last) return;
    ir_nodes ends = ir_mapped_list(r, last->args);
    bool is_known =
        ends.at[0]->type == IR_I32 && !ir_is_inside(ir_arg(last, 0), body) && !ir_is_inside(ir_arg(last, 1), body);
    vec_push(r->b->memory, counts, is_known ? trip_count(r->b, ends.at[0], ends.at[1]) : ir_i32(r->b, GUESSED_TRIPS));
    add_trips(r, body, last->regions[0], counts);
}

static ir_node *pays(ir_rewriter *r, const ir_node *kernel, const ir_node *store) {
    ir_builder *b = r->b;
    const ir_target *target = pass_compilation(r)->target;
    ir_node *segments = ir_with_int(b, IR_MAX, iteration_count(b, nest_counts(r, kernel)), 1);
    ir_node *results = quotient(b, to_i64(b, length_in(b, ir_arg(store, 0), accessed_type(store))), segments);
    ir_nodes counts = joined(b->memory, IR_LIST(to_i32(b, results)), IR_NONE);
    add_trips(r, kernel->regions[0], store->region, &counts);
    ir_node *least = target->runs_grids ? ir_with_int(b, IR_MUL, segments, WORK_IN_A_LAUNCH)
                                        : ir_i64(b, (int64_t)target->compute_units * LEAST_WORK_ON_A_CORE);
    return ir_binary(b, IR_LE, least, iteration_count(b, counts));
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    if (!is_kernel(node)) return false;
    ir_builder *b = r->b;
    bool is_plain = node->op == IR_PARALLEL && !node->flags && !is_serial_code(node);
    const ir_node *store = is_plain ? segment_store(b->memory, node->regions[0]) : NULL;
    if (!store) {
        ir_copy_verbatim(r, node);
        return true;
    }
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(if_it_pays(pass_compilation(r), b, pays(r, node, store))));
    copy_as_sequential(r, node);
    close_or_copy(r, choice, node);
    ir_add_remark(b->function, node->site, false,
                  "when its iterations are few and large, takes them in turn, each on the whole device");
    return true;
}

static bool has_segments(const ir_function *function) {
    ir_nodes all = ir_all_nodes(function->memory, function->body);
    ir_each_node (node, all)
        if (node->op == IR_PARALLEL && kernel_around(node) && is_segment(node)) return true;
    return false;
}

void separate_segments(const compilation *c) {
    if (!c->options->optimises || !has_segments(c->function)) return;
    pass_rewrite(c, rewrite);
    hoist_from_kernels(c);
}
