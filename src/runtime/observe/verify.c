// --verify: runs a task on its device and again from the same inputs on a reference, and compares what they wrote.
// The reference works on the host's arrays, which are put back as they were.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/fold.h"
#include "runtime/observe/inspect.h"

// For elementary functions and reordered sums, as a share of the array's largest value.
#define INEXACT_TOLERANCE 1e-3

typedef struct {
    arena *memory;
    task *task;
    plan *plan;
    const translation *code;
    uint32_t count;
    char **inputs, **results, **on_host, **expected; // by parameter
} trial;

static void require(const trial *t, bool is_well, const error *failure) {
    if (!is_well) arena_fail(t->memory, failure->kind, "%s", failure->message);
}

static array *array_at(const trial *t, uint32_t param) {
    const use *used = t->code->bindings[param].kind == BINDING_SCALAR ? NULL : t->task->compiled.places[param].use;
    return used ? used->array : NULL;
}

static uint64_t bytes_at(const trial *t, uint32_t param) {
    const binding *bound = &t->code->bindings[param];
    return array_at(t, param)                ? array_at(t, param)->host.bytes
           : bound->kind == BINDING_CONSTANT ? bound->bytes
                                             : sizeof(uint64_t);
}

static void access_host(const trial *t, uint32_t param, char *other, bool writes) {
    error failure;
    require(t, array_access(t->plan, array_at(t, param), 0, other, bytes_at(t, param), writes, &failure), &failure);
}

static char **read_all(const trial *t, bool from_device) {
    error failure;
    require(t, lanes_drain(t->plan, &failure), &failure);
    char **contents = arena_new(t->memory, char *, t->count);
    for (uint32_t i = 0; i < t->count; i++) {
        const binding *bound = &t->code->bindings[i];
        if (bound->kind == BINDING_SCALAR) continue;
        contents[i] = arena_allocate(t->memory, bytes_at(t, i));
        device_pointer pointer = t->task->compiled.places[i].pointer;
        if (from_device && pointer.memory && bytes_at(t, i)) {
            require(t,
                    t->task->device->methods->download(t->task->lane->queue, contents[i], pointer, bytes_at(t, i), true,
                                                       &failure),
                    &failure);
        } else if (array_at(t, i)) {
            access_host(t, i, contents[i], false);
        } else if (bound->kind == BINDING_FIELD) {
            uint64_t bits = t->plan->host->read_field(bound);
            memcpy(contents[i], &bits, sizeof bits);
        }
    }
    return contents;
}

// Writes only what changes, since an input may be read-only memory.
static void set_host(const trial *t, char **now, char **wanted) {
    for (uint32_t i = 0; i < t->count; i++)
        if (array_at(t, i) && memcmp(now[i], wanted[i], bytes_at(t, i)) != 0) access_host(t, i, wanted[i], true);
}

static bool run_unoptimised(const trial *t, plan *reference, error *failure) {
    const task *self = t->task;
    device *cpu = catalog_find(reference->runtime->catalog, "gyre.verify", "cpu", failure);
    reference->settings = (settings){.compiler = {.math = IR_MATH_EXACT, .checks = true}};
    bool is_well = cpu && plan_add_graph(reference, self->graph->name, true, failure) &&
                   plan_add_task(reference, self->name, self->call, &self->request, failure);
    for (uint32_t i = 0; is_well && i < t->count; i++)
        if (array_at(t, i) && t->code->bindings[i].is_written)
            is_well = plan_add_transfer(reference, t->code->bindings[i].object, TRANSFER_FETCH, NULL, failure);
    return is_well && plan_set_device(reference, 0, NULL, cpu, failure) &&
           plan_set_grid(reference, 0, 0, &self->grid, failure) && plan_run(reference, 0, RUN_WARM_UP, failure);
}

static bool is_checked_by_jvm(const trial *t) {
    return !t->code->takes_context && t->plan->host->run_task;
}

static bool run_reference(const trial *t, error *failure) {
    if (is_checked_by_jvm(t)) return t->plan->host->run_task(t->task->call, failure);
    plan *reference = plan_create(t->plan->runtime, failure);
    if (!reference) return false;
    settings_free(&reference->settings);
    bool is_well = run_unoptimised(t, reference, failure);
    plan_destroy(reference);
    return is_well;
}

static ir_type type_of(char letter) {
    static const ir_type types[] = {IR_I8, IR_I8, IR_I16, IR_I16, IR_I32, IR_I64, IR_F32, IR_F64};
    static const char letters[] = "ZBCSIJFD";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? types[found - letters] : IR_I8;
}

// A Storage has no element type but the one that the task stores in it.
static ir_type stored_type(const trial *t, uint32_t param, bool *is_inexact) {
    ir_type type = type_of(t->code->bindings[param].element);
    ir_nodes all = ir_all_nodes(t->memory, t->code->function->body);
    *is_inexact = t->code->bindings[param].is_reduced;
    ir_each_node (node, all) {
        *is_inexact |= ir_has_trait(node, IR_OP_APPROXIMATES) || node->op == IR_ATOMIC;
        if ((node->op == IR_STORE || node->op == IR_ATOMIC) && ir_arg(node, 0) == t->code->function->params.at[param])
            type = ir_arg(node, 2)->type;
    }
    return type;
}

static uint64_t element(const char *contents, ir_type type, uint64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, contents + (index * ir_scalar_bytes(type)), ir_scalar_bytes(type));
    return ir_normalise(type, bits);
}

static const char *spelt(arena *memory, ir_type type, uint64_t bits) {
    if (!ir_is_float(type)) return arena_format(memory, "%" PRId64, (int64_t)bits);
    return arena_format(memory, "%.*g", type == IR_F32 ? 9 : 17, ir_float_value(type, bits));
}

static const char *first_difference(const trial *t, uint32_t param) {
    bool is_inexact;
    ir_type type = stored_type(t, param, &is_inexact);
    uint64_t count = array_at(t, param) ? bytes_at(t, param) / ir_scalar_bytes(type) : 1;
    double allowed = 0;
    for (uint64_t i = 0; is_inexact && ir_is_float(type) && i < count; i++) {
        double size = fabs(ir_float_value(type, element(t->expected[param], type, i)));
        if (isfinite(size)) allowed = fmax(allowed, size * INEXACT_TOLERANCE);
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t got = element(t->results[param], type, i), wanted = element(t->expected[param], type, i);
        double x = ir_float_value(type, got), y = ir_float_value(type, wanted);
        if (got == wanted || (ir_is_float(type) && ((isnan(x) && isnan(y)) || fabs(x - y) < allowed))) continue;
        const char *name = t->code->function->params.at[param]->text;
        return arena_format(t->memory, "element %" PRIu64 " of %s is %s on %s, but %s on %s", i,
                            name ? name : "an array", spelt(t->memory, type, got), t->task->device->name,
                            spelt(t->memory, type, wanted),
                            is_checked_by_jvm(t) ? "the JVM" : "the CPU device, unoptimised");
    }
    return NULL;
}

static void warn(const trial *t, const char *finding) {
    if (!finding) return;
    warn_once(t->plan->host, finding, t->code->entry, "in the task %s, %s", t->task->name, finding);
    t->task->has_finding = true;
}

static void verify(arena *memory, void *data) {
    task *self = data;
    const translation *code = self->compiled.translation;
    trial t = {
        .memory = memory, .task = self, .plan = self->graph->plan, .code = code, .count = code->function->params.count};
    error failure;
    t.inputs = read_all(&t, true);
    if (!self->was_searched) warn(&t, find_conflict(memory, code, read_all(&t, true)));
    self->was_searched = true;
    require(&t, task_interpret(self, false, &failure), &failure);
    t.results = read_all(&t, true);
    t.on_host = read_all(&t, false);
    set_host(&t, t.on_host, t.inputs);
    require(&t, run_reference(&t, &failure), &failure);
    t.expected = read_all(&t, false);
    set_host(&t, t.expected, t.on_host);
    const char *difference = NULL;
    for (uint32_t i = 0; !difference && i < t.count; i++)
        if (code->bindings[i].is_written && t.results[i]) difference = first_difference(&t, i);
    warn(&t, difference);
}

bool task_run_verified(task *self, error *failure) {
    return self->prebuilt || self->has_finding ? task_interpret(self, false, failure)
                                               : with_arena(verify, self, failure);
}
