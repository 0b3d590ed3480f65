// Java's atomics order all the accesses around them, which costs a GPU a fence on each side. An atomic keeps that order
// only if its kernel looks at its value, and then uses memory that iterations may pass to each other. Its plain loads
// and stores, which are its `get` and `set`, then get the order too.
//
//     k = atomic.ordered[add] next, 0, 1;  out[k] = i            =>    k = atomic[add] next, 0, 1;  out[k] = i
//     if (atomic.ordered[add] seen, p, 1) s[p] = s[l] + s[r]     =>    the same, with volatile accesses of s
#include "passes/pass.h"

typedef struct {
    pass base;
    const uint32_t *uses;
    const ir_node *kernel;
    ir_nodes accesses;      // the kernel's, but for those of private memory
    ir_nodes synchronisers; // pointers
    ir_table is_exchanged;  // by access
} relaxer;

static bool is_plain(const ir_node *access) {
    return access->op == IR_LOAD || access->op == IR_STORE;
}

static bool is_private(const relaxer *self, const ir_node *access) {
    return ir_arg(access, 0)->op == IR_PRIVATE && ir_is_inside(ir_arg(access, 0), self->kernel->regions[0]);
}

static bool may_reach(const relaxer *self, const ir_node *access, const ir_node *pointer) {
    return may_alias(self->base.c->function, ir_arg(access, 0), pointer);
}

// As in `a[i] += x`.
static bool is_own_element(const relaxer *self, const ir_node *load, const ir_node *store) {
    const ir_region *body = self->kernel->regions[0];
    const ir_node *index = ir_arg(load, 1);
    if (!is_same_element(load, store) || is_computable(index, body, IR_NONE)) return false;
    ir_nodes indices = {0};
    for (const ir_region *around = load->region; ir_encloses(body, around); around = around->owner->region)
        ir_each_node (param, around->params)
            if (loop_below(param) || around->owner->op == IR_GROUPS) vec_push(self->base.r.b->memory, &indices, param);
    return is_computable(index, body, indices);
}

static void find_exchanges(relaxer *self) {
    ir_each_node (store, self->accesses) {
        ir_each_node (load, store->op == IR_STORE ? self->accesses : IR_NONE) {
            if (load->op != IR_LOAD || !may_reach(self, load, ir_arg(store, 0)) || is_own_element(self, load, store))
                continue;
            ir_table_set(self->base.r.b->memory, &self->is_exchanged, load, load);
            ir_table_set(self->base.r.b->memory, &self->is_exchanged, store, store);
        }
    }
}

// Barriers are what orders a work-group's local arrays, unless it takes a lock.
static bool guards_memory(const relaxer *self, const ir_node *atomic) {
    const ir_node *first_look = self->uses[atomic->id] ? atomic : NULL;
    ir_each_node (load, self->accesses)
        if (load->op == IR_LOAD && may_reach(self, load, ir_arg(atomic, 0)) &&
            (!first_look || load->id < first_look->id))
            first_look = load;
    ir_each_node (access, first_look ? self->accesses : IR_NONE) {
        if (ir_table_get(&self->is_exchanged, access) && may_precede(first_look, access, self->kernel->regions[0]) &&
            ir_arg(access, 0) != ir_arg(atomic, 0) &&
            (ir_arg(access, 0)->op != IR_SHARED || atomic->op == IR_COMPARE_SWAP))
            return true;
    }
    return false;
}

static void examine_kernel(relaxer *self, const ir_node *kernel) {
    arena *memory = self->base.r.b->memory;
    ir_nodes all = ir_all_nodes(memory, kernel->regions[0]), ordered = {0};
    self->kernel = kernel;
    self->accesses = IR_NONE;
    ir_each_node (node, all) {
        if (!is_access(node) || is_private(self, node)) continue;
        vec_push(memory, &self->accesses, node);
        if (node->flags & IR_ORDERED) vec_push(memory, &ordered, node);
    }
    if (ordered.count) find_exchanges(self);
    ir_each_node (atomic, ordered)
        if (guards_memory(self, atomic)) vec_push(memory, &self->synchronisers, ir_arg(atomic, 0));
}

static uint32_t flags_for(const relaxer *self, const ir_node *access) {
    uint32_t flags = access->flags & ~(uint32_t)IR_ORDERED;
    ir_each_node (pointer, self->synchronisers)
        if (may_reach(self, access, pointer) && access->op != IR_ACCUMULATE)
            return flags | IR_ORDERED | (is_plain(access) ? IR_VOLATILE : 0);
    return flags | (self->synchronisers.count && ir_table_get(&self->is_exchanged, access) ? IR_VOLATILE : 0);
}

static bool relax(ir_rewriter *r, ir_node *node) {
    relaxer *self = (relaxer *)r;
    ir_node model = *node;
    bool is_outermost = !self->kernel && (is_kernel(node) || (node->op == IR_FOR && (node->flags & IR_REDUCES)));
    if (!is_outermost && !is_access(node)) return false;
    if (is_outermost) examine_kernel(self, node);
    if (is_access(node)) model.flags = flags_for(self, node);
    // The lanes of a vector would wait for a lock that one of them holds.
    if (node->op == IR_PARALLEL && self->synchronisers.count) model.flags |= IR_SCALAR_ONLY;
    ir_copy_node(r, &model);
    if (is_outermost) self->kernel = NULL;
    if (is_outermost) self->synchronisers.count = 0;
    return true;
}

void relax_atomics(const compilation *c) {
    if (!region_contains(c->function->body, IR_ATOMIC) && !region_contains(c->function->body, IR_COMPARE_SWAP)) return;
    relaxer self = {.base = {.r.hook = relax, .c = c}, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &self.base.r);
}
