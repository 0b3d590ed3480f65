// A kernel's statements and declarations. Regions become C's own branches and loops, and a value gets a variable
// only if it had one in Java, is used twice, or depends on when it is computed.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "codegen/opencl_c/writer.h"
#include "ir/queries.h"

enum { LONGEST_INLINED = 72, DEEPEST_INDENT = 24 };

#define line(w, ...)                                                                                                   \
    (text_add(&(w)->out, "%*s", 4 * ((w)->depth < DEEPEST_INDENT ? (w)->depth : DEEPEST_INDENT), ""),                  \
     text_add(&(w)->out, __VA_ARGS__), text_add(&(w)->out, "\n"))

static void write_region(writer *w, const ir_region *region);

static const char *name_value(writer *w, const ir_node *value) {
    return facts_of(w, value)->spelling = fresh_name(w, value->text || value->type != IR_PTR ? value->text : "array");
}

static const char *variable_type(writer *w, const ir_node *value) {
    return facts_of(w, value)->is_volatile ? "volatile bool" : type_name(w, value->type);
}

static void define(writer *w, const ir_node *value, const char *start) {
    line(w, "%s %s = %s;", variable_type(w, value), name_value(w, value), start);
}

// A loop assigns its variables one by one, so with several of them an expression could see the wrong round's.
static bool may_inline(writer *w, const ir_node *node) {
    const value_facts *facts = facts_of(w, node);
    if (!ir_has_trait(node, IR_OP_PURE) || node->text || facts->uses != 1 || facts->is_volatile) return false;
    const ir_node *user = facts->user;
    // C widens a choice of chars or shorts, which would pick the wrong overload of a function.
    if (user->region != node->region || user->op == IR_FOR ||
        (node->op == IR_SELECT && ir_scalar_bytes(node->type) < 4))
        return false;
    if (!ir_has_trait(user, IR_OP_ENDS)) return true;
    ir_nodes assigned = portable_assigned(user);
    if (!assigned.count || assigned.at[0]->op == IR_RESULT) return true;
    return assigned.count == 1 && user->args.at[user->args.count - 1] == node;
}

static void write_operation(writer *w, const ir_node *node) {
    bool is_compound = false;
    const char *expression = expression_text(w, node, &is_compound);
    value_facts *facts = facts_of(w, node);
    if (strlen(expression) <= LONGEST_INLINED && may_inline(w, node)) {
        facts->spelling = expression;
        facts->is_compound = is_compound;
    } else if (facts->uses || node->op == IR_LOAD) {
        facts->unsigned_form = NULL;
        define(w, node, expression);
    } else {
        line(w, "%s;", expression);
    }
}

// The value as it is before any of `assigned` changes.
static const char *saved(writer *w, ir_nodes assigned, const ir_node *value) {
    if (!ir_list_has(assigned, value)) return value_text(w, value);
    const char *copy = fresh_name(w, value->text);
    line(w, "%s %s = %s;", type_name(w, value->type), copy, value_text(w, value));
    return copy;
}

static void write_assignments(writer *w, const ir_node *terminator) {
    ir_nodes assigned = portable_assigned(terminator);
    ir_nodes values = ir_list_from(terminator->args, terminator->args.count - assigned.count);
    const char **sources = arena_new(w->memory, const char *, values.count);
    for (uint32_t i = 0; i < values.count; i++)
        if (values.at[i] != assigned.at[i]) sources[i] = saved(w, (ir_nodes){assigned.at, i, 0}, values.at[i]);
    for (uint32_t i = 0; i < values.count; i++)
        if (sources[i]) line(w, "%s = %s;", value_text(w, assigned.at[i]), sources[i]);
}

static void write_terminator(writer *w, const ir_node *node) {
    const ir_node *owner = node->region->owner;
    bool may_repeat = node->op == IR_YIELD && owner && owner->op == IR_LOOP;
    const char *again = may_repeat ? saved(w, portable_assigned(node), ir_arg(node, 0)) : NULL;
    if (may_repeat && facts_of(w, ir_arg(node, 0))->is_compound) again = operand_text(w, ir_arg(node, 0));
    write_assignments(w, node);
    if (may_repeat) line(w, "if (!%s) break;", again);
    if (node->op != IR_YIELD) line(w, "goto %s;", value_text(w, node->target));
}

static void write_nested(writer *w, const ir_region *region) {
    w->depth++;
    write_region(w, region);
    w->depth--;
}

static void declare_results(writer *w, const ir_node *node) {
    ir_each_node (result, node->results) line(w, "%s %s;", variable_type(w, result), name_value(w, result));
}

static bool does_nothing(const ir_region *region) {
    return region->nodes.count == 1 && ir_terminator(region)->op == IR_YIELD && !ir_terminator(region)->args.count;
}

static void write_if(writer *w, const ir_node *node) {
    declare_results(w, node);
    bool is_inverted = does_nothing(node->regions[0]);
    if (is_inverted)
        line(w, "if (!%s) {", operand_text(w, ir_arg(node, 0)));
    else
        line(w, "if (%s) {", value_text(w, ir_arg(node, 0)));
    write_nested(w, node->regions[is_inverted]);
    if (!is_inverted && !does_nothing(node->regions[1])) {
        line(w, "} else {");
        write_nested(w, node->regions[1]);
    }
    line(w, "}");
}

static void write_block(writer *w, const ir_node *node) {
    declare_results(w, node);
    facts_of(w, node)->spelling = fresh_name(w, "done");
    line(w, "{");
    write_nested(w, node->regions[0]);
    line(w, "}");
    line(w, "%s:;", value_text(w, node));
}

static void write_for_heading(writer *w, const ir_node *node) {
    const ir_node *index = node->regions[0]->params.at[0];
    const char *name = name_value(w, index);
    if (node->imm) line(w, "#pragma unroll %" PRIu64, node->imm);
    line(w, "for (%s %s = %s; %s < %s; %s++) {", type_name(w, index->type), name, value_text(w, ir_arg(node, 0)), name,
         operand_text(w, ir_arg(node, 1)), name);
}

// The variables that a loop carries are its results too.
static void write_loop(writer *w, const ir_node *node) {
    ir_nodes carried = ir_list_from(node->regions[0]->params, node->op == IR_FOR);
    for (uint32_t i = 0; i < carried.count; i++) {
        define(w, carried.at[i], value_text(w, ir_arg(node, node->args.count - carried.count + i)));
        if (i < node->results.count) facts_of(w, node->results.at[i])->spelling = value_text(w, carried.at[i]);
    }
    if (node->op == IR_FOR) write_for_heading(w, node);
    if (node->op == IR_LOOP) line(w, "while (true) {");
    if (node->op == IR_CYCLE) line(w, "%s: {", facts_of(w, node)->spelling = fresh_name(w, "again"));
    write_nested(w, node->regions[0]);
    line(w, "}");
}

static void write_region(writer *w, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (node->op == IR_IF)
            write_if(w, node);
        else if (node->op == IR_BLOCK)
            write_block(w, node);
        else if (ir_has_trait(node, IR_OP_STRUCTURED))
            write_loop(w, node);
        else if (ir_has_trait(node, IR_OP_ENDS))
            write_terminator(w, node);
        else
            write_operation(w, node);
    }
}

// Sets of scalar types, a bit for each.
typedef struct {
    unsigned computed, accessed, atomic;
    unsigned changing; // those that plain loads and stores use on arguments that may change
} types_used;

static void note_access(writer *w, const ir_node *access, types_used *types) {
    value_facts *buffer = facts_of(w, ir_arg(access, 0));
    ir_type type = ir_scalar(access->op == IR_STORE ? ir_arg(access, 2)->type : access->type);
    bool changes = access->op != IR_LOAD || !(access->flags & IR_READ_ONLY);
    buffer->may_change |= changes;
    bool is_plain = access->op == IR_LOAD || access->op == IR_STORE;
    types->accessed |= 1U << type;
    if (!is_plain) types->atomic |= 1U << type;
    if (is_plain && changes && ir_arg(access, 0)->op == IR_PARAM) types->changing |= 1U << type;
    buffer->is_mixed |= buffer->element && buffer->element != type;
    if (!buffer->element) buffer->element = type;
}

static types_used find_types(writer *w, const portable_kernel *kernel) {
    types_used types = {0};
    ir_nodes all = ir_all_nodes(w->memory, kernel->body);
    ir_each_node (node, all) {
        ir_each_node (value, node->args) {
            facts_of(w, value)->uses++;
            facts_of(w, value)->user = node;
            types.computed |= 1U << ir_scalar(value->type);
        }
        if (node->op != IR_BARRIER && ir_has_trait(node, IR_OP_READS | IR_OP_WRITES)) note_access(w, node, &types);
    }
    // C assumes that pointers of different types never overlap; two Java arrays over one memory segment do.
    bool types_differ = (types.changing & (types.changing - 1)) != 0;
    ir_each_node (argument, kernel->arguments) {
        value_facts *facts = facts_of(w, argument);
        facts->is_mixed |= types_differ && facts->may_change && facts->element;
    }
    return types;
}

// LLVM may carry such a test round the loop in its operand's place.
static bool tests_carried(const ir_node *condition) {
    ir_each_node (operand, condition->args)
        if (operand->op == IR_RESULT || (operand->op == IR_ARG && !loop_below(operand) && operand->region->owner &&
                                         is_loop(operand->region->owner)))
            return true;
    return false;
}

// Makes volatile the conditions that live across a barrier (see portable.h). A loop counts as one, since PoCL adds
// barriers of its own to the loops of a kernel that has any.
static void pin_conditions(writer *w, const portable_kernel *kernel) {
    uint32_t stretch = 0;
    ir_nodes all = ir_all_nodes(w->memory, kernel->body);
    ir_each_node (node, all) {
        ir_each_node (value, node->args)
            if (value->type == IR_BOOL && value->region)
                facts_of(w, value)->is_volatile |= facts_of(w, value)->stretch != stretch || tests_carried(value);
        facts_of(w, node)->stretch = stretch;
        ir_each_node (result, node->results) facts_of(w, result)->stretch = stretch;
        stretch += node->op == IR_BARRIER || node->op == IR_FOR || node->op == IR_LOOP || node->op == IR_CYCLE;
    }
    // PoCL must be able to see that all work-items agree on a condition that leads to a barrier.
    ir_each_node (node, all) {
        if ((node->op != IR_IF && node->op != IR_LOOP) || !ir_contains(node, IR_BARRIER)) continue;
        facts_of(w, ir_arg(node->op == IR_IF ? node : ir_terminator(node->regions[0]), 0))->is_volatile = false;
    }
}

static bool has_mixed(writer *w, ir_nodes buffers) {
    ir_each_node (buffer, buffers)
        if (facts_of(w, buffer)->is_mixed) return true;
    return false;
}

// NVIDIA's mem_fence orders accesses only within a work-group.
static void define_fence(writer *w, const portable_kernel *kernel) {
    ir_nodes all = ir_all_nodes(w->memory, kernel->body);
    ir_each_node (node, all) {
        if (node->op != IR_BARRIER || node->imm != PORTABLE_FENCE) continue;
        line(w, "#ifdef __NV_CL_C_VERSION");
        line(w, "#define DEVICE_FENCE() asm volatile(\"membar.gl;\" ::: \"memory\")");
        line(w, "#else");
        line(w, "#define DEVICE_FENCE() mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)");
        line(w, "#endif");
        return;
    }
}

static void write_preamble(writer *w, const portable_kernel *kernel, types_used types) {
    line(w, "#pragma OPENCL FP_CONTRACT OFF");
    if ((types.computed | types.accessed) & 1U << IR_F64) line(w, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
    if (types.atomic & 1U << IR_I64) {
        line(w, "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
        line(w, "#ifdef cl_khr_int64_extended_atomics");
        line(w, "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable");
        line(w, "#endif");
    }
    define_fence(w, kernel);
    if (!has_mixed(w, kernel->arguments) && !has_mixed(w, kernel->allocations)) return;
    for (ir_type type = IR_I8; type <= (ir_type)IR_F64; type++)
        if (types.accessed & 1U << type)
            line(w, "typedef %s __attribute__((may_alias)) any_%s;", type_name(w, type), type_name(w, type));
}

static const char *buffer_element(writer *w, const ir_node *buffer) {
    ir_type element = facts_of(w, buffer)->element;
    return element ? element_name(w, buffer, element) : "char";
}

static const char *pointer_type(writer *w, const ir_node *argument) {
    return arena_format(w->memory, "__global %s%s *", facts_of(w, argument)->may_change ? "" : "const ",
                        buffer_element(w, argument));
}

// Writes the parameters, and returns the statements that apply the buffers' offsets.
static const char *write_parameters(writer *w, const portable_kernel *kernel) {
    text offsets = {.memory = w->memory};
    const char *comma = "";
    ir_each_node (argument, kernel->arguments) {
        const char *name = name_value(w, argument);
        if (argument->type == IR_PTR) {
            const char *offset =
                fresh_name(w, strchr(name, '_') ? "offset" : arena_format(w->memory, "%sOffset", name));
            const char *type = pointer_type(w, argument);
            const value_facts *facts = facts_of(w, argument);
            bool is_alone = !facts->may_change && facts->element;
            text_add(&w->out, "%s\n    %s%s%s, ulong %s", comma, type, is_alone ? "restrict " : "", name, offset);
            text_add(&offsets, "    %s = (%s)((__global %schar *)%s + %s);\n", name, type,
                     facts->may_change ? "" : "const ", name, offset);
        } else {
            text_add(&w->out, "%s\n    %s %s", comma, type_name(w, argument->type == IR_BOOL ? IR_I8 : argument->type),
                     name);
        }
        comma = ",";
    }
    if (kernel->lock) text_add(&w->out, "%s\n    __global int *%s", comma, name_value(w, kernel->lock));
    return text_string(&offsets);
}

static void write_attributes(writer *w, const portable_kernel *kernel, bool for_fpga) {
    const uint32_t *size = kernel->group_size;
    line(w, "\n__attribute__((reqd_work_group_size(%u, %u, %u)))", size[0], size[1], size[2]);
    if (!for_fpga) return;
    // The synthesiser widens the pipeline to as many work-items, which must divide the group.
    enum { FPGA_LANES = 4 };
    if (size[0] % FPGA_LANES == 0) line(w, "__attribute__((num_simd_work_items(%d)))", FPGA_LANES);
}

static void write_allocation(writer *w, const ir_node *allocation) {
    ir_type element = facts_of(w, allocation)->element;
    uint64_t size = element ? ir_scalar_bytes(element) : 1, count = (allocation->imm + size - 1) / size;
    line(w, "%s %s %s[%" PRIu64 "] __attribute__((aligned(%d)));", space_name(allocation),
         buffer_element(w, allocation), name_value(w, allocation), count ? count : 1, PORTABLE_ALIGNMENT);
}

const char *opencl_c_write(arena *memory, const portable_kernel *kernel, bool for_fpga) {
    writer *w = &(writer){.memory = memory, .out = {.memory = memory}};
    write_preamble(w, kernel, find_types(w, kernel));
    if (kernel->pins_conditions) pin_conditions(w, kernel);
    write_attributes(w, kernel, for_fpga);
    text_add(&w->out, "__kernel void %s(", kernel->name);
    const char *offsets = write_parameters(w, kernel);
    text_add(&w->out, ")\n{\n%s", offsets);
    w->depth = 1;
    ir_each_node (allocation, kernel->allocations) write_allocation(w, allocation);
    for (uint32_t i = 0; i < kernel->ids.count; i++)
        if (facts_of(w, kernel->ids.at[i])->uses)
            define(w, kernel->ids.at[i], arena_format(memory, "get_%s_id(%u)", i < 3 ? "group" : "local", i % 3));
    write_region(w, kernel->body);
    text_add(&w->out, "}\n");
    return text_string(&w->out);
}
