// Makes the updates of elements that iterations share into `accumulate`s.
//
//     n[k] = n[k] + 1                 accumulate[add] n, k, 1
//     if (x > m[j]) m[j] = x    =>    if (x > MIN_VALUE) accumulate[max] m, j, x
#include "analysis/aliases.h"
#include "passes/parallelise/plan.h"

static const accumulation none = {0};

static void note_store(loop_case *c, ir_table *known, const ir_node *store) {
    arena *memory = c->p->function->memory;
    accumulation found = {NULL, store, (ir_op)store->imm, .ties = store->flags & (IR_KEEPS_FIRST | IR_KEEPS_LAST)};
    bool is_found = store->op == IR_ACCUMULATE || find_accumulation(c->p->analysis, c->p->uses, store, &found);
    is_found = is_found && (!found.load || ir_is_inside(found.load, c->root->regions[0]));
    accumulation *kept = is_found ? arena_copy(memory, &found, sizeof found) : (accumulation *)&none;
    ir_table_set(memory, known, store, kept);
    ir_each_node (load, kept->loads) ir_table_set(memory, known, load, kept);
}

const accumulation *accumulation_of(loop_case *c, ir_table *known, const ir_node *access) {
    if (!ir_table_get(known, ir_arg(access, 0))) {
        ir_nodes all = shared_accesses(c->p->function->memory, c->root->regions[0]);
        all = c->root == c->loop ? all : joined(c->p->function->memory, all, c->conflicts.accesses);
        ir_each_node (store, all)
            if (store->op != IR_LOAD && ir_arg(store, 0) == ir_arg(access, 0)) note_store(c, known, store);
        ir_table_set(c->p->function->memory, known, ir_arg(access, 0), (void *)&none);
    }
    const accumulation *found = ir_table_get(known, access);
    return found && found->store ? found : NULL;
}

bool combine_alike(const accumulation *x, const accumulation *y) {
    return x->op == y->op && x->ties == y->ties && accessed_type(x->store) == accessed_type(y->store) &&
           (!x->ties || ir_arg(x->store, 0) == ir_arg(y->store, 0));
}

bool close_accumulations(loop_case *c, ir_table *known, ir_nodes *members, bool *rests_on_data) {
    arena *memory = c->p->function->memory;
    ir_nodes all = ir_all_nodes(memory, c->root->regions[0]);
    *rests_on_data = false;
    for (uint32_t position = 0; position < members->count; position++) {
        const accumulation *own = accumulation_of(c, known, members->at[position]);
        const ir_node *array = ir_arg(own->store, 0);
        if (array->op == IR_PRIVATE || (array->op != IR_SELECT && ir_is_inside(array, c->root->regions[0])))
            return false;
        ir_each_node (other, all) {
            if (!is_access(other) || !may_alias(c->p->function, ir_arg(other, 0), array)) continue;
            const accumulation *its = accumulation_of(c, known, other);
            if (its && ir_list_has(*members, its->store)) continue;
            dependence_query query = {access_of(own->store), access_of(other), .common = c->root->region};
            dependence answer = depends(c->p->analysis, &query);
            if (answer == INDEPENDENT) continue;
            if (!its || !combine_alike(own, its)) {
                *rests_on_data = !its;
                return false;
            }
            vec_push(memory, members, (ir_node *)its->store);
        }
    }
    return true;
}

void build_accumulate(parallel_plan *p, const accumulation *a) {
    ir_node *length = ir_is_whole_buffer(ir_arg(a->store, 0)) ? length_of(p, &p->r, a->store) : ir_i32(p->r.b, 0);
    ir_nodes args = joined(p->function->memory, ir_mapped_list(&p->r, a->store->args), IR_LIST(length));
    ir_emit(p->r.b, &(ir_node){.op = IR_ACCUMULATE, .flags = a->ties, .imm = a->op, .args = args});
}
