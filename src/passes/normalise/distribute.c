// Cuts a kernel into several where its parts want different schedules. Its iterations are independent, so each part may
// run for them all before the next begins.
//
//     parallel (i) {                                   parallel (i) { saved[i] = norm of row i }
//         s = norm of row i                      =>    parallel (i, j) { s = saved[i]; for k { ... } }
//         parallel (j) { for k { ... s ... } }
//     }
//
// The cuts are around an inner parallel loop that has loops, since that could be tiled; before a contraction that
// needs what comes before it; and, on a GPU, between a loop that walks along rows and a reduction after it. If there
// are none of those, a GPU's long inner parallel loop gets a kernel where few columns would leave the device idle. What
// a later part needs of an earlier one is computed again, or waits in scratch memory. A kernel with guards stays whole,
// and so does a launch with too many iterations for that memory.
#include "analysis/sums.h"
#include "passes/schedule/nest.h"

enum { MOST_ITERATIONS = 1 << 26, MOST_PARTS = 8, FEW_COLUMNS_ON_A_UNIT = 32, SHORTEST_COLUMN = 256 };

typedef struct {
    pass base;
    const ir_node *parallel;
    const ir_region *body;
    VEC(ir_nodes) parts;
    ir_table scratch;      // of a value that passes from part to part
    const ir_node *column; // the inner loop that is cut out for its threads
    bool has_changed;
} distributor;

static bool is_heavy_nest(const ir_node *node) {
    return node->op == IR_PARALLEL && has_loop(node->regions[0]);
}

// An inner parallel loop beside a sequential one, whose stores go down the iteration's column.
static const ir_node *find_column(const distributor *self) {
    const compilation *c = self->base.c;
    if (!c->target->runs_grids || !region_contains(self->body, IR_FOR) || region_contains(self->body, IR_ACCUMULATE))
        return NULL;
    variations along = variations_along(c->function->memory, self->body, vec_last(&self->body->params));
    ir_each_node (loop, self->body->nodes) {
        if (loop->op != IR_PARALLEL || loop->args.count > 1 || ir_is_inside(ir_arg(loop, 0), self->body)) continue;
        ir_each_node (store, loop->regions[0]->nodes)
            if (store->op == IR_STORE && has_unit_stride(&along, ir_arg(store, 1))) return loop;
    }
    return NULL;
}

static bool is_work(const ir_node *node) {
    return !ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS) && node->op != IR_LOAD;
}

// The last loop, if it walks rows and only the code after it reduces.
static const ir_node *loop_before_reduction(const distributor *self) {
    const compilation *c = self->base.c;
    if (!c->target->runs_grids || !region_contains(self->body, IR_ACCUMULATE)) return NULL;
    const ir_node *last = NULL;
    bool has_reduced = false;
    ir_each_node (node, self->body->nodes) {
        has_reduced |= ir_contains(node, IR_ACCUMULATE);
        if (is_loop(node)) last = has_reduced ? NULL : node;
    }
    if (!last) return NULL;
    const ir_node *neighbour = ir_region_param(self->parallel, contiguous_dimension(c, self->parallel));
    variations along = variations_along(c->function->memory, self->body, neighbour);
    ir_each_node (node, last->regions[0]->nodes)
        if (node->op == IR_LOAD && is_far_apart(variation_of(&along, ir_arg(node, 1)))) return last;
    return NULL;
}

static bool holds_waiting_contraction(const kernel_sums *sums, const ir_node *node) {
    vec_each (one, &sums->all)
        if (one->rows && !one->is_movable && node == (one->path.count ? one->path.at[0]->owner : one->loop))
            return true;
    return false;
}

// Returns whether at least two of the parts have work.
static bool find_parts(distributor *self) {
    arena *memory = self->base.r.b->memory;
    const ir_node *last_loop = loop_before_reduction(self);
    kernel_sums sums = find_sums(self->base.c->function, self->parallel);
    uint32_t working = 0;
    bool starts_part = true, is_counted = false;
    self->parts.count = 0;
    ir_each_node (node, self->body->nodes) {
        if (node->type == IR_PTR) return false;
        ir_each_node (result, node->results)
            if (result->type == IR_PTR) return false;
        if (node->op == IR_YIELD) break;
        if (starts_part || is_heavy_nest(node) || node == self->column || holds_waiting_contraction(&sums, node)) {
            vec_push(memory, &self->parts, IR_NONE);
            is_counted = false;
        }
        vec_push(memory, &vec_last(&self->parts), node);
        working += is_work(node) && !is_counted;
        is_counted |= is_work(node);
        starts_part = is_heavy_nest(node) || node == last_loop || node == self->column;
    }
    return working > 1 && self->parts.count <= MOST_PARTS;
}

// The values of earlier parts that this one uses.
static ir_nodes inherited_by(const distributor *self, ir_nodes part) {
    arena *memory = self->base.r.b->memory;
    ir_nodes inherited = {0};
    ir_each_node (node, part) {
        ir_nodes inputs = inputs_of(memory, node);
        ir_each_node (input, inputs) {
            if (input->region != self->body || input->op == IR_ARG || ir_list_has(inherited, input)) continue;
            if (!ir_list_has(part, input->op == IR_RESULT ? input->owner : input)) vec_push(memory, &inherited, input);
        }
    }
    return inherited;
}

static void allocate_scratch(distributor *self, ir_node *iterations) {
    ir_builder *b = self->base.r.b;
    vec_each (part, &self->parts) {
        ir_nodes inherited = inherited_by(self, *part);
        ir_each_node (value, inherited) {
            if (ir_table_get(&self->scratch, value) || is_computable(value, self->body, self->body->params)) continue;
            ir_node *bytes = ir_with_int(b, IR_MUL, iterations, ir_scalar_bytes(value->type));
            ir_table_set(b->memory, &self->scratch, value, ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes)));
        }
    }
}

static void pass_on(distributor *self, ir_nodes values, ir_node *place) {
    ir_each_node (value, values) {
        ir_node *scratch = ir_table_get(&self->scratch, value);
        if (scratch) ir_store(self->base.r.b, scratch, place, ir_mapped(&self->base.r, value), NULL, 0);
    }
}

static void copy_part(distributor *self, ir_nodes part, ir_nodes counts) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    ir_node *kernel = ir_open_like(b, self->parallel, counts), *place = ir_region_param(kernel, 0);
    ir_nodes indices = kernel->regions[0]->params, inherited = inherited_by(self, part);
    for (uint32_t d = 1; d < indices.count; d++)
        place = index_sum(b, ir_binary(b, IR_MUL, place, counts.at[d]), indices.at[d]);
    ir_map_list(r, self->body->params, indices);
    ir_each_node (value, inherited) {
        ir_node *scratch = ir_table_get(&self->scratch, value);
        ir_map(r, value,
               scratch ? ir_load(b, value->type, scratch, place, NULL, 0)
                       : recompute(r, value, self->body, self->body->params, indices));
    }
    ir_each_node (node, part) {
        ir_copy_node(r, node);
        pass_on(self, IR_LIST(node), place);
        pass_on(self, node->results, place);
    }
    ir_close(b, kernel);
}

static void copy_parts(distributor *self, ir_node *parallel) {
    ir_builder *b = self->base.r.b;
    ir_nodes counts = ir_mapped_list(&self->base.r, parallel->args);
    ir_node *iterations = iteration_count(b, counts);
    ir_node *suits = ir_with_int(b, IR_LE, iterations, MOST_ITERATIONS);
    if (self->column) {
        const compilation *c = self->base.c;
        ir_node *are_few = ir_with_int(b, IR_LE, iterations, (int64_t)c->target->compute_units * FEW_COLUMNS_ON_A_UNIT);
        ir_node *are_long =
            ir_binary(b, IR_LE, ir_i32(b, SHORTEST_COLUMN), ir_mapped(&self->base.r, ir_arg(self->column, 0)));
        suits = both(b, suits, if_it_pays(c, b, both(b, are_few, are_long)));
        ir_add_remark(b->function, self->column->site, false,
                      "when the loop around it has few iterations, runs as a kernel of its own");
    }
    ir_node *fits = ir_open(b, IR_IF, IR_LIST(suits));
    allocate_scratch(self, iterations);
    vec_each (part, &self->parts) copy_part(self, *part, counts);
    close_or_copy(&self->base.r, fits, parallel);
    self->has_changed = true;
}

static bool find_cuts(distributor *self) {
    self->column = NULL;
    if (find_parts(self)) return true;
    self->column = find_column(self);
    return self->column && find_parts(self);
}

static bool distribute(ir_rewriter *r, ir_node *node) {
    distributor *self = (distributor *)r;
    if (self->parallel || !is_kernel(node)) return false;
    self->parallel = node;
    self->body = node->regions[0];
    if (node->op == IR_PARALLEL && !(node->flags & IR_SCALAR_ONLY) &&
        !(region_traits(self->body) & (IR_OP_EFFECT | IR_OP_ALLOCATES)) && find_cuts(self))
        copy_parts(self, node);
    else
        ir_copy_node(r, node);
    self->parallel = NULL;
    return true;
}

// Whether it is a branch at the top of a kernel, with no `else`, around a parallel loop whose bounds the host knows.
static bool hides_parallel(const ir_node *branch) {
    const ir_node *kernel = branch->op == IR_IF ? kernel_around(branch) : NULL;
    if (!kernel || kernel->op != IR_PARALLEL || kernel != branch->region->owner || is_time_tile(kernel) ||
        branch->results.count || branch->regions[1]->nodes.count > 1 ||
        (ir_traits_within(kernel) & (IR_OP_EFFECT | IR_OP_ALLOCATES)))
        return false;
    bool has_parallel = false;
    ir_each_node (node, branch->regions[0]->nodes) {
        has_parallel |= node->op == IR_PARALLEL;
        ir_each_node (value, node->results)
            if (value->type == IR_PTR) return false;
        ir_each_node (bound, node->op == IR_PARALLEL ? node->args : IR_NONE)
            if (ir_is_inside(bound, kernel->regions[0])) return false;
        if (node->type == IR_PTR) return false;
    }
    return has_parallel;
}

// A GPU shares only the loops at the top of a kernel among threads. So the branch moves into such a loop, and around
// each other node that cannot run without it.
static bool sink_branch(ir_rewriter *r, ir_node *branch) {
    ir_builder *b = r->b;
    if (!hides_parallel(branch)) return false;
    ir_each_node (node, branch->regions[0]->nodes) {
        if (node->op == IR_YIELD) break;
        if (ir_has_trait(node, IR_OP_PURE) && !(node->flags & IR_SAFE)) {
            ir_copy_node(r, node);
            continue;
        }
        ir_node *parallel = node->op == IR_PARALLEL ? ir_open_like(b, node, ir_mapped_list(r, node->args)) : NULL;
        ir_node *taken = ir_open(b, IR_IF, ir_mapped_list(r, branch->args));
        ir_nodes values = node->type == IR_VOID ? node->results : IR_LIST(node);
        if (parallel)
            inline_with(r, node->regions[0], parallel->regions[0]->params);
        else
            ir_copy_node(r, node);
        ir_map_list(r, values, close_or_zeros(b, taken, ir_mapped_list(r, values)));
        if (parallel) ir_close(b, parallel);
    }
    return true;
}

void distribute_kernels(const compilation *c) {
    distributor state = {.base = {.r.hook = distribute, .c = c}};
    rebase_kernels(c);
    if (c->options->optimises && c->target->runs_grids && region_contains(c->function->body, IR_IF))
        pass_rewrite(c, sink_branch);
    if (c->options->optimises) ir_rewrite(c->function, &state.base.r);
    if (!state.has_changed) return;
    hoist_from_kernels(c);
    collapse_nests(c);
    rebase_kernels(c);
}
