// The model that picks the index to vectorise (or to give to neighbouring threads), and how wide.
// Costs are rough cycles for one iteration; code in a loop counts eight times.
#include <math.h>

#include "passes/schedule/scheduler.h"
#include "passes/vectorise/widener.h"
#include "passes/workgroups/groups.h"

enum { COSTLIEST_WIDE_STRETCH = 300 };

static const double scalar_operation = 0.33, vector_operation = 0.5, gathered_element = 1.3, divided_element = 4;

typedef struct {
    double scalar, vector;
    double scattering;                   // the part that depends on the choice of index
    double heaviest, heaviest_with_rows; // the greatest weight of any region, and of one with row accesses
    bool has_divergent_loop, is_interleaved;
    uint32_t period; // the shortest among the indices, or 0
    offset_finder items;
} estimate;

static double access_cost(const variations *along, const ir_node *access, unsigned width) {
    variation place = variation_of(along, ir_arg(access, 1));
    if (access->op == IR_ATOMIC || access->op == IR_COMPARE_SWAP) return 2 * gathered_element;
    if (variation_of(along, ir_arg(access, 0)).kind != UNIFORM) return gathered_element;
    if (place.kind == UNIFORM) return (access->op == IR_STORE ? 2.0 : 1.0) * vector_operation / width;
    if (variation_of(along, ir_arg(access, 0)).is_own) return gathered_element;
    if (place.kind == STRIDED && place.stride >= -1 && place.stride <= 4)
        return (place.stride == 1 ? 1 : 4) * vector_operation / width;
    return place.kind == CLAMPED || (place.kind == STEPPED && access->op == IR_LOAD) ? 6 * vector_operation / width
                                                                                     : gathered_element;
}

// Vectors divide integers hardly quicker than scalars do, so a loop of such steps cannot afford idle lanes.
static bool is_slow_division(const ir_node *node) {
    bool divides = node->op == IR_DIV || node->op == IR_REM || node->op == IR_UDIV || node->op == IR_UREM;
    return divides && ir_is_integer(node->type) && ir_arg(node, 1)->op != IR_CONST;
}

static void add_region(const compilation *c, const variations *along, const ir_region *region, double weight,
                       double idling, estimate *total) {
    unsigned width = c->target->runs_grids ? 32 : c->target->vector_bytes / 4;
    ir_nodes rows = region->owner->op == IR_FOR ? row_accesses(c, along, region->owner) : IR_NONE;
    total->heaviest = fmax(total->heaviest, weight);
    if (rows.count) total->heaviest_with_rows = fmax(total->heaviest_with_rows, weight);
    ir_each_node (node, region->nodes) {
        double cost = node_cost(node) * vector_operation / width;
        if (idling > 1 && total->has_divergent_loop && is_slow_division(node)) cost = divided_element;
        if (is_access(node)) {
            cost = ir_list_has(rows, node) ? 8 * vector_operation / width : access_cost(along, node, width);
            uint32_t period = variation_of(along, ir_arg(node, 1)).period;
            variation place = variation_of(along, ir_arg(node, 1));
            total->is_interleaved |= place.kind == STRIDED && place.stride > 1;
            lane_pattern form = pattern_of(c->target, &total->items, node, width, false);
            if (form.at) cost = fmin(cost, form.cost * vector_operation / width);
            if (!form.at && period && (!total->period || period < total->period)) total->period = period;
            total->scattering += weight * cost * (node->op == IR_LOAD ? 1 : 1.5);
        }
        total->vector += weight * idling * cost;
        total->scalar += weight * node_cost(node) * scalar_operation;
        bool splits = node->regions[0] && diverges(along, node);
        total->has_divergent_loop |= splits && is_loop(node);
        for (int i = 0; i < 2 && node->regions[i]; i++)
            add_region(c, along, node->regions[i], weight * (is_loop(node) ? 8 : 1),
                       splits && idling < 2 ? idling * 1.5 : idling, total);
    }
}

static estimate estimate_along(const compilation *c, const ir_node *parallel, uint32_t dimension) {
    variations along =
        variations_along(c->function->memory, parallel->regions[0], ir_region_param(parallel, dimension));
    estimate total = {.items.across = &along};
    const ir_node *count = ir_arg(parallel, dimension);
    uint32_t width = c->target->vector_bytes / 4;
    if (is_stretch(parallel))
        total.items = offsets_along(&along, ir_region_param(parallel, dimension),
                                    ((uint32_t)count->imm + width - 1) / width * width);
    add_region(c, &along, parallel->regions[0], 1, 1, &total);
    return total;
}

static bool has_count_below(const ir_node *parallel, uint32_t dimension, int64_t limit) {
    return ir_arg(parallel, dimension)->op == IR_CONST && (int64_t)ir_arg(parallel, dimension)->imm < limit;
}

uint32_t contiguous_dimension(const compilation *c, const ir_node *parallel) {
    uint32_t best = parallel->args.count - 1;
    double lowest = 0;
    if (is_stretch(parallel) && (!has_count_below(parallel, best, 8) || ir_contains(parallel, IR_SIMD_READ)))
        return best;
    for (uint32_t d = parallel->args.count; parallel->args.count > 1 && d-- > 0;) {
        double cost = estimate_along(c, parallel, d).scattering + 0.01;
        if (has_count_below(parallel, d, 4)) cost = cost * 100 + (has_count_below(parallel, d, 2) ? 1e12 : 0);
        if (lowest && cost >= lowest) continue;
        lowest = cost;
        best = d;
    }
    return best;
}

// The most values that one of the region's loops carries.
static uint32_t most_carried(const ir_region *region) {
    uint32_t most = 0;
    ir_each_node (node, region->nodes) {
        if (is_loop(node) && node->results.count > most) most = node->results.count;
        for (int i = 0; i < 2 && node->regions[i]; i++) {
            uint32_t inner = most_carried(node->regions[i]);
            if (inner > most) most = inner;
        }
    }
    return most;
}

// Aligned steps are partly idle at both ends of a row, so they are short.
static unsigned lanes_in_register(const compilation *c, const ir_region *body) {
    unsigned widest = 4;
    ir_nodes all = ir_all_nodes(c->function->memory, body);
    ir_each_node (node, all)
        if (is_access(node) && ir_scalar_bytes(accessed_type(node)) > widest)
            widest = ir_scalar_bytes(accessed_type(node));
    return c->target->vector_bytes / widest;
}

unsigned profitable_lanes(const compilation *c, const ir_node *parallel, uint32_t dimension) {
    const ir_region *body = parallel->regions[0];
    if (is_stretch(parallel) && region_contains(body, IR_SIMD_READ)) return IR_SIMD_WIDTH;
    if (!c->options->optimises || (parallel->flags & IR_SCALAR_ONLY) || has_count_below(parallel, dimension, 2) ||
        region_contains(body, IR_PRINT))
        return 1;
    estimate total = estimate_along(c, parallel, dimension);
    if (total.vector > total.scalar) return 1;
    if ((parallel->flags & IR_ALIGNED) && !has_loop(body)) return lanes_in_register(c, body);
    // Several registers for each value hide the latency of chains of arithmetic, until registers run out.
    unsigned lanes = c->target->vector_bytes / 4, cost = region_cost(body);
    bool has_rows = total.heaviest_with_rows == total.heaviest;
    bool has_formulas = !has_loop(body) && (region_traits(body) & IR_OP_APPROXIMATES); // each is one long chain
    if (!has_rows && cost < (has_formulas ? 400U : has_loop(body) ? 120U : 40U)) lanes *= 2;
    if (!has_rows && cost < (total.has_divergent_loop ? 40U : 20U) &&
        (has_loop(body) || region_contains(body, IR_ACCUMULATE)))
        lanes *= 2;
    // A work-item's loops wait only for the values that they carry, so the number of those decides the width.
    uint32_t carried = is_stretch(parallel) && !has_rows && cost < COSTLIEST_WIDE_STRETCH ? most_carried(body) : 0;
    if (carried) lanes = c->target->vector_bytes / 4 * (carried <= 2 ? 4 : carried <= 4 ? 2 : 1);
    if (total.is_interleaved && is_stretch(parallel)) lanes = c->target->vector_bytes / 4;
    while (total.period && lanes > total.period) lanes /= 2;
    while (lanes > 2 && has_count_below(parallel, dimension, lanes / 2 + 1)) lanes /= 2;
    return lanes;
}
