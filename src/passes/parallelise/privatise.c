// Gives each iteration its own copy of an array that all use as scratch. The last one's copy is what Java leaves there.
//
//     for.marked i {              for.marked i {
//         t[0] = ...                  own = private; if (last, and t has gaps) own[..] = t[..]
//         ... = t[0]        =>        own[0] = ...; ... = own[0]
//     }                               if (last) t[..] = own[..]
//                                 }
#include "passes/parallelise/plan.h"

static void move_elements(parallel_plan *p, const array_copy *copy, ir_node *is_last, bool is_outwards) {
    ir_builder *b = p->r.b;
    const ir_node *first = copy->accesses.at[0];
    const redirection *own = ir_table_get(&p->redirections, first);
    ir_node *branch = open_unlikely(b, is_last), *array = ir_mapped(&p->r, ir_arg(first, 0));
    ir_node *each = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_i32(b, copy->elements.high - copy->elements.low + 1)));
    ir_node *place = ir_region_param(each, 0), *index = index_sum(b, place, own->origin);
    ir_node *value =
        ir_load(b, accessed_type(first), is_outwards ? own->pointer : array, is_outwards ? place : index, NULL, 0);
    ir_store(b, is_outwards ? array : own->pointer, is_outwards ? index : place, value, NULL, 0);
    ir_close(b, each);
    ir_close(b, branch);
}

void begin_private_copy(parallel_plan *p, const array_copy *copy, ir_node *is_last) {
    ir_builder *b = p->r.b;
    uint64_t count = (uint64_t)(copy->elements.high - copy->elements.low + 1);
    redirection *own = arena_new(b->memory, redirection, 1);
    *own = (redirection){ir_allocate(b, IR_PRIVATE, count * ir_scalar_bytes(accessed_type(copy->accesses.at[0]))),
                         ir_i32(b, copy->elements.low)};
    ir_each_node (access, copy->accesses) ir_table_set(b->memory, &p->redirections, access, own);
    if (copy->has_gaps) move_elements(p, copy, is_last, false);
}

void end_private_copy(parallel_plan *p, const array_copy *copy, ir_node *is_last) {
    move_elements(p, copy, is_last, true);
}
