// Instances: their fields, classes and identity, and boxes.
#include "frontend/inputs.h"
#include "frontend/intrinsics.h"
#include "frontend/survey/survey.h"

static const struct {
    char letter;
    const char *class_name, *unboxer;
} BOXES[] = {
    {'I', "java/lang/Integer", "intValue"},    {'J', "java/lang/Long", "longValue"},
    {'F', "java/lang/Float", "floatValue"},    {'D', "java/lang/Double", "doubleValue"},
    {'S', "java/lang/Short", "shortValue"},    {'B', "java/lang/Byte", "byteValue"},
    {'C', "java/lang/Character", "charValue"}, {'Z', "java/lang/Boolean", "booleanValue"},
};

static uint32_t field_count(evaluator *e, java_class *type) {
    uint32_t count = 0;
    for (; type; type = super_of(e, type)) count += file_of(e, type)->instance_field_count;
    return count;
}

static uint32_t position_of(evaluator *e, const java_field *field) {
    return field_count(e, super_of(e, field->owner)) + field->position;
}

// The variant of a box that was made with `new`, and so is none of those that the JVM shares.
static const char UNCACHED[] = "new";

value new_instance(evaluator *e, java_class *type) {
    if (is_text_class(type->name)) return new_text(e, type);
    if (!strcmp(type->name, STORAGE_CLASS)) return reference_to(e, object_create(e, OBJECT_MEMORY, type));
    initialise_class(e, type);
    uint32_t count = field_count(e, type), below = count;
    if (must_be_in_memory(e)) return memory_create(e, type, count, 'J');
    value *fields = arena_new(e->memory, value, count + 1);
    if (is_foreign_memory(type)) {
        bool has_receiver = !(e->frame->method->access & ACCESS_STATIC) && e->frame->slots.at[0].node;
        fields[count++] = has_receiver ? e->frame->slots.at[0] : reference_to(e, e->null);
    }
    for (java_class *at = type; below; at = super_of(e, at)) {
        const class_file *file = file_of(e, at);
        below -= file->instance_field_count;
        vec_each (field, &file->fields)
            if (!(field->access & ACCESS_STATIC))
                fields[below + field->position] = default_value(e, *field->descriptor);
    }
    const void *variant = boxed_letter(type) ? UNCACHED : NULL;
    return virtual_create(e, &(object){OBJECT_PLAIN, .type = type, .variant = variant, .length = count}, fields);
}

void refuse_storage(evaluator *e) {
    refuse(e, "Use its get and set methods in a loop", "converts, slices or copies a native array as a whole");
}

address field_address(evaluator *e, object *holder, java_field *field) {
    char letter = *field->descriptor;
    if (letter == 'L' || letter == '[')
        refuse_escape(e, arena_format(e->memory, "stores an object in the field `%s`, which outlives it", field->name));
    if (is_in_table(holder)) return gathered_address(e, reference_to(e, holder), field);
    if (holder->host) return (address){host_field_cell(e, holder, host_field_use(e, holder, field)), ir_i32(&e->b, 0)};
    if (!strcmp(field->owner->name, STORAGE_CLASS)) refuse_storage(e);
    if (holder->kind != OBJECT_MEMORY) move_to_memory(e, holder);
    if (position_of(e, field) >= holder->length) refuse_bytecode(e, "an object lacks a field");
    return (address){holder->memory, ir_i32(&e->b, 8 * position_of(e, field) / ir_scalar_bytes(stored_type(letter)))};
}

static value field_of(evaluator *e, object *holder, const void *data) {
    java_field *field = (java_field *)data;
    if (holder->host) pool_if_linked(e, holder, field);
    if (is_in_table(holder)) return gathered_field(e, reference_to(e, holder), field);
    if (holder->host) {
        field_use *use = host_field_use(e, holder, field);
        if (field->access & ACCESS_VOLATILE) note_volatile_read(e, use);
        return host_field_value(e, holder, field);
    }
    if (holder->kind == OBJECT_PLAIN) return virtual_get(e, reference_to(e, holder), position_of(e, field));
    if (holder->kind != OBJECT_MEMORY) refuse_string(e);
    address at = field_address(e, holder, field);
    char letter = *field->descriptor;
    return primitive(from_stored(e, letter, ir_load(&e->b, stored_type(letter), at.pointer, at.index, NULL, 0)));
}

value get_field(evaluator *e, value holder, java_field *field) {
    ir_node *id = context_field(e, field);
    if (id) return box(e, 'I', id);
    return share_table(e, holder) ? gathered_field(e, holder, field) : pick(e, holder, field_of, field);
}

typedef struct {
    java_field *field;
    value item;
} field_write;

static uintptr_t by_storage(evaluator *e, object *o, const void *data) {
    (void)e, (void)data;
    if (o->kind == OBJECT_ELEMENT) return (uintptr_t)o->variant;
    return is_virtual(o) ? 0 : o->id;
}

static value write_field(evaluator *e, value holder, const void *data) {
    const field_write *write = data;
    object *first = holder.candidates.at[0];
    if (is_virtual(first) && !is_in_table(first)) {
        for (uint32_t i = 0; e->survey && i < holder.candidates.count; i++)
            survey_note_write(e, holder.candidates.at[i]);
        virtual_set(e, holder, position_of(e, write->field), write->item);
        return (value){0};
    }
    bool is_column = is_in_table(first) && !strchr("L[", *write->field->descriptor);
    address at = is_column ? gathered_address(e, holder, write->field) : field_address(e, first, write->field);
    ir_store(&e->b, at.pointer, at.index, to_stored(e, *write->field->descriptor, write->item.node), NULL, 0);
    return (value){0};
}

void set_field(evaluator *e, value holder, java_field *field, value item) {
    dispatch(e, holder, (dispatcher){by_storage, write_field, &(field_write){field, item}});
}

objects instances_among(evaluator *e, value x, const java_class *type) {
    objects instances = {0};
    if (ignores_class(e, type)) return instances;
    vec_each (o, &x.candidates)
        if (*o != e->null && has_type(e, *o, type)) vec_push(e->memory, &instances, *o);
    return instances;
}

value checked_cast(evaluator *e, value x, const java_class *type) {
    if (is_opaque(x)) return opaque_cast(e, x, type);
    objects passing = {0};
    vec_each (o, &x.candidates) {
        if (*o == e->null || has_type(e, *o, type)) {
            vec_push(e->memory, &passing, *o);
            continue;
        }
        const char *text = arena_format(e->memory, "java.lang.ClassCastException: class %s cannot be cast to class %s",
                                        (*o)->type->binary_name, type->binary_name);
        bool is_last_chance = !passing.count && o == &vec_last(&x.candidates);
        check_that(e, is_last_chance ? ir_bool(&e->b, false) : ir_not(&e->b, is_object(e, x, *o)), text, NULL, NULL);
    }
    return narrowed(e, x, passing);
}

char boxed_letter(const java_class *type) {
    if (!type || !is_in_package(type->name, "java/lang/")) return 0;
    for (size_t i = 0; i < COUNT_OF(BOXES); i++)
        if (!strcmp(type->name, BOXES[i].class_name)) return BOXES[i].letter;
    return 0;
}

static size_t box_row(char letter) {
    size_t row = 0;
    while (row + 1 < COUNT_OF(BOXES) && BOXES[row].letter != letter) row++;
    return row;
}

value box(evaluator *e, char letter, ir_node *x) {
    java_class *type = find_class(e, NULL, BOXES[box_row(letter)].class_name);
    if (letter == 'Z') return call(e, OP_INVOKESTATIC, type, "valueOf", "(Z)Ljava/lang/Boolean;", VALUES(primitive(x)));
    return virtual_create(e, &(object){OBJECT_PLAIN, .type = type, .length = 1}, &(value){.node = x});
}

static ir_node *boxed_value(evaluator *e, object *o) {
    return field_of(e, o, find_field(e, o->type, "value", NULL)).node;
}

// Whether two distinct objects of the evaluator are the same object on the JVM, as cached boxes and gathered rows can
// be.
static ir_node *are_one_object(evaluator *e, object *x, object *y) {
    ir_builder *b = &e->b;
    if (x == y || x->type != y->type) return ir_bool(b, false);
    if (x->kind == OBJECT_ROW || y->kind == OBJECT_ROW) {
        if (x->kind == OBJECT_PLAIN || y->kind == OBJECT_PLAIN) return ir_bool(b, false);
        gather_rows(e, x->kind == OBJECT_ROW ? x : y);
    }
    bool has_element = x->kind == OBJECT_ELEMENT || y->kind == OBJECT_ELEMENT;
    if (has_element && (x->host || x->kind == OBJECT_ELEMENT) && (y->host || y->kind == OBJECT_ELEMENT))
        return are_one_gathered(e, x, y);
    if (x->type && is_text_class(x->type->name) && !(x->host && y->host) && x->kind + y->kind != 2 * OBJECT_STRING)
        refuse_string(e);
    char letter = boxed_letter(x->type);
    if (!letter || !strchr("IJSBC", letter) || (x->host && y->host) || x->variant == UNCACHED || y->variant == UNCACHED)
        return ir_bool(b, false);
    ir_node *number = boxed_value(e, x);
    ir_node *is_cached = ir_with_int(b, IR_ULT, ir_with_int(b, IR_ADD, number, 128), 256);
    return ir_binary(b, IR_AND, is_cached, ir_binary(b, IR_EQ, number, boxed_value(e, y)));
}

ir_node *are_identical(evaluator *e, value x, value y) {
    if (is_opaque(x) || is_opaque(y)) return unknown_test(e);
    ir_builder *b = &e->b;
    ir_node *is_same = ir_bool(b, false);
    vec_each (p, &x.candidates) {
        if (objects_have(y.candidates, *p)) is_same = ir_binary(b, IR_OR, is_same, ir_binary(b, IR_EQ, x.node, y.node));
        vec_each (q, &y.candidates) {
            if ((*p)->host && (*q)->host) (*p)->host->is_compared = true;
            ir_node *are_one = are_one_object(e, *p, *q);
            if (ir_is_int(are_one, 0)) continue;
            are_one = ir_binary(b, IR_AND, are_one, is_object(e, x, *p));
            is_same = ir_binary(b, IR_OR, is_same, ir_binary(b, IR_AND, are_one, is_object(e, y, *q)));
        }
    }
    return is_same;
}

value adapt(evaluator *e, value x, char from, char to) {
    if (to == 'V') return (value){0};
    if (to == 'L') return from == 'L' ? x : box(e, from, x.node);
    if (from == 'L') {
        x = non_null(e, x);
        from = (char)(boxed_letter(x.candidates.at[0]->type) == 'C' ? 'C' : to);
        java_class *type =
            find_class(e, NULL, from == 'C' || from == 'Z' ? BOXES[box_row(from)].class_name : "java/lang/Number");
        x = call(e, OP_INVOKEVIRTUAL, type, BOXES[box_row(from)].unboxer, (char[]){'(', ')', from, 0},
                 VALUES(checked_cast(e, x, type)));
    }
    return primitive(ir_cast(&e->b, IR_CONVERT, type_of_letter(to), x.node));
}
