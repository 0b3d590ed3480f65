#include "ir/ir.h"

#include <stdio.h>

#include "base/text.h"

// The table's short names.
enum {
    PURE = IR_OP_PURE,
    SAME = IR_OP_SAME,
    COMMUTES = IR_OP_COMMUTES,
    INTEGERS = IR_OP_INTEGERS,
    FLOATS = IR_OP_FLOATS,
    COMPARES = IR_OP_COMPARES,
    ELEMENTARY = PURE | SAME | FLOATS | IR_OP_APPROXIMATES,
    READS = IR_OP_READS,
    WRITES = IR_OP_WRITES,
    EFFECT = IR_OP_EFFECT,
    COMBINES = IR_OP_COMBINES,
    ALLOCATES = IR_OP_ALLOCATES,
    GROUPED = IR_OP_GROUPED,
    STRUCTURED = IR_OP_STRUCTURED,
    LAUNCHES = IR_OP_LAUNCHES,
    ENDS = IR_OP_ENDS,
    MANY = INT32_MAX,
};

const ir_op_info ir_ops[IR_OP_COUNT] = {
#define OP(constant, spelling, fewest, most, traits) {spelling, fewest, most, traits},
#include "ir/ops.h"
#undef OP
};

unsigned ir_scalar_bytes(ir_type type) {
    static const uint8_t bytes[IR_SCALAR_TYPES] = {
        [IR_BOOL] = 1, [IR_I8] = 1, [IR_I16] = 2, [IR_I32] = 4, [IR_I64] = 8, [IR_F32] = 4, [IR_F64] = 8, [IR_PTR] = 8};
    return bytes[ir_scalar(type)];
}

ir_function *ir_function_create(arena *memory, const char *name) {
    ir_function *function = arena_new(memory, ir_function, 1);
    function->memory = memory;
    function->name = name;
    return function;
}

ir_node *ir_node_create(ir_function *function, ir_op op, ir_type type) {
    ir_node *node = arena_new(function->memory, ir_node, 1);
    node->op = op;
    node->type = type;
    node->id = function->node_count++;
    return node;
}

ir_node *ir_add_param(ir_function *function, ir_type type, const char *name) {
    ir_node *param = ir_node_create(function, IR_PARAM, type);
    param->imm = function->params.count;
    param->text = name;
    vec_push(function->memory, &function->params, param);
    return param;
}

void ir_add_remark(ir_function *function, const ir_site *site, bool is_warning, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    vec_push(function->memory, &function->remarks,
             (ir_remark){site, arena_format(function->memory, "%s", message), is_warning});
}

const char *ir_site_trace(arena *memory, const ir_site *site) {
    text out = {.memory = memory};
    for (; site; site = site->caller) {
        text_add(&out, "\n\tat %s.%s(%s", site->class_name, site->method, site->file ? site->file : "Unknown Source");
        if (site->line) text_add(&out, ":%d", site->line);
        text_add(&out, ")");
    }
    return text_string(&out);
}

bool ir_encloses(const ir_region *outer, const ir_region *inner) {
    while (inner->depth > outer->depth) inner = inner->owner->region;
    return inner == outer;
}

bool ir_is_inside(const ir_node *value, const ir_region *region) {
    return value->region && ir_encloses(region, value->region);
}

static void collect_nodes(arena *memory, const ir_region *region, ir_nodes *all) {
    ir_each_node (node, region->nodes) {
        vec_push(memory, all, node);
        for (int i = 0; i < 2 && node->regions[i]; i++) collect_nodes(memory, node->regions[i], all);
    }
}

ir_nodes ir_all_nodes(arena *memory, const ir_region *region) {
    ir_nodes all = {0};
    collect_nodes(memory, region, &all);
    return all;
}

unsigned ir_traits_within(const ir_node *node) {
    unsigned traits = ir_ops[node->op].traits;
    for (int i = 0; i < 2 && node->regions[i]; i++)
        ir_each_node (inner, node->regions[i]->nodes) traits |= ir_traits_within(inner);
    return traits;
}

bool ir_contains(const ir_node *node, ir_op op) {
    if (node->op == op) return true;
    for (int i = 0; i < 2 && node->regions[i]; i++)
        ir_each_node (inner, node->regions[i]->nodes)
            if (ir_contains(inner, op)) return true;
    return false;
}

typedef struct {
    arena *memory;
    uint32_t depth;
    ir_table is_listed;
    ir_nodes captures;
} capture_list;

// A value in scope is outside exactly if its region is less deep.
static void collect_captures(capture_list *list, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        ir_each_node (value, node->args) {
            bool is_inside = value->region && value->region->depth >= list->depth;
            if (value->op == IR_CONST || is_inside || ir_table_get(&list->is_listed, value)) continue;
            ir_table_set(list->memory, &list->is_listed, value, value);
            vec_push(list->memory, &list->captures, value);
        }
        for (int i = 0; i < 2 && node->regions[i]; i++) collect_captures(list, node->regions[i]);
    }
}

ir_nodes ir_captures(arena *memory, const ir_region *region) {
    capture_list list = {.memory = memory, .depth = region->depth};
    collect_captures(&list, region);
    return list.captures;
}

void ir_table_set(arena *memory, ir_table *table, const ir_node *node, void *value) {
    uint32_t page = node->id / IR_TABLE_PAGE;
    if (page >= table->capacity) vec_reserve(memory, table, page + 1);
    if (!table->at[page]) table->at[page] = arena_new(memory, void *, IR_TABLE_PAGE);
    table->at[page][node->id % IR_TABLE_PAGE] = value;
}

bool ir_list_has(ir_nodes list, const ir_node *node) {
    ir_each_node (listed, list)
        if (listed == node) return true;
    return false;
}
