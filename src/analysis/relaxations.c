#include "analysis/relaxations.h"

#include "analysis/aliases.h"
#include "analysis/cost.h"
#include "ir/queries.h"

enum { COSTLIEST_STEP = 120, DEEPEST_SUBSCRIPT = 6, MOST_VISITS = 200 };

static ir_node *index_of(const relaxation *x, int loop) {
    return x->loops[loop]->regions[0]->params.at[0];
}

// Whether `value` is `model` with the step in place of `from`.
static bool matches(const ir_node *value, const ir_node *model, const ir_node *from, const ir_node *step, int depth) {
    if (model == from) return value == step;
    if (!ir_is_inside(model, step->region) || !ir_has_trait(model, IR_OP_PURE)) return is_same_value(value, model);
    if (!depth || value->op != model->op || value->type != model->type || value->args.count != model->args.count)
        return false;
    for (uint32_t swap = 0; swap <= (uint32_t)ir_has_trait(model, IR_OP_COMMUTES); swap++) {
        bool all = true;
        for (uint32_t i = 0; all && i < model->args.count; i++)
            all = matches(ir_arg(value, i ^ swap), ir_arg(model, i), from, step, depth - 1);
        if (all) return true;
    }
    return false;
}

uint32_t table_of(const relaxation *x, const ir_node *access) {
    uint32_t table = 0;
    while (table < x->tables.count && ir_arg(x->tables.at[table], 0) != ir_arg(access, 0)) table++;
    return table;
}

element_role role_of(const relaxation *x, const ir_node *access) {
    const ir_node *store = x->tables.at[table_of(x, access)];
    const ir_node *replaced[ROLES] = {NULL, index_of(x, COLUMN), index_of(x, ROW)};
    element_role role = accessed_type(access) == accessed_type(store) ? OWN : ROLES;
    while (role < ROLES &&
           !matches(ir_arg(access, 1), ir_arg(store, 1), replaced[role], index_of(x, STEP), DEEPEST_SUBSCRIPT))
        role++;
    return role;
}

static bool find_loops(relaxation *x, ir_nodes all) {
    const ir_region *step = x->loops[STEP]->regions[0];
    uint32_t count = 1;
    ir_each_node (node, all) {
        if (node->type == IR_PTR || (node->results.count && node->results.at[0]->type == IR_PTR)) return false;
        if (node->op == IR_FOR) {
            if (count == RELAXATION_LOOPS || !ir_is_inside(node, x->loops[count - 1]->regions[0])) return false;
            x->loops[count++] = node;
        } else if (!ir_has_trait(node, IR_OP_PURE) && node->op != IR_LOAD && node->op != IR_STORE &&
                   node->op != IR_GUARD && node->op != IR_IF && node->op != IR_YIELD) {
            return false;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const ir_node *loop = x->loops[i];
        x->is_marked |= (loop->flags & IR_MARKED) != 0;
        if (loop->results.count || ir_arg(loop, 0)->type != IR_I32 || !is_computable(ir_arg(loop, 0), step, IR_NONE) ||
            !is_computable(ir_arg(loop, 1), step, IR_NONE))
            return false;
    }
    return count == RELAXATION_LOOPS;
}

static bool find_tables(relaxation *x, const ir_function *function, ir_nodes all) {
    ir_each_node (store, all) {
        if (store->op != IR_STORE || table_of(x, store) < x->tables.count) continue;
        const ir_node *array = ir_arg(store, 0);
        if (x->tables.count == MOST_TABLES || array->op != IR_PARAM || (array->flags & IR_REDUCES) ||
            ir_arg(store, 1)->type != IR_I32 ||
            !is_computable(ir_arg(store, 1), x->loops[STEP]->regions[0],
                           IR_LIST(index_of(x, ROW), index_of(x, COLUMN))))
            return false;
        vec_push(function->memory, &x->tables, store);
        ir_each_node (other, all)
            if (is_access(other) && ir_arg(other, 0) != array && may_alias(function, ir_arg(other, 0), array))
                return false;
    }
    return x->tables.count > 0;
}

// Whether the value comes from an own element by arithmetic, as a sum does, and not just by a choice.
static bool grows_from_own(const relaxation *x, const ir_node *value, bool is_choice, int *budget) {
    if (--*budget < 0) return true;
    if (!ir_is_inside(value, x->loops[COLUMN]->regions[0])) return false;
    if (value->op == IR_LOAD) return !is_choice && table_of(x, value) < x->tables.count && role_of(x, value) == OWN;
    for (int i = 0; value->op == IR_RESULT && i < 2; i++)
        if (grows_from_own(x, ir_arg(ir_terminator(value->owner->regions[i]), (uint32_t)value->imm), is_choice, budget))
            return true;
    is_choice &=
        value->op != IR_ADD && value->op != IR_SUB && value->op != IR_MUL && value->op != IR_DIV && value->op != IR_FMA;
    ir_each_node (argument, ir_list_from(value->args, value->op == IR_SELECT))
        if (grows_from_own(x, argument, is_choice, budget)) return true;
    return false;
}

bool find_relaxation(const ir_function *function, const ir_node *steps, relaxation *found) {
    if (steps->op != IR_FOR || !has_loop(steps->regions[0]) || region_cost(steps->regions[0]) > COSTLIEST_STEP)
        return false;
    *found = (relaxation){.loops = {steps}};
    ir_nodes all = ir_all_nodes(function->memory, steps->regions[0]);
    if (!find_loops(found, all) || !find_tables(found, function, all)) return false;
    unsigned roles = 0;
    int budget = MOST_VISITS;
    ir_each_node (node, all) {
        if (is_access(node) && ir_mask(node)) return false;
        if (!is_access(node) || table_of(found, node) == found->tables.count) continue;
        element_role role = role_of(found, node);
        bool is_early = !ir_is_inside(node, found->loops[COLUMN]->regions[0]);
        if (role == ROLES || (is_early && role != IN_PIVOT_COLUMN) ||
            (node->op == IR_STORE && (role != OWN || grows_from_own(found, ir_arg(node, 2), true, &budget))))
            return false;
        found->reads_early |= is_early;
        roles |= 1U << role;
    }
    return roles == (1U << ROLES) - 1;
}
