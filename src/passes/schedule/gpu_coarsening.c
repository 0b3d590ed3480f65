// Gives each thread of a light GPU kernel several iterations. Such a kernel waits for memory, and one small load for
// each thread is too few to keep the memory busy.
//
//     parallel (i < n) { b[i] = a[i] }    =>    launch_grid, a thread t for every 4 iterations {
//                                                   jam c < 4 { i = 4 * t + c; b[i] = a[i] }
//                                               }
//
// The iterations are adjacent, as here, where coalesce.c will merge their accesses into wide ones. Otherwise they lie a
// group's side apart, so that neighbouring threads still touch neighbouring elements.
#include "analysis/index_forms.h"
#include "passes/schedule/gpu.h"

enum { COPIES = 4, GROUP_SIZE = 256, COSTLIEST_BODY = 300, FEWEST_ON_A_UNIT = 4096 };

static bool has_divergent_loop(const variations *along, ir_nodes all) {
    ir_each_node (node, all)
        if (is_loop(node) && diverges(along, node)) return true;
    return false;
}

// The access that decides where runs begin: a store if there is one. NULL unless every access could merge.
static const ir_node *leading_access(const nest_axes *axes, ir_nodes all) {
    const ir_node *leader = NULL;
    ir_each_node (node, all) {
        if (!is_access(node) || variation_of(&axes->along_x, ir_arg(node, 1)).kind == UNIFORM) continue;
        if (!has_unit_stride(&axes->along_x, ir_arg(node, 1)) || ir_is_inside(ir_arg(node, 0), axes->body)) return NULL;
        if (!leader || (leader->op != IR_STORE && node->op == IR_STORE)) leader = node;
    }
    return leader;
}

static void offer_adjacent(scheduler *s, const nest_axes *axes, ir_nodes all, thread_layout layout) {
    ir_rewriter *r = &s->base.r;
    const ir_node *leader = leading_access(axes, all), *x = axes->body->params.at[axes->dimension_of[0]];
    if (!leader) return;
    if (ir_scalar_bytes(accessed_type(leader)) == 8) layout.copies /= 2;
    ir_node *merges = ir_bool(r->b, true);
    ir_each_node (node, all) {
        if (!is_access(node) || !has_unit_stride(&axes->along_x, ir_arg(node, 1))) continue;
        index_form form = form_of(r->b->memory, ir_arg(node, 1));
        merges = both(r->b, merges, terms_are_multiples(r, axes->body, &form, x, layout.copies));
        if (node == leader) layout.phase = (uint32_t)form.offset & (layout.copies - 1);
    }
    if (ir_is_int(merges, 0)) return;
    ir_node *choice = ir_open(r->b, IR_IF, IR_LIST(merges));
    layout.are_adjacent = true;
    launch_threads(s, axes, &layout);
    ir_else(r->b, choice);
}

static bool has_wide_elements(const nest_axes *axes, ir_nodes all) {
    ir_each_node (node, all) {
        if (!is_access(node)) continue;
        variation place = variation_of(&axes->along_x, ir_arg(node, 1));
        if (place.kind == STRIDED && place.stride >= COPIES) return true;
    }
    return false;
}

void offer_streams(scheduler *s, const nest_axes *axes) {
    ir_builder *b = s->base.r.b;
    const ir_region *body = axes->body;
    bool is_flat = body->params.count == 1, loops = has_loop(body);
    ir_nodes all = ir_all_nodes(b->memory, body);
    if (region_cost(body) > COSTLIEST_BODY || (region_traits(body) & IR_OP_COMBINES) || (is_flat && loops) ||
        region_contains(body, IR_PARALLEL) || has_wide_elements(axes, all))
        return;
    // Around a loop, as in a filter, copies from different rows share the work on the column.
    thread_layout layout = {.group_size = GROUP_SIZE, .row_width = WARP, .copies = COPIES, .copied_axis = loops};
    variations along = variations_along(b->memory, body, body->params.at[axes->dimension_of[layout.copied_axis]]);
    if (has_divergent_loop(&along, all)) return;
    ir_node *suits = both(b, fills_units(s, axes, FEWEST_ON_A_UNIT),
                          reaches(b, axes->counts.at[0], (int64_t)WARP * (loops ? 1 : COPIES)));
    if (!is_flat)
        suits = both(b, suits, reaches(b, axes->counts.at[1], (int64_t)GROUP_SIZE / WARP * (loops ? COPIES : 1)));
    if (ir_is_int(suits, 0)) return;
    ir_add_remark(s->base.c->function, axes->parallel->site, false,
                  "when the loop is long, each thread runs several iterations and loads for them together");
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(suits));
    if (!loops) offer_adjacent(s, axes, all, layout);
    launch_threads(s, axes, &layout);
    close_back_to(b, choice->regions[0]);
    ir_else(b, choice);
}
