// Moves a contraction that tiles could not reach, because of what uses it or stands beside it, into a kernel of its
// own. Its results wait in scratch memory, which costs little beside the sum itself.
//
//     parallel (i) {                                 parallel (i, j) { kept[i][j] = for k { s + a[i][k] * b[j][k] } }
//         for j {                              =>    parallel (i) {
//             s = for k { s + a[i][k] * b[j][k] }        for j { s = kept[i][j]; if (s > best) ... }
//             if (s > best) ...                      }
//     }   }
//
// A sum that is the same along some index, such as a row's norm, goes too, and is then worked out once. The host takes
// the first index in chunks, so that the memory is bounded. Where the kernel stores each result anyway, perhaps scaled,
// that store moves too, and its array stands in for the scratch memory.
#include "analysis/hulls.h"
#include "analysis/sums.h"
#include "ir/slices.h"
#include "passes/pass.h"

enum {
    CHUNK_ON_GRIDS = 1 << 25, // results
    CHUNK_IN_PLACE = 1 << 30, // on grids, if none needs scratch memory
    CHUNK_ON_RANGES = 1 << 22,
    SMALLEST_CHUNK = 256,
    LARGEST_SLAB = 1 << 26, // for one value of the first index
    SHORTEST_SIDE = 8,
    COSTLIEST_STORED = 16, // of the work between a sum and its store
    LONGEST_KEPT_ROW = 32, // cache_rows.c keeps such a row in registers, which is better
};

typedef struct {
    const sum *of;
    index_set kept;
    const ir_node *store; // the kernel's own, or NULL
    ir_nodes arrays;      // otherwise, for each result
} table;

typedef struct {
    pass base;
    const ir_node *kernel;
    kernel_sums sums;
    VEC(table) tables;
    hull hulls[MOST_SUPPORT_INDICES];
    ir_node *holds;
    bool reads_tables;
} precomputer;

static bool has_bit(index_set set, uint32_t position) {
    return set >> position & 1;
}

static bool is_worth_moving(const sum *one) {
    bool is_kept_row =
        constant_trips(one->loop) && constant_trips(one->loop) <= LONGEST_KEPT_ROW && !has_loop(one->loop->regions[0]);
    return one->is_movable && !(one->is_in_loop && is_kept_row);
}

// The last contraction stays in the kernel, if the kernel then has the plain form that can be tiled.
static void choose_sums(precomputer *p) {
    const sum *staying = NULL;
    bool is_plain = !p->sums.other_loops &&
                    !(region_traits(p->kernel->regions[0]) & (IR_OP_COMBINES | IR_OP_ALLOCATES | IR_OP_EFFECT));
    bool moves_contraction = false;
    vec_each (one, &p->sums.all)
        if (one->rows && is_plain) staying = one;
    p->tables.count = 0;
    vec_each (one, &p->sums.all) {
        if (one == staying || !is_worth_moving(one)) continue;
        vec_push(p->base.r.b->memory, &p->tables, (table){.of = one});
        moves_contraction |= one->rows != 0;
    }
    if (!staying && !moves_contraction) p->tables.count = 0;
}

static bool find_hulls(precomputer *p) {
    const supports *follows = &p->sums.follows;
    interval_finder finder = finder_for(&p->base.r, p->kernel->regions[0]);
    index_set wanted = 0;
    vec_each (each, &p->tables) {
        ir_nodes steering = steering_of(finder.b->memory, each->of);
        each->kept = support_of(follows, each->of->loop).indices;
        ir_each_node (value, steering) each->kept |= support_of(follows, value).indices;
        for (uint32_t i = 0; i < follows->indices.count; i++)
            if (has_bit(each->of->around, i) && !fills_hull(follows->indices.at[i], finder.kernel))
                each->kept |= 1U << i;
        wanted |= each->of->around;
    }
    p->holds = NULL;
    for (uint32_t i = 0; i < follows->indices.count; i++)
        if (has_bit(wanted, i) && !find_hull(&finder, follows->indices.at[i], &p->hulls[i], &p->holds)) return false;
    return true;
}

// Whether a stored value needs nothing but the sum, the indices and memory that the kernel only reads, and the rest of
// the kernel needs the sum only in that form.
static bool stands_for_sum(const precomputer *p, const sum *one, const ir_node *stored) {
    arena *memory = p->base.r.b->memory;
    const ir_region *body = p->kernel->regions[0];
    ir_nodes needed = slice_of(memory, body, IR_LIST((ir_node *)stored)), derived = one->loop->results;
    ir_each_node (node, needed)
        if (node != one->loop && ((!ir_has_trait(node, IR_OP_PURE) && !(node->flags & IR_READ_ONLY)) ||
                                  !is_within(support_of(&p->sums.follows, node), one->around)))
            return false;
    unsigned cost = 0;
    ir_each_node (node, one->loop->region->nodes) {
        ir_nodes inputs = inputs_of(memory, node);
        bool follows = false;
        ir_each_node (input, inputs) follows |= input != stored && ir_list_has(derived, input);
        if (!follows) continue;
        if (!ir_list_has(needed, node)) return false;
        derived = joined(memory, derived, IR_LIST(node));
        cost += node_cost(node);
    }
    return cost <= COSTLIEST_STORED && ir_list_has(derived, stored);
}

// Whether no access that may come before the store, or in another trip, touches its element.
static bool may_store_early(const precomputer *p, const sum *one, const ir_node *store) {
    const ir_region *body = p->kernel->regions[0];
    dependence_analysis *analysis = dependence_analysis_create(p->base.c->function, NULL);
    ir_nodes all = ir_all_nodes(p->base.r.b->memory, body);
    ir_each_node (other, all) {
        if (other == store || !is_access(other) || (other->id > store->id && !may_come_before(one, other))) continue;
        if (depends(analysis, &(dependence_query){access_of(other), access_of(store), .common = body}) != INDEPENDENT)
            return false;
    }
    vec_each (region, &one->path) {
        if ((*region)->owner->op != IR_FOR) continue;
        dependence_query query = carried_by((*region)->params.at[0], access_of(store), access_of(store));
        if (depends(analysis, &query) != INDEPENDENT) return false;
    }
    return true;
}

// The store that can move with the sum, or NULL.
static const ir_node *own_store(const precomputer *p, const table *each) {
    const sum *one = each->of;
    const ir_region *body = p->kernel->regions[0];
    if (each->kept != one->around || one->loop->results.count > 1 || region_contains(body, IR_GUARD)) return NULL;
    ir_each_node (node, one->loop->region->nodes)
        if (node->op == IR_STORE && !ir_mask(node) && !ir_is_inside(ir_arg(node, 0), body) &&
            is_computable(ir_arg(node, 1), body, p->sums.follows.indices) && stands_for_sum(p, one, ir_arg(node, 2)) &&
            may_store_early(p, one, node))
            return node;
    return NULL;
}

static ir_nodes counts_of(const precomputer *p, index_set indices) {
    ir_nodes counts = {0};
    for (uint32_t i = 0; i < p->sums.follows.indices.count; i++)
        if (has_bit(indices, i)) vec_push(p->base.r.b->memory, &counts, p->hulls[i].count);
    return counts;
}

static ir_node *has_long_sides(const precomputer *p) {
    ir_builder *b = p->base.r.b;
    ir_node *any = ir_bool(b, false), *least = ir_i64(b, SHORTEST_SIDE);
    vec_each (one, &p->sums.all) {
        bool has_hulls = one->rows && (!one->is_in_loop || is_worth_moving(one));
        if (!has_hulls) continue;
        ir_node *rows = iteration_count(b, counts_of(p, one->rows)),
                *columns = iteration_count(b, counts_of(p, one->columns));
        any = ir_binary(b, IR_OR, any, ir_binary(b, IR_LE, least, ir_binary(b, IR_MIN, rows, columns)));
    }
    return any;
}

// A table has room for each index's whole hull, and even its empty tiles take time. NULL for true.
static ir_node *has_wide_bands(precomputer *p) {
    enum { EMPTIEST_BAND = 5 }; // it fills 1 in 2^5 places
    ir_builder *b = p->base.r.b;
    const ir_region *body = p->kernel->regions[0];
    ir_node *all = NULL;
    vec_each (each, &p->tables) {
        for (uint32_t i = 0; i < p->sums.follows.indices.count; i++) {
            const ir_node *index = p->sums.follows.indices.at[i];
            if (!has_bit(each->kept, i) || !loop_from(index) || !ir_is_inside(loop_from(index), body) ||
                !ir_is_inside(loop_below(index), body))
                continue;
            ir_node *trips = usual_trips(&p->base.r, &p->sums.follows, p->hulls, index);
            all = both(b, all, ir_binary(b, IR_LT, ir_with_int(b, IR_SHR, p->hulls[i].count, EMPTIEST_BAND), trips));
        }
    }
    return all;
}

// A contraction's batches come first, so that its tiles store whole rows.
static ir_node *place_in(precomputer *p, const table *each, ir_rewriter *r) {
    ir_builder *b = r->b;
    ir_node *place = ir_i32(b, 0);
    for (int of_sides = 0; of_sides < 2; of_sides++) {
        for (uint32_t i = 0; i < p->sums.follows.indices.count; i++) {
            if (!has_bit(each->kept, i) || has_bit(each->of->rows | each->of->columns, i) != of_sides) continue;
            ir_node *own = ir_binary(b, IR_SUB, ir_mapped(r, p->sums.follows.indices.at[i]), p->hulls[i].first);
            place = index_sum(b, index_product(b, place, p->hulls[i].count), own);
        }
    }
    return place;
}

static void enter(slicer *copy, const ir_region *region) {
    ir_builder *b = copy->r.b;
    if (region->owner->op == IR_IF) {
        ir_node *condition = sliced(copy, ir_arg(region->owner, 0));
        ir_open(b, IR_IF, IR_LIST(region == region->owner->regions[0] ? condition : ir_not(b, condition)));
    }
    ir_each_node (index, region->params) {
        if (!loop_below(index) || fills_hull(index, copy->region)) continue;
        ir_node *own = sliced(copy, index);
        ir_node *from = loop_from(index);
        ir_node *has_begun =
            from && ir_is_inside(from, copy->region) ? ir_binary(b, IR_LE, sliced(copy, from), own) : NULL;
        ir_open(b, IR_IF, IR_LIST(both(b, has_begun, ir_binary(b, IR_LT, own, sliced(copy, loop_below(index))))));
    }
}

static void fill_table(precomputer *p, const table *each) {
    ir_builder *b = p->base.r.b;
    const ir_region *host = b->region;
    b->site = each->of->loop->site;
    ir_node *kernel = ir_open(b, IR_PARALLEL, each->kept ? counts_of(p, each->kept) : IR_LIST(ir_i32(b, 1)));
    slicer copy = slicer_of(&p->base.r, p->kernel->regions[0]);
    for (uint32_t i = 0, own = 0; i < p->sums.follows.indices.count; i++)
        if (has_bit(each->kept, i))
            ir_map(&copy.r, p->sums.follows.indices.at[i],
                   index_sum(b, ir_region_param(kernel, own++), p->hulls[i].first));
    vec_each (region, &each->of->path) enter(&copy, *region);
    ir_nodes results = sliced_list(&copy, each->of->loop->results);
    ir_node *place = place_in(p, each, &copy.r);
    for (uint32_t i = 0; i < each->arrays.count; i++) ir_store(b, each->arrays.at[i], place, results.at[i], NULL, 0);
    if (each->store) {
        ir_nodes args = sliced_list(&copy, each->store->args);
        ir_store(b, args.at[0], args.at[1], args.at[2], NULL, each->store->flags);
    }
    while (b->region != host) ir_close(b, b->region->owner);
    ir_add_remark(b->function, each->of->loop->site, false, "works this sum out beforehand, in a loop of its own");
}

static void copy_in_chunks(precomputer *p, ir_node *slab) {
    ir_rewriter *r = &p->base.r;
    ir_builder *b = r->b;
    const compilation *c = p->base.c;
    int64_t room = CHUNK_IN_PLACE;
    vec_each (each, &p->tables) {
        each->store = own_store(p, each);
        if (!each->store) room = CHUNK_ON_GRIDS;
    }
    if (!c->target->runs_grids) room = CHUNK_ON_RANGES;
    if (c->options->schedule) room = SMALLEST_CHUNK;
    ir_node *count = p->hulls[0].count,
            *most = to_i32(b, ir_with_int(b, IR_MAX, quotient(b, ir_i64(b, room), slab), 1));
    ir_node *last = ir_with_int(b, IR_SUB, count, 1), *chunks = ir_with_int(b, IR_ADD, quotient(b, last, most), 1);
    ir_node *size = p->hulls[0].count = ir_with_int(b, IR_ADD, quotient(b, last, chunks), 1);
    vec_each (each, &p->tables) {
        ir_node *elements = iteration_count(b, counts_of(p, each->kept));
        ir_each_node (result, each->store ? IR_NONE : each->of->loop->results)
            vec_push(b->memory, &each->arrays,
                     ir_make(b, IR_SCRATCH, IR_PTR,
                             IR_LIST(ir_with_int(b, IR_MUL, elements, ir_scalar_bytes(result->type)))));
    }
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), chunks));
    p->hulls[0].first = ir_binary(b, IR_MUL, ir_region_param(loop, 0), size);
    p->hulls[0].count = ir_binary(b, IR_MIN, size, ir_binary(b, IR_SUB, count, p->hulls[0].first));
    vec_each (each, &p->tables) fill_table(p, each);
    ir_nodes counts = ir_mapped_list(r, p->kernel->args);
    counts.at[0] = p->hulls[0].count;
    b->site = p->kernel->site;
    ir_node *rest = ir_open_like(b, p->kernel, counts);
    ir_nodes indices = joined(b->memory, rest->regions[0]->params, IR_NONE);
    indices.at[0] = index_sum(b, indices.at[0], p->hulls[0].first);
    p->reads_tables = true;
    inline_with(r, p->kernel->regions[0], indices);
    p->reads_tables = false;
    ir_close(b, rest);
    ir_close(b, loop);
}

static void copy_kernel(precomputer *p, ir_node *kernel) {
    ir_rewriter *r = &p->base.r;
    ir_builder *b = r->b;
    p->sums = find_sums(b->function, kernel);
    choose_sums(p);
    if (!p->tables.count || !find_hulls(p)) {
        ir_copy_node(r, kernel);
        return;
    }
    ir_node *slab = ir_i64(b, 0);
    vec_each (each, &p->tables) slab = ir_binary(b, IR_ADD, slab, iteration_count(b, counts_of(p, each->kept & ~1U)));
    ir_node *fits = both(b, p->holds, ir_with_int(b, IR_LE, slab, LARGEST_SLAB));
    ir_node *pays = both(b, has_long_sides(p), has_wide_bands(p));
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(both(b, fits, if_it_pays(p->base.c, b, pays))));
    copy_in_chunks(p, slab);
    close_or_copy(r, choice, kernel);
}

// What lies between the sum and the stored value is left unused.
static bool read_stored(precomputer *p, const table *each, const ir_node *node) {
    ir_rewriter *r = &p->base.r;
    ir_node *value = ir_arg(each->store, 2);
    if (node == each->of->loop) ir_map_list(r, node->results, zeros_like(r->b, node->results));
    if (node != (value->op == IR_RESULT ? value->owner : value)) return node == each->of->loop || node == each->store;
    ir_nodes indices = {0};
    for (uint32_t i = 0; i < p->sums.follows.indices.count; i++)
        if (has_bit(each->kept, i)) vec_push(r->b->memory, &indices, p->sums.follows.indices.at[i]);
    ir_node *place = recompute(r, ir_arg(each->store, 1), p->kernel->regions[0], indices, ir_mapped_list(r, indices));
    ir_map(r, value, ir_load(r->b, value->type, ir_mapped(r, ir_arg(each->store, 0)), place, NULL, 0));
    return true;
}

static bool read_scratch(precomputer *p, const table *each, const ir_node *node) {
    ir_rewriter *r = &p->base.r;
    if (node != each->of->loop) return false;
    for (uint32_t i = 0; i < node->results.count; i++)
        ir_map(r, node->results.at[i],
               ir_load(r->b, node->results.at[i]->type, each->arrays.at[i], place_in(p, each, r), NULL, 0));
    return true;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    precomputer *p = (precomputer *)r;
    vec_each (each, &p->tables)
        if (p->reads_tables && (each->store ? read_stored : read_scratch)(p, each, node)) return true;
    if (p->kernel || !is_kernel(node)) return false;
    p->kernel = node;
    copy_kernel(p, node);
    p->kernel = NULL;
    return true;
}

void precompute_sums(const compilation *c) {
    precomputer p = {.base = {.r.hook = rewrite, .c = c}};
    if (!c->options->optimises) return;
    ir_rewrite(c->function, &p.base.r);
    hoist_from_kernels(c);
}
