// Hands long serial code from a GPU to the CPU, whose one thread is many times as fast. The code becomes a function of
// its own, a part, which the runtime runs on copies of the arrays (runtime/tasks/cpu_parts.h).
//
//     parallel (1) { for i { x = f(x, a[i]); b[i] = x } }    =>    if (it pays) has_run = on_cpu[0] a, b, n
//                                                                  if (!has_run) the kernel as it was
//
// A host loop whose steps have such code goes whole, with its parallel loops, so that the arrays travel once. That is
// decided before its steps become one kernel; single kernels follow once their scans and reductions have been taken
// out. The host compares the two times from the loops' counts and the arrays' sizes. Where data decides how long a
// kernel is, the tuner tries the other choice too.
#include "analysis/conflicts.h"
#include "analysis/reductions.h"
#include "analysis/trips.h"
#include "passes/checks/look.h"
#include "passes/reassociate/serial_loops.h"
#include "passes/schedule/extract.h"

enum { COSTLIEST_PART = 20000, MOST_PARTS = 32, MOST_EXAMINED = 16, SHORTEST_LONG_LOOP = 1024, GUESSED_TRIPS = 4 };
enum { MOST_BYTES_ON_TRIAL = 256 << 20, DEEPEST_ADVANCE = 6, RESULT_BYTES = 8 };

// In nanoseconds.
typedef struct {
    double operation, access; // of one thread that does all the work
    double link, aside;       // where only a chain must keep its order: an operation in the chain, and one beside it
    double in_parallel;       // an operation of a parallel loop
} speed;

enum { GPU, CPU };
static const speed speeds[] = {[GPU] = {2.5, 10, 3, 0, 0}, [CPU] = {0.3, 0.3, 1.3, 0.15, 0.05}};
static const double round_trip = 40000, per_array = 10000, per_byte = 0.1, margin = 1.5;

typedef struct {
    pass base;
    const ir_region *body;
    const uint32_t *uses;
    dependence_analysis *analysis;
    bool takes_steps;
} offloader;

typedef struct {
    offloader *o;
    const ir_node *root, *kernel;
    ir_node *time[2];    // the host's doubles
    const ir_node *slow; // the first loop that may be long, and runs on one thread
    bool follows_data;
    uint32_t examined;
} estimate;

static ir_node *real(ir_builder *b, ir_node *integer) {
    return ir_cast(b, IR_CONVERT, IR_F64, integer);
}

static ir_node *times_constant(ir_builder *b, ir_node *x, double factor) {
    return ir_binary(b, IR_MUL, x, ir_float(b, IR_F64, factor));
}

static ir_node *bytes_of(ir_builder *b, ir_node *pointer) {
    return real(b, ir_make(b, IR_SIZE, IR_I64, IR_LIST(pointer)));
}

static void add_time(estimate *e, int device, ir_node *runs, double nanoseconds) {
    ir_builder *b = e->o->base.r.b;
    if (nanoseconds > 0) e->time[device] = ir_binary(b, IR_ADD, e->time[device], times_constant(b, runs, nanoseconds));
}

// Whether the value is `carried` plus a constant, at least in some trips.
static bool advances(const ir_node *value, const ir_node *carried, int depth) {
    if (!depth) return false;
    if (value->op == IR_ADD && ir_arg(value, 1)->op == IR_CONST) return ir_arg(value, 0) == carried;
    if (value->op == IR_SELECT)
        return advances(ir_arg(value, 1), carried, depth - 1) || advances(ir_arg(value, 2), carried, depth - 1);
    for (int i = 0; value->op == IR_RESULT && value->owner->op == IR_IF && i < 2; i++)
        if (advances(ir_arg(ir_terminator(value->owner->regions[i]), (uint32_t)value->imm), carried, depth - 1))
            return true;
    return false;
}

// A loop that goes through an array, element by element, is taken to get half way. NULL if it has no such array.
static ir_node *guessed_runs(const estimate *e, const ir_node *loop) {
    ir_rewriter *r = &e->o->base.r;
    const ir_region *body = loop->regions[0];
    ir_nodes all = ir_all_nodes(r->b->memory, body);
    ir_each_node (access, all) {
        int64_t offset = 0;
        const ir_node *index = is_access(access) ? without_offset(ir_arg(access, 1), &offset) : NULL;
        if (!index || index->op != IR_ARG || index->region != body || ir_arg(access, 0)->op != IR_PARAM) continue;
        uint32_t slot = (uint32_t)index->imm + (loop->op == IR_LOOP ? 1 : -1);
        if (loop_below(index) || advances(ir_arg(ir_terminator(body), slot), index, DEEPEST_ADVANCE))
            return times_constant(r->b, bytes_of(r->b, ir_arg(access, 0)),
                                  0.5 / ir_scalar_bytes(accessed_type(access)));
    }
    return NULL;
}

// How often the loop's body runs. A wrong guess costs a transfer, so no length is guessed for code inside a host loop.
static ir_node *runs_of_body(estimate *e, const ir_node *loop, ir_node *runs) {
    ir_rewriter *r = &e->o->base.r;
    ir_builder *b = r->b;
    bool is_counted = loop->op != IR_LOOP;
    ir_each_node (index, is_counted ? loop->regions[0]->params : IR_NONE) {
        if (!loop_below(index)) continue;
        ir_node *trips = typical_trips(r, e->root->regions[0], index);
        if (trips) runs = ir_binary(b, IR_MUL, runs, real(b, ir_with_int(b, IR_MAX, trips, 0)));
        is_counted &= trips != NULL;
    }
    if (is_counted) return runs;
    e->follows_data = true;
    runs = times_constant(b, runs, GUESSED_TRIPS);
    ir_node *guess = e->root == e->kernel && !loop_depth(e->root, e->o->body) ? guessed_runs(e, loop) : NULL;
    return guess ? ir_binary(b, IR_MAX, runs, guess) : runs;
}

// The cost of what depends on earlier trips, if a GPU's other threads can do the rest (gpu_rows.c); otherwise -1.
static int cost_of_chain(estimate *e, const ir_node *loop) {
    offloader *o = e->o;
    arena *memory = o->base.r.b->memory;
    const ir_region *body = loop->regions[0];
    if (loop->op != IR_FOR || loop->region->owner != e->kernel || has_loop(body) ||
        (ir_traits_within(e->kernel) & IR_OP_EFFECT) || !is_computable(ir_arg(loop, 1), loop->region, IR_NONE))
        return -1;
    if (region_contains(body, IR_STORE)) {
        if (!o->analysis) o->analysis = dependence_analysis_create(o->base.c->function, NULL);
        if (!has_independent_trips(o->analysis, body->params.at[0])) return -1;
    }
    ir_table in_chain = {0};
    ir_each_node (carried, ir_list_from(body->params, 1)) ir_table_set(memory, &in_chain, carried, carried);
    int cost = 0;
    ir_each_node (node, body->nodes) {
        ir_nodes inputs = inputs_of(memory, node);
        bool joins = false;
        ir_each_node (input, inputs)
            joins |= ir_table_get(&in_chain, input->op == IR_RESULT ? input->owner : input) != NULL;
        if (!joins) continue;
        if (node->op == IR_LOAD) return -1;
        ir_table_set(memory, &in_chain, node, node);
        cost += (int)node_cost(node);
        for (int i = 0; i < 2 && node->regions[i]; i++) cost += (int)region_cost(node->regions[i]);
    }
    return cost;
}

// Whether many threads will run a loop of serial code after all.
static bool gets_threads(estimate *e, const ir_node *loop) {
    const compilation *c = e->o->base.c;
    if (is_look(loop) || is_shared_sum(c, loop)) return true;
    return e->o->takes_steps && e->examined <= MOST_EXAMINED &&
           can_leave_serial_code(c, &e->o->base.r, e->o->uses, e->kernel, loop);
}

static void estimate_region(estimate *e, const ir_region *region, ir_node *runs, bool is_parallel);

static void estimate_loop(estimate *e, const ir_node *loop, ir_node *runs, bool is_parallel) {
    const ir_region *body = loop->regions[0];
    bool is_launch = !e->kernel && loop->op == IR_PARALLEL;
    bool is_serial = e->kernel && !is_parallel;
    int64_t trips = constant_trips(loop);
    int chain = -1;
    if (is_launch) e->kernel = loop;
    if (is_launch) is_parallel = !is_serial_code(loop);
    if (is_serial && (trips < 1 || trips >= SHORTEST_LONG_LOOP)) {
        e->examined++;
        is_parallel = gets_threads(e, loop);
        if (!is_parallel && !e->slow) e->slow = loop;
        if (!is_parallel && e->examined <= MOST_EXAMINED) chain = cost_of_chain(e, loop);
    }
    runs = runs_of_body(e, loop, runs);
    for (int device = GPU; chain >= 0 && device <= CPU; device++) {
        double links = chain * speeds[device].link, rest = region_cost(body) * speeds[device].aside;
        add_time(e, device, runs, links > rest ? links : rest);
    }
    if (chain < 0) estimate_region(e, body, runs, is_parallel);
    if (is_launch) e->kernel = NULL;
}

static void estimate_region(estimate *e, const ir_region *region, ir_node *runs, bool is_parallel) {
    unsigned operations = 0, accesses = 0;
    ir_each_node (node, region->nodes) {
        *(is_access(node) ? &accesses : &operations) += node_cost(node);
        if (is_loop(node)) estimate_loop(e, node, runs, is_parallel);
        for (int i = 0; i < 2 && node->regions[i] && !is_loop(node); i++)
            estimate_region(e, node->regions[i], runs, is_parallel);
    }
    for (int device = GPU; e->kernel && device <= CPU; device++) {
        const speed *s = &speeds[device];
        add_time(e, device, runs,
                 is_parallel ? (operations + accesses) * s->in_parallel
                             : (operations * s->operation) + (accesses * s->access));
    }
}

// The host's choice. `inputs` are the part's.
static ir_node *pays(estimate *e, ir_nodes inputs) {
    ir_builder *b = e->o->base.r.b;
    const compilation *c = e->o->base.c;
    if (c->options->serial_code == IR_SERIAL_ON_CPU) return ir_bool(b, true);
    ir_node *bytes = ir_float(b, IR_F64, 0);
    double fixed = round_trip;
    ir_each_node (pointer, inputs) {
        if (pointer->type != IR_PTR) continue;
        // The inputs are values of the new function body. Only a parameter is also one of the old, where its writes can
        // be found.
        double ways =
            pointer->op != IR_PARAM || region_touches(c->function, e->root->regions[0], pointer, IR_OP_WRITES) ? 2 : 1;
        bytes = ir_binary(b, IR_ADD, bytes, times_constant(b, bytes_of(b, pointer), ways));
        fixed += ways * per_array;
    }
    add_time(e, CPU, bytes, per_byte);
    add_time(e, CPU, ir_float(b, IR_F64, 1), fixed);
    ir_node *is_quicker = ir_binary(b, IR_LT, times_constant(b, e->time[CPU], margin), e->time[GPU]);
    if (!e->follows_data || e->o->takes_steps || c->options->schedule) return is_quicker;
    ir_node *may_try = ir_binary(b, IR_OR, is_quicker, ir_with_int(b, IR_LE, bytes, MOST_BYTES_ON_TRIAL));
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(may_try));
    ir_node *variant =
        ir_emit(b, &(ir_node){.op = IR_TUNE, .type = IR_I32, .imm = 2, .args = IR_LIST(bytes, is_quicker)});
    variant = close_or_zeros(b, branch, IR_LIST(variant)).at[0];
    return ir_binary(b, IR_XOR, is_quicker, ir_with_int(b, IR_NE, variant, 0));
}

static ir_node *place_of_result(ir_builder *b, const ir_node *result) {
    return ir_i32(b, (int64_t)result->imm * RESULT_BYTES / ir_scalar_bytes(result->type));
}

// Makes `node` a part that stores its `results` in `cells`, and returns the part's inputs.
static ir_nodes add_part(ir_rewriter *r, ir_node *node, ir_nodes results, ir_node *cells) {
    ir_builder *b = r->b;
    ir_node *draft = ir_open_draft(b);
    ir_node *whole = ir_open(b, IR_IF, IR_LIST(ir_bool(b, true)));
    ir_copy_verbatim(r, node);
    ir_node *kernel = cells ? ir_open(b, IR_PARALLEL, IR_LIST(ir_i32(b, 1))) : NULL;
    ir_each_node (result, results) ir_store(b, cells, place_of_result(b, result), ir_mapped(r, result), NULL, 0);
    if (kernel) ir_close(b, kernel);
    ir_close(b, whole);
    ir_abandon(b, draft);
    vec_push(b->memory, &b->function->parts, extract_kernel(b->memory, b->function, whole));
    return kernel_inputs(b->memory, whole);
}

static void offer(estimate *e, ir_node *node) {
    ir_rewriter *r = &e->o->base.r;
    ir_builder *b = r->b;
    ir_nodes results = {0};
    ir_each_node (result, node->results)
        if (e->o->uses[result->id]) vec_push(b->memory, &results, result);
    ir_node *room = ir_i64(b, (int64_t)node->results.count * RESULT_BYTES);
    ir_node *cells = results.count ? ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(room)) : NULL;
    uint32_t number = b->function->parts.count;
    ir_nodes inputs = add_part(r, node, results, cells), handed_back = {0};
    b->site = e->slow->site;
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(pays(e, inputs)));
    ir_node *has_run = ir_emit(b, &(ir_node){.op = IR_ON_CPU, .type = IR_BOOL, .imm = number, .args = inputs});
    has_run = close_or_zeros(b, branch, IR_LIST(has_run)).at[0];
    branch = ir_open(b, IR_IF, IR_LIST(has_run));
    ir_each_node (result, results)
        vec_push(b->memory, &handed_back, ir_load(b, result->type, cells, place_of_result(b, result), NULL, 0));
    ir_yield(b, handed_back);
    ir_else(b, branch);
    ir_copy_verbatim(r, node);
    ir_yield(b, ir_mapped_list(r, results));
    ir_map_list(r, results, ir_close(b, branch));
    ir_add_remark(b->function, e->slow->site, false,
                  "when long enough to repay copying its arrays there and back, runs on the CPU%s, since one thread of "
                  "the GPU is far slower",
                  e->o->takes_steps ? " with the steps around it" : "");
}

static bool has_serial_loop(const ir_region *region, bool only_likely) {
    ir_each_node (node, region->nodes) {
        if (is_serial_code(node) && has_loop(node->regions[0])) return true;
        for (int i = only_likely && (node->flags & IR_UNLIKELY); i < 2 && node->regions[i] && !is_kernel(node); i++)
            if (has_serial_loop(node->regions[i], only_likely)) return true;
    }
    return false;
}

static bool can_be_part(const offloader *o, const ir_node *node) {
    if (!is_loop(node) || o->takes_steps == is_kernel(node)) return false;
    const ir_region *body = node->regions[0];
    ir_each_node (result, node->results)
        if (o->uses[result->id] && (result->type == IR_PTR || result->type == IR_BOOL)) return false;
    return (o->takes_steps ? has_serial_loop(body, true) : is_serial_code(node) && has_loop(body)) &&
           region_cost(body) <= COSTLIEST_PART && !ir_contains(node, IR_GROUPS) && !ir_contains(node, IR_TUNE) &&
           o->base.c->function->parts.count < MOST_PARTS;
}

static bool offload(ir_rewriter *r, ir_node *node) {
    offloader *o = (offloader *)r;
    estimate e = {.o = o, .root = node};
    if (can_be_part(o, node)) {
        e.time[GPU] = e.time[CPU] = ir_float(r->b, IR_F64, 0);
        estimate_loop(&e, node, ir_float(r->b, IR_F64, 1), false);
    }
    if (e.slow)
        offer(&e, node);
    else if (is_kernel(node))
        ir_copy_verbatim(r, node);
    return e.slow || is_kernel(node);
}

static void offload_all(const compilation *c, bool takes_steps) {
    ir_serial_code place = c->options->serial_code;
    bool is_wanted = place == IR_SERIAL_ON_CPU ? c->target->runs_grids : place == IR_SERIAL_AUTO && c->target->is_gpu;
    if (!c->options->optimises || !is_wanted || !has_serial_loop(c->function->body, false)) return;
    offloader o = {.base = {.r.hook = offload, .c = c},
                   .body = c->function->body,
                   .uses = count_uses(c->function),
                   .takes_steps = takes_steps};
    ir_rewrite(c->function, &o.base.r);
}

void offload_steps(const compilation *c) {
    offload_all(c, true);
}

void offload_kernels(const compilation *c) {
    offload_all(c, false);
}
