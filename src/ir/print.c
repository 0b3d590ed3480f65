#include <inttypes.h>
#include <math.h>

#include "base/stack.h"
#include "base/text.h"
#include "ir/fold.h"
#include "ir/text.h"

const char *const ir_flag_names[IR_FLAG_COUNT] = {
    "no_wrap", "safe",      "approximate", "aligned",    "read_only",   "streaming", "unlikely", "reduces",
    "marked",  "row_start", "keeps_first", "keeps_last", "scalar_only", "agreeing",  "volatile", "strict",
    "async",   "called",    "by_hand",     "work_items", "outer",       "sparing",   "ordered",  "counts_trips"};

typedef struct {
    text out;
    const ir_function *function;
    unsigned options;
    VEC(uint32_t) numbers; // by id, counted from 1
    uint32_t value_count, label_count;
} printer;

const char *ir_type_name(arena *memory, ir_type type) {
    static const char *const names[IR_SCALAR_TYPES] = {"void", "bool", "i8", "i16", "i32", "i64", "f32", "f64", "ptr"};
    const char *scalar = names[ir_scalar(type)];
    return ir_is_vector(type) ? arena_format(memory, "%sx%u", scalar, ir_lanes(type)) : scalar;
}

static uint32_t number_of(printer *p, const ir_node *node) {
    vec_reserve(p->out.memory, &p->numbers, node->id + 1);
    if (!p->numbers.at[node->id]) p->numbers.at[node->id] = node->regions[0] ? ++p->label_count : ++p->value_count;
    return p->numbers.at[node->id] - 1;
}

static void print_flags(printer *p, const ir_node *node) {
    for (unsigned bit = 0; bit < IR_FLAG_COUNT; bit++)
        if (node->flags & (1U << bit)) text_add(&p->out, ".%s", ir_flag_names[bit]);
}

static void print_value(printer *p, const ir_node *value) {
    if (value->op != IR_CONST) {
        text_add(&p->out, "%%%u", number_of(p, value));
        return;
    }
    text_add(&p->out, "%s ", ir_type_name(p->out.memory, value->type));
    double real = ir_float_value(value->type, value->imm);
    // Other floats are printed as bits: exact, and the same in every locale.
    if (!ir_is_float(value->type))
        text_add(&p->out, "%" PRId64, (int64_t)value->imm);
    else if (fabs(real) < 1e9 && real == rint(real))
        text_add(&p->out, "%.0f", real);
    else
        text_add(&p->out, "0x%" PRIx64, value->imm);
}

static void print_definitions(printer *p, ir_nodes values) {
    for (uint32_t i = 0; i < values.count; i++) {
        text_add(&p->out, "%s%%%u: %s", i ? ", " : "", number_of(p, values.at[i]),
                 ir_type_name(p->out.memory, values.at[i]->type));
        if (values.at[i]->op == IR_PARAM || values.at[i]->op == IR_ARG) print_flags(p, values.at[i]);
    }
}

static void print_quoted(printer *p, const char *string) {
    text_add(&p->out, " \"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        text_add(&p->out, *c < ' ' || *c == '"' || *c == '\\' ? "\\%02x" : "%c", *c);
    text_add(&p->out, "\"");
}

static void print_site(printer *p, const ir_node *node) {
    if (!(p->options & IR_PRINT_SITES) || !node->site || (node->op != IR_GUARD && !node->regions[0])) return;
    text_add(&p->out, " //");
    for (const ir_site *site = node->site; site; site = site->caller)
        text_add(&p->out, " %s.%s:%d", site->class_name, site->method, site->line);
}

static void print_region(printer *p, const ir_region *region, int indent);

static void print_regions(printer *p, const ir_node *node, int indent) {
    if (node->regions[0]->params.count) {
        text_add(&p->out, " (");
        print_definitions(p, node->regions[0]->params);
        text_add(&p->out, ")");
    }
    text_add(&p->out, " {");
    print_site(p, node);
    print_region(p, node->regions[0], indent);
    const ir_region *other = node->regions[1];
    if (other && (other->nodes.count > 1 || node->results.count || ir_terminator(other)->op != IR_YIELD)) {
        text_add(&p->out, " else {");
        print_region(p, other, indent);
    }
}

static void print_operation(printer *p, const ir_node *node, ir_nodes args) {
    text_add(&p->out, "%s", ir_ops[node->op].spelling);
    print_flags(p, node);
    if (ir_has_trait(node, IR_OP_COMBINES))
        text_add(&p->out, "[%s]", ir_ops[node->imm].spelling);
    else if (node->imm)
        text_add(&p->out, "[%" PRIu64 "]", node->imm);
    if (node->op == IR_BLOCK || node->op == IR_CYCLE) text_add(&p->out, " ^%u", number_of(p, node));
    if (node->target) text_add(&p->out, " ^%u", number_of(p, node->target));
    if (node->op == IR_GUARD || node->op == IR_PRINT) print_quoted(p, node->text);
    for (uint32_t i = 0; i < args.count; i++) {
        text_add(&p->out, i ? ", " : " ");
        print_value(p, args.at[i]);
    }
}

static void print_region(printer *p, const ir_region *region, int indent) {
    ir_each_node (node, region->nodes) {
        if (node->op == IR_YIELD && !node->args.count) continue;
        text_add(&p->out, "\n%*s", indent + 2, "");
        ir_nodes values = node->type == IR_VOID ? node->results : IR_LIST(node);
        print_definitions(p, values);
        if (values.count) text_add(&p->out, " = ");
        print_operation(p, node, node->args);
        if (node->regions[0])
            print_regions(p, node, indent + 2);
        else
            print_site(p, node);
    }
    text_add(&p->out, "\n%*s}", indent, "");
}

static void print_body(void *data) {
    printer *p = data;
    print_region(p, p->function->body, 0);
}

const char *ir_print(arena *memory, const ir_function *function, unsigned options) {
    printer p = {.out.memory = memory, .function = function, .options = options};
    text_add(&p.out, "function %s(", function->name);
    print_definitions(&p, function->params);
    text_add(&p.out, ") %s{", function->buffers_overlap ? "overlapping " : "");
    stack_call(memory, ir_stack_bytes(function), print_body, &p);
    text_add(&p.out, "\n");
    return text_string(&p.out);
}

const char *ir_print_kernel(arena *memory, const ir_node *launch) {
    printer p = {.out.memory = memory};
    text_add(&p.out, "kernel %s(", launch->text ? launch->text : "");
    print_definitions(&p, ir_captures(memory, launch->regions[0]));
    text_add(&p.out, ") ");
    print_operation(&p, launch, ir_list_from(launch->args, 3));
    print_regions(&p, launch, 0);
    text_add(&p.out, "\n");
    return text_string(&p.out);
}
