#include "analysis/sums.h"

#include "analysis/aliases.h"
#include "analysis/cost.h"
#include "analysis/variation.h"
#include "ir/queries.h"
#include "ir/slices.h"

enum { MOST_SUMS = 8, COSTLIEST_KERNEL = 2000, SHORTEST_CONSTANT_SUM = 8, LONGEST_BLOCK = 32 };

typedef struct {
    const ir_function *function;
    const ir_node *kernel;
    ir_nodes nodes;
    kernel_sums found;
    sum place; // what is around the region being searched
} searcher;

ir_nodes steering_of(arena *memory, const sum *one) {
    ir_nodes values = {0};
    vec_each (region, &one->path) {
        ir_nodes args = (*region)->owner->args;
        if ((*region)->owner->op == IR_FOR) args.count = 2;
        values = joined(memory, values, args);
    }
    return values;
}

static bool has_contiguous_store(const searcher *s, index_set side) {
    for (uint32_t i = 0; i < s->found.follows.indices.count; i++) {
        const ir_node *index = s->found.follows.indices.at[i];
        if (!(side >> i & 1)) continue;
        variations along = variations_along(s->function->memory, index->region, index);
        ir_each_node (node, s->nodes)
            if (node->op == IR_STORE && has_unit_stride(&along, ir_arg(node, 1))) return true;
    }
    return false;
}

// Finds the sum's rows and columns, from the most deeply nested pair of loads that depend on different indices.
static void find_sides(const searcher *s, sum *one) {
    ir_nodes all = ir_all_nodes(s->function->memory, one->loop->regions[0]);
    unsigned best = 0;
    ir_each_node (x, all) {
        support of_x = support_of(&s->found.follows, x);
        ir_each_node (y, x->op == IR_LOAD && (of_x.indices & ~one->around) && !of_x.carried ? all : IR_NONE) {
            support of_y = support_of(&s->found.follows, y);
            index_set only_x = of_x.indices & ~of_y.indices & one->around,
                      only_y = of_y.indices & ~of_x.indices & one->around;
            if (y->op != IR_LOAD || !(of_y.indices & ~one->around) || of_y.carried || !only_x || only_x >= only_y)
                continue;
            unsigned depth = loop_depth(x, one->loop->region) + loop_depth(y, one->loop->region);
            if (depth <= best) continue;
            best = depth;
            one->rows = only_x;
            one->columns = only_y;
        }
    }
    if (!best || has_contiguous_store(s, one->columns) || !has_contiguous_store(s, one->rows)) return;
    index_set rows = one->columns;
    one->columns = one->rows;
    one->rows = rows;
}

bool may_come_before(const sum *one, const ir_node *node) {
    vec_each (region, &one->path)
        if (is_loop((*region)->owner) && ir_is_inside(node, *region)) return true;
    return node->id < one->loop->id;
}

static bool is_movable(const searcher *s, const sum *one) {
    arena *memory = s->function->memory;
    const ir_region *body = s->kernel->regions[0];
    ir_nodes needed = slice_of(memory, body, joined(memory, one->loop->results, steering_of(memory, one))), loads = {0};
    ir_each_node (node, needed) {
        if (node != one->loop &&
            (is_loop(node) || (node->regions[0] && (has_loop(node->regions[0]) || has_loop(node->regions[1])))))
            return false;
        if (ir_traits_within(node) & (IR_OP_WRITES | IR_OP_EFFECT)) return false;
        vec_push(memory, &loads, node);
        for (int i = 0; i < 2 && node->regions[i]; i++)
            loads = joined(memory, loads, ir_all_nodes(memory, node->regions[i]));
    }
    ir_each_node (guard, s->nodes)
        if (guard->op == IR_GUARD && guard->id < one->loop->id) return false;
    dependence_analysis *analysis = NULL;
    ir_each_node (store, s->nodes) {
        ir_each_node (load, ir_has_trait(store, IR_OP_WRITES) && may_come_before(one, store) ? loads : IR_NONE) {
            if (load->op != IR_LOAD || !may_alias(s->function, ir_arg(load, 0), ir_arg(store, 0))) continue;
            if (!analysis) analysis = dependence_analysis_create(s->function, NULL);
            if (depends(analysis, &(dependence_query){access_of(store), access_of(load), .common = body}) !=
                INDEPENDENT)
                return false;
        }
    }
    return true;
}

static bool is_short(const ir_node *loop) {
    return constant_trips(loop) && constant_trips(loop) < SHORTEST_CONSTANT_SUM && !has_loop(loop->regions[0]);
}

// Whether the loop, with those inside it, is sure to make at most so many trips.
static bool has_at_most(const ir_node *loop, int64_t trips) {
    if (constant_trips(loop) < 1 || constant_trips(loop) > trips) return false;
    ir_each_node (inner, loop->regions[0]->nodes)
        if (is_loop(inner) && !has_at_most(inner, trips / constant_trips(loop))) return false;
    return true;
}

// Whether a loop inside starts afresh, and so is a sum of its own, which comes first. It must be long, as a convolution
// under a pooling is; or the same along one of the indices in `own`, as a hidden layer is for all the outputs.
static bool holds_own_sum(const searcher *s, const ir_node *loop, index_set own) {
    ir_each_node (inner, loop->regions[0]->nodes) {
        support of = support_of(&s->found.follows, inner);
        if (inner->op != IR_FOR || !inner->results.count || is_short(inner)) continue;
        if (of.carried ? holds_own_sum(s, inner, 0) : (own & ~of.indices) || !has_at_most(inner, LONGEST_BLOCK))
            return true;
    }
    return false;
}

static bool add_sum(searcher *s, ir_node *loop) {
    arena *memory = s->function->memory;
    support of = support_of(&s->found.follows, loop);
    if (loop->op != IR_FOR || !loop->results.count || !is_within(of, s->place.around) || is_short(loop) ||
        holds_own_sum(s, loop, of.indices) ||
        (ir_traits_within(loop) & (IR_OP_WRITES | IR_OP_EFFECT | IR_OP_ALLOCATES)) || s->found.all.count == MOST_SUMS)
        return false;
    ir_nodes steering = steering_of(memory, &s->place);
    ir_each_node (value, steering)
        if (!is_within(support_of(&s->found.follows, value), s->place.around)) return false;
    ir_each_node (result, loop->results)
        if (result->type == IR_PTR || result->type == IR_BOOL) return false;
    sum one = {loop, .around = s->place.around, .is_in_loop = s->place.is_in_loop};
    vec_each (region, &s->place.path) vec_push(memory, &one.path, *region);
    find_sides(s, &one);
    if (!one.rows && (of.indices == one.around || has_loop(loop->regions[0]))) return false;
    one.is_movable = is_movable(s, &one);
    vec_push(memory, &s->found.all, one);
    return true;
}

static void search(searcher *s, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (!node->regions[0] || add_sum(s, node)) continue;
        s->found.other_loops += is_loop(node);
        if (node->op != IR_IF && node->op != IR_FOR && node->op != IR_PARALLEL) continue;
        index_set around = s->place.around;
        bool is_in_loop = s->place.is_in_loop;
        ir_each_node (index, node->regions[0]->params) s->place.around |= index_bit(&s->found.follows, index);
        s->place.is_in_loop |= is_loop(node);
        for (int i = 0; i < 2 && node->regions[i]; i++) {
            vec_push(s->function->memory, &s->place.path, node->regions[i]);
            search(s, node->regions[i]);
            s->place.path.count--;
        }
        s->place.around = around;
        s->place.is_in_loop = is_in_loop;
    }
}

kernel_sums find_sums(const ir_function *function, const ir_node *kernel) {
    const ir_region *body = kernel->regions[0];
    if (kernel->op != IR_PARALLEL || (kernel->flags & IR_SCALAR_ONLY) || !has_loop(body) ||
        region_cost(body) > COSTLIEST_KERNEL)
        return (kernel_sums){0};
    searcher s = {function, kernel, ir_all_nodes(function->memory, body),
                  .found.follows = supports_in(function->memory, kernel)};
    ir_each_node (node, s.nodes)
        if (ir_has_trait(node, IR_OP_EFFECT) && node->op != IR_GUARD) return (kernel_sums){0};
    ir_each_node (index, body->params) s.place.around |= index_bit(&s.found.follows, index);
    search(&s, body);
    vec_each (one, &s.found.all)
        if (one->rows) return s.found;
    return (kernel_sums){0};
}
