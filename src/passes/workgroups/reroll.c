// On a CPU, gives each of the sums that a work-item keeps side by side a lane of its own. Their loads, which were far
// apart between neighbouring work-items, are then contiguous. Every sum keeps its order.
//
//     parallel (id < 32) {                          parallel (lane < 64) {
//         for t { p = 64 * t + 2 * id                   for t { s += a[64 * t + lane] }
//                 s0 += a[p]; s1 += a[p + 1] }  =>      sums[lane] = s
//         ... s0 + s1 ...                           }
//     }                                             parallel (id < 32) { ... sums[2 * id] + sums[2 * id + 1] ... }
#include "analysis/index_forms.h"
#include "analysis/offsets.h"
#include "ir/slices.h"
#include "passes/pass.h"
#include "passes/workgroups/groups.h"

enum { MOST_SUMS = 32, COSTLIEST_TRIP = 600, MOST_COMPARED = 4000 };

// A load of the first sum, whose counterpart in each further sum lies so many elements further on.
typedef struct {
    ir_node *load;
    int64_t distance;
} shifted_load;

typedef struct {
    arena *memory;
    const ir_node *loop;
    VEC(shifted_load) shifted;
    ir_nodes common; // values that are the same in all the sums
    int budget;
} matcher;

typedef struct {
    pass base;
    const ir_node *loop;
    ir_node *sums, *first_sum; // where its results are, for the present work-item
} reroller;

static shifted_load *shift_of(const matcher *m, const ir_node *load) {
    vec_each (each, &m->shifted)
        if (each->load == load) return each;
    return NULL;
}

static bool match_loads(matcher *m, ir_node *first, ir_node *other, uint32_t sum) {
    if (ir_arg(first, 0) != ir_arg(other, 0) || ir_mask(first) || ir_mask(other)) return false;
    index_form gap = form_of_difference(m->memory, ir_arg(other, 1), ir_arg(first, 1));
    vec_each (term, &gap.terms)
        if (term->factor) return false;
    if (sum == 1 && !shift_of(m, first)) vec_push(m->memory, &m->shifted, (shifted_load){first, gap.offset});
    m->common = joined(m->memory, m->common, first->args);
    return shift_of(m, first) && gap.offset == (int32_t)gap.offset && shift_of(m, first)->distance * sum == gap.offset;
}

// Whether `other` is to its own sum what `first` is to the first.
static bool match(matcher *m, ir_node *first, ir_node *other, uint32_t sum) {
    const ir_region *body = m->loop->regions[0];
    if (--m->budget < 0) return false;
    if (first == body->params.at[1]) return other == body->params.at[1 + sum];
    if (first == other) vec_push(m->memory, &m->common, first);
    if (first == other) return true;
    if (first->op != other->op || first->type != other->type || first->flags != other->flags ||
        first->imm != other->imm || first->region != body || other->region != body || first->op == IR_ARG)
        return false;
    if (first->op == IR_LOAD) return match_loads(m, first, other, sum);
    for (uint32_t i = 0; i < first->args.count; i++)
        if (!match(m, ir_arg(first, i), ir_arg(other, i), sum)) return false;
    return true;
}

static bool are_sums_alike(matcher *m) {
    const ir_region *body = m->loop->regions[0];
    ir_nodes yielded = ir_terminator(body)->args, carried = ir_list_from(body->params, 1);
    for (uint32_t sum = 1; sum < yielded.count; sum++)
        if (ir_arg(m->loop, 2 + sum) != ir_arg(m->loop, 2) || !match(m, yielded.at[0], yielded.at[sum], sum))
            return false;
    ir_nodes under_common = slice_of(m->memory, body, m->common);
    ir_each_node (node, under_common) {
        if (shift_of(m, node)) return false;
        m->common = joined(m->memory, m->common, node->args);
    }
    ir_each_node (value, carried)
        if (ir_list_has(m->common, value)) return false;
    return true;
}

// Whether most shifted loads go on, in the next work-item, where they end in this one.
static bool become_contiguous(const matcher *m, offset_finder *items) {
    int balance = 0;
    vec_each (each, &m->shifted) {
        const int32_t *at = offsets_of(items, ir_arg(each->load, 1)).at;
        if (!at) return false;
        balance += each->distance == 1 && (int64_t)at[1] - at[0] == m->loop->results.count ? 1 : -1;
    }
    return balance > 0;
}

static bool only_reads(const ir_node *node) {
    return ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS) || node->op == IR_LOAD;
}

// The stretch's first loop, if it suits, and nothing before it has an effect.
static bool find_sums(matcher *m, const ir_node *stretch) {
    ir_node **next = stretch->regions[0]->nodes.at;
    while ((*next)->op != IR_YIELD && only_reads(*next)) next++;
    const ir_node *loop = m->loop = *next;
    uint32_t sums = loop->results.count;
    if (loop->op != IR_FOR || sums < 2 || sums > MOST_SUMS || (sums & (sums - 1)) ||
        region_cost(loop->regions[0]) > COSTLIEST_TRIP)
        return false;
    ir_each_node (node, loop->regions[0]->nodes)
        if (!only_reads(node)) return false;
    variations along;
    offset_finder items = offsets_in_stretch(m->memory, stretch, &along);
    return items.count > 1 && items.count * sums <= MOST_OFFSETS && loop->results.at[0]->type != IR_BOOL &&
           loop->results.at[0]->type != IR_PTR && !diverges(&along, loop) && are_sums_alike(m) &&
           become_contiguous(m, &items);
}

// The place of an iteration among all of a nest's.
static ir_node *position_in(ir_builder *b, const ir_node *nest) {
    ir_node *position = ir_i32(b, 0);
    ir_each_node (index, nest->regions[0]->params)
        position = scaled_sum(b, position, (int64_t)loop_below(index)->imm, index);
    return position;
}

static void copy_one_sum(ir_rewriter *r, const matcher *m, const ir_node *stretch, ir_node *sums) {
    ir_builder *b = r->b;
    const ir_region *body = m->loop->regions[0];
    ir_node *count = ir_i32(b, m->loop->results.count);
    ir_nodes sides = ir_mapped_list(r, stretch->args);
    vec_last(&sides) = ir_binary(b, IR_MUL, vec_last(&sides), count);
    ir_node *lanes = ir_open_like(b, stretch, sides), *lane = stretch_index(lanes);
    ir_map_list(r, stretch->regions[0]->params, lanes->regions[0]->params);
    ir_map(r, stretch_index(stretch), quotient(b, lane, count));
    for (ir_node **node = stretch->regions[0]->nodes.at; *node != m->loop; node++) ir_copy_node(r, *node);
    ir_node *loop = ir_open_like(b, m->loop, ir_mapped_list(r, (ir_nodes){.at = m->loop->args.at, .count = 3}));
    ir_map_list(r, body->params, loop->regions[0]->params);
    ir_nodes needed = slice_of(b->memory, body, IR_LIST(ir_arg(ir_terminator(body), 0)));
    ir_each_node (node, body->nodes) {
        if (!ir_list_has(needed, node)) continue;
        const shifted_load *shift = shift_of(m, node);
        if (!shift) {
            ir_copy_node(r, node);
            continue;
        }
        ir_node *index = scaled_sum(b, modulo(b, lane, count), shift->distance, ir_mapped(r, ir_arg(node, 1)));
        ir_map(r, node, ir_load(b, node->type, ir_mapped(r, ir_arg(node, 0)), index, NULL, node->flags));
    }
    ir_yield(b, IR_LIST(ir_mapped(r, ir_arg(ir_terminator(body), 0))));
    ir_node *sum = ir_close(b, loop).at[0];
    ir_store(b, sums, position_in(b, lanes), sum, NULL, 0);
    ir_close(b, lanes);
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    reroller *self = (reroller *)r;
    ir_builder *b = r->b;
    if (node == self->loop) {
        ir_each_node (result, node->results) {
            ir_node *place = index_sum(b, self->first_sum, ir_i32(b, (int64_t)result->imm));
            ir_map(r, result, ir_load(b, result->type, self->sums, place, NULL, 0));
        }
        return true;
    }
    matcher m = {.memory = b->memory, .budget = MOST_COMPARED};
    if (!is_stretch(node) || !find_sums(&m, node)) return false;
    uint64_t bytes = (uint64_t)m.loop->results.count * ir_scalar_bytes(m.loop->results.at[0]->type);
    ir_each_node (side, node->args) bytes *= side->imm;
    self->sums = ir_allocate(b, IR_PRIVATE, bytes);
    copy_one_sum(r, &m, node, self->sums);
    ir_node *rest = ir_open_like(b, node, ir_mapped_list(r, node->args));
    self->loop = m.loop;
    self->first_sum = scaled_sum(b, position_in(b, rest), m.loop->results.count, ir_i32(b, 0));
    inline_with(r, node->regions[0], rest->regions[0]->params);
    ir_close(b, rest);
    ir_add_remark(b->function, m.loop->site, false, "gives each of a work-item's %u sums a vector lane of its own",
                  m.loop->results.count);
    return true;
}

void reroll_sums(const compilation *c) {
    reroller self = {.base = {.r.hook = rewrite, .c = c}};
    if (c->options->optimises && !c->target->runs_grids && has_work_items(c->function))
        ir_rewrite(c->function, &self.base.r);
}
