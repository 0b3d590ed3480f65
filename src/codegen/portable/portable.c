// Copies a launch into a function of its own, offering each node to the lowering steps.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "codegen/portable/lowering.h"
#include "ir/limits.h"

void portable_name(const ir_node *launch, char name[PORTABLE_NAME_SIZE]) {
    static const char suffix[] = "_task";
    size_t length = 0;
    for (const char *c = launch->text ? launch->text : ""; *c && length < PORTABLE_NAME_SIZE - sizeof suffix; c++) {
        bool is_plain = isascii(*c) && (length ? isalnum(*c) : isalpha(*c));
        if (is_plain) name[length++] = *c;
        if (!is_plain && length && name[length - 1] != '_') name[length++] = '_';
    }
    (void)snprintf(name + length, PORTABLE_NAME_SIZE - length, "%s", length ? suffix : suffix + 1);
}

ir_nodes portable_assigned(const ir_node *terminator) {
    const ir_node *owner = terminator->op == IR_YIELD ? terminator->region->owner : terminator->target;
    if (!owner) return IR_NONE;
    if (owner->op == IR_IF || owner->op == IR_BLOCK) return owner->results;
    return ir_list_from(owner->regions[0]->params, owner->op == IR_FOR);
}

bool portable_is_native(const ir_node *node) {
    static const bool has_native_form[IR_OP_COUNT] = {
        [IR_DIV] = true, [IR_SQRT] = true, [IR_SIN] = true, [IR_COS] = true,
        [IR_EXP] = true, [IR_LOG] = true,  [IR_LOG2] = true};
    return node->type == IR_F32 && node->flags & IR_APPROXIMATE && has_native_form[node->op];
}

static bool is_for_vectors(const ir_node *node) {
    return node->op == IR_LOAD || node->op == IR_PACK || node->op == IR_SELECT || node->op == IR_SPLAT;
}

static void check_node(const lowering *l, const ir_node *node) {
    arena *memory = l->rewriter.b->memory;
    bool is_left_over = node->op == IR_GUARD || node->op == IR_SIMD_READ || node->op >= IR_PARALLEL;
    if (is_left_over || (ir_is_vector(node->type) && !is_for_vectors(node)))
        arena_fail(memory, ERROR_INTERNAL, "the passes left `%s` in a kernel", ir_ops[node->op].spelling);
}

static void check_doubles(arena *memory, const portable_kernel *kernel) {
    ir_nodes all = ir_all_nodes(memory, kernel->body);
    ir_each_node (node, all) {
        ir_each_node (value, node->args) {
            if (ir_scalar(value->type) != IR_F64) continue;
            arena_fail(memory, ERROR_REFUSED,
                       "this device has no double precision (cl_khr_fp64): use float, or another device%s",
                       ir_site_trace(memory, node->site));
        }
    }
}

// Without doubles, printf takes floats as they are.
static ir_node *printable(lowering *l, ir_node *value) {
    if (l->features->has_f64 || value->type != IR_F64) return value;
    return ir_cast(l->rewriter.b, IR_CONVERT, IR_F32, value);
}

// OpenCL's printf has no `ll`, since its long has 64 bits. Intel's takes an argument for `%%`, so that becomes `%c`.
static void lower_print(lowering *l, const ir_node *node) {
    ir_builder *b = l->rewriter.b;
    text format = {.memory = b->memory};
    ir_nodes values = {0};
    uint32_t next = 0;
    for (const char *at = node->text; *at; at++) {
        int length = *at == '%' ? 1 + (int)strspn(at + 1, "-+ #.0123456789") : 1;
        text_add(&format, "%.*s", length, at);
        if (*at != '%' || !at[length]) continue;
        at += length + (strncmp(at + length, "ll", 2) == 0);
        text_add(&format, "%c", *at == '%' ? 'c' : *at);
        if (*at == '%')
            vec_push(b->memory, &values, ir_i32(b, '%'));
        else if (next < node->args.count)
            vec_push(b->memory, &values, printable(l, ir_mapped(&l->rewriter, ir_arg(node, next++))));
    }
    ir_emit(b, &(ir_node){.op = IR_PRINT, .text = text_string(&format), .args = values});
}

// Both languages want allocations at the top of the kernel.
static void hoist_allocations(lowering *l, ir_nodes all) {
    ir_function *function = l->rewriter.b->function;
    ir_each_node (node, all) {
        if (!ir_has_trait(node, IR_OP_ALLOCATES)) continue;
        ir_node *hoisted = ir_node_create(function, node->op, IR_PTR);
        hoisted->imm = node->imm;
        hoisted->text = node->text;
        vec_push(function->memory, &l->kernel.allocations, hoisted);
        add_origin(l, node, hoisted);
    }
}

static bool lower_node(ir_rewriter *r, ir_node *node) {
    lowering *l = (lowering *)r;
    check_node(l, node);
    if (node->op == IR_PRINT) lower_print(l, node);
    bool is_hint = node->op == IR_PREFETCH || node->op == IR_COMMIT_COPIES || node->op == IR_AWAIT_COPIES;
    if (node->op == IR_PRINT || is_hint || ir_has_trait(node, IR_OP_ALLOCATES)) return true;
    return lower_pointer_use(l, node) || lower_arithmetic(l, node);
}

// Drops what lowering left unused, last node first.
static void drop_unused(arena *memory, ir_region *region, ir_table *used) {
    uint32_t first_kept = region->nodes.count;
    for (uint32_t i = region->nodes.count; i-- > 0;) {
        ir_node *node = region->nodes.at[i];
        if (ir_has_trait(node, IR_OP_PURE) && !ir_table_get(used, node)) continue;
        for (int side = 0; side < 2 && node->regions[side]; side++) drop_unused(memory, node->regions[side], used);
        ir_each_node (value, node->args) ir_table_set(memory, used, value, value);
        region->nodes.at[--first_kept] = node;
    }
    region->nodes = ir_list_from(region->nodes, first_kept);
}

// The copy shares tables with the original, so its ids start past all that the launch mentions.
static uint32_t first_free_id(const ir_node *launch, ir_nodes all) {
    uint32_t last = vec_last(&launch->regions[0]->params)->id;
    ir_each_node (node, all) {
        if (node->id > last) last = node->id;
        ir_nodes lists[] = {node->args, node->results, node->regions[0] ? node->regions[0]->params : IR_NONE};
        for (size_t i = 0; i < COUNT_OF(lists); i++)
            ir_each_node (value, lists[i]) last = value->id > last ? value->id : last;
    }
    return last + 1;
}

static void add_parameters(lowering *l, const ir_node *launch) {
    static const char *const id_names[] = {"groupX", "groupY", "groupZ", "localX", "localY", "localZ"};
    ir_builder *b = l->rewriter.b;
    ir_nodes captures = ir_captures(b->memory, launch->regions[0]);
    ir_each_node (capture, captures) {
        ir_node *argument =
            ir_add_param(b->function, capture->type, capture->op == IR_STATUS ? "failure" : capture->text);
        vec_push(b->memory, &l->kernel.arguments, argument);
        if (capture->type == IR_PTR)
            add_origin(l, capture, argument);
        else
            ir_map(&l->rewriter, capture, argument);
    }
    if (!l->features->has_i64_atomics) l->kernel.lock = ir_add_param(b->function, IR_PTR, "lock");
    for (size_t i = 0; i < COUNT_OF(id_names); i++)
        vec_push(b->memory, &l->kernel.ids, ir_add_param(b->function, IR_I32, id_names[i]));
    ir_map_list(&l->rewriter, launch->regions[0]->params, l->kernel.ids);
    for (size_t i = 3; l->features->masks_local_ids && i < COUNT_OF(id_names); i++)
        ir_map(&l->rewriter, ir_region_param(launch, i), ir_with_int(b, IR_AND, l->kernel.ids.at[i], INT32_MAX >> 1));
}

portable_kernel portable_lower(arena *memory, const ir_node *launch, const portable_features *features) {
    ir_check_kernel(memory, launch);
    char *name = arena_new(memory, char, PORTABLE_NAME_SIZE);
    portable_name(launch, name);
    ir_nodes all = ir_all_nodes(memory, launch->regions[0]);
    ir_function *function = ir_function_create(memory, name);
    function->node_count = first_free_id(launch, all);
    ir_builder b = ir_build_body(function);
    lowering l = {.rewriter = {.b = &b, .hook = lower_node}, .features = features, .kernel = {.name = name}};
    for (uint32_t i = 0; i < 3; i++) l.kernel.group_size[i] = (uint32_t)ir_arg(launch, 3 + i)->imm;

    add_parameters(&l, launch);
    hoist_allocations(&l, all);
    join_pointers(&l, all);
    ir_inline_region(&l.rewriter, launch->regions[0]);
    ir_yield(&b, IR_NONE);
    l.kernel.body = function->body;
    l.kernel.pins_conditions = features->pins_conditions && ir_contains(launch, IR_BARRIER);
    drop_unused(memory, function->body, &(ir_table){0});
    if (!features->has_f64) check_doubles(memory, &l.kernel);
    return l.kernel;
}
