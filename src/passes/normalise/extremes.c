// Spells `if (x > r[0]) r[0] = x` and `r[0] = x > r[0] ? x : r[0]` on a @Reduce array as `r[0] = max(r[0], x)`, and
// likewise for min, so that they are found to be reductions.
#include "ir/prune.h"
#include "passes/pass.h"

// The element becomes `candidate` where `test` has the value `takes_if`, and otherwise stays.
typedef struct {
    const ir_node *store;
    ir_node *test, *candidate;
    bool takes_if;
} update;

static bool is_reduced_store(const ir_node *node) {
    return node->op == IR_STORE && (ir_arg(node, 0)->flags & IR_REDUCES);
}

// Whether `value` is what the element holds at `place`: loaded in the same region, with no write since.
static bool is_current(const ir_node *value, const ir_node *store, const ir_node *place) {
    if (value->op != IR_LOAD || value->region != place->region || ir_arg(value, 0) != ir_arg(store, 0) ||
        ir_arg(value, 1) != ir_arg(store, 1))
        return false;
    ir_each_node (node, place->region->nodes)
        if (node->id > value->id && node->id < place->id && (ir_traits_within(node) & IR_OP_WRITES)) return false;
    return true;
}

static bool as_conditional_store(const ir_node *branch, update *u) {
    if (branch->op != IR_IF || branch->results.count) return false;
    bool is_then = branch->regions[0]->nodes.count > 1;
    const ir_region *arm = branch->regions[!is_then];
    if (arm->nodes.count != 2 || branch->regions[is_then]->nodes.count != 1 || !is_reduced_store(arm->nodes.at[0]))
        return false;
    *u = (update){arm->nodes.at[0], ir_arg(branch, 0), ir_arg(arm->nodes.at[0], 2), is_then};
    return true;
}

static bool as_stored_choice(const ir_node *store, update *u) {
    if (!is_reduced_store(store)) return false;
    const ir_node *value = ir_arg(store, 2), *choice = value->op == IR_RESULT ? value->owner : value;
    if (choice->op != IR_SELECT && choice->op != IR_IF) return false;
    ir_node *arms[2];
    for (uint32_t i = 0; i < 2; i++)
        arms[i] = choice == value ? ir_arg(value, i + 1) : ir_arg(ir_terminator(choice->regions[i]), value->imm);
    bool keeps_in_else = is_current(arms[1], store, store);
    *u = (update){store, ir_arg(choice, 0), arms[!keeps_in_else], keeps_in_else};
    return keeps_in_else || is_current(arms[0], store, store);
}

static bool respell(ir_rewriter *r, ir_node *node) {
    ir_builder *b = r->b;
    update u;
    if (!as_conditional_store(node, &u) && !as_stored_choice(node, &u)) return false;
    if (u.test->op == IR_XOR && ir_is_int(ir_arg(u.test, 1), 1)) {
        u.test = ir_arg(u.test, 0);
        u.takes_if = !u.takes_if;
    }
    if (u.test->op != IR_LT && u.test->op != IR_LE) return false;
    bool is_left = ir_arg(u.test, 0) == u.candidate, is_float = ir_is_float(u.candidate->type);
    ir_node *current = ir_arg(u.test, is_left);
    // A float that is taken when the test fails may be a NaN, which the next would replace: no reduction does that.
    if (ir_arg(u.test, !is_left) != u.candidate || !is_current(current, u.store, node) || (is_float && !u.takes_if))
        return false;
    ir_op op = is_left == u.takes_if ? IR_MIN : IR_MAX;
    ir_node *x = ir_mapped(r, u.candidate);
    if (is_float) x = ir_select(b, ir_binary(b, IR_EQ, x, x), x, identity_of(b, op, x->type));
    ir_store(b, ir_mapped(r, ir_arg(current, 0)), ir_mapped(r, ir_arg(current, 1)),
             ir_binary(b, op, ir_mapped(r, current), x), NULL, 0);
    return true;
}

void spell_extremes(const compilation *c) {
    bool reduces = false;
    ir_each_node (param, c->function->params) reduces |= (param->flags & IR_REDUCES) != 0;
    if (!reduces) return;
    reuse_loads(c); // Java reads both elements twice
    ir_prune(c->function);
    pass_rewrite(c, respell);
    ir_prune(c->function);
}
