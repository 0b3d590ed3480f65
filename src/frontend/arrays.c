// Elements of arrays of every kind: the host's, rows, the kernel's own in memory, and virtual ones.
#include "frontend/inputs.h"
#include "frontend/survey/survey.h"

typedef struct {
    element_access access;
    char letter; // 0 for the array's own
    ir_node *index;
    value item;
    ir_op update; // for update_element; otherwise 0
    ir_node *expected;
} element_request;

char element_letter(const java_class *array_type) {
    return (char)(array_type->name[1] == '[' ? 'L' : array_type->name[1]);
}

java_class *array_class(evaluator *e, char element) {
    return find_class(e, NULL, (char[]){'[', element, 0});
}

java_class *element_class(evaluator *e, java_class *array_type) {
    return described_class(e, array_type, array_type->name + 1);
}

static value length_of(evaluator *e, object *array, const void *letter) {
    if (array->kind == OBJECT_ROW) return heap_fields(e, e->heap, array)[1];
    if (array->kind == OBJECT_ELEMENT) return primitive(gathered_length(e, array));
    char element = *(const char *)letter;
    if (array->host) return primitive(host_count(e, array, element));
    if (array->count) return primitive(array->count);
    if (!element) return primitive(ir_i32(&e->b, array->length));
    uint64_t count = (uint64_t)array->length * array->element_bytes / ir_scalar_bytes(stored_type(element));
    return primitive(ir_i32(&e->b, count > INT32_MAX ? INT32_MAX : (int64_t)count));
}

ir_node *array_length(evaluator *e, value array) {
    return pick(e, array, length_of, "").node;
}

static void require_index(evaluator *e, ir_node *index, ir_node *length, bool is_heap_array) {
    check_that(e, ir_binary(&e->b, IR_ULT, index, length),
               is_heap_array ? "java.lang.ArrayIndexOutOfBoundsException: Index {a} out of bounds for length {b}"
                             : "java.lang.IndexOutOfBoundsException: Index {a} out of bounds for length {b}",
               index, length);
}

static value pointer_of(evaluator *e, object *array, const void *access) {
    if (array->kind == OBJECT_MEMORY) return primitive(array->memory);
    input *buffer = is_in_table(array) ? gathered_elements(e, array)
                    : array->host      ? host_buffer(e, array)
                                       : row_buffer(array);
    return primitive(buffer_pointer(e, buffer, *(const element_access *)access));
}

static value start_of(evaluator *e, object *array, const void *data) {
    (void)data;
    if (is_in_table(array)) return primitive(gathered_start(e, array));
    return array->kind == OBJECT_ROW ? heap_fields(e, e->heap, array)[0] : default_value(e, 'I');
}

static value access_memory(evaluator *e, value array, const element_request *request) {
    ir_builder *b = &e->b;
    char letter = (char)(request->letter ? request->letter : element_letter(array.candidates.at[0]->type));
    ir_node *pointer = pick(e, array, pointer_of, &request->access).node;
    ir_node *index = ir_binary(b, IR_ADD, pick(e, array, start_of, NULL).node, request->index);
    if (request->access == ELEMENT_LOAD)
        return primitive(from_stored(e, letter, ir_load(b, stored_type(letter), pointer, index, NULL, 0)));
    ir_node *stored = to_stored(e, letter, request->item.node);
    if (request->update) {
        // The algorithms' work-groups pass each other nothing but the atomics' own values.
        ir_node model = {.op = IR_ATOMIC, .type = stored->type, .flags = e->has_own_grid ? 0 : IR_ORDERED};
        model.args =
            request->expected ? IR_LIST(pointer, index, request->expected, stored) : IR_LIST(pointer, index, stored);
        if (request->expected)
            model.op = IR_COMPARE_SWAP;
        else
            model.imm = request->update;
        return primitive(ir_emit(b, &model));
    }
    if (request->access == ELEMENT_STORE)
        ir_store(b, pointer, index, stored, NULL, 0);
    else
        ir_emit(b, &(ir_node){
                       .op = IR_ATOMIC, .type = stored->type, .imm = IR_ADD, .args = IR_LIST(pointer, index, stored)});
    return (value){0};
}

// If the index is out of bounds, its guard has already failed, so any element will do.
static value select_element(evaluator *e, const value *elements, uint32_t count, ir_node *index, char letter) {
    if (index->op == IR_CONST && index->imm < count) return elements[index->imm];
    value chosen = count ? elements[0] : default_value(e, letter);
    for (uint32_t i = 1; i < count; i++) chosen = choose(e, ir_with_int(&e->b, IR_EQ, index, i), elements[i], chosen);
    return chosen;
}

static value virtual_element(evaluator *e, object *array, const void *index) {
    return select_element(e, heap_fields(e, e->heap, array), array->length, (ir_node *)index,
                          element_letter(array->type));
}

static void store_virtual(evaluator *e, value array, object *one, const element_request *request) {
    ir_builder *b = &e->b;
    char letter = element_letter(one->type);
    bool is_scattered = request->index->op != IR_CONST || request->access == ELEMENT_ADD;
    if (letter != 'L' && is_scattered && one->parallel_depth < e->parallel_depth) move_to_memory(e, one);
    if (e->survey) survey_note_write(e, one);
    value item = request->item;
    if (letter != 'L') item.node = from_stored(e, letter, to_stored(e, letter, item.node));
    ir_node *is_this = is_object(e, array, one);
    value *elements = virtual_edit(e, one);
    for (uint32_t i = 0; i < one->length; i++) {
        ir_node *is_hit = ir_binary(b, IR_AND, is_this, ir_with_int(b, IR_EQ, request->index, i));
        value updated =
            request->access == ELEMENT_ADD ? primitive(ir_binary(b, IR_ADD, elements[i].node, item.node)) : item;
        elements[i] = choose(e, is_hit, updated, elements[i]);
    }
}

static value host_element(evaluator *e, object *array, ir_node *index) {
    bool is_known = index->op == IR_CONST && index->imm < array->length;
    if (!is_known && array->length > MOST_CHOICES)
        refuse(e, "Keep the objects' data in arrays of primitives",
               "indexes an array of %u objects by a value that is only known as it runs; the limit is %d",
               array->length, MOST_CHOICES);
    if (is_known && !array->host->is_constant_table) return reference_to(e, host_elements(e, array)[index->imm]);
    value *elements = arena_new(e->memory, value, array->length);
    for (uint32_t i = 0; i < array->length; i++) {
        host_value read;
        if (!array->host->is_constant_table)
            elements[i] = reference_to(e, host_elements(e, array)[i]);
        else if (e->machine->read_element(e->machine, array->host->handle, 'I', i, &read, &e->problem))
            elements[i] = primitive(ir_bits(&e->b, IR_I32, read.bits));
    }
    return select_element(e, elements, array->length, index, element_letter(array->type));
}

// A work-group's array of half floats, or of vectors of them, holds their bits.
static value access_packed(evaluator *e, object *array, const element_request *request) {
    java_class *type = element_class(e, array->type);
    value element = request->access == ELEMENT_LOAD ? new_instance(e, type) : non_null(e, request->item);
    const class_file *file = file_of(e, type);
    ir_node *first = ir_with_int(&e->b, IR_MUL, request->index, file->instance_field_count);
    vec_each (field, &file->fields) {
        if (field->access & ACCESS_STATIC) continue;
        element_request part = {request->access, 'S', .index = ir_with_int(&e->b, IR_ADD, first, field->position)};
        if (request->access != ELEMENT_LOAD) part.item = get_field(e, element, field);
        value loaded = access_memory(e, reference_to(e, array), &part);
        if (loaded.node) set_field(e, element, field, loaded);
    }
    return request->access == ELEMENT_LOAD ? element : (value){0};
}

// The passes interleave private arrays element by element, so each must be accessed with one type. A half float in a
// private ByteArray is therefore read and written as two bytes.
static value access_two_bytes(evaluator *e, value array, const element_request *request) {
    ir_builder *b = &e->b;
    ir_node *first = ir_with_int(b, IR_MUL, request->index, 2), *bytes[2];
    for (int64_t i = 0; i < 2; i++) {
        element_request part = {request->access, 'B', .index = ir_with_int(b, IR_ADD, first, i)};
        if (request->access != ELEMENT_LOAD) part.item = primitive(ir_with_int(b, IR_SHR, request->item.node, 8 * i));
        bytes[i] = access_memory(e, array, &part).node;
    }
    if (request->access != ELEMENT_LOAD) return (value){0};
    return primitive(ir_binary(b, IR_OR, ir_with_int(b, IR_AND, bytes[0], 0xFF), ir_with_int(b, IR_SHL, bytes[1], 8)));
}

static bool is_in_memory(const object *array) {
    if (array->type->name[0] != '[') return true; // a Storage
    return array->kind != OBJECT_PLAIN && element_letter(array->type) != 'L' &&
           !(array->host && array->host->is_constant_table);
}

// Pointers into one kind of memory may be selected among; anything else takes a branch.
static uintptr_t kind_of_array(evaluator *e, object *array, const void *data) {
    (void)e, (void)data;
    if (array->kind == OBJECT_PLAIN) return IR_CONST;
    if (!is_in_memory(array)) return IR_OP_COUNT + array->id;
    return array->kind == OBJECT_MEMORY && array->memory->op != IR_SCRATCH ? array->memory->op : IR_PARAM;
}

static value access_alike(evaluator *e, value array, const void *data) {
    const element_request *request = data;
    object *first = array.candidates.at[0];
    bool is_private = first->kind == OBJECT_MEMORY && first->memory->op == IR_PRIVATE;
    if (is_private && request->letter == 'S' && first->element_bytes == 1) return access_two_bytes(e, array, request);
    if (is_in_memory(first)) return access_memory(e, array, request);
    if (first->kind == OBJECT_MEMORY) return access_packed(e, first, request);
    if (first->kind == OBJECT_PLAIN) {
        if (request->update) move_to_memory(e, first);
        if (request->access == ELEMENT_LOAD) return pick(e, array, virtual_element, request->index);
        vec_each (one, &array.candidates) store_virtual(e, array, *one, request);
        return (value){0};
    }
    if (request->access != ELEMENT_LOAD) refuse_escape(e, "stores an object in an array that outlives it");
    object *picked = picked_element(e, first, request->index);
    if (picked) return reference_to(e, picked);
    if (is_in_table(first) || is_gathered(e, first)) return gathered_element(e, first, request->index);
    return has_packed_rows(first) ? load_row(e, first, request->index) : host_element(e, first, request->index);
}

static void require_storable(evaluator *e, value array, value item) {
    vec_each (one, &array.candidates) {
        const java_class *type = element_class(e, (*one)->type);
        vec_each (o, &item.candidates) {
            if (*o == e->null || has_type(e, *o, type)) continue;
            ir_node *is_this = is_object(e, array, *one);
            check_that(e, ir_not(&e->b, ir_binary(&e->b, IR_AND, is_this, is_object(e, item, *o))),
                       arena_format(e->memory, "java.lang.ArrayStoreException: %s", (*o)->type->binary_name), NULL,
                       NULL);
        }
    }
}

value access_element(evaluator *e, element_access access, value array, ir_node *index, value item) {
    array = non_null(e, array);
    vec_each (one, &array.candidates)
        if ((*one)->type->name[0] != '[' ||
            (item.node && (element_letter((*one)->type) == 'L') != (item.candidates.count > 0)))
            refuse_bytecode(e, "an object is used as an array of another type");
    require_index(e, index, array_length(e, array), true);
    if (item.candidates.count) require_storable(e, array, item);
    return dispatch(e, array,
                    (dispatcher){kind_of_array, access_alike, &(element_request){access, 0, index, .item = item}});
}

value update_element(evaluator *e, ir_op op, value array, ir_node *index, ir_node *expected, value item) {
    array = non_null(e, array);
    require_index(e, index, array_length(e, array), true);
    element_request request = {ELEMENT_ADD, 0, index, item, op, expected};
    return dispatch(e, array, (dispatcher){kind_of_array, access_alike, &request});
}

value access_storage(evaluator *e, element_access access, value storage, char letter, ir_node *index, value item) {
    require_index(e, index, pick(e, storage, length_of, &letter).node, false);
    return dispatch(e, storage,
                    (dispatcher){kind_of_array, access_alike, &(element_request){access, letter, index, .item = item}});
}
