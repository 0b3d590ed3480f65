// Reorders a sequential loop around parallel ones, so that each launch does the work of many steps. Statements that
// need not take turns get loops of their own, with the parallel indices outside:
//
//     for i { parallel (j) { for k < i { c[k][j] += a[i][k] * b[i][j] } } }
//     =>  parallel (j, k) { for i > k { c[k][j] += a[i][k] * b[i][j] } }
//
// Where each step needs the one before, as in a factorisation or a triangular solve, that is done for a block of steps
// at a time. Only a small triangle then stays sequential, and most of the work becomes a product that can be tiled:
//
//     for j {                                  for each block [J, E) {
//         x[j] /= l[j][j]                          for j in [J, E) {
//         parallel (j < i < n) {         =>            x[j] /= l[j][j]
//             x[i] -= l[i][j] * x[j]                   parallel (j < i < E) { x[i] -= l[i][j] * x[j] }
//         }                                        }
//     }                                            parallel (E <= i < n) { for j in [J, E) { x[i] -= l[i][j] * x[j] } }
//                                              }
//
// A solve whose marked loop stands around its steps is first turned inside out.
//
// Every element goes through the same values as in Java. The loop must have no guards. The host keeps the old form for
// few steps, for huge sizes, and for subscripts that run over the ends of their rows.
#include "analysis/supports.h"
#include "ir/prune.h"
#include "ir/slices.h"
#include "passes/steps/regroup.h"

enum {
    COSTLIEST_STEP = 600,
    MOST_LOOPS_IN_SERIAL_CODE = 4,
    FEWEST_STEPS = 16,
    FEWEST_BLOCKS = 3,
    BLOCK = 32,
    TINY_BLOCK = 3,
    MOST_TEMPORARY_ELEMENTS = 1 << 24
};

typedef struct {
    pass base;

    bool has_changed;
} blocker;

typedef enum { WORSE, FAIR, GOOD } quality;

static bool is_short(const piece *p, uint32_t depth) {
    return p->first[depth] == IN_BLOCK && p->last[depth] == IN_BLOCK;
}

// GOOD if each piece has at most one long sequential loop, and FAIR if some have more. WORSE if a group with no
// parallel index has a long loop, or if a long loop that was parallel becomes sequential.
static quality quality_of(const regrouping *order, const statement **obstacle) {
    quality worst = GOOD;
    bool has_free = false;
    vec_each (g, &order->groups) {
        has_free |= (*g)->free_count > 0;
        vec_each (each, &(*g)->pieces) {
            const piece *p = *each;
            uint32_t long_loops = 0;
            bool loses_parallel = false;
            for (uint32_t depth = 0; depth < p->of->depth; depth++) {
                if ((order->is_cut && is_short(p, depth)) || (p->free_depths & 1U << depth)) continue;
                long_loops++;
                loses_parallel |= p->of->loops[depth]->is_parallel;
            }
            *obstacle = p->of;
            if (loses_parallel || (long_loops && !(*g)->free_count)) return WORSE;
            if (long_loops > 1) worst = FAIR;
        }
    }
    return has_free ? worst : WORSE;
}

// A CPU gains from blocks even where the steps stay long, as in a QR factorisation: the sequential groups work on a
// panel, and each core takes its part of the rest through all the block's steps while that is in its cache.
static bool keeps_data_in_cache(const regrouping *order) {
    uint32_t longest[2] = {0, 0}; // of the sequential groups, and of the others
    vec_each (g, &order->groups) {
        vec_each (p, &(*g)->pieces) {
            uint32_t long_loops = 0, *most = &longest[(*g)->free_count > 0];
            for (uint32_t depth = 0; depth < (*p)->of->depth; depth++) long_loops += !is_short(*p, depth);
            if (long_loops > *most) *most = long_loops;
        }
    }
    return longest[0] == 1 && longest[1] > 1;
}

static bool has_triangle(const step_model *m) {
    vec_each (s, &m->statements)
        for (uint32_t depth = 0; depth < (*s)->depth; depth++)
            if ((*s)->loops[depth]->follows_outer) return true;
    return false;
}

static const regrouping *best_order(step_model *m, const ir_node *steps) {
    if (kernel_around(steps) && !has_triangle(m)) return NULL;
    const dependences *all = find_dependences(m);
    const statement *obstacle = NULL;
    const regrouping *whole = regroup(m, all, false);
    quality of_whole = whole ? quality_of(whole, &obstacle) : WORSE;
    const regrouping *cut = whole && of_whole != GOOD && has_triangle(m) ? regroup(m, all, true) : NULL;
    quality of_cut = cut ? quality_of(cut, &obstacle) : WORSE;
    if (of_cut > of_whole) return cut;
    if (of_whole != WORSE) return whole;
    if (cut && !m->c->target->runs_grids && keeps_data_in_cache(cut)) return cut;
    if (cut && obstacle && obstacle->source->site && !kernel_around(steps))
        ir_add_remark(m->c->function, steps->site, false,
                      "cannot run in blocks of steps: each step needs all that the one before did at line %d, also far "
                      "from the diagonal",
                      obstacle->source->site->line);
    const regrouping *legal = cut ? cut : whole;
    return m->c->options->schedule && legal && legal->groups.count > 1 ? legal : NULL;
}

static ir_node *sizes_suit(generator *g) {
    const step_model *m = g->m;
    ir_builder *b = g->r->b;
    ir_node *holds = ir_bool(b, true);
    for (uint32_t i = 0; i < m->sizes.count; i++) {
        ir_node *size = g->columns[FIRST_SIZE + i] = recompute(g->r, m->sizes.at[i], m->body, IR_NONE, IR_NONE);
        holds =
            both(b, holds, ir_with_int(b, IR_ULT, ir_with_int(b, IR_ADD, size, LARGEST_SIZE), (2 * LARGEST_SIZE) + 1));
    }
    vec_each (limit, &m->row_limits) {
        ir_node *width = to_i64(b, recompute(g->r, limit->width, m->body, IR_NONE, IR_NONE));
        holds = both(b, holds,
                     ir_binary(b, IR_LT, spell_linear(g, extreme_of(limit->column, limit->loop, true), IR_I64), width));
        holds = both(
            b, holds,
            ir_binary(b, IR_LE, ir_i64(b, 0), spell_linear(g, extreme_of(limit->column, limit->loop, false), IR_I64)));
    }
    return holds;
}

// Lays out a temporary's memory, and returns how many elements it has for each step, as an i64.
static ir_node *lay_out(generator *g, const temporary *t) {
    ir_builder *b = g->r->b;
    temporary_memory *memory = arena_new(b->memory, temporary_memory, 1);
    ir_nodes extents = {0};
    ir_table_set(b->memory, &g->memory_of, t->pointer, memory);
    for (const nest_loop *loop = t->loop; loop->depth; loop = loop->outer) {
        linear index = linear_term(loop->depth, 1), lowest = extreme_of(index, loop, false);
        memory->lowest[loop->depth] = spell_linear(g, lowest, IR_I32);
        ir_node *extent = spell_linear(g, linear_order(lowest, -1, extreme_of(index, loop, true)), IR_I32);
        vec_push(b->memory, &extents, memory->extent[loop->depth] = ir_with_int(b, IR_MAX, extent, 1));
    }
    return iteration_count(b, extents);
}

static void write_blocks(generator *g, const regrouping *order, ir_nodes ends, ir_node *length) {
    ir_builder *b = g->r->b;
    ir_node *count = ir_binary(b, IR_SUB, ends.at[1], ends.at[0]), *blocks = NULL;
    g->columns[BLOCK_FROM] = ends.at[0];
    g->columns[BLOCK_BELOW] = ends.at[1];
    if (length) {
        blocks = ir_open(
            b, IR_FOR,
            IR_LIST(ir_i32(b, 0), quotient(b, ir_with_int(b, IR_ADD, index_sum(b, count, length), -1), length)));
        ir_node *from = index_sum(b, ir_binary(b, IR_MUL, ir_region_param(blocks, 0), length), ends.at[0]);
        g->columns[BLOCK_FROM] = from;
        g->columns[BLOCK_BELOW] = ir_binary(b, IR_MIN, index_sum(b, from, length), ends.at[1]);
    }
    generate_groups(g, order);
    if (blocks) ir_close(b, blocks);
}

static ir_node *has_enough_steps(const compilation *c, ir_builder *b, ir_nodes ends, int64_t fewest) {
    return if_it_pays(
        c, b, ir_binary(b, IR_LE, ir_int(b, ends.at[0]->type, fewest), ir_binary(b, IR_SUB, ends.at[1], ends.at[0])));
}

// Temporaries limit how many steps run together, even where no loop is cut.
static void write_reordered(blocker *self, step_model *m, const regrouping *order, ir_node *steps) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    const compilation *c = self->base.c;
    generator g = {.m = m, .r = r};
    ir_nodes ends = ir_mapped_list(r, steps->args), elements = {0};
    ir_node *holds = both(b, sizes_suit(&g), ir_binary(b, IR_LT, ends.at[0], ends.at[1])), *most = ir_i64(b, 1);
    vec_each (t, &m->temporaries) {
        vec_push(b->memory, &elements, lay_out(&g, *t));
        most = ir_binary(b, IR_MAX, vec_last(&elements), most);
    }
    int64_t block = c->options->schedule ? TINY_BLOCK : BLOCK;
    g.side = order->is_cut ? block : 0;
    ir_node *count = ir_binary(b, IR_SUB, ends.at[1], ends.at[0]);
    ir_node *room = to_i32(b, ir_binary(b, IR_DIV, ir_i64(b, MOST_TEMPORARY_ELEMENTS), most));
    ir_node *length = order->is_cut          ? ir_i32(b, block)
                      : m->temporaries.count ? ir_binary(b, IR_MIN, count, room)
                                             : NULL;
    if (length && c->options->schedule) length = ir_with_int(b, IR_MIN, length, order->is_cut ? block : FEWEST_STEPS);
    holds = both(b, holds, ir_binary(b, IR_LE, ir_i32(b, block), room));
    holds = both(b, holds, has_enough_steps(c, b, ends, order->is_cut ? FEWEST_BLOCKS * block : FEWEST_STEPS));
    ir_node *suits = ir_open(b, IR_IF, IR_LIST(holds));
    for (uint32_t i = 0; i < m->temporaries.count; i++) {
        const temporary *t = m->temporaries.at[i];
        ir_node *bytes =
            ir_with_int(b, IR_MUL, ir_binary(b, IR_MUL, elements.at[i], to_i64(b, length)), ir_scalar_bytes(t->type));
        memory_of(&g, t)->pointer = ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes));
    }
    write_blocks(&g, order, ends, length);
    ir_else(b, suits);
    ir_node *serial = kernel_around(steps) ? ir_open(b, IR_PARALLEL, IR_LIST(ir_i32(b, 1))) : NULL;
    ir_copy_verbatim(r, steps);
    if (serial) ir_close(b, serial);
    ir_close(b, suits);
    if (order->is_cut)
        ir_add_remark(
            b->function, steps->site, false,
            "when long enough, runs in blocks of %d steps; the work away from the diagonal is done once for each block",
            (int)block);
    else
        ir_add_remark(b->function, steps->site, false,
                      "when long enough, changes places with the parallel loops inside it");
    self->has_changed = true;
}

static const regrouping *plan_for(const compilation *c, const ir_node *loop, step_model *m) {
    *m = (step_model){.c = c, .memory = c->function->memory};
    if (loop->op != IR_FOR || !has_loop(loop->regions[0]) || region_cost(loop->regions[0]) > COSTLIEST_STEP ||
        (ir_traits_within(loop) & (IR_OP_EFFECT | IR_OP_COMBINES)))
        return NULL;
    return find_statements(m, loop) ? best_order(m, loop) : NULL;
}

// Integer arithmetic on what comes from outside the kernel.
static bool is_for_host(const ir_node *node) {
    if (!ir_has_trait(node, IR_OP_PURE) || ir_is_float(node->type) || !is_computable(node, node->region, IR_NONE))
        return false;
    ir_each_node (argument, node->args)
        if (argument->region == node->region && !is_for_host(argument)) return false;
    return true;
}

// Whether serial code can be cut before and after one of its loops. Only values that the host can compute may be used
// across a cut.
static bool stands_alone(arena *memory, const ir_node *loop) {
    ir_nodes all = loop->region->nodes, earlier = {.at = all.at};
    while (all.at[earlier.count] != loop) earlier.count++;
    ir_each_node (node, ir_list_from(all, earlier.count)) {
        ir_nodes inputs = inputs_of(memory, node);
        ir_each_node (input, inputs)
            if (ir_list_has(earlier, input->op == IR_RESULT ? input->owner : input) && !is_for_host(input))
                return false;
    }
    return true;
}

// A factorisation or a solve with no marked loop at all is serial code, but has the same parallel work in its blocks.
static bool reorder_serial_code(blocker *self, const ir_node *kernel) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    const ir_region *body = kernel->regions[0], *host = b->region;
    step_model *models = arena_new(b->memory, step_model, MOST_LOOPS_IN_SERIAL_CODE);
    const regrouping *orders[MOST_LOOPS_IN_SERIAL_CODE];
    uint32_t count = 0, tried = 0;
    if ((region_traits(body) & (IR_OP_EFFECT | IR_OP_ALLOCATES | IR_OP_COMBINES)) || body->nodes.count > COSTLIEST_STEP)
        return false;
    ir_each_node (node, body->nodes) {
        if (node->op != IR_FOR || !has_loop(node->regions[0]) || tried++ >= MOST_LOOPS_IN_SERIAL_CODE ||
            !stands_alone(b->memory, node))
            continue;
        orders[count] = plan_for(self->base.c, node, &models[count]);
        count += orders[count] && orders[count]->is_cut;
    }
    if (!count) return false;
    ir_map(r, body->params.at[0], ir_i32(b, 0));
    ir_each_node (node, body->nodes)
        if (is_for_host(node)) ir_copy_node(r, node);
    uint32_t next = 0;
    ir_each_node (node, body->nodes) {
        bool is_steps = next < count && node->regions[0] == models[next].body;
        if (is_for_host(node)) continue;
        if ((is_steps || node->op == IR_YIELD) && b->region != host) ir_close(b, b->region->owner);
        if (is_steps) {
            b->site = node->site;
            write_reordered(self, &models[next], orders[next], node);
            next++;
        } else if (node->op != IR_YIELD) {
            if (b->region == host) ir_open_like(b, kernel, IR_LIST(ir_i32(b, 1)));
            ir_copy_verbatim(r, node);
        }
    }
    return true;
}

// Whether a loop's inner sums grow with its steps, and read something that all iterations of the kernel share.
static bool shares_a_triangle(arena *memory, const ir_node *steps) {
    supports follows = supports_in(memory, steps->region->owner);
    index_set step = index_bit(&follows, ir_region_param(steps, 0));
    ir_each_node (sum, steps->regions[0]->nodes) {
        if (sum->op != IR_FOR ||
            !((support_of(&follows, ir_arg(sum, 0)).indices | support_of(&follows, ir_arg(sum, 1)).indices) & step))
            continue;
        ir_each_node (load, sum->regions[0]->nodes)
            if (load->op == IR_LOAD && (support_of(&follows, load).indices & (step | 1)) == step) return true;
    }
    return false;
}

// Copies one loop of a kernel, with the kernel's parallel loop inside it, or else around it.
static ir_node *copy_with_parallel(ir_rewriter *r, ir_node *steps, bool is_inside) {
    ir_builder *b = r->b;
    const ir_node *kernel = steps->region->owner;
    const ir_region *host = b->region;
    slicer copy = slicer_of(r, steps->region);
    b->site = steps->site;
    ir_node *outer = is_inside ? ir_open(b, IR_FOR, ir_mapped_list(r, steps->args)) : NULL;
    ir_map_list(&copy.r, steps->region->params,
                ir_open_like(b, kernel, ir_mapped_list(r, kernel->args))->regions[0]->params);
    sliced_list(&copy, is_inside ? ir_captures(b->memory, steps->regions[0]) : IR_LIST(steps));
    if (is_inside) inline_with(&copy.r, steps->regions[0], outer->regions[0]->params);
    while (b->region != host) ir_close(b, b->region->owner);
    return outer;
}

// In a solve whose right-hand sides are the marked loop, that loop moves inside the steps, which can then be blocked.
static bool reorder_inner_steps(blocker *self, ir_node *kernel) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    const ir_region *body = kernel->regions[0];
    ir_nodes loops = {0};
    ir_each_node (node, body->nodes) {
        if (node->op == IR_FOR && !node->results.count && loops.count < MOST_LOOPS_IN_SERIAL_CODE)
            vec_push(b->memory, &loops, node);
        else if (!ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS))
            return false;
    }
    step_model *models = arena_new(b->memory, step_model, loops.count);
    const regrouping *orders[MOST_LOOPS_IN_SERIAL_CODE] = {0};
    ir_node *are_long = NULL;
    for (uint32_t i = 0; i < loops.count && !(region_traits(body) & (IR_OP_EFFECT | IR_OP_COMBINES)); i++) {
        ir_node *steps = loops.at[i];
        if (ir_is_inside(ir_arg(steps, 0), body) || ir_is_inside(ir_arg(steps, 1), body) ||
            !shares_a_triangle(b->memory, steps))
            continue;
        ir_node *draft = ir_open_draft(b), *turned = copy_with_parallel(r, steps, true);
        ir_abandon(b, draft);
        orders[i] = plan_for(self->base.c, turned, &models[i]);
        if (orders[i] && !orders[i]->is_cut) orders[i] = NULL;
        if (orders[i])
            are_long =
                both(b, are_long, has_enough_steps(self->base.c, b, turned->args, (int64_t)FEWEST_BLOCKS * BLOCK));
    }
    if (!are_long) return false;
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(are_long));
    for (uint32_t i = 0; i < loops.count; i++) {
        if (orders[i])
            write_reordered(self, &models[i], orders[i], models[i].body->owner);
        else
            copy_with_parallel(r, loops.at[i], false);
    }
    close_or_copy(r, choice, kernel);
    return true;
}

static bool reorder(ir_rewriter *r, ir_node *node) {
    blocker *self = (blocker *)r;
    if (is_kernel(node)) {
        bool is_plain = node->op == IR_PARALLEL && !node->flags && node->regions[0]->params.count == 1;
        if (is_serial_code(node) ? !reorder_serial_code(self, node) : !is_plain || !reorder_inner_steps(self, node))
            ir_copy_verbatim(r, node);
        return true;
    }
    step_model m;
    const regrouping *order = ir_contains(node, IR_PARALLEL) ? plan_for(self->base.c, node, &m) : NULL;
    if (order) write_reordered(self, &m, order, node);
    return order != NULL;
}

typedef struct {
    pass base;
    ir_table is_read;
} sweeper;

static bool drop_unread(ir_rewriter *r, ir_node *node) {
    return node->op == IR_STORE && ir_arg(node, 0)->op == IR_SCRATCH &&
           !ir_table_get(&((sweeper *)r)->is_read, ir_arg(node, 0));
}

// A temporary whose statements all came into one kernel needs no memory.
static void drop_unread_scratch(const compilation *c) {
    sweeper s = {.base = {.r.hook = drop_unread, .c = c}};
    ir_nodes all = ir_all_nodes(c->function->memory, c->function->body);
    ir_each_node (node, all)
        ir_each_node (value, ir_list_from(node->args, node->op == IR_STORE))
            if (value->op == IR_SCRATCH) ir_table_set(c->function->memory, &s.is_read, value, value);
    ir_rewrite(c->function, &s.base.r);
}

void reorder_steps(const compilation *c) {
    if (!c->options->optimises || !region_contains(c->function->body, IR_FOR)) return;
    blocker self = {.base = {.r.hook = reorder, .c = c}};
    ir_rewrite(c->function, &self.base.r);
    if (!self.has_changed) return;
    forward_memory(c);
    drop_unread_scratch(c);
    ir_prune(c->function);
    hoist_from_kernels(c);
    collapse_nests(c);
}
