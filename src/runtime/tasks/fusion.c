// Joins neighbouring element-wise tasks into one function, whose loops the passes fuse where no one can tell. The
// members keep their own code, and run one by one whenever a report would show the difference.
#include "ir/rewrite.h"
#include "runtime/plan/plan_state.h"

enum { MOST_MEMBERS = 8 };

struct fusion {
    task runner;
    task **members;
    uint32_t member_count;
    arena *memory;
    translation joined;
    VEC(binding) bindings;
    VEC(const binding *) origins; // of each binding, in a member's translation
    VEC(place) places;
};

static bool is_simple_loop(const ir_function *function) {
    uint32_t loops = 0;
    ir_each_node (node, function->body->nodes) {
        if (ir_contains(node, IR_FOR) || ir_contains(node, IR_LOOP) || ir_contains(node, IR_CYCLE)) return false;
        loops += node->op == IR_PARALLEL;
    }
    return loops == 1;
}

static bool may_join(const task *self) {
    const compiled_task *compiled = &self->compiled;
    const translation *code = compiled->translation;
    if (!code || code->takes_context || compiled->touches_host || code->function->buffers_overlap) return false;
    for (uint32_t i = 0; i < code->function->params.count; i++)
        if (code->bindings[i].kind != BINDING_SCALAR && (!compiled->places[i].use || code->bindings[i].is_reduced))
            return false;
    return is_simple_loop(code->function);
}

static bool share_an_array(const task *a, const task *b) {
    for (uint32_t i = 0; i < a->compiled.translation->function->params.count; i++)
        for (uint32_t j = 0; j < b->compiled.translation->function->params.count; j++)
            if (a->compiled.places[i].use && a->compiled.places[i].use == b->compiled.places[j].use) return true;
    return false;
}

static uint32_t count_members(const graph *self, uint32_t first) {
    task **members = self->tasks.at + first;
    uint32_t count = 0;
    for (; count < MOST_MEMBERS && first + count < self->tasks.count && may_join(members[count]); count++) {
        bool is_related = count == 0;
        for (uint32_t i = 0; i < count; i++) is_related |= share_an_array(members[i], members[count]);
        if (!is_related || members[count]->lane != members[0]->lane) break;
    }
    return count;
}

static ir_node *join_param(fusion *self, const task *member, const ir_node *param) {
    const binding *origin = &member->compiled.translation->bindings[param->imm];
    const place *source = &member->compiled.places[param->imm];
    for (uint32_t i = 0; source->use && i < self->places.count; i++) {
        if (self->places.at[i].use != source->use) continue;
        self->bindings.at[i].is_written |= origin->is_written;
        return self->joined.function->params.at[i];
    }
    vec_push(self->memory, &self->bindings, *origin);
    vec_push(self->memory, &self->origins, origin);
    vec_push(self->memory, &self->places, (place){.use = source->use, .alignment = source->alignment});
    return ir_add_param(self->joined.function, param->type, param->text);
}

static void append_member(fusion *self, ir_builder *b, const task *member) {
    const ir_function *function = member->compiled.translation->function;
    ir_rewriter r = {.b = b};
    ir_each_node (param, function->params) ir_map(&r, param, join_param(self, member, param));
    // A constant would otherwise stand for itself, with an id from another function.
    ir_nodes all = ir_all_nodes(self->memory, function->body);
    ir_each_node (node, all)
        ir_each_node (argument, node->args)
            if (argument->op == IR_CONST) ir_map(&r, argument, ir_bits(b, argument->type, argument->imm));
    ir_inline_region(&r, function->body);
}

static void join(void *data) {
    fusion *self = data;
    const task *leader = self->members[0];
    self->joined = (translation){.function = ir_function_create(self->memory, leader->compiled.program->function->name),
                                 .entry = leader->compiled.translation->entry};
    ir_builder b = ir_build_body(self->joined.function);
    text name = {.memory = self->memory};
    for (uint32_t i = 0; i < self->member_count; i++) {
        append_member(self, &b, self->members[i]);
        text_add(&name, "%s%s", i ? "+" : "", self->members[i]->name);
    }
    ir_yield(&b, IR_NONE);
    self->joined.bindings = self->bindings.at;
    self->runner = (task){.graph = leader->graph,
                          .name = (char *)text_string(&name),
                          .request.code = leader->request.code,
                          .device = leader->device,
                          .lane = leader->lane,
                          .compiled.translation = &self->joined};
}

static void destroy(fusion *self) {
    if (self->runner.graph) task_release_program(&self->runner);
    if (self->memory) arena_destroy(self->memory);
    memory_free(self);
}

void graph_forget_fusions(graph *self) {
    vec_each (each, &self->tasks) {
        if ((*each)->fusion) destroy((*each)->fusion);
        (*each)->fusion = NULL;
        (*each)->was_fusion_tried = false;
    }
}

static bool compile(fusion *self, error *failure) {
    self->memory = arena_create(failure);
    if (!self->memory || !arena_try(self->memory, join, self, failure) || !task_find_program(&self->runner, failure))
        return false;
    for (uint32_t i = 0; i < self->places.count; i++) self->runner.compiled.places[i] = self->places.at[i];
    return true;
}

static bool try_to_fuse(graph *owner, uint32_t first, error *failure) {
    task *leader = owner->tasks.at[first];
    leader->was_fusion_tried = true;
    uint32_t count = count_members(owner, first);
    if (count < 2) return true;
    fusion *self = heap_new(fusion, 1, failure);
    if (!self) return false;
    *self = (fusion){.members = owner->tasks.at + first, .member_count = count};
    if (compile(self, failure)) {
        leader->fusion = self;
        return true;
    }
    destroy(self);
    return failure->kind == ERROR_REFUSED;
}

bool task_unfuse(task *runner) {
    vec_each (each, &runner->graph->tasks) {
        if (!(*each)->fusion || &(*each)->fusion->runner != runner) continue;
        destroy((*each)->fusion);
        (*each)->fusion = NULL;
        return true;
    }
    return false;
}

static bool fuses(const plan *self) {
    const settings *options = &self->settings;
    return options->compiler.optimises && !options->verifies && !options->profiles && !options->prints_threads &&
           !options->batch_bytes && !options->overlaps_devices;
}

task *graph_next_runner(const graph *self, uint32_t *position) {
    task *next = self->tasks.at[*position];
    fusion *joined = fuses(self->plan) ? next->fusion : NULL;
    *position += joined ? joined->member_count : 1;
    return joined ? &joined->runner : next;
}

// No member writes a field, so all can be made ready at once. A member that is translated again undoes the fusion.
static bool refresh_members(task *leader, error *failure) {
    for (uint32_t i = 1; leader->fusion && i < leader->fusion->member_count; i++)
        if (!task_refresh(leader->fusion->members[i], failure)) return false;
    fusion *self = leader->fusion;
    if (!self) return true;
    for (uint32_t i = 0; i < self->bindings.count; i++) self->bindings.at[i].bits = self->origins.at[i]->bits;
    task_take_scalars(&self->runner);
    return true;
}

task *graph_refresh_runner(graph *self, uint32_t *position, error *failure) {
    task *next = self->tasks.at[*position];
    if (!task_refresh(next, failure)) return NULL;
    if (fuses(self->plan)) {
        if (!next->was_fusion_tried && !try_to_fuse(self, *position, failure)) return NULL;
        if (!refresh_members(next, failure)) return NULL;
    }
    return graph_next_runner(self, position);
}
