// Finds `result[0] = result[0] op x` in a parallel loop and makes it a `reduce`. A loop that reads and writes one fixed
// element in any other way would race, so it runs sequentially, and says so.
#include "passes/pass.h"

typedef struct {
    pass base;
    const ir_region *loop; // the outermost parallel loop being copied
    uint32_t *uses;        // by id
    ir_table load_of;      // a reducing store -> the load that it combines with
} finder;

static ir_op combiner_of(const ir_node *value) {
    if (value->op == IR_CONVERT && ir_is_float(value->type)) value = ir_arg(value, 0);
    bool combines = ir_has_trait(value, IR_OP_COMMUTES) && ir_has_trait(value, IR_OP_SAME) && value->op != IR_MUL_HIGH;
    return value->op == IR_SUB ? IR_ADD : combines ? value->op : IR_CONST;
}

// Follows a chain of `op` down from the stored value to the load of the same element, if nothing else sees the chain.
static ir_node *combined_load(const finder *f, const ir_node *store, ir_node *value, ir_op op) {
    if (value->op == IR_CONST || f->uses[value->id] != 1 || value->region != store->region) return NULL;
    if (value->op == IR_LOAD) return is_same_element(value, store) ? value : NULL;
    bool changes_precision = value->op == IR_CONVERT && ir_is_float(value->type) && ir_is_float(ir_arg(value, 0)->type);
    if (changes_precision || (value->op == IR_SUB && op == IR_ADD))
        return combined_load(f, store, ir_arg(value, 0), op);
    if (value->op != op) return NULL;
    ir_node *left = combined_load(f, store, ir_arg(value, 0), op);
    return left ? left : combined_load(f, store, ir_arg(value, 1), op);
}

// Whether the accesses to the element that `first` stores to are nothing but load, combine, store with one operation.
static bool is_reduced(finder *f, ir_nodes all, const ir_node *first) {
    ir_op op = combiner_of(ir_arg(first, 2));
    ir_node *pending = NULL;
    if (op == IR_CONST || !(ir_arg(first, 0)->flags & IR_REDUCES)) return false;
    ir_each_node (node, all) {
        if (!is_access(node) || ir_arg(node, 0) != ir_arg(first, 0)) continue;
        if (!is_same_element(node, first)) {
            bool are_fixed = ir_arg(node, 1)->op == IR_CONST && ir_arg(first, 1)->op == IR_CONST;
            if (are_fixed && accessed_type(node) == accessed_type(first)) continue;
            return false;
        }
        if (node->op == IR_LOAD && !pending) {
            pending = node;
            continue;
        }
        if (node->op != IR_STORE || !pending || combined_load(f, node, ir_arg(node, 2), op) != pending) return false;
        ir_table_set(f->base.r.b->memory, &f->load_of, node, pending);
        pending = NULL;
    }
    return !pending;
}

static bool is_also_loaded(ir_nodes all, const ir_node *store) {
    ir_each_node (node, all)
        if (node->op == IR_LOAD && is_same_element(node, store)) return true;
    return false;
}

// Returns a store that makes the iterations depend on each other, or NULL.
static const ir_node *find_in_loop(finder *f, const ir_region *body) {
    ir_nodes all = ir_all_nodes(f->base.r.b->memory, body);
    ir_each_node (node, all) {
        if (node->op != IR_STORE || ir_table_get(&f->load_of, node) || ir_is_inside(ir_arg(node, 0), body)) continue;
        if (!is_computable(ir_arg(node, 1), body, IR_NONE) || !is_also_loaded(all, node)) continue;
        if (!f->loop && is_reduced(f, all, node)) continue; // only a whole nest has an accumulator
        ir_each_node (other, all)
            if (other->op == IR_STORE && is_same_element(other, node))
                ir_table_set(f->base.r.b->memory, &f->load_of, other, NULL);
        // Under a condition, only one iteration may be meant to get there.
        if (node->region == body || (ir_arg(node, 0)->flags & IR_REDUCES)) return node;
    }
    return NULL;
}

// The stored value without the load's part in it, or NULL when nothing is left.
static ir_node *contribution(ir_rewriter *r, ir_node *value, const ir_node *store, ir_op op) {
    const finder *f = (const finder *)r;
    if (value->op == IR_LOAD) return NULL;
    bool is_left = combined_load(f, store, ir_arg(value, 0), op) != NULL;
    ir_node *inner = contribution(r, ir_arg(value, !is_left), store, op);
    if (value->op == IR_CONVERT) return inner ? ir_cast(r->b, IR_CONVERT, value->type, inner) : NULL;
    ir_node *other = ir_mapped(r, ir_arg(value, is_left));
    if (!inner && value->op == IR_SUB) inner = identity_of(r->b, IR_ADD, value->type);
    return inner ? ir_binary(r->b, value->op, inner, other) : other;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    finder *f = (finder *)r;
    if (node->op == IR_STORE && f->loop && ir_table_get(&f->load_of, node)) {
        ir_op op = combiner_of(ir_arg(node, 2));
        ir_node *added = contribution(r, ir_arg(node, 2), node, op); // none where `x + 0` has been folded
        ir_nodes args = IR_LIST(ir_mapped(r, ir_arg(node, 0)), ir_mapped(r, ir_arg(node, 1)), added);
        if (added) ir_emit(r->b, &(ir_node){.op = IR_REDUCE, .imm = op, .args = args});
        return true;
    }
    if (node->op != IR_PARALLEL) return false;
    if (!f->loop) f->load_of = (ir_table){0};
    const ir_node *conflict = find_in_loop(f, node->regions[0]);
    if (conflict) {
        ir_add_remark(r->b->function, conflict->site, true,
                      "every iteration of a @Parallel loop reads and writes the same element here, so the loop runs "
                      "sequentially; to combine values with + * min max & | or ^, mark the array @Reduce and use the "
                      "element for nothing else");
        copy_as_sequential(r, node);
        return true;
    }
    if (f->loop) return false;
    f->loop = node->regions[0];
    ir_copy_node(r, node);
    f->loop = NULL;
    return true;
}

void find_reductions(const compilation *c) {
    arena *memory = c->function->memory;
    finder f = {.base = {.r.hook = rewrite, .c = c}, .uses = arena_new(memory, uint32_t, c->function->node_count)};
    ir_nodes all = ir_all_nodes(memory, c->function->body);
    ir_each_node (node, all)
        ir_each_node (argument, node->args) f.uses[argument->id]++;
    ir_rewrite(c->function, &f.base.r);
}
