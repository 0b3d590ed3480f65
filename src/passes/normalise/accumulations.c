// Lowers accumulations into elements that vary, as a histogram's or a row of column sums. The host picks by the sizes:
//
//     parallel.reduces i { accumulate[add] n, k, 1 }
//
// in order, if the other loops fill the device:    for i { n[k] += 1 }
// in copies, which are then added up:              parallel p { for i in part p { own[p][k] += 1 } }
// by atomics:                                      parallel i { atomic[add] n, k, 1 }
//
// Accumulations into one fixed element stay as they are, and the schedules keep them in registers.
#include "analysis/variation.h"
#include "passes/pass.h"

enum {
    GUESSED_TRIPS = 16,
    SHORTEST_SHARED_LOOP = 256,
    COPIES_FOR_A_THREAD = 4,
    CHEAP_COPY = 64,
    MOST_COPIES_ON_A_GRID = 1024,
    MOST_ELEMENTS_IN_COPIES = 1 << 25,
    LINE_ELEMENTS = 16,
    GAP = 2 * LINE_ELEMENTS, // between two threads' copies, since a core also fetches the lines next to its own
};

typedef enum { IN_ORDER, IN_COPIES, BY_ATOMICS } method;

// The copies of one array, for one combiner.
typedef struct {
    ir_node model; // one of its accumulates
    ir_node *length, *stride, *copies;
} target_array;

typedef struct {
    pass base;
    bool is_second_round; // only kernels with new accumulations are lowered
    const ir_node *kernel;
    uint32_t *uses;
    ir_table array_of; // an update of a varying element -> its position among the arrays, plus one
    VEC(target_array) arrays;
    ir_nodes updates;
    method method;
    ir_node *part_count, *part;
    uint32_t shared_loops; // that are open in the copy
} lowerer;

// The array's length, as the check before an atomic has it.
static ir_node *checked_length(const ir_node *atomic, const ir_region *body) {
    ir_each_node (node, atomic->region->nodes) {
        if (node == atomic) break;
        const ir_node *test = node->op == IR_GUARD ? ir_arg(node, 0) : NULL;
        if (test && test->op == IR_ULT && ir_arg(test, 0) == ir_arg(atomic, 1) && !ir_is_inside(ir_arg(test, 1), body))
            return ir_arg(test, 1);
    }
    return NULL;
}

// On a CPU, atomics on shared cache lines are slow. So if a kernel only updates an array by atomics whose results go
// unused, those are treated as accumulates. Returns that array's length, which is 1 for a counter; or NULL.
static ir_node *counted_length(const lowerer *l, ir_nodes all, const ir_node *atomic) {
    const ir_region *body = l->kernel->regions[0];
    if (l->base.c->target->runs_grids || !l->base.c->options->optimises || atomic->op != IR_ATOMIC ||
        ir_is_inside(ir_arg(atomic, 0), body))
        return NULL;
    bool are_checked = true, is_counter = true;
    ir_each_node (other, all) {
        if (!is_access(other) || !may_alias(l->base.c->function, ir_arg(other, 0), ir_arg(atomic, 0))) continue;
        if (other->op != IR_ATOMIC || other->imm != atomic->imm || other->type != atomic->type || l->uses[other->id] ||
            ir_mask(other) || ir_arg(other, 0) != ir_arg(atomic, 0))
            return NULL;
        are_checked &= checked_length(other, body) != NULL;
        is_counter &= ir_is_int(ir_arg(other, 1), 0);
    }
    return are_checked ? checked_length(atomic, body) : is_counter ? ir_i32(l->base.r.b, 1) : NULL;
}

// Whether the loop's iterations may update the same element. No flag says so for an atomic, so every parallel loop
// around one counts.
static bool is_shared_loop(const lowerer *l, const ir_node *node) {
    if (node->op != IR_PARALLEL) return false;
    ir_each_node (update, l->updates)
        if (update->op == IR_ATOMIC && ir_is_inside(update, node->regions[0])) return true;
    return node->flags & IR_REDUCES;
}

static const ir_node *outermost_shared_loop(const lowerer *l, const ir_node *update) {
    const ir_node *found = NULL;
    for (const ir_region *around = update->region; around != l->kernel->region; around = around->owner->region)
        if (is_shared_loop(l, around->owner)) found = around->owner;
    return found;
}

static bool keeps_ties(const ir_node *update) {
    return update->flags & (IR_KEEPS_FIRST | IR_KEEPS_LAST);
}

static bool varies(const ir_node *kernel, const ir_node *update) {
    const ir_region *body = kernel->regions[0];
    return keeps_ties(update) || !is_computable(ir_arg(update, 1), body, IR_NONE) ||
           !ir_is_whole_buffer(ir_arg(update, 0));
}

static void add_update(lowerer *l, ir_node *update, ir_node *length) {
    ir_rewriter *r = &l->base.r;
    uint32_t position = 0;
    for (; position < l->arrays.count; position++) {
        const ir_node *known = &l->arrays.at[position].model;
        if (ir_arg(known, 0) == ir_arg(update, 0) && known->imm == update->imm && known->flags == update->flags &&
            accessed_type(known) == accessed_type(update))
            break;
    }
    if (position == l->arrays.count)
        vec_push(r->b->memory, &l->arrays,
                 (target_array){*update, .length = recompute(r, length, l->kernel->regions[0], IR_NONE, IR_NONE)});
    ir_table_set(r->b->memory, &l->array_of, update, arena_copy(r->b->memory, &position, sizeof position));
    vec_push(r->b->memory, &l->updates, update);
}

static void find_updates(lowerer *l) {
    const ir_region *body = l->kernel->regions[0];
    ir_nodes all = ir_all_nodes(l->base.r.b->memory, body);
    l->updates.count = l->arrays.count = 0;
    ir_each_node (node, all) {
        ir_node *length = counted_length(l, all, node);
        if (length) add_update(l, node, length);
    }
    ir_each_node (node, all)
        if (node->op == IR_ACCUMULATE && varies(l->kernel, node) && outermost_shared_loop(l, node))
            add_update(l, node, ir_arg(node, 3));
}

// The i64 numbers of iterations around an update: of the shared loops, of the other parallel loops, and of all loops.
typedef struct {
    ir_node *shared, *free, *all;
} iteration_counts;

static ir_node *trips_of(lowerer *l, const ir_node *index) {
    ir_rewriter *r = &l->base.r;
    const ir_region *body = l->kernel->regions[0];
    ir_node *from = loop_from(index) ? loop_from(index) : ir_i32(r->b, 0), *below = loop_below(index);
    if (below->type != IR_I32 || !is_computable(from, body, IR_NONE) || !is_computable(below, body, IR_NONE))
        return ir_i32(r->b, GUESSED_TRIPS);
    return trip_count(r->b, recompute(r, from, body, IR_NONE, IR_NONE), recompute(r, below, body, IR_NONE, IR_NONE));
}

static iteration_counts count_iterations(lowerer *l, const ir_node *update) {
    ir_builder *b = l->base.r.b;
    ir_nodes shared = {0}, free = {0}, all = {0};
    for (const ir_region *around = update->region; around != l->kernel->region; around = around->owner->region) {
        ir_each_node (index, around->params) {
            if (!loop_below(index)) continue;
            vec_push(b->memory, &all, trips_of(l, index));
            ir_nodes *kind = is_shared_loop(l, around->owner) ? &shared : &free;
            if (around->owner->op == IR_PARALLEL) vec_push(b->memory, kind, vec_last(&all));
        }
    }
    return (iteration_counts){iteration_count(b, shared), iteration_count(b, free), iteration_count(b, all)};
}

static void update_in_place(ir_builder *b, const ir_node *model, ir_node *pointer, ir_node *index, ir_node *value) {
    ir_store(b, pointer, index, accumulated(b, model, ir_load(b, value->type, pointer, index, NULL, 0), value), NULL,
             0);
}

static void copy_update(lowerer *l, const ir_node *update) {
    ir_builder *b = l->base.r.b;
    const uint32_t *position = l->kernel ? ir_table_get(&l->array_of, update) : NULL;
    ir_nodes args = ir_mapped_list(&l->base.r, update->args);
    args.count = 3;
    if (position && l->method == BY_ATOMICS) {
        ir_emit(b, &(ir_node){.op = IR_ATOMIC, .type = args.at[2]->type, .imm = update->imm, .args = args});
    } else if (position && l->method == IN_COPIES) {
        const target_array *array = &l->arrays.at[*position];
        ir_node *first = index_product(b, l->part, array->stride);
        update_in_place(b, update, array->copies, index_sum(b, first, args.at[1]), args.at[2]);
    } else if (l->shared_loops) {
        ir_copy_node(&l->base.r, (ir_node *)update);
    } else {
        update_in_place(b, update, args.at[0], args.at[1], args.at[2]);
    }
}

// Whether vectors would speed up more than the updates, which they slow down. They can go along a row of updates, or
// across the parts for a loop that updates nothing.
static bool gains_from_lanes(const lowerer *l, const ir_node *shared) {
    ir_nodes all = ir_all_nodes(l->base.r.b->memory, shared->regions[0]);
    ir_each_node (loop, all) {
        if (!is_loop(loop)) continue;
        if (loop->op == IR_LOOP) return true;
        const ir_node *index = ir_region_param(loop, loop->op == IR_FOR ? 0 : loop->regions[0]->params.count - 1);
        variations along = variations_along(l->base.r.b->memory, loop->regions[0], index);
        bool scatters = false;
        ir_each_node (update, l->updates)
            scatters |=
                ir_is_inside(update, loop->regions[0]) && variation_of(&along, ir_arg(update, 1)).kind == VARYING;
        if (!scatters) return true;
    }
    return false;
}

// Each part is a stretch of the first index, so the parts follow each other in Java's order.
static void copy_in_parts(lowerer *l, const ir_node *loop) {
    ir_rewriter *r = &l->base.r;
    ir_builder *b = r->b;
    ir_nodes froms = ir_mapped_list(r, nest_froms(b, loop)), belows = ir_mapped_list(r, nest_belows(loop)),
             indices = {0};
    ir_node *count = ir_with_int(b, IR_MAX, trip_count(b, froms.at[0], belows.at[0]), 0);
    ir_node *size = ir_with_int(b, IR_ADD, ir_binary(b, IR_DIV, ir_with_int(b, IR_SUB, count, 1), l->part_count), 1);
    ir_node *parts = ir_open(b, IR_PARALLEL, IR_LIST(l->part_count));
    const ir_region *inside = b->region;
    parts->flags = IR_REDUCES | (gains_from_lanes(l, loop) ? 0 : IR_SCALAR_ONLY);
    l->part = ir_region_param(parts, 0);
    ir_node *start = to_i64(b, froms.at[0]), *end = to_i64(b, belows.at[0]);
    for (int64_t side = 0; side < 2; side++) {
        ir_node *before = ir_binary(b, IR_MUL, to_i64(b, ir_with_int(b, IR_ADD, l->part, side)), to_i64(b, size));
        (side ? belows : froms).at[0] = to_i32(b, ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, before, start), end));
    }
    for (uint32_t d = 0; d < froms.count; d++)
        vec_push(b->memory, &indices, ir_region_param(ir_open(b, IR_FOR, IR_LIST(froms.at[d], belows.at[d])), 0));
    l->shared_loops++;
    inline_with(r, loop->regions[0], indices);
    l->shared_loops--;
    while (b->region != inside) ir_close(b, b->region->owner);
    ir_close(b, parts);
    l->part = NULL;
}

static bool holds_an_update(const lowerer *l, const ir_node *loop) {
    ir_each_node (update, l->updates)
        if (ir_is_inside(update, loop->regions[0])) return true;
    return false;
}

static void copy_shared_loop(lowerer *l, ir_node *loop) {
    if (l->method != BY_ATOMICS && holds_an_update(l, loop)) {
        if (l->method == IN_COPIES && !l->part)
            copy_in_parts(l, loop);
        else
            copy_as_sequential(&l->base.r, loop);
        return;
    }
    l->shared_loops++;
    ir_copy_node(&l->base.r, loop);
    l->shared_loops--;
}

static void copy_kernel_by(lowerer *l, method how) {
    l->method = how;
    ir_rewrite_node(&l->base.r, (ir_node *)l->kernel);
}

static void fill_copies(lowerer *l, target_array *array) {
    ir_builder *b = l->base.r.b;
    ir_type type = accessed_type(&array->model);
    array->stride = scaled_sum(b, blocks_covering(b, array->length, LINE_ELEMENTS), LINE_ELEMENTS, ir_i32(b, GAP));
    ir_node *count = ir_binary(b, IR_MUL, array->stride, l->part_count);
    array->copies =
        ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(ir_with_int(b, IR_MUL, to_i64(b, count), ir_scalar_bytes(type))));
    ir_node *each = ir_open(b, IR_PARALLEL, IR_LIST(count));
    ir_store(b, array->copies, ir_region_param(each, 0), identity_of(b, (ir_op)array->model.imm, type), NULL, 0);
    ir_close(b, each);
}

// Adds the copies into the array. An element that got no terms is not stored, because other code may be writing it.
static void fold_copies(lowerer *l, const target_array *array) {
    ir_builder *b = l->base.r.b;
    ir_node *identity = identity_of(b, (ir_op)array->model.imm, accessed_type(&array->model));
    ir_node *each = ir_open(b, IR_PARALLEL, IR_LIST(array->length)), *element = ir_region_param(each, 0);
    ir_node *parts = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), l->part_count, identity));
    ir_node *place = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, ir_region_param(parts, 0), array->stride), element);
    ir_node *partial = ir_load(b, identity->type, array->copies, place, NULL, 0);
    ir_yield(b, IR_LIST(accumulated(b, &array->model, ir_region_param(parts, 1), partial)));
    ir_node *total = ir_close(b, parts).at[0], *matters = ir_open(b, IR_IF, IR_LIST(bits_differ(b, total, identity)));
    update_in_place(b, &array->model, ir_mapped(&l->base.r, ir_arg(&array->model, 0)), element, total);
    ir_close(b, matters);
    ir_close(b, each);
}

static bool can_copy(const lowerer *l) {
    ir_each_node (update, l->updates) {
        if (!ir_is_whole_buffer(ir_arg(update, 0))) return false;
        if (keeps_ties(update) && outermost_shared_loop(l, update) != l->kernel) return false;
    }
    return true;
}

static bool can_use_atomics(const lowerer *l) {
    ir_each_node (update, l->updates)
        if (keeps_ties(update) || (l->base.c->target->runs_grids && ir_scalar_bytes(accessed_type(update)) < 4))
            return false;
    return true;
}

// Opens an `if` for the sizes at which filling and folding the copies costs less than the updates.
static void offer_copies(lowerer *l, const iteration_counts *counts, int64_t fewest) {
    ir_builder *b = l->base.r.b;
    const ir_target *target = l->base.c->target;
    ir_node *elements = ir_i64(b, 0);
    vec_each (array, &l->arrays)
        elements =
            ir_binary(b, IR_ADD, elements, ir_with_int(b, IR_ADD, to_i64(b, array->length), LINE_ELEMENTS + GAP));
    ir_node *affordable = ir_binary(
        b, IR_DIV, ir_with_int(b, IR_MIN, ir_with_int(b, IR_SHR, counts->all, 1), MOST_ELEMENTS_IN_COPIES), elements);
    int64_t most = target->runs_grids ? MOST_COPIES_ON_A_GRID : (int64_t)target->compute_units * COPIES_FOR_A_THREAD;
    ir_node *pays = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LE, ir_i64(b, fewest), affordable)));
    // Where copies cost next to nothing, a CPU makes more of them, so that its threads end together.
    ir_node *cheap = ir_with_int(b, IR_MIN, ir_with_int(b, IR_DIV, affordable, CHEAP_COPY), most * COPIES_FOR_A_THREAD);
    ir_node *wanted = target->runs_grids ? ir_i64(b, most) : ir_with_int(b, IR_MAX, cheap, most);
    l->part_count = to_i32(
        b, ir_with_int(b, IR_MAX, ir_binary(b, IR_MIN, ir_binary(b, IR_MIN, affordable, counts->shared), wanted), 1));
    vec_each (array, &l->arrays) fill_copies(l, array);
    copy_kernel_by(l, IN_COPIES);
    b->site = l->kernel->site;
    vec_each (array, &l->arrays) fold_copies(l, array);
    ir_else(b, pays);
}

static void offer_order(lowerer *l, const iteration_counts *counts) {
    ir_builder *b = l->base.r.b;
    const ir_target *target = l->base.c->target;
    bool is_inside = !is_shared_loop(l, l->kernel);
    // If the shared loop is outermost, each of its steps may become a launch. It then takes more free iterations to
    // pay.
    int64_t enough =
        (int64_t)target->compute_units * (target->runs_grids ? (is_inside ? 8 : 512) : (is_inside ? 4 : 4096));
    ir_node *suits = ir_binary(b, IR_LE, ir_i64(b, enough), counts->free);
    if (is_inside) suits = ir_binary(b, IR_OR, suits, ir_with_int(b, IR_LT, counts->shared, SHORTEST_SHARED_LOOP));
    if (ir_is_int(suits, 0)) return;
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(suits));
    copy_kernel_by(l, IN_ORDER);
    ir_else(b, choice);
}

static void copy_kernel(lowerer *l) {
    ir_builder *b = l->base.r.b;
    const ir_target *target = l->base.c->target;
    const ir_region *host = b->region;
    find_updates(l);
    bool has_atomics = can_use_atomics(l);
    if (l->updates.count) {
        iteration_counts counts = count_iterations(l, l->updates.at[0]);
        offer_order(l, &counts);
        if (can_copy(l) && !(target->runs_grids && has_atomics))
            offer_copies(l, &counts, has_atomics ? (target->compute_units + 3) / 4 : 2);
        ir_add_remark(b->function, l->updates.at[0]->site, false, "accumulates into %s, %s",
                      ir_arg(l->updates.at[0], 0)->text ? ir_arg(l->updates.at[0], 0)->text : "an array",
                      "in order, in copies or by atomics, as the sizes suggest");
    }
    copy_kernel_by(l, has_atomics ? BY_ATOMICS : IN_ORDER);
    while (b->region != host) ir_close(b, b->region->owner);
}

static bool has_new_updates(const lowerer *l, const ir_node *kernel) {
    ir_nodes all = ir_all_nodes(l->base.r.b->memory, kernel->regions[0]);
    ir_each_node (node, all)
        if (node->op == IR_ACCUMULATE && varies(kernel, node)) return true;
    return false;
}

static bool lower(ir_rewriter *r, ir_node *node) {
    lowerer *l = (lowerer *)r;
    if (l->is_second_round && !l->kernel && is_kernel(node) && !has_new_updates(l, node)) {
        ir_copy_verbatim(r, node);
    } else if (node->op == IR_ACCUMULATE || (l->kernel && ir_table_get(&l->array_of, node))) {
        copy_update(l, node);
    } else if (node->op == IR_PARALLEL && !l->kernel) {
        l->kernel = node;
        copy_kernel(l);
        l->kernel = NULL;
    } else if (l->kernel && is_shared_loop(l, node)) {
        copy_shared_loop(l, node);
    } else {
        return false;
    }
    return true;
}

void lower_accumulations(const compilation *c) {
    if (!region_contains(c->function->body, IR_ACCUMULATE) && !region_contains(c->function->body, IR_ATOMIC)) return;
    lowerer l = {.base = {.r.hook = lower, .c = c}, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &l.base.r);
}

void lower_new_accumulations(const compilation *c) {
    lowerer l = {.base = {.r.hook = lower, .c = c}, .is_second_round = true, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &l.base.r);
}
