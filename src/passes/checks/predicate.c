// On a GPU, turns the checks of a small loop that only reads into masks, and runs eight trips at a time. A check that
// may leave the loop would keep the GPU from loading for the next trip before this one is done.
//
//     for k {                        for each batch of 8 trips {
//         guard p[k] < n      =>         8 times: ok = p[k] < n; t += ok ? x[p[k]] : any
//         s += x[p[k]]                   if (all were ok) s = t; else run these trips as they were written
//     }                              }
//
// The second run reports the failure. Repeating the trips is safe because they store nothing.
#include "passes/pass.h"

enum { BATCH = 8, COSTLIEST_TRIP = 30 };

typedef struct {
    ir_rewriter r;
    ir_node *is_sound; // this trip exists, and has passed its checks so far
} masker;

typedef struct {
    pass base;
    const ir_node *kernel;
} batcher;

static bool mask_loads(ir_rewriter *r, ir_node *node) {
    masker *m = (masker *)r;
    if (node->op != IR_GUARD && node->op != IR_LOAD) return false;
    ir_nodes args = ir_mapped_list(r, node->args);
    if (node->op == IR_GUARD) {
        m->is_sound = both(r->b, m->is_sound, args.at[0]);
        return true;
    }
    ir_node *mask = both(r->b, m->is_sound, ir_mask(node) ? vec_last(&args) : NULL);
    ir_map(r, node, ir_load(r->b, node->type, args.at[0], args.at[1], mask, node->flags));
    return true;
}

static bool suits_batches(const ir_node *loop, const ir_region *kernel) {
    const ir_region *body = loop->regions[0];
    bool has_guard = false, reads_far = false;
    if (ir_arg(loop, 0)->type != IR_I32 || region_cost(body) > COSTLIEST_TRIP) return false;
    if (ir_arg(loop, 1)->op == IR_CONST && (int64_t)ir_arg(loop, 1)->imm < BATCH) return false;
    ir_each_node (node, body->nodes) {
        has_guard |= node->op == IR_GUARD;
        reads_far |= has_guard && node->op == IR_LOAD && !ir_is_inside(ir_arg(node, 0), kernel);
        bool is_harmless = ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS) && !(node->flags & IR_SAFE);
        if (!is_harmless && node->op != IR_GUARD && node->op != IR_LOAD) return false;
    }
    return reads_far;
}

// Updates `carried`, and returns whether a check failed.
static ir_node *try_trips(ir_rewriter *r, const ir_region *body, ir_node *first, ir_node *count, ir_nodes carried) {
    ir_builder *b = r->b;
    masker m = {.r = {.b = b, .hook = mask_loads}};
    ir_nodes captures = ir_captures(b->memory, body);
    ir_map_list(&m.r, captures, ir_mapped_list(r, captures));
    ir_node *has_failed = ir_bool(b, false);
    for (uint32_t trip = 0; trip < BATCH; trip++) {
        ir_node *exists = m.is_sound = trip ? ir_binary(b, IR_LT, ir_i32(b, trip), count) : ir_bool(b, true);
        ir_nodes next =
            inline_with(&m.r, body, joined(b->memory, IR_LIST(ir_with_int(b, IR_ADD, first, trip)), carried));
        for (uint32_t i = 0; i < carried.count; i++) carried.at[i] = ir_select(b, exists, next.at[i], carried.at[i]);
        has_failed = ir_binary(b, IR_OR, has_failed, both(b, exists, ir_not(b, m.is_sound)));
    }
    return has_failed;
}

// The counts are unsigned, since the bounds may be any two ints.
static void copy_in_batches(ir_rewriter *r, const ir_node *loop) {
    ir_builder *b = r->b;
    const ir_region *body = loop->regions[0];
    ir_nodes args = ir_mapped_list(r, loop->args);
    ir_node *from = args.at[0], *below = args.at[1], *size = ir_i32(b, BATCH);
    ir_node *last = quotient(b, ir_with_int(b, IR_SUB, ir_binary(b, IR_SUB, below, from), 1), size);
    ir_node *count = ir_select(b, ir_binary(b, IR_LT, from, below), ir_with_int(b, IR_ADD, last, 1), ir_i32(b, 0));
    ir_node *batches = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), count), ir_list_from(args, 2)));
    batches->imm = 1;
    ir_nodes before = ir_list_from(batches->regions[0]->params, 1), after = joined(b->memory, before, IR_NONE);
    ir_node *first = ir_binary(b, IR_ADD, from, ir_binary(b, IR_MUL, ir_region_param(batches, 0), size));
    ir_node *left = ir_binary(b, IR_SUB, below, first);
    left = ir_select(b, ir_binary(b, IR_ULT, left, size), left, size);
    ir_node *failed = open_unlikely(b, try_trips(r, body, first, left, after));
    ir_node *again = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(first, ir_binary(b, IR_ADD, first, left)), before));
    again->imm = 1;
    ir_yield(b, inline_with(r, body, again->regions[0]->params));
    ir_yield(b, ir_close(b, again));
    ir_else(b, failed);
    ir_yield(b, after);
    ir_yield(b, ir_close(b, failed));
    ir_map_list(r, loop->results, ir_close(b, batches));
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    batcher *p = (batcher *)r;
    if (!p->kernel && is_kernel(node)) {
        p->kernel = node;
        ir_copy_node(r, node);
        p->kernel = NULL;
        return true;
    }
    if (!p->kernel || node->op != IR_FOR || !suits_batches(node, p->kernel->regions[0])) return false;
    copy_in_batches(r, node);
    return true;
}

void batch_checks(const compilation *c) {
    batcher p = {.base = {.r.hook = rewrite, .c = c}};
    if (c->target->runs_grids && c->options->optimises) ir_rewrite(c->function, &p.base.r);
}
