// Unroll-and-jam: each `jam` region becomes interleaved copies of its body. What the copies have in common, loops
// included, is done once, so one load serves them all.
//
//     jam r < 2 { for k { s += a[r][k] * x[k] } }    =>    for k { t = x[k]; s0 += a[0][k] * t; s1 += a[1][k] * t }
//
// Control flow in which the copies may differ is repeated whole. In a `jam.agreeing`, a branch that touches memory also
// gets an interleaved form, for when all copies go the same way at run time. Where each copy's number settles
// a branch, the neighbouring copies that take the same arm stay interleaved. A `jam[1]` is interleaved more coarsely,
// so that fewer values are live at once.
#include "analysis/variation.h"
#include "passes/pass.h"

typedef struct {
    ir_builder *b;
    variations along;
    uint32_t count;
    ir_rewriter *copies; // each with its own map
    bool tests_agreement, takes_turns;
} jammer;

static uint32_t copies_of(const jammer *j, const ir_node *value) {
    return is_uniform(&j->along, value) ? 1 : j->count;
}

// Lists each of `values` once if its counterpart in `models` is uniform, and otherwise once for each copy.
static ir_nodes spread(jammer *j, ir_nodes values, ir_nodes models) {
    ir_nodes all = {0};
    for (uint32_t i = 0; i < models.count; i++)
        for (uint32_t copy = 0; copy < copies_of(j, models.at[i]); copy++)
            vec_push(j->b->memory, &all, ir_mapped(&j->copies[copy], values.at[i]));
    return all;
}

static void map_spread(jammer *j, ir_nodes values, ir_nodes all) {
    uint32_t at = 0;
    ir_each_node (value, values) {
        for (uint32_t copy = 0; copy < j->count; copy++)
            ir_map(&j->copies[copy], value, all.at[at + copy % copies_of(j, value)]);
        at += copies_of(j, value);
    }
}

static void jam_region(jammer *j, const ir_region *region);

static void jam_structured(jammer *j, ir_node *node) {
    ir_builder *b = j->b;
    ir_nodes steering = {.at = node->args.at, .count = node->op == IR_FOR ? 2 : node->op == IR_IF};
    ir_nodes starts = node->op == IR_IF ? IR_NONE : spread(j, ir_list_from(node->args, steering.count), node->results);
    ir_node *copy = ir_open_like(b, node, joined(b->memory, ir_mapped_list(j->copies, steering), starts));
    map_spread(j, node->regions[0]->params, copy->regions[0]->params);
    for (int i = 0; i < 2 && node->regions[i]; i++) {
        if (i) ir_else(b, copy);
        jam_region(j, node->regions[i]);
        ir_nodes yielded = ir_terminator(node->regions[i])->args,
                 again = {.at = yielded.at, .count = node->op == IR_LOOP};
        ir_yield(b, joined(b->memory, ir_mapped_list(j->copies, again),
                           spread(j, ir_list_from(yielded, again.count), node->results)));
    }
    map_spread(j, node->results, ir_close(b, copy));
}

static void jam_if_agreed(jammer *j, ir_node *branch) {
    ir_builder *b = j->b;
    ir_nodes conditions = spread(j, branch->args, branch->args);
    ir_node *agree = ir_bool(b, true);
    ir_each_node (condition, conditions) agree = both(b, agree, ir_binary(b, IR_EQ, condition, conditions.at[0]));
    ir_node *agreed = ir_open(b, IR_IF, IR_LIST(agree));
    jam_structured(j, branch);
    ir_yield(b, spread(j, branch->results, branch->results));
    ir_else(b, agreed);
    for (uint32_t copy = 0; copy < j->count; copy++) ir_copy_node(&j->copies[copy], branch);
    ir_yield(b, spread(j, branch->results, branch->results));
    map_spread(j, branch->results, ir_close(b, agreed));
}

static bool is_settled(jammer *j, const ir_node *branch) {
    for (uint32_t copy = 0; copy < j->count; copy++)
        if (ir_mapped(&j->copies[copy], ir_arg(branch, 0))->op != IR_CONST) return false;
    return true;
}

static void jam_settled(const jammer *j, const ir_node *branch) {
    for (uint32_t first = 0; first < j->count;) {
        jammer alike = *j;
        alike.copies += first;
        uint64_t way = ir_mapped(alike.copies, ir_arg(branch, 0))->imm;
        for (alike.count = 0; first < j->count && ir_mapped(&j->copies[first], ir_arg(branch, 0))->imm == way; first++)
            alike.count++;
        const ir_region *arm = branch->regions[!way];
        jam_region(&alike, arm);
        map_spread(&alike, branch->results, spread(&alike, ir_terminator(arm)->args, branch->results));
    }
}

static bool is_common(const jammer *j, const ir_node *node) {
    if (node->op == IR_BARRIER || node->op == IR_COMMIT_COPIES || node->op == IR_AWAIT_COPIES) return true;
    if (node->op != IR_PREFETCH && node->op != IR_STORE) return node->type != IR_VOID && is_uniform(&j->along, node);
    ir_each_node (argument, node->args)
        if (!is_uniform(&j->along, argument)) return false;
    return true;
}

static bool only_computes(const ir_node *node) {
    return !node->regions[0] && (node->op == IR_LOAD || ir_has_trait(node, IR_OP_PURE));
}

static void copy_in_turn(jammer *j, ir_nodes nodes) {
    for (uint32_t copy = 0; copy < j->count; copy++) {
        ir_each_node (node, nodes) {
            if (copy && is_common(j, node))
                ir_map(&j->copies[copy], node, ir_mapped(j->copies, node));
            else
                ir_copy_node(&j->copies[copy], node);
        }
    }
}

static void jam_region(jammer *j, const ir_region *region) {
    for (uint32_t i = 0; i < region->nodes.count; i++) {
        ir_node *node = region->nodes.at[i];
        if (node->op == IR_YIELD) return;
        if ((node->op == IR_IF || node->op == IR_FOR || node->op == IR_LOOP) && !diverges(&j->along, node)) {
            jam_structured(j, node);
            continue;
        }
        if (node->op == IR_IF && is_settled(j, node)) {
            jam_settled(j, node);
            continue;
        }
        if (node->op == IR_IF && j->tests_agreement && (ir_traits_within(node) & (IR_OP_READS | IR_OP_WRITES))) {
            jam_if_agreed(j, node);
            continue;
        }
        ir_nodes stretch = {.at = &region->nodes.at[i], .count = 1};
        for (; j->takes_turns && only_computes(node) && only_computes(region->nodes.at[i + 1]); i++) stretch.count++;
        copy_in_turn(j, stretch);
    }
}

typedef struct {
    pass base;
    VEC(ir_rewriter) copies; // shared by all the jams, since a map is as long as the function
} expander;

// Expands the innermost jams first, so that their copies are plain code by the time an outer jam is expanded.
static bool expand_innermost(ir_rewriter *r, ir_node *node) {
    if (node->op != IR_JAM || region_contains(node->regions[0], IR_JAM)) return false;
    arena *memory = r->b->memory;
    jammer j = {r->b,
                variations_along(memory, node->regions[0], ir_region_param(node, 0)),
                (uint32_t)ir_arg(node, 0)->imm,
                NULL,
                (node->flags & IR_AGREEING),
                node->imm};
    j.copies = vec_reserve(memory, &((expander *)r)->copies, j.count);
    ir_nodes captures = ir_captures(memory, node->regions[0]);
    for (uint32_t copy = 0; copy < j.count; copy++) {
        j.copies[copy].b = r->b;
        ir_map_list(&j.copies[copy], captures, ir_mapped_list(r, captures));
        ir_map(&j.copies[copy], ir_region_param(node, 0), ir_i32(r->b, copy));
    }
    jam_region(&j, node->regions[0]);
    return true;
}

void expand_jams(const compilation *c) {
    expander e = {.base = {.r.hook = expand_innermost, .c = c}};
    while (region_contains(c->function->body, IR_JAM)) ir_rewrite(c->function, &e.base.r);
}
