// On a GPU, merges one work-item's loads or stores of neighbouring elements into one access of up to 16 bytes, so that
// fewer instructions move the same data.
//
//     x = a[p]; y = a[p + 1]; z = a[p + 2]; w = a[p + 3]    =>    (x, y, z, w) = load.aligned a[p]
//
// Loads move up to the first and stores down to the last, but not past an access that may conflict with them. A wide
// access must be aligned. Where only the host can tell, it chooses between the kernel with such accesses and the kernel
// without.
#include "analysis/index_forms.h"
#include "passes/pass.h"

enum { WIDEST_BYTES = 16, WORD_BYTES = 4, MOST_LANES = 16, MOST_STORED_LANES = 4, FARTHEST_MOVE = 4096 };

typedef struct run {
    ir_node *leader; // the first load or the last store: the others move there
    uint32_t lanes;
    ir_node *members[MOST_LANES];
    bool needs_test;
    ir_node *loaded;
    const struct run *source; // of a run of async stores
} run;

typedef struct {
    index_form form;
    run *joins;
    uint32_t lane;
} candidate;

typedef struct {
    pass base;
    const ir_node *launch;
    ir_table candidates; // an access -> candidate *
    ir_node *test;       // on the host: all the runs are aligned
    bool has_passed;
} merger;

static candidate *candidate_of(const merger *m, const ir_node *node) {
    return ir_table_get(&m->candidates, node);
}

static bool is_copy(const ir_node *node) {
    return node->op == IR_STORE && (node->flags & IR_ASYNC);
}

static bool differ_by_a_constant(const merger *m, const ir_node *x, const ir_node *y) {
    return candidate_of(m, y) && ir_arg(x, 0) == ir_arg(y, 0) && accessed_type(x) == accessed_type(y) &&
           have_same_terms(&candidate_of(m, x)->form, &candidate_of(m, y)->form);
}

// Whether `node` stops `access`, and the accesses of neighbouring elements, from moving past it.
static bool blocks(const merger *m, const ir_node *node, const ir_node *access) {
    bool is_load = access->op == IR_LOAD;
    if (node->op == IR_BREAK || node->op == IR_CONTINUE || ir_has_trait(node, IR_OP_GROUPED)) return true;
    if (node->op == IR_COMMIT_COPIES) return is_copy(access);
    if (ir_has_trait(node, is_load ? IR_OP_WRITES : IR_OP_READS | IR_OP_WRITES))
        return may_alias(m->base.c->function, ir_arg(node, 0), ir_arg(access, 0));
    for (int i = 0; i < 2 && node->regions[i]; i++)
        ir_each_node (inner, node->regions[i]->nodes)
            if (blocks(m, inner, access)) return true;
    return false;
}

// The lanes of a run that starts at the offset `first` which an access touches. The leader of another run touches all
// of that run's elements, because its members move to it.
static unsigned lanes_touched(const merger *m, const ir_node *access, int64_t first, uint32_t lanes) {
    const candidate *own = candidate_of(m, access);
    uint32_t count = own->joins && own->joins->leader == access ? own->joins->lanes : 1;
    uint64_t start = (uint64_t)(own->form.offset & -(int64_t)count) - (uint64_t)first;
    unsigned touched = 0;
    for (uint32_t i = 0; i < count; i++) touched |= start + i < lanes ? 1U << (start + i) : 0;
    return touched;
}

// Looks from the leader on, forwards for loads and backwards for stores. An element may be loaded more than once.
static ir_nodes find_members(const merger *m, uint32_t position, run *found) {
    const ir_node *leader = found->leader;
    const ir_nodes nodes = leader->region->nodes;
    bool is_load = leader->op == IR_LOAD;
    int64_t first = candidate_of(m, leader)->form.offset & -(int64_t)found->lanes;
    unsigned covered = 0, spoilt = 0;
    ir_nodes members = {0};
    for (uint32_t moved = 0; position < nodes.count && moved < FARTHEST_MOVE; position += is_load ? 1 : -1U, moved++) {
        ir_node *node = nodes.at[position];
        if (!differ_by_a_constant(m, leader, node)) {
            if (blocks(m, node, leader)) break;
            continue;
        }
        uint64_t lane = (uint64_t)candidate_of(m, node)->form.offset - (uint64_t)first;
        bool is_free = node->op == leader->op && is_copy(node) == is_copy(leader) && !candidate_of(m, node)->joins &&
                       ir_mask(node) == ir_mask(leader);
        if (is_free && lane < found->lanes && !(spoilt >> lane & 1)) {
            vec_push(m->base.r.b->memory, &members, node);
            found->members[lane] = node;
            covered |= 1U << lane;
        }
        if (!is_load || node->op == IR_STORE) spoilt |= lanes_touched(m, node, first, found->lanes);
    }
    return covered + 1 == 1U << found->lanes ? members : IR_NONE;
}

static ir_node *alignment_test(merger *m, const ir_node *access, uint32_t lanes) {
    ir_rewriter *r = &m->base.r;
    const ir_region *kernel = m->launch->regions[0];
    ir_node *pointer = ir_arg(access, 0);
    ir_node *test = terms_are_multiples(r, kernel, &candidate_of(m, access)->form, NULL, lanes);
    if (pointer->op == IR_SHARED) return test;
    int64_t bytes = (int64_t)lanes * ir_scalar_bytes(accessed_type(access));
    return both(r->b, test, is_aligned(r->b, ir_mapped(r, pointer), bytes));
}

// The run whose lanes these stores copy in order, or NULL. An async copy must stay one store of one load.
static const run *copied_run(const merger *m, const run *stores) {
    const run *source = NULL;
    for (uint32_t lane = 0; lane < stores->lanes; lane++) {
        const candidate *value = candidate_of(m, ir_arg(stores->members[lane], 2));
        if (!value || !value->joins || value->lane != lane || (source && source != value->joins)) return NULL;
        source = value->joins;
    }
    return source && source->lanes == stores->lanes ? source : NULL;
}

static void try_run(merger *m, ir_node *leader, uint32_t position, uint32_t lanes) {
    ir_builder *b = m->base.r.b;
    if (candidate_of(m, leader)->joins || lanes * ir_scalar_bytes(accessed_type(leader)) > WIDEST_BYTES) return;
    if (lanes > MOST_STORED_LANES && leader->op == IR_STORE) return;
    run found = {.leader = leader, .lanes = lanes};
    ir_nodes members = find_members(m, position, &found);
    if (!members.count || (is_copy(leader) && !(found.source = copied_run(m, &found)))) return;
    ir_node *test = alignment_test(m, leader, lanes);
    if (ir_is_int(test, 0)) return;
    found.needs_test = test->op != IR_CONST || (found.source && found.source->needs_test);
    m->test = both(b, m->test, test);
    run *kept = arena_copy(b->memory, &found, sizeof found);
    ir_each_node (member, members) {
        candidate *own = candidate_of(m, member);
        own->joins = kept;
        own->lane = (uint32_t)own->form.offset & (lanes - 1);
    }
}

static bool is_candidate(const merger *m, const ir_node *node) {
    if (node->op != IR_LOAD && node->op != IR_STORE) return false;
    const ir_node *pointer = ir_arg(node, 0);
    return accessed_type(node) >= IR_I8 && accessed_type(node) <= IR_F64 &&
           (pointer->op == IR_SHARED || !ir_is_inside(pointer, m->launch->regions[0]));
}

static void find_runs(merger *m, const ir_region *region) {
    arena *memory = m->base.r.b->memory;
    ir_each_node (node, region->nodes) {
        for (int i = 0; i < 2 && node->regions[i]; i++) find_runs(m, node->regions[i]);
        if (!is_candidate(m, node)) continue;
        candidate found = {.form = form_of(memory, ir_arg(node, 1))};
        ir_table_set(memory, &m->candidates, node, arena_copy(memory, &found, sizeof found));
    }
    for (uint32_t lanes = MOST_LANES; lanes > 1; lanes /= 2) {
        for (uint32_t i = 0, back = region->nodes.count - 1; i < region->nodes.count; i++, back--) {
            ir_node *early = region->nodes.at[i], *late = region->nodes.at[back];
            if (early->op == IR_LOAD && candidate_of(m, early)) try_run(m, early, i, lanes);
            if (late->op == IR_STORE && !is_copy(late) && candidate_of(m, late)) try_run(m, late, back, lanes);
        }
        for (uint32_t back = region->nodes.count; back-- > 0;) {
            ir_node *late = region->nodes.at[back];
            if (is_copy(late) && candidate_of(m, late)) try_run(m, late, back, lanes);
        }
    }
}

// A long run of narrow elements is loaded as words, since a GPU's vectors have at most four lanes.
static uint32_t lanes_in_word(const run *whole) {
    return whole->lanes > MOST_STORED_LANES ? WORD_BYTES / ir_scalar_bytes(accessed_type(whole->leader)) : 1;
}

static ir_node *loaded_element(ir_builder *b, const run *whole, uint32_t lane) {
    ir_type type = whole->leader->type;
    uint32_t packed = lanes_in_word(whole);
    ir_node *word =
        ir_make(b, IR_EXTRACT, ir_scalar(whole->loaded->type), IR_LIST(whole->loaded, ir_i32(b, lane / packed)));
    if (packed == 1) return word;
    return ir_cast(b, IR_CONVERT, type,
                   ir_with_int(b, IR_USHR, word, (int64_t)(lane % packed) * 8 * ir_scalar_bytes(type)));
}

static void emit_run(ir_rewriter *r, run *whole, uint32_t leading_lane) {
    ir_builder *b = r->b;
    const ir_node *leader = whole->leader;
    ir_type type = ir_vector(accessed_type(leader), whole->lanes);
    ir_node *pointer = ir_mapped(r, ir_arg(leader, 0));
    ir_node *index = ir_with_int(b, IR_SUB, ir_mapped(r, ir_arg(leader, 1)), leading_lane);
    ir_node *masked = ir_mask(leader) ? ir_open(b, IR_IF, IR_LIST(ir_mapped(r, ir_mask(leader)))) : NULL;
    if (leader->op == IR_STORE) {
        ir_nodes values = {0};
        for (uint32_t lane = 0; lane < whole->lanes; lane++)
            vec_push(b->memory, &values, ir_mapped(r, ir_arg(whole->members[lane], 2)));
        ir_node *value = whole->source ? whole->source->loaded : ir_make(b, IR_PACK, type, values);
        ir_store(b, pointer, index, value, NULL, IR_ALIGNED | (leader->flags & IR_ASYNC));
        if (masked) ir_close(b, masked);
        return;
    }
    if (lanes_in_word(whole) > 1) {
        type = ir_vector(IR_I32, whole->lanes / lanes_in_word(whole));
        index = ir_with_int(b, IR_SHR, index, __builtin_ctz(lanes_in_word(whole)));
    }
    whole->loaded = ir_load(b, type, pointer, index, NULL, leader->flags | IR_ALIGNED);
    if (masked) whole->loaded = close_or_zeros(b, masked, IR_LIST(whole->loaded)).at[0];
}

static bool copy_access(merger *m, const ir_node *node) {
    ir_rewriter *r = &m->base.r;
    const candidate *own = candidate_of(m, node);
    if (!own || !own->joins || (own->joins->needs_test && !m->has_passed)) return false;
    if (node == own->joins->leader) emit_run(r, own->joins, own->lane);
    if (node->op == IR_LOAD) ir_map(r, node, loaded_element(r->b, own->joins, own->lane));
    return true;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    merger *m = (merger *)r;
    if (m->launch) return copy_access(m, node);
    if (node->op != IR_LAUNCH_GRID) return false;
    m->launch = node;
    m->test = ir_bool(r->b, true);
    find_runs(m, node->regions[0]);
    ir_node *choice = m->test->op == IR_CONST ? NULL : ir_open(r->b, IR_IF, IR_LIST(m->test));
    m->has_passed = true;
    ir_copy_node(r, node);
    if (choice) {
        ir_else(r->b, choice);
        m->has_passed = false;
        ir_copy_node(r, node);
        ir_close(r->b, choice);
    }
    m->launch = NULL;
    return true;
}

void merge_accesses(const compilation *c) {
    merger m = {.base = {.r.hook = rewrite, .c = c}};
    if (c->target->runs_grids && c->options->optimises) ir_rewrite(c->function, &m.base.r);
}
