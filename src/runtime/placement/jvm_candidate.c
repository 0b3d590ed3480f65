// The plain JVM as one of the devices to choose from. It works on the host's arrays, so it stands in only where no one
// can tell: the arithmetic is the same, every result is fetched anyway, and the host's data is what the device has.
#include <string.h>

#include "devices/signature.h"
#include "runtime/plan/plan_state.h"

enum { COMPARED_BYTES = 16 << 10 };

static bool computes_alike(const ir_region *region, ir_math_mode math) {
    ir_each_node (node, region->nodes) {
        bool may_fuse = node->op == IR_MUL && math != IR_MATH_EXACT;
        if (node->op == IR_FROM_HALF) return false; // it may stand for a cast that the JVM does on the bits
        if (ir_has_trait(node, IR_OP_APPROXIMATES) || (ir_is_float(node->type) && (may_fuse || math == IR_MATH_FAST)))
            return false;
        for (int i = 0; i < 2 && node->regions[i]; i++)
            if (!computes_alike(node->regions[i], math)) return false;
    }
    return true;
}

static bool task_suits_jvm(const task *self) {
    const translation *code = self->compiled.translation;
    if (!code || code->takes_context) return false;
    for (uint32_t i = 0; i < code->function->params.count; i++) {
        const use *used = self->compiled.places[i].use;
        if (!used || !code->bindings[i].is_written) continue;
        if (used->is_reduced || !(used->modes & TRANSFER_FETCH) || used->array->host.is_read_only) return false;
    }
    return computes_alike(code->function->body, self->graph->plan->settings.compiler.math);
}

bool graph_suits_jvm(const graph *self) {
    vec_each (each, &self->tasks)
        if (!task_suits_jvm(*each)) return false;
    return !self->plan->has_views;
}

static bool host_agrees(plan *self, const use *used, bool *agrees, error *failure) {
    const copy *held = buffer_current(used->buffer);
    if (!held || !held->memory) return true;
    const char *own = (const char *)(uintptr_t)flat_address((device_pointer){held->memory, 0});
    char block[COMPARED_BYTES];
    for (uint64_t done = 0, bytes = used->array->host.bytes; *agrees && done < bytes; done += sizeof block) {
        uint64_t piece = bytes - done < sizeof block ? bytes - done : sizeof block;
        if (!array_access(self, used->array, done, block, piece, false, failure)) return false;
        *agrees = memcmp(block, own + done, piece) == 0;
    }
    return true;
}

// The device's copies of what the task wrote are filled again from the host.
static bool take_results(task *self, error *failure) {
    const translation *code = self->compiled.translation;
    for (uint32_t i = 0; i < code->function->params.count; i++) {
        use *used = self->compiled.places[i].use;
        if (!used || !code->bindings[i].is_written) continue;
        buffer_invalidate(used->buffer);
        if (!buffer_acquire(used->buffer, self->lane, ACCESS_WRITES | use_privacy(used), failure)) return false;
    }
    return true;
}

bool graph_run_on_jvm(graph *self, bool *is_done, error *failure) {
    plan *owner = self->plan;
    bool agrees = graph_suits_jvm(self);
    vec_each (each, &self->uses) {
        if (!agrees || !(*each)->is_bound) continue;
        if (!buffer_acquire((*each)->buffer, self->tasks.at[0]->lane, use_privacy(*each), failure) ||
            !host_agrees(owner, *each, &agrees, failure))
            return false;
    }
    if (!agrees) return true;
    vec_each (each, &self->tasks) {
        if (plan_logs(owner)) plan_log(owner, "RUN task %s on the JVM", (*each)->name);
        if (!owner->host->run_task((*each)->call, failure) || !take_results(*each, failure)) return false;
    }
    *is_done = true;
    return true;
}
