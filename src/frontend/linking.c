// Resolves classes, fields and methods as the JVM does.
#include "frontend/inputs.h"

java_class *find_class(evaluator *e, java_class *from, const char *name) {
    java_class *type = class_from_name(e->classes, from, name, &e->problem);
    if (!type) fail_with_problem(e, name);
    return type;
}

java_class *described_class(evaluator *e, java_class *from, const char *descriptor) {
    const char *end = descriptor;
    descriptor_next(&end);
    int marks = *descriptor == 'L';
    return find_class(e, from,
                      arena_format(e->memory, "%.*s", (int)(end - descriptor) - 2 * marks, descriptor + marks));
}

const class_file *file_of(evaluator *e, java_class *type) {
    if (!type) refuse_bytecode(e, "null is used as an object");
    if (type->name[0] == '[') type = find_class(e, NULL, "java/lang/Object");
    vec_each (seen, &e->facts->versions)
        if (seen->type == type) return seen->file;
    class_version version = {type, class_contents(e->classes, type, &e->problem)};
    if (!version.file) fail_with_problem(e, type->binary_name);
    vec_push(e->memory, &e->facts->versions, version);
    if (!type->is_trusted && !type->is_lambda) vec_push(e->memory, &e->facts->watched, version);
    return version.file;
}

void initialise_class(evaluator *e, java_class *type) {
    if (type->is_initialised || type->is_trusted || !e->machine->initialise) return;
    if (!e->machine->initialise(e->machine, type->handle, &e->problem)) fail_with_problem(e, type->binary_name);
    type->is_initialised = true;
}

bool is_subclass(evaluator *e, const java_class *type, const java_class *of) {
    return type == of || e->machine->is_assignable(e->machine, type->handle, of->handle);
}

// The JVM must agree, so that a stale class file cannot lead in a circle.
static java_class *find_ancestor(evaluator *e, java_class *type, const char *name) {
    java_class *ancestor = find_class(e, type, name);
    if (ancestor == type || !is_subclass(e, type, ancestor)) refuse_bytecode(e, "a class has the wrong ancestors");
    return ancestor;
}

java_class *super_of(evaluator *e, java_class *type) {
    const char *name = file_of(e, type)->super_name;
    return name ? find_ancestor(e, type, name) : NULL;
}

bool has_type(evaluator *e, const object *o, const java_class *type) {
    return is_subclass(e, o->type, type) || (o->kind == OBJECT_LAMBDA && lambda_is_marked(e, o, type));
}

bool is_instance(evaluator *e, const object *o, const char *class_name) {
    return o->type && is_subclass(e, o->type, find_class(e, NULL, class_name));
}

bool is_in_package(const char *class_name, const char *prefix) {
    return !strncmp(class_name, prefix, strlen(prefix));
}

const char *method_title(evaluator *e, const java_method *method) {
    return arena_format(e->memory, "%s.%s", method->owner->binary_name, method->name);
}

static java_field *search_field(evaluator *e, java_class *type, const char *name, const char *descriptor) {
    const class_file *file = file_of(e, type);
    vec_each (field, &file->fields)
        if (!strcmp(field->name, name) && (!descriptor || !strcmp(field->descriptor, descriptor))) return field;
    java_class *super = super_of(e, type);
    java_field *found = super ? search_field(e, super, name, descriptor) : NULL;
    if (found && !(found->access & ACCESS_PRIVATE)) return found;
    vec_each (interface, &file->interfaces) {
        java_field *constant = search_field(e, find_ancestor(e, type, *interface), name, descriptor);
        if (constant) return constant;
    }
    return found;
}

static _Noreturn void refuse_member(evaluator *e, const java_class *type, const char *name) {
    refuse(e, "Compile it against the classes that it runs with", "uses %s.%s, which does not exist", type->binary_name,
           name);
}

java_field *find_field(evaluator *e, java_class *type, const char *name, const char *descriptor) {
    java_field *field = search_field(e, type, name, descriptor);
    if (!field) refuse_member(e, type, name);
    return field;
}

static java_method *own_method(evaluator *e, java_class *type, const char *name, const char *descriptor) {
    const class_file *file = file_of(e, type);
    vec_each (method, &file->methods)
        if (method->name[0] == name[0] && !strcmp(method->name, name) && !strcmp(method->descriptor, descriptor))
            return method;
    return NULL;
}

// The most specific method among the interfaces of `type`, or `best`.
static java_method *inherited_default(evaluator *e, java_class *type, const java_method *wanted, java_method *best) {
    const class_file *file = file_of(e, type);
    vec_each (name, &file->interfaces) {
        java_class *interface = find_ancestor(e, type, *name);
        java_method *method = own_method(e, interface, wanted->name, wanted->descriptor);
        if (!method || (method->access & (ACCESS_STATIC | ACCESS_PRIVATE)))
            best = inherited_default(e, interface, wanted, best);
        else if (!best || is_subclass(e, interface, best->owner) ||
                 (!best->code && !is_subclass(e, best->owner, interface)))
            best = method;
    }
    java_class *super = super_of(e, type);
    return super ? inherited_default(e, super, wanted, best) : best;
}

static bool overrides(const java_method *method, const java_method *declared) {
    if (!declared->owner || method == declared) return true;
    if (method->access & (ACCESS_STATIC | ACCESS_PRIVATE)) return false;
    if (declared->access & (ACCESS_PUBLIC | ACCESS_PROTECTED)) return true;
    const char *x = method->owner->name, *y = declared->owner->name;
    while (*x && *x == *y) x++, y++;
    return !strchr(x, '/') && !strchr(y, '/');
}

java_method *select_method(evaluator *e, java_class *type, java_method *declared) {
    if (declared->access & (ACCESS_PRIVATE | ACCESS_FINAL)) return declared;
    for (java_class *at = type; at; at = super_of(e, at)) {
        java_method *method = own_method(e, at, declared->name, declared->descriptor);
        if (method && overrides(method, declared)) return method;
    }
    java_method *method = inherited_default(e, type, declared, NULL);
    if (!method) refuse_member(e, type, declared->name);
    return method;
}

java_method *find_method(evaluator *e, java_class *type, const char *name, const char *descriptor) {
    return select_method(e, type, &(java_method){.name = name, .descriptor = descriptor});
}
