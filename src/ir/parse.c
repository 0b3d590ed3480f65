#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ir/builder.h"
#include "ir/text.h"

enum { DEEPEST_NESTING = 200 };

typedef struct {
    const char *name;
    ir_node *node;
} named;

typedef struct {
    const char *name;
    ir_type type;
    uint32_t flags;
} definition;
typedef VEC(definition) definitions;

typedef struct {
    arena *memory;
    const char *at;
    int line;
    ir_builder b;
    VEC(named) names; // with their % or ^
} parser;

static _Noreturn void fail(const parser *p, const char *expected) {
    arena_fail(p->memory, ERROR_ARGUMENT, "line %d: expected %s at \"%.20s\"", p->line, expected, p->at);
}

// The next character on this line.
static char peek(parser *p) {
    p->at += strspn(p->at, " \t\r");
    if (!strncmp(p->at, "//", 2)) p->at += strcspn(p->at, "\n");
    return *p->at;
}

static bool accept(parser *p, const char *token) {
    peek(p);
    if (strncmp(p->at, token, strlen(token)) != 0) return false;
    p->at += strlen(token);
    return true;
}

static void expect(parser *p, const char *token) {
    if (!accept(p, token)) fail(p, token);
}

static void skip_lines(parser *p) {
    while (accept(p, "\n")) p->line++;
}

static const char *word(parser *p) {
    peek(p);
    const char *start = p->at;
    while (isalnum((unsigned char)*p->at) || (*p->at && strchr("_$%^", *p->at))) p->at++;
    if (p->at == start) fail(p, "a name");
    return arena_format(p->memory, "%.*s", (int)(p->at - start), start);
}

static ir_type type(parser *p) {
    const char *name = word(p), *times = strchr(name, 'x');
    unsigned lanes = times ? (uint8_t)strtoul(times + 1, NULL, 10) : 1;
    for (ir_type scalar = IR_BOOL; scalar < (ir_type)IR_SCALAR_TYPES; scalar++)
        if (!strcmp(name, ir_type_name(p->memory, ir_vector(scalar, lanes)))) return ir_vector(scalar, lanes);
    fail(p, "a type");
}

static ir_op operation(parser *p) {
    const char *name = word(p);
    for (int op = IR_RESULT + 1; op < IR_OP_COUNT; op++)
        if (!strcmp(name, ir_ops[op].spelling)) return (ir_op)op;
    fail(p, "an operation");
}

static uint32_t flags(parser *p) {
    uint32_t all = 0;
    while (accept(p, ".")) {
        const char *name = word(p);
        unsigned bit = 0;
        while (bit < IR_FLAG_COUNT && strcmp(name, ir_flag_names[bit]) != 0) bit++;
        if (bit == IR_FLAG_COUNT) fail(p, "a flag");
        all |= 1U << bit;
    }
    return all;
}

static uint64_t integer(parser *p) {
    char *end;
    uint64_t value = strtoull(p->at, &end, 0);
    if (end == p->at) fail(p, "a number");
    p->at = end;
    return value;
}

static ir_node *look_up(parser *p) {
    const char *name = word(p);
    for (uint32_t i = p->names.count; i-- > 0;)
        if (!strcmp(p->names.at[i].name, name)) return p->names.at[i].node;
    fail(p, arena_format(p->memory, "%s to be defined", name));
}

static ir_node *value(parser *p) {
    if (peek(p) == '%') return look_up(p);
    ir_type of = type(p);
    peek(p);
    if (!ir_is_float(of) || !strncmp(p->at, "0x", 2)) return ir_bits(&p->b, of, integer(p));
    char *end;
    double real = strtod(p->at, &end);
    if (end == p->at) fail(p, "a number");
    p->at = end;
    return ir_float(&p->b, of, real);
}

static definitions definition_list(parser *p) {
    definitions list = {0};
    if (peek(p) != '%') return list;
    do {
        definition next = {.name = word(p)};
        expect(p, ":");
        next.type = type(p);
        next.flags = flags(p);
        vec_push(p->memory, &list, next);
    } while (accept(p, ","));
    return list;
}

static void define(parser *p, definitions list, ir_nodes nodes) {
    if (list.count != nodes.count) fail(p, arena_format(p->memory, "%u values to be named", nodes.count));
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.at[i].type != nodes.at[i]->type)
            fail(p, arena_format(p->memory, "another type for %s", list.at[i].name));
        if (nodes.at[i]->op == IR_ARG) nodes.at[i]->flags = list.at[i].flags;
        vec_push(p->memory, &p->names, (named){list.at[i].name, nodes.at[i]});
    }
}

static const char *quoted(parser *p) {
    text out = {.memory = p->memory};
    for (expect(p, "\""); *p->at != '"'; p->at++) {
        char c = *p->at;
        if (!c) fail(p, "a closing quote");
        if (c == '\\' && p->at[1] && p->at[2]) {
            c = (char)strtol((char[]){p->at[1], p->at[2], 0}, NULL, 16);
            p->at += 2;
        }
        text_add(&out, "%c", c);
    }
    p->at++;
    return text_string(&out);
}

static void statement(parser *p);

static void statements(parser *p) {
    if (p->b.region->depth > DEEPEST_NESTING) fail(p, "less nesting");
    uint32_t outer_names = p->names.count;
    expect(p, "{");
    for (skip_lines(p); !accept(p, "}"); skip_lines(p)) statement(p);
    p->names.count = outer_names;
}

static ir_node *structured(parser *p, const ir_node *model, const char *label, definitions results) {
    uint32_t outer_names = p->names.count;
    ir_node *node = ir_open_like(&p->b, model, model->args);
    if (label) vec_push(p->memory, &p->names, (named){label, node});
    vec_each (result, &results) ir_add_result(&p->b, node, result->type);
    bool has_params = accept(p, "(");
    define(p, definition_list(p), node->regions[0]->params);
    if (has_params) expect(p, ")");
    statements(p);
    if (node->op == IR_IF && accept(p, "else")) {
        ir_else(&p->b, node);
        statements(p);
    }
    ir_close(&p->b, node);
    p->names.count = outer_names;
    return node;
}

static ir_node *plain(parser *p, const ir_node *model, definitions results) {
    ir_node *node = ir_node_create(p->b.function, model->op, results.count == 1 ? results.at[0].type : IR_VOID);
    node->args = model->args;
    node->target = model->target;
    node->region = p->b.region;
    vec_push(p->memory, &node->region->nodes, node);
    if (results.count > 1)
        vec_each (result, &results) ir_add_result(&p->b, node, result->type);
    return node;
}

static void statement(parser *p) {
    definitions results = definition_list(p);
    if (results.count) expect(p, "=");
    ir_node model = {.op = operation(p)};
    model.flags = flags(p);
    if (accept(p, "[")) {
        model.imm = ir_has_trait(&model, IR_OP_COMBINES) ? operation(p) : integer(p);
        expect(p, "]");
    }
    bool has_label = model.op == IR_BLOCK || model.op == IR_CYCLE,
         jumps = model.op == IR_BREAK || model.op == IR_CONTINUE;
    if ((has_label || jumps) && peek(p) != '^') fail(p, "a label");
    const char *label = has_label ? word(p) : NULL;
    if (jumps) model.target = look_up(p);
    if (model.op == IR_GUARD || model.op == IR_PRINT) model.text = quoted(p);
    if (peek(p) == '%' || isalpha((unsigned char)peek(p))) {
        do vec_push(p->memory, &model.args, value(p));
        while (accept(p, ","));
    }
    if (model.args.count < ir_ops[model.op].fewest_args) fail(p, "more arguments");
    ir_node *node =
        ir_has_trait(&model, IR_OP_STRUCTURED) ? structured(p, &model, label, results) : plain(p, &model, results);
    node->flags = model.flags;
    node->imm = model.imm;
    node->text = model.text;
    define(p, results, node->type == IR_VOID ? node->results : IR_LIST(node));
}

ir_function *ir_parse(arena *memory, const char *source) {
    parser p = {.memory = memory, .at = source, .line = 1};
    skip_lines(&p);
    expect(&p, "function");
    ir_function *function = ir_function_create(memory, word(&p));
    p.b = ir_build_body(function);
    expect(&p, "(");
    definitions params = definition_list(&p);
    vec_each (param, &params) ir_add_param(function, param->type, NULL)->flags = param->flags;
    define(&p, params, function->params);
    expect(&p, ")");
    function->buffers_overlap = accept(&p, "overlapping");
    statements(&p);
    if (!function->body->nodes.count || ir_terminator(function->body)->op != IR_YIELD) ir_yield(&p.b, IR_NONE);
    skip_lines(&p);
    if (peek(&p)) fail(&p, "the end");
    return function;
}
