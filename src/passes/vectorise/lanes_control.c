// Vectorises control flow. Branches and loops that all lanes take alike stay as they are; the others run under masks.
//
//     if (x < 0) a[i] = y        =>    m = x < 0; if (any(m)) store a[i..], y, under m
//     while (x > 1) x /= 2       =>    m = x > 1; while (any(m)) { x = m ? x / 2 : x; m &= x > 1 }
//     guard p < n                =>    if (any(p >= n)) { report the first such lane; mask &= p < n }
//
// A lane whose guard fails leaves the mask for good. It never rejoins the others, so it makes nothing less uniform;
// regions with guards merely hand their final mask on as one more result.
#include "passes/checks/ranks.h"
#include "passes/vectorise/widener.h"

enum { CHEAPER_THAN_A_BRANCH = 16, LARGEST_DUPLICATED_ARM = 200, LARGEST_DUPLICATED_LOOP = 60 };

static void leave_scope_if_idle(widener *w) {
    ir_builder *b = w->base.r.b;
    ir_node *idle = open_unlikely(b, ir_not(b, ir_unary(b, IR_ANY, w->mask)));
    ir_jump(b, IR_BREAK, w->scope, w->scope_zeros);
    ir_close(b, idle);
}

static ir_node *lane_of(widener *w, ir_node *value, ir_node *lane) {
    return ir_make(w->base.r.b, IR_EXTRACT, value->type, IR_LIST(vector_of(w, value), lane));
}

// Ranks grow along the lanes, so only the first failing lane need report.
void widen_guard(widener *w, ir_node *guard) {
    ir_rewriter *r = &w->base.r;
    ir_builder *b = r->b;
    bool all_or_none = is_uniform(&w->along, ir_arg(guard, 0));
    ir_node *holds = vector_of(w, ir_arg(guard, 0)), *active = active_lanes(w);
    ir_node *failing = both(b, ir_not(b, holds), active);
    ir_node *failed =
        open_unlikely(b, all_or_none ? ir_not(b, ir_mapped(r, ir_arg(guard, 0))) : ir_unary(b, IR_ANY, failing));
    ir_node *search = ir_open(b, IR_LOOP, IR_LIST(ir_i32(b, -1)));
    ir_node *next = ir_with_int(b, IR_ADD, ir_region_param(search, 0), 1);
    ir_yield(b, IR_LIST(ir_not(b, ir_make(b, IR_EXTRACT, IR_BOOL, IR_LIST(failing, next))), next));
    ir_node *lane = ir_close(b, search).at[0];
    ir_nodes values = {0};
    ir_each_node (value, ir_guard_values(guard)) vec_push(b->memory, &values, lane_of(w, value, lane));
    ir_node *rank = lane_of(w, ir_arg(guard, ir_guard_rank_at(guard)), lane);
    ir_node *status = ir_mapped(r, vec_last(&guard->args));
    report_failure(b, failure_details(b, guard, values.at[0], values.at[1], rank), status);
    report_further_values(b, values, rank, status);
    if (all_or_none) {
        ir_jump(b, IR_BREAK, w->scope, w->scope_zeros);
        ir_close(b, failed);
        return;
    }
    w->mask = both(b, holds, active);
    leave_scope_if_idle(w);
    ir_yield(b, IR_LIST(w->mask));
    ir_else(b, failed);
    ir_yield(b, IR_LIST(active));
    w->mask = ir_close(b, failed).at[0];
}

static ir_nodes with_mask_if(widener *w, bool has_guards, ir_nodes values) {
    return has_guards ? joined(w->base.r.b->memory, values, IR_LIST(active_lanes(w))) : values;
}

static ir_nodes scope_zeros(widener *w, const ir_region *region, ir_nodes models) {
    ir_builder *b = w->base.r.b;
    ir_nodes zeros = {0};
    ir_each_node (model, models)
        vec_push(b->memory, &zeros, ir_bits(b, ir_vector(model->type, stays_scalar(w, model) ? 1 : w->lanes), 0));
    if (region_contains(region, IR_GUARD)) vec_push(b->memory, &zeros, ir_bits(b, ir_vector(IR_BOOL, w->lanes), 0));
    return zeros;
}

static ir_nodes widen_region(widener *w, const ir_region *region, ir_nodes models, bool has_guards) {
    ir_inline_region(&w->base.r, region);
    return with_mask_if(w, has_guards, shaped_like(w, ir_terminator(region)->args, models));
}

ir_nodes widen_scope(widener *w, const ir_region *region, ir_node *mask, ir_nodes models) {
    ir_builder *b = w->base.r.b;
    ir_node *outer_mask = w->mask, *outer_scope = w->scope;
    ir_nodes outer_zeros = w->scope_zeros;
    bool has_guards = region_contains(region, IR_GUARD);
    w->mask = mask;
    if (has_guards) {
        w->scope = ir_open(b, IR_BLOCK, IR_NONE);
        w->scope_zeros = scope_zeros(w, region, models);
    }
    ir_nodes values = widen_region(w, region, models, has_guards);
    if (has_guards) {
        ir_yield(b, values);
        values = ir_close(b, w->scope);
    }
    w->mask = outer_mask;
    w->scope = outer_scope;
    w->scope_zeros = outer_zeros;
    return values;
}

static void take_results(widener *w, const ir_node *structured, ir_nodes values) {
    ir_map_list(&w->base.r, structured->results, values);
    if (ir_contains(structured, IR_GUARD)) w->mask = vec_last(&values);
}

static bool needs_an_active_lane(const widener *w, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (is_loop(node) || node->op == IR_GUARD || (node->flags & IR_SAFE)) return true;
        if (is_access(node) && variation_of(&w->along, ir_arg(node, 1)).kind == UNIFORM) return true;
        if (node->op == IR_IF &&
            (needs_an_active_lane(w, node->regions[0]) || needs_an_active_lane(w, node->regions[1])))
            return true;
    }
    return false;
}

static ir_nodes widen_masked_arm(widener *w, const ir_node *branch, int arm, ir_node *mask) {
    ir_builder *b = w->base.r.b;
    const ir_region *region = branch->regions[arm];
    bool is_free =
        region_cost(region) <= CHEAPER_THAN_A_BRANCH && !(region_traits(region) & (IR_OP_READS | IR_OP_WRITES));
    if (is_free && !needs_an_active_lane(w, region)) return widen_scope(w, region, mask, branch->results);
    ir_node *taken = ir_open(b, IR_IF, IR_LIST(ir_unary(b, IR_ANY, mask)));
    ir_yield(b, widen_scope(w, region, mask, branch->results));
    ir_else(b, taken);
    ir_yield(b, scope_zeros(w, region, branch->results));
    return ir_close(b, taken);
}

static ir_nodes widen_both_arms(widener *w, const ir_node *branch, ir_node *condition) {
    ir_builder *b = w->base.r.b;
    ir_node *masks[2] = {both(b, w->mask, condition), both(b, w->mask, ir_not(b, condition))};
    ir_nodes arms[2], merged = {0};
    for (int arm = 0; arm < 2; arm++) arms[arm] = widen_masked_arm(w, branch, arm, masks[arm]);
    for (uint32_t i = 0; i < branch->results.count; i++)
        vec_push(b->memory, &merged, ir_select(b, masks[0], arms[0].at[i], arms[1].at[i]));
    if (!ir_contains(branch, IR_GUARD)) return merged;
    for (int arm = 0; arm < 2; arm++)
        if (region_contains(branch->regions[arm], IR_GUARD)) masks[arm] = vec_last(&arms[arm]);
    vec_push(b->memory, &merged, ir_binary(b, IR_OR, masks[0], masks[1]));
    return merged;
}

// The arm worth an unmasked copy for when all lanes take it, as they do inside a stencil's border; or -1.
static int common_arm(const widener *w, const ir_node *branch) {
    int arm = region_cost(branch->regions[1]) > region_cost(branch->regions[0]);
    const ir_region *region = branch->regions[arm];
    bool pays = (region_traits(region) & (IR_OP_READS | IR_OP_WRITES)) && region_cost(region) <= LARGEST_DUPLICATED_ARM;
    return pays && !w->mask && !w->is_duplicated && !ir_contains(branch, IR_GUARD) ? arm : -1;
}

static void widen_divergent_if(widener *w, const ir_node *branch) {
    ir_builder *b = w->base.r.b;
    ir_node *condition = vector_of(w, ir_arg(branch, 0));
    int arm = common_arm(w, branch);
    if (arm < 0) {
        take_results(w, branch, widen_both_arms(w, branch, condition));
        if (ir_contains(branch, IR_GUARD)) leave_scope_if_idle(w);
        return;
    }
    w->is_duplicated = true;
    ir_node *mixed = ir_open(b, IR_IF, IR_LIST(ir_unary(b, IR_ANY, arm ? condition : ir_not(b, condition))));
    ir_yield(b, widen_both_arms(w, branch, condition));
    ir_else(b, mixed);
    ir_yield(b, widen_region(w, branch->regions[arm], branch->results, false));
    take_results(w, branch, ir_close(b, mixed));
    w->is_duplicated = false;
}

void widen_if(widener *w, ir_node *branch) {
    if (diverges(&w->along, branch)) {
        widen_divergent_if(w, branch);
        return;
    }
    ir_builder *b = w->base.r.b;
    ir_node *mask = w->mask, *copy = ir_open(b, IR_IF, IR_LIST(ir_mapped(&w->base.r, ir_arg(branch, 0))));
    copy->flags = branch->flags;
    for (int arm = 0; arm < 2; arm++) {
        if (arm) ir_else(b, copy);
        ir_yield(b, widen_region(w, branch->regions[arm], branch->results, ir_contains(branch, IR_GUARD)));
        w->mask = mask;
    }
    take_results(w, branch, ir_close(b, copy));
}

// What the body's yield must be shaped like: a `loop` yields its condition first.
static ir_nodes yield_models(widener *w, const ir_node *loop) {
    if (loop->op == IR_FOR) return loop->results;
    return joined(w->base.r.b->memory, IR_LIST(ir_arg(ir_terminator(loop->regions[0]), 0)), loop->results);
}

static ir_nodes widen_uniform_loop(widener *w, const ir_node *loop, ir_nodes bounds, ir_nodes starts) {
    ir_builder *b = w->base.r.b;
    bool has_guards = ir_contains(loop, IR_GUARD);
    ir_node *copy = ir_open_like(b, loop, joined(b->memory, bounds, with_mask_if(w, has_guards, starts)));
    ir_map_list(&w->base.r, loop->regions[0]->params, copy->regions[0]->params);
    if (has_guards) w->mask = vec_last(&copy->regions[0]->params);
    ir_yield(b, widen_region(w, loop->regions[0], yield_models(w, loop), has_guards));
    return ir_close(b, copy);
}

ir_nodes widen_uniform_for(widener *w, const ir_node *loop, ir_node *from, ir_node *below, ir_nodes starts) {
    return widen_uniform_loop(w, loop, IR_LIST(from, below), starts);
}

// `next` in the running lanes, `held` in the others.
static ir_node *updated(ir_builder *b, ir_node *running, ir_node *next, ir_node *held) {
    bool is_masked_already = next->op == IR_SELECT && ir_arg(next, 2) == held && ir_arg(next, 0)->op == IR_AND &&
                             ir_list_has(ir_arg(next, 0)->args, running);
    return is_masked_already ? next : ir_select(b, running, next, held);
}

// Whether a carried float may go on changing in the lanes that have ended, since nothing needs it after the loop. It
// may then grow without bound, which would send an elementary function down its slow path.
static bool may_run_on(const widener *w, const ir_node *loop, uint32_t slot) {
    const ir_node *result = loop->results.at[slot];
    return ir_is_float(result->type) && !w->uses[result->id] && !(region_traits(loop->regions[0]) & IR_OP_APPROXIMATES);
}

// The carried values of a divergent loop that stay scalars, because all its running lanes step them together.
static ir_nodes scalar_counters(const widener *w, const ir_node *loop) {
    ir_nodes counters = {0};
    ir_each_node (carried, loop->op == IR_LOOP ? loop->regions[0]->params : IR_NONE)
        if (stays_scalar(w, carried)) vec_push(w->base.r.b->memory, &counters, carried);
    return counters;
}

// The lanes whose `for` has not ended at this index.
static ir_node *makes_trip(widener *w, const ir_node *loop, ir_node *index) {
    ir_map(&w->base.r, ir_region_param(loop, 0), index);
    return ir_binary(w->base.r.b, IR_LT, vector_of(w, ir_region_param(loop, 0)), vector_of(w, ir_arg(loop, 1)));
}

// One trip of a divergent loop. Its state is the carried values, then the lanes still alive, those still running,
// and then a `for`'s index, or a `loop`'s scalar counters.
static ir_nodes divergent_trip(widener *w, const ir_node *loop, ir_nodes state) {
    ir_builder *b = w->base.r.b;
    const ir_region *body = loop->regions[0];
    uint32_t carried = loop->results.count;
    bool is_counted = loop->op == IR_FOR;
    ir_node *alive = state.at[carried], *running = state.at[carried + 1];
    ir_map_list(&w->base.r, ir_list_from(body->params, is_counted), state);
    if (is_counted) ir_map(&w->base.r, body->params.at[0], state.at[carried + 2]);
    ir_nodes counters = scalar_counters(w, loop);
    ir_map_list(&w->base.r, counters, ir_list_from(state, carried + 2));
    ir_nodes values = widen_scope(w, body, running, yield_models(w, loop)), next = {0};
    for (uint32_t i = 0; i < carried; i++) {
        ir_node *own = values.at[i + !is_counted];
        vec_push(b->memory, &next,
                 may_run_on(w, loop, i) ? ir_splat(b, own, w->lanes) : updated(b, running, own, state.at[i]));
    }
    if (ir_contains(loop, IR_GUARD)) {
        alive = ir_select(b, running, vec_last(&values), alive);
        running = vec_last(&values);
    }
    if (!is_counted) {
        next = joined(b->memory, next, IR_LIST(alive, both(b, running, values.at[0])));
        ir_each_node (counter, counters) {
            ir_node *step = counter_step(counter, ir_arg(ir_terminator(body), 1 + (uint32_t)counter->imm));
            vec_push(b->memory, &next,
                     ir_binary(b, IR_ADD, ir_mapped(&w->base.r, counter), ir_mapped(&w->base.r, step)));
        }
        return next;
    }
    ir_node *index = ir_with_int(b, IR_ADD, state.at[carried + 2], 1);
    return joined(b->memory, next, IR_LIST(alive, both(b, running, makes_trip(w, loop, index)), index));
}

void widen_divergent_loop(widener *w, const ir_node *loop, ir_node *from, ir_nodes starts) {
    ir_builder *b = w->base.r.b;
    uint32_t carried = starts.count;
    ir_nodes state = joined(b->memory, starts, IR_LIST(active_lanes(w), active_lanes(w)));
    if (loop->op == IR_FOR) {
        vec_push(b->memory, &state, from ? from : ir_mapped(&w->base.r, ir_arg(loop, 0)));
        state.at[carried + 1] = both(b, w->mask, makes_trip(w, loop, vec_last(&state)));
    }
    ir_nodes counters = scalar_counters(w, loop);
    ir_each_node (counter, counters)
        vec_push(b->memory, &state, ir_mapped(&w->base.r, ir_arg(loop, (uint32_t)counter->imm)));
    ir_node *entered = ir_open(b, IR_IF, IR_LIST(ir_unary(b, IR_ANY, state.at[carried + 1])));
    ir_node *copy = ir_open(b, IR_LOOP, state);
    ir_nodes next = divergent_trip(w, loop, copy->regions[0]->params);
    ir_yield(b, joined(b->memory, IR_LIST(ir_unary(b, IR_ANY, next.at[carried + 1])), next));
    ir_yield(b, ir_close(b, copy));
    ir_else(b, entered);
    ir_yield(b, state);
    ir_nodes results = ir_close(b, entered);
    results.count = carried + 1;
    take_results(w, loop, results);
    if (ir_contains(loop, IR_GUARD)) leave_scope_if_idle(w);
}

static bool has_common_trips(const widener *w, const ir_node *loop) {
    if (loop->op != IR_FOR || ir_arg(loop, 0)->type != IR_I32 || ir_contains(loop, IR_GUARD) ||
        has_loop(loop->regions[0]) || region_cost(loop->regions[0]) > LARGEST_DUPLICATED_LOOP)
        return false;
    return !is_far_apart(variation_of(&w->along, ir_arg(loop, 0))) &&
           !is_far_apart(variation_of(&w->along, ir_arg(loop, 1)));
}

// Lanes whose bounds are close, as in a triangle, make most of their trips together, with no masks of the loop's own.
static void widen_common_trips_first(widener *w, const ir_node *loop, ir_nodes starts) {
    ir_rewriter *r = &w->base.r;
    ir_builder *b = r->b;
    ir_node *from = ir_mapped(r, ir_arg(loop, 0));
    ir_node *trips = trip_count(b, vector_of(w, ir_arg(loop, 0)), vector_of(w, ir_arg(loop, 1)));
    ir_node *common = ir_with_int(b, IR_MAX, least_of_lanes(w, trips), 0);
    ir_node *together = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), common), starts));
    ir_nodes state = joined(b->memory, together->regions[0]->params, IR_NONE);
    state.at[0] = ir_binary(b, IR_ADD, from, ir_splat(b, state.at[0], ir_lanes(from->type)));
    ir_map_list(r, loop->regions[0]->params, state);
    ir_yield(b, widen_region(w, loop->regions[0], loop->results, false));
    starts = ir_close(b, together);
    widen_divergent_loop(w, loop, ir_binary(b, IR_ADD, from, ir_splat(b, common, ir_lanes(from->type))), starts);
}

void widen_loop(widener *w, ir_node *loop) {
    uint32_t bounds = loop->op == IR_FOR ? 2 : 0;
    if (bounds && widen_loop_over_rows(w, loop)) return;
    ir_nodes starts = shaped_like(w, ir_list_from(loop->args, bounds), loop->results);
    if (diverges(&w->along, loop) && has_common_trips(w, loop))
        widen_common_trips_first(w, loop, starts);
    else if (diverges(&w->along, loop))
        widen_divergent_loop(w, loop, NULL, starts);
    else
        take_results(w, loop,
                     widen_uniform_loop(w, loop,
                                        ir_mapped_list(&w->base.r, (ir_nodes){.at = loop->args.at, .count = bounds}),
                                        starts));
}
