// Turns a short branch that touches memory into selections. In vector code such a branch would test whether any lane
// takes each arm, which a CPU cannot predict where data decides, and would need masks for its accesses.
//
//     s = a[i - 1] + a[i + 1]                               s = a[i - 1] + a[i + 1]
//     if (s == 1) b[i] = a[i]; else b[i] = 0        =>      b[i] = s == 1 ? a[i] : 0
//
// A load may be made early if its element lies between two that have been touched already. A store must be the last
// access of each arm, and be to the same element in both.
#include "analysis/index_forms.h"
#include "passes/pass.h"

enum { COSTLIEST_BRANCH = 32, MOST_SEARCHED = 64, FARTHEST = 1 << 16 };

typedef struct {
    pass base;
    ir_nodes accesses; // the unmasked ones so far
    ir_table is_flattened;
} flattener;

// The element that a flattened arm stores, and its value. All are NULL if there is none.
typedef struct {
    ir_node *pointer, *index, *value;
} pending_store;

static bool surely_exists(const flattener *f, const ir_node *load, const ir_region *around) {
    bool has_lower = false, has_upper = false;
    uint32_t first = f->accesses.count > MOST_SEARCHED ? f->accesses.count - MOST_SEARCHED : 0;
    ir_each_node (other, ir_list_from(f->accesses, first)) {
        if (ir_arg(other, 0) != ir_arg(load, 0) || accessed_type(other) != load->type ||
            ir_arg(other, 1)->type != ir_arg(load, 1)->type || !ir_encloses(other->region, around))
            continue;
        index_form apart = form_of_difference(f->base.c->function->memory, ir_arg(other, 1), ir_arg(load, 1));
        bool is_near = apart.offset >= -FARTHEST && apart.offset <= FARTHEST;
        vec_each (term, &apart.terms) is_near &= !term->factor;
        has_lower |= is_near && apart.offset <= 0;
        has_upper |= is_near && apart.offset >= 0;
    }
    return has_lower && has_upper;
}

// Sets `store` to one of the branch's stores, if it has any.
static bool can_flatten(const flattener *f, const ir_node *branch, const ir_region *around, const ir_node **store) {
    const ir_node *stores[2] = {0};
    for (int arm = 0; arm < 2; arm++) {
        ir_each_node (node, branch->regions[arm]->nodes) {
            if (node->op == IR_YIELD || (ir_has_trait(node, IR_OP_PURE) && !(node->flags & IR_SAFE))) continue;
            if (stores[arm] || (is_access(node) && ir_mask(node))) return false;
            if (node->op == IR_STORE && !node->flags)
                stores[arm] = node;
            else if (node->op == IR_IF ? !can_flatten(f, node, around, &stores[arm])
                                       : node->op != IR_LOAD || !surely_exists(f, node, around))
                return false;
        }
    }
    *store = stores[0];
    return !branch->flags && (stores[0] && stores[1] ? is_same_element(stores[0], stores[1]) : stores[0] == stores[1]);
}

static pending_store copy_flat(ir_rewriter *r, const ir_node *branch) {
    pending_store stores[2] = {0};
    ir_nodes values[2];
    for (int arm = 0; arm < 2; arm++) {
        ir_each_node (node, branch->regions[arm]->nodes) {
            ir_node model = *node;
            model.args = ir_mapped_list(r, node->args);
            model.flags &= ~(uint32_t)IR_NO_WRAP;
            if (node->op == IR_IF)
                stores[arm] = copy_flat(r, node);
            else if (node->op == IR_STORE)
                stores[arm] = (pending_store){model.args.at[0], model.args.at[1], model.args.at[2]};
            else if (node->op == IR_YIELD)
                values[arm] = model.args;
            else
                ir_map(r, node, ir_emit(r->b, &model));
        }
    }
    ir_node *condition = ir_mapped(r, ir_arg(branch, 0));
    for (uint32_t i = 0; i < branch->results.count; i++)
        ir_map(r, branch->results.at[i], ir_select(r->b, condition, values[0].at[i], values[1].at[i]));
    if (stores[0].value) stores[0].value = ir_select(r->b, condition, stores[0].value, stores[1].value);
    return stores[0];
}

static void find_branches(flattener *f, const ir_region *region, bool is_in_kernel) {
    arena *memory = f->base.c->function->memory;
    ir_each_node (node, region->nodes) {
        const ir_node *store = NULL;
        if (is_in_kernel && is_access(node) && !ir_mask(node)) vec_push(memory, &f->accesses, node);
        if (is_in_kernel && node->op == IR_IF &&
            region_cost(node->regions[0]) + region_cost(node->regions[1]) <= COSTLIEST_BRANCH &&
            (ir_traits_within(node) & (IR_OP_READS | IR_OP_WRITES)) && can_flatten(f, node, region, &store)) {
            ir_table_set(memory, &f->is_flattened, node, node);
            continue;
        }
        for (int i = 0; i < 2 && node->regions[i]; i++)
            find_branches(f, node->regions[i], is_in_kernel || is_kernel(node));
    }
}

static bool flatten(ir_rewriter *r, ir_node *node) {
    if (!ir_table_get(&((flattener *)r)->is_flattened, node)) return false;
    pending_store last = copy_flat(r, node);
    if (last.value) ir_store(r->b, last.pointer, last.index, last.value, NULL, 0);
    return true;
}

void flatten_branches(const compilation *c) {
    flattener f = {.base = {.r.hook = flatten, .c = c}};
    if (c->options->optimises && !c->target->runs_grids) find_branches(&f, c->function->body, false);
    if (f.is_flattened.capacity) ir_rewrite(c->function, &f.base.r);
}
