// Reuses a value that was just loaded or stored instead of loading it again, and drops a guard that repeats an earlier
// one. Java source names an element again and again, and later passes match values, not elements.
//
//     guard i < n; x = a[i]; b[i] = x + 1              guard i < n; x = a[i]; b[i] = x + 1
//     guard i < n; y = a[i] * b[i]              =>     y = x * (x + 1)
//
// A guard or a load that both arms of a branch begin with is made once, ahead of the branch.
// A value is forgotten at a write that may reach its element, at an atomic or a barrier, and on entering a kernel or a
// loop that writes. `reuse_loads` does the same, but takes no value from a store.
#include <string.h>

#include "passes/pass.h"

enum { MOST_REMEMBERED = 64 };

typedef struct {
    pass base;
    ir_nodes accesses;   // copied loads and stores whose value is still in memory
    ir_table guarded_in; // a condition -> the region of a guard on it
    bool forwards_stores;
} forwarder;

static bool overwrites(const forwarder *f, const ir_node *writer, const ir_node *access) {
    if (writer->op == IR_BARRIER || writer->op == IR_ATOMIC || writer->op == IR_COMPARE_SWAP) return true;
    return may_alias(f->base.c->function, ir_arg(writer, 0), ir_arg(access, 0)) && !are_apart(writer, access);
}

static void forget_overwritten(forwarder *f, const ir_node *writer) {
    uint32_t kept = 0;
    ir_each_node (access, f->accesses)
        if (!overwrites(f, writer, access)) f->accesses.at[kept++] = access;
    f->accesses.count = kept;
}

static ir_node *known_value(forwarder *f, const ir_node *load) {
    ir_rewriter *r = &f->base.r;
    ir_each_node (access, f->accesses) {
        if (ir_arg(access, 0) == ir_mapped(r, ir_arg(load, 0)) && ir_arg(access, 1) == ir_mapped(r, ir_arg(load, 1)) &&
            accessed_type(access) == load->type && ir_encloses(access->region, r->b->region))
            return access->op == IR_LOAD ? access : ir_arg(access, 2);
    }
    return NULL;
}

static bool is_same_site(const ir_site *x, const ir_site *y) {
    return x == y || (x && y && x->class_name == y->class_name && x->method == y->method && x->line == y->line &&
                      is_same_site(x->caller, y->caller));
}

static bool are_alike(const ir_node *x, const ir_node *y) {
    if (x->op != y->op || x->type != y->type || x->flags != y->flags || x->args.count != y->args.count) return false;
    return x->op == IR_LOAD || (x->op == IR_GUARD && strcmp(x->text, y->text) == 0 && is_same_site(x->site, y->site));
}

// NULL if the value follows from more of its arm than `done`.
static ir_node *computed_ahead(ir_rewriter *r, ir_node *value, const ir_region *arm, ir_nodes done) {
    return is_computable(value, arm, done) ? recompute(r, value, arm, done, ir_mapped_list(r, done)) : NULL;
}

// The arms then find these done.
static void copy_common_start(ir_rewriter *r, const ir_node *branch) {
    ir_node **x = branch->regions[0]->nodes.at, **y = branch->regions[1]->nodes.at;
    for (ir_nodes loads = {0};; x++, y++) {
        while (ir_has_trait(*x, IR_OP_PURE)) x++;
        while (ir_has_trait(*y, IR_OP_PURE)) y++;
        if (!are_alike(*x, *y)) return;
        for (uint32_t i = 0; i < (*x)->args.count; i++) {
            ir_node *value = computed_ahead(r, ir_arg(*x, i), branch->regions[0], loads);
            if (!value || value != computed_ahead(r, ir_arg(*y, i), branch->regions[1], loads)) return;
            ir_map(r, ir_arg(*x, i), value);
        }
        ir_rewrite_node(r, *x);
        if ((*x)->op != IR_LOAD) continue;
        ir_map(r, *y, ir_mapped(r, *x));
        loads = joined(r->b->memory, loads, IR_LIST(*x, *y));
    }
}

static bool forward(ir_rewriter *r, ir_node *node) {
    forwarder *f = (forwarder *)r;
    if (node->op == IR_IF) copy_common_start(r, node);
    if (node->op == IR_GUARD) {
        ir_node *condition = ir_mapped(r, ir_arg(node, 0));
        const ir_region *earlier = ir_table_get(&f->guarded_in, condition);
        if (earlier && ir_encloses(earlier, r->b->region)) return true;
        ir_table_set(r->b->memory, &f->guarded_in, condition, r->b->region);
        return false;
    }
    ir_node *known = node->op == IR_LOAD ? known_value(f, node) : NULL;
    if (known) {
        ir_map(r, node, known);
        return true;
    }
    // A loop's later trips see its earlier writes, and a kernel must not lean on what the host has read.
    if (is_kernel(node) || (is_loop(node) && (ir_traits_within(node) & IR_OP_WRITES))) f->accesses = IR_NONE;
    ir_copy_node(r, node);
    if (!is_access(node) && node->op != IR_BARRIER) return true;
    ir_node *copy = ir_mapped(r, node);
    if (ir_has_trait(copy, IR_OP_WRITES)) forget_overwritten(f, copy);
    if ((copy->op == IR_LOAD || (copy->op == IR_STORE && f->forwards_stores)) && !ir_mask(copy)) {
        if (f->accesses.count == MOST_REMEMBERED)
            f->accesses = joined(r->b->memory, ir_list_from(f->accesses, MOST_REMEMBERED / 2), IR_NONE);
        vec_push(r->b->memory, &f->accesses, copy);
    }
    return true;
}

void reuse_loads(const compilation *c) {
    forwarder f = {.base = {.r.hook = forward, .c = c}};
    ir_rewrite(c->function, &f.base.r);
}

void forward_memory(const compilation *c) {
    forwarder f = {.base = {.r.hook = forward, .c = c}, .forwards_stores = true};
    ir_rewrite(c->function, &f.base.r);
}
