// A kernel's function and its control flow. What regions take and give lives in variables, which every driver's
// compiler turns back into registers; so there is no phi to place.
#include "codegen/spirv/module.h"

enum { OPENCL_C_1_2 = 102000 };

static void write_region(module *m, const ir_region *region, spirv_id after);

static spirv_id new_label(module *m) {
    return ++m->last_id;
}

static void start_block(module *m, spirv_id label) {
    emit(m, SECTION_CODE, SpvOpLabel, WORDS(label));
}

static void branch(module *m, spirv_id label) {
    emit(m, SECTION_CODE, SpvOpBranch, WORDS(label));
}

static void add_name(module *m, spirv_id id, const char *name) {
    if (!name) return;
    words operands = {0};
    vec_push(m->memory, &operands, id);
    append_string(m, &operands, name);
    emit(m, SECTION_NAMES, SpvOpName, operands);
}

static void add_variables(module *m, ir_nodes values) {
    ir_each_node (value, values) {
        spirv_id type = pointer_type(m, SpvStorageClassFunction, type_id(m, value->type));
        set_value(m, value, emit_result(m, SECTION_VARIABLES, SpvOpVariable, type, WORDS(SpvStorageClassFunction)));
        add_name(m, m->last_id, value->text);
    }
}

static void store_variable(module *m, const ir_node *variable, spirv_id value) {
    emit(m, SECTION_CODE, SpvOpStore, WORDS(m->values.at[variable->id], value));
}

// Gives the last of `values` to `variables`, reading all before writing any. Returns what it read.
static words assign(module *m, ir_nodes variables, ir_nodes values) {
    words ids = values_of(m, values);
    for (uint32_t i = 0; i < variables.count; i++)
        store_variable(m, variables.at[i], ids.at[ids.count - variables.count + i]);
    return ids;
}

// A block's id stands for the label after it, and a loop's for the label at its start.
static void write_terminator(module *m, const ir_node *node, spirv_id after) {
    words ids = assign(m, portable_assigned(node), node->args);
    const ir_node *owner = node->region->owner;
    if (node->op != IR_YIELD)
        branch(m, value_of(m, node->target));
    else if (!owner)
        emit(m, SECTION_CODE, SpvOpReturn, NO_WORDS);
    else if (owner->op == IR_LOOP)
        emit(m, SECTION_CODE, SpvOpBranchConditional, WORDS(ids.at[0], m->values.at[owner->id], after));
    else
        branch(m, after);
}

static void write_if(module *m, const ir_node *node) {
    spirv_id condition = value_of(m, ir_arg(node, 0)), sides[2];
    for (int i = 0; i < 2; i++) sides[i] = new_label(m);
    spirv_id after = new_label(m);
    add_variables(m, node->results);
    emit(m, SECTION_CODE, SpvOpBranchConditional, WORDS(condition, sides[0], sides[1]));
    for (int i = 0; i < 2; i++) {
        start_block(m, sides[i]);
        write_region(m, node->regions[i], after);
    }
    start_block(m, after);
}

static void write_block(module *m, const ir_node *node) {
    spirv_id after = new_label(m);
    add_variables(m, node->results);
    set_value(m, node, after);
    write_region(m, node->regions[0], after);
    start_block(m, after);
}

static void write_counted_rounds(module *m, const ir_node *node, spirv_id after) {
    const ir_node *index = node->regions[0]->params.at[0];
    spirv_id body = new_label(m), step = new_label(m), current = value_of(m, index);
    spirv_id below = value_of(m, ir_arg(node, 1));
    spirv_id goes_on = compute(m, SpvOpSLessThan, IR_BOOL, WORDS(current, below));
    if (node->imm)
        emit(m, SECTION_CODE, SpvOpLoopMerge,
             WORDS(after, step, node->imm == 1 ? SpvLoopControlDontUnrollMask : SpvLoopControlUnrollMask));
    emit(m, SECTION_CODE, SpvOpBranchConditional, WORDS(goes_on, body, after));
    start_block(m, body);
    write_region(m, node->regions[0], step);
    start_block(m, step);
    spirv_id one = constant_id(m, index->type, 1);
    store_variable(m, index, compute(m, SpvOpIAdd, index->type, WORDS(current, one)));
    branch(m, value_of(m, node));
}

// The variables that a loop carries are its results too.
static void write_loop(module *m, const ir_node *node) {
    ir_nodes params = node->regions[0]->params, carried = ir_list_from(params, node->op == IR_FOR);
    add_variables(m, params);
    words starts = assign(m, carried, node->args);
    if (node->op == IR_FOR) store_variable(m, params.at[0], starts.at[0]);
    for (uint32_t i = 0; i < node->results.count; i++)
        set_value(m, node->results.at[i], m->values.at[carried.at[i]->id]);
    spirv_id head = new_label(m), after = new_label(m);
    set_value(m, node, head);
    branch(m, head);
    start_block(m, head);
    if (node->op == IR_FOR)
        write_counted_rounds(m, node, after);
    else
        write_region(m, node->regions[0], after);
    start_block(m, after);
}

static void write_region(module *m, const ir_region *region, spirv_id after) {
    ir_each_node (node, region->nodes) {
        switch (node->op) {
        case IR_IF: write_if(m, node); break;
        case IR_BLOCK: write_block(m, node); break;
        case IR_LOOP:
        case IR_FOR:
        case IR_CYCLE: write_loop(m, node); break;
        case IR_YIELD:
        case IR_BREAK:
        case IR_CONTINUE: write_terminator(m, node, after); break;
        default: write_operation(m, node);
        }
    }
}

static spirv_id add_parameter(module *m, words *types, spirv_id type, const char *name) {
    vec_push(m->memory, types, type);
    spirv_id parameter = emit_result(m, SECTION_SIGNATURE, SpvOpFunctionParameter, type, NO_WORDS);
    add_name(m, parameter, name);
    return parameter;
}

static spirv_id buffer_type(module *m) {
    return pointer_type(m, SpvStorageClassCrossWorkgroup, type_id(m, IR_I8));
}

static spirv_id write_argument(module *m, words *types, const ir_node *argument) {
    if (argument->type == IR_PTR) {
        spirv_id buffer = add_parameter(m, types, buffer_type(m), argument->text);
        spirv_id offset = add_parameter(m, types, type_id(m, IR_I64), NULL);
        return emit_result(m, SECTION_CODE, SpvOpInBoundsPtrAccessChain, buffer_type(m), WORDS(buffer, offset));
    }
    if (argument->type != IR_BOOL) return add_parameter(m, types, type_id(m, argument->type), argument->text);
    spirv_id byte = add_parameter(m, types, type_id(m, IR_I8), argument->text), zero = constant_id(m, IR_I8, 0);
    return compute(m, SpvOpINotEqual, IR_BOOL, WORDS(byte, zero));
}

// Returns the function.
static spirv_id write_signature(module *m, const portable_kernel *kernel) {
    spirv_id nothing = type_id(m, IR_VOID);
    spirv_id function = emit_result(m, SECTION_SIGNATURE, SpvOpFunction, nothing, WORDS(SpvFunctionControlMaskNone, 0));
    uint32_t type_place = m->sections[SECTION_SIGNATURE].count - 1;
    words types = {0};
    vec_push(m->memory, &types, nothing);
    ir_each_node (argument, kernel->arguments) set_value(m, argument, write_argument(m, &types, argument));
    if (kernel->lock) set_value(m, kernel->lock, add_parameter(m, &types, buffer_type(m), kernel->lock->text));
    m->sections[SECTION_SIGNATURE].at[type_place] = declare(m, SpvOpTypeFunction, 0, types);
    emit_result(m, SECTION_SIGNATURE, SpvOpLabel, 0, NO_WORDS);
    return function;
}

// Reads three ids from a built-in variable, and returns that.
static spirv_id write_ids(module *m, SpvBuiltIn built_in, ir_node *const *ids) {
    ir_type type = ir_vector(IR_I64, 3);
    spirv_id variable =
        emit_result(m, SECTION_DECLARATIONS, SpvOpVariable, pointer_type(m, SpvStorageClassInput, type_id(m, type)),
                    WORDS(SpvStorageClassInput));
    emit(m, SECTION_DECORATIONS, SpvOpDecorate, WORDS(variable, SpvDecorationBuiltIn, built_in));
    emit(m, SECTION_DECORATIONS, SpvOpDecorate, WORDS(variable, SpvDecorationConstant));
    spirv_id all = compute(m, SpvOpLoad, type, WORDS(variable));
    for (uint32_t i = 0; i < 3; i++) {
        spirv_id wide = compute(m, SpvOpCompositeExtract, IR_I64, WORDS(all, i));
        set_value(m, ids[i], compute(m, SpvOpUConvert, IR_I32, WORDS(wide)));
    }
    return variable;
}

static void write_entry_point(module *m, const portable_kernel *kernel, spirv_id function, words interface) {
    const uint32_t *size = kernel->group_size;
    words entry = {0};
    append_words(m, &entry, WORDS(SpvExecutionModelKernel, function));
    append_string(m, &entry, kernel->name);
    append_words(m, &entry, interface);
    emit(m, SECTION_HEADING, SpvOpMemoryModel, WORDS(SpvAddressingModelPhysical64, SpvMemoryModelOpenCL));
    emit(m, SECTION_HEADING, SpvOpEntryPoint, entry);
    emit(m, SECTION_HEADING, SpvOpExecutionMode, WORDS(function, SpvExecutionModeLocalSize, size[0], size[1], size[2]));
    emit(m, SECTION_HEADING, SpvOpExecutionMode, WORDS(function, SpvExecutionModeContractionOff));
    emit(m, SECTION_HEADING, SpvOpSource, WORDS(SpvSourceLanguageOpenCL_C, OPENCL_C_1_2));
}

spirv_module spirv_write(arena *memory, const portable_kernel *kernel, uint32_t version) {
    module *m = &(module){.memory = memory};
    words library = {0}, interface = {0}, all = {0};
    require(m, SpvCapabilityAddresses);
    require(m, SpvCapabilityKernel);
    append_string(m, &library, "OpenCL.std");
    m->library = emit_result(m, SECTION_HEADING, SpvOpExtInstImport, 0, library);

    spirv_id function = write_signature(m, kernel);
    vec_push(memory, &interface, write_ids(m, SpvBuiltInWorkgroupId, kernel->ids.at));
    vec_push(memory, &interface, write_ids(m, SpvBuiltInLocalInvocationId, kernel->ids.at + 3));
    ir_each_node (allocation, kernel->allocations) {
        SpvStorageClass storage = allocation->op == IR_SHARED ? SpvStorageClassWorkgroup : SpvStorageClassFunction;
        set_value(m, allocation, byte_array(m, storage, allocation->imm, NULL));
    }
    write_region(m, kernel->body, 0);
    emit(m, SECTION_CODE, SpvOpFunctionEnd, NO_WORDS);
    if (version >= SPIRV_VERSION(1, 4)) append_words(m, &interface, m->globals);
    write_entry_point(m, kernel, function, interface);

    append_words(m, &all, WORDS(SpvMagicNumber, version, 0, m->last_id + 1, 0));
    for (section each = 0; each < SECTION_COUNT; each++) append_words(m, &all, m->sections[each]);
    return (spirv_module){all.at, all.count};
}
