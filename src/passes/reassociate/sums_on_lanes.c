// On a CPU, each lane of a vector takes every so-manyth trip of a row's loop (see row_sums.c).
//
//     for k < n { s += a[i][k] }    =>    for step < n / 32 { lanes[32] l { own[l] += a[i][32 * step + l] } }
//                                         lanes[32] l < n % 32 { the same, for the trips left over }
//                                         s += own[0] + ... + own[31], in pairs
//
// A loop that only hands its sums on to an inner one, as one over blocks may, keeps the lanes apart until it ends.
// Where many rows are only read, a thread takes several together, from different parts of the array. They share what
// they multiply, and the memory serves several streams faster than one.
#include "analysis/index_forms.h"
#include "passes/reassociate/row_sums.h"
#include "passes/vectorise/widener.h"

enum { FEWEST_TRIPS = 64, FEWEST_REPEATED_TRIPS = 256, ROWS_FOR_A_THREAD = 4, COSTLIEST_LIGHT_TRIP = 40 };
enum { ROWS_TOGETHER = 4, MOST_PARTS = 4, PREFETCH_DISTANCE = 2048 };

typedef struct {
    ir_rewriter r;
    const row_kernel *k;
    bool is_jammed;
} lane_builder;

// Two registers for each value hide the latency of its chain.
static unsigned lanes_for(const compilation *c, const row_sum *sum) {
    if (c->options->schedule) return 4;
    bool is_light = region_cost(sum->loop->regions[0]) < COSTLIEST_LIGHT_TRIP && sum->loop->results.count <= 2;
    unsigned lanes = c->target->vector_bytes / (is_light ? 2 : 4);
    return sum->blocks.divisions.count && sum->blocks.length < lanes ? sum->blocks.length : lanes;
}

// Rows that go together hide each other's latency, so each needs only one register.
static unsigned lanes_in_jam(const compilation *c, const row_sum *sum) {
    unsigned lanes = lanes_for(c, sum);
    unsigned in_register = c->target->vector_bytes / ir_scalar_bytes(sum->loop->results.at[0]->type);
    return lanes < in_register ? lanes : in_register;
}

// Their steps take a cache line of the narrowest stream, within one block, and so prefetch and load a scale only once.
static unsigned step_in_jam(const row_sum *sum, unsigned lanes) {
    unsigned trips = lanes;
    ir_each_node (load, sum->streams)
        while (trips * ir_scalar_bytes(load->type) < CACHE_LINE_BYTES && trips < MOST_PARTS * lanes) trips *= 2;
    return sum->blocks.divisions.count && sum->blocks.length < trips ? sum->blocks.length : trips;
}

// Takes `count` trips into the lanes, from `offset` trips after `first` on.
static void copy_part(ir_rewriter *r, const row_sum *sum, ir_nodes own, unsigned lanes, ir_node *first, ir_node *offset,
                      ir_node *count) {
    ir_builder *b = r->b;
    ir_node *step = ir_open(b, IR_LANES, IR_LIST(ir_i32(b, 0), count, ir_i32(b, 0))), *lane = ir_region_param(step, 0);
    step->imm = lanes;
    step->flags = ((lane_builder *)r)->is_jammed ? 0 : IR_REDUCES;
    ir_nodes state = empty_state(b, sum);
    for (uint32_t i = 0; i < state.count; i++) state.at[i] = ir_load(b, state.at[i]->type, own.at[i], lane, NULL, 0);
    state = state_after_trip(r, sum, first, index_sum(b, offset, lane), state);
    for (uint32_t i = 0; i < state.count; i++) ir_store(b, own.at[i], lane, state.at[i], NULL, 0);
    ir_close(b, step);
}

static void copy_parts(ir_rewriter *r, const row_sum *sum, ir_nodes own, unsigned lanes, ir_node *first,
                       ir_node *count) {
    ir_builder *b = r->b;
    ir_node *each = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), blocks_covering(b, count, lanes)));
    each->imm = 1;
    ir_node *done = scaled_sum(b, ir_region_param(each, 0), lanes, ir_i32(b, 0));
    copy_part(r, sum, own, lanes, first, done, ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, count, done), lanes));
    ir_close(b, each);
}

static ir_nodes folded(ir_builder *b, const row_sum *sum, ir_nodes state, unsigned lanes) {
    for (unsigned half = lanes / 2; half; half /= 2) {
        ir_nodes others = {0};
        ir_each_node (value, state) vec_push(b->memory, &others, swapped_lanes(b, value, half));
        state = merged_states(b, sum, state, others);
    }
    for (uint32_t i = 0; i < state.count; i++)
        state.at[i] = ir_make(b, IR_EXTRACT, ir_scalar(state.at[i]->type), IR_LIST(state.at[i], ir_i32(b, 0)));
    return state;
}

// Prefetches into the second-level cache, which can have more lines in flight than the first.
static void prefetch_streams(lane_builder *self, const row_sum *sum, ir_node *first, unsigned trips) {
    ir_builder *b = self->r.b;
    ir_each_node (load, sum->streams) {
        ir_node *here = byte_of_stream(&self->r, self->k, sum, load, first);
        for (unsigned line = 0; line < trips * ir_scalar_bytes(load->type); line += CACHE_LINE_BYTES) {
            ir_nodes place =
                IR_LIST(ir_mapped(&self->r, ir_arg(load, 0)), ir_with_int(b, IR_ADD, here, PREFETCH_DISTANCE + line));
            ir_emit(b, &(ir_node){.op = IR_PREFETCH, .imm = 2, .args = place});
        }
    }
}

// Takes a sum's trips into the lanes' own values.
static void copy_steps(lane_builder *self, const row_sum *sum, ir_nodes own, unsigned lanes) {
    ir_rewriter *r = &self->r;
    ir_builder *b = r->b;
    unsigned length = self->is_jammed ? step_in_jam(sum, lanes) : lanes;
    ir_node *zero = ir_i32(b, 0), *trips = trips_in(r, sum);
    ir_node *steps = ir_with_int(b, IR_USHR, trips, __builtin_ctz(length));
    ir_node *each = ir_open(b, IR_FOR, IR_LIST(zero, steps));
    each->imm = steps->op != IR_CONST || steps->imm > 2;
    ir_node *first = ir_with_int(b, IR_MUL, ir_region_param(each, 0), length);
    if (self->is_jammed) prefetch_streams(self, sum, first, length);
    for (unsigned done = 0; done < length; done += lanes)
        copy_part(r, sum, own, lanes, first, ir_i32(b, done), ir_i32(b, lanes));
    ir_close(b, each);
    ir_node *rest = ir_with_int(b, IR_AND, trips, length - 1);
    if (ir_is_int(rest, 0)) return;
    first = ir_with_int(b, IR_MUL, steps, length);
    if (length == lanes)
        copy_part(r, sum, own, lanes, first, zero, rest);
    else
        copy_parts(r, sum, own, lanes, first, rest);
}

static void copy_blocks(lane_builder *self, const row_sum *sum, ir_nodes own, unsigned lanes) {
    ir_rewriter *r = &self->r;
    ir_node *each =
        ir_open(r->b, IR_FOR, IR_LIST(ir_mapped(r, ir_arg(sum->around, 0)), ir_mapped(r, ir_arg(sum->around, 1))));
    each->imm = 1;
    ir_map(r, ir_region_param(sum->around, 0), ir_region_param(each, 0));
    ir_each_node (node, sum->around->regions[0]->nodes) {
        if (node == sum->loop)
            copy_steps(self, sum, own, lanes);
        else if (node->op != IR_YIELD)
            ir_copy_verbatim(r, node);
    }
    ir_close(r->b, each);
}

static bool copy_sum(ir_rewriter *r, ir_node *node) {
    lane_builder *self = (lane_builder *)r;
    const row_sum *sum = NULL;
    vec_each (each, &self->k->sums)
        if (node == (each->around ? each->around : each->loop)) sum = each;
    if (!sum || node->op == IR_PARALLEL) return false;
    ir_builder *b = r->b;
    unsigned lanes = (self->is_jammed ? lanes_in_jam : lanes_for)(self->k->c, sum);
    ir_node *zero = ir_i32(b, 0);
    ir_nodes state = empty_state(b, sum), own = {0};
    ir_each_node (value, state) {
        vec_push(b->memory, &own, ir_allocate(b, IR_PRIVATE, (uint64_t)lanes * ir_scalar_bytes(value->type)));
        ir_store(b, vec_last(&own), zero, ir_splat(b, value, lanes), NULL, 0);
    }
    (sum->around ? copy_blocks : copy_steps)(self, sum, own, lanes);
    for (uint32_t i = 0; i < state.count; i++)
        state.at[i] = ir_load(b, ir_vector(state.at[i]->type, lanes), own.at[i], zero, NULL, 0);
    row_sum whole = *sum;
    whole.loop = node;
    finish_sum(r, &whole, folded(b, sum, state, lanes));
    return true;
}

static bool can_jam(const row_kernel *k) {
    uint32_t streams = 0, shared = 0;
    vec_each (sum, &k->sums) {
        const ir_region *body = k->kernel->regions[0];
        if (sum->loop->op != IR_FOR || ir_is_inside(ir_arg(sum->loop, 0), body) ||
            ir_is_inside(ir_arg(sum->loop, 1), body) || sum->loop->results.count != 1 ||
            region_cost(sum->loop->regions[0]) >= COSTLIEST_LIGHT_TRIP)
            return false;
        streams += sum->streams.count;
        shared += sum->row_loads.count - sum->streams.count;
    }
    return k->streams && k->counts.count == 1 && streams && shared;
}

// Opens an `if` on the host, builds the kernel with several rows jammed in it, and leaves the builder in the `else`.
static void offer_rows_together(lane_builder *self, ir_node *pays) {
    ir_rewriter *r = &self->r;
    ir_builder *b = r->b;
    const row_kernel *k = self->k;
    int64_t together = ROWS_TOGETHER, fewest = together * ROWS_FOR_A_THREAD * k->c->target->compute_units;
    ir_node *rows = k->counts.at[0], *are_many = if_it_pays(k->c, b, ir_binary(b, IR_LE, ir_i32(b, fewest), rows));
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(both(b, both(b, pays, are_many), is_multiple(b, rows, together))));
    ir_node *part = ir_with_int(b, IR_SHR, rows, __builtin_ctz(together)),
            *kernel = ir_open_like(b, k->kernel, IR_LIST(part));
    kernel->flags |= IR_SCALAR_ONLY;
    ir_node *jam = ir_open(b, IR_JAM, IR_LIST(ir_i32(b, together)));
    ir_node *row = index_sum(b, ir_binary(b, IR_MUL, ir_region_param(jam, 0), part), ir_region_param(kernel, 0));
    self->is_jammed = true;
    inline_with(r, k->kernel->regions[0], IR_LIST(row));
    self->is_jammed = false;
    ir_close(b, jam);
    ir_close(b, kernel);
    ir_else(b, choice);
}

// A row that goes block by block, in loops that fill the lanes exactly, has no trips left over in each.
static bool has_whole_steps(const row_kernel *k) {
    vec_each (sum, &k->sums) {
        const ir_region *body = k->kernel->regions[0];
        int64_t trips = constant_trips(sum->loop);
        if (trips < 1 || trips % lanes_for(k->c, sum) || !loop_depth(sum->loop, body)) return false;
    }
    return k->far_along_trips < k->far_along_iterations;
}

void offer_sums_on_lanes(ir_rewriter *r, const row_kernel *k) {
    ir_builder *b = r->b;
    const compilation *c = k->c;
    if (c->target->vector_bytes < 8) return;
    ir_node *pays = ir_binary(b, IR_LE, ir_i32(b, k->is_repeated ? FEWEST_REPEATED_TRIPS : FEWEST_TRIPS), k->trips);
    if (has_whole_steps(k)) pays = ir_bool(b, true);
    // If the accesses are no nearer along the trips, lanes across the iterations do as well, provided there are enough.
    if (k->far_along_trips >= k->far_along_iterations) {
        int64_t fewest = k->far_along_trips ? 0 : (int64_t)c->target->compute_units * ROWS_FOR_A_THREAD;
        pays = both(b, pays, fewest ? ir_with_int(b, IR_LT, k->rows, fewest) : ir_bool(b, false));
    }
    pays = both(b, if_it_pays(c, b, pays), k->has_whole_blocks);
    if (ir_is_int(pays, 0)) return;
    lane_builder builder = {{b, copy_sum, r->map}, .k = k};
    if (can_jam(k)) offer_rows_together(&builder, pays);
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(pays)), model = *k->kernel;
    model.flags |= IR_SCALAR_ONLY;
    ir_copy_node(&builder.r, &model);
    r->map = builder.r.map;
    ir_else(b, choice);
}
