// The front end's host where there is no JVM. It has just the objects that a C program can pass to a kernel.
#include "api/objects.h"

#include "api/loader.h"
#include "runtime/heap.h"

typedef enum {
    FIELD_BITS = 1,
    FIELD_STORAGE,
    FIELD_ADDRESS,
    FIELD_BYTES,
    FIELD_LENGTH,
    FIELD_ELEMENT_BYTES,
    FIELD_ASSERTIONS_DISABLED,
    FIELD_FALSE,
    FIELD_TRUE,
} known_field;

static const struct {
    const char *owner_prefix, *name;
} known_fields[] = {
    [FIELD_BITS] = {"java/lang/", "value"},
    [FIELD_STORAGE] = {"gyre/internal/OffHeap", "storage"},
    [FIELD_ADDRESS] = {"gyre/internal/Storage", "address"},
    [FIELD_BYTES] = {"gyre/internal/Storage", "byteSize"},
    [FIELD_LENGTH] = {"gyre/internal/Storage", "length"},
    [FIELD_ELEMENT_BYTES] = {"gyre/internal/Storage", "elementBytes"},
    [FIELD_ASSERTIONS_DISABLED] = {"", "$assertionsDisabled"},
    [FIELD_FALSE] = {"java/lang/Boolean", "FALSE"},
    [FIELD_TRUE] = {"java/lang/Boolean", "TRUE"},
};

static loaded_class *as_class(host_object type) {
    return (loaded_class *)type;
}

static host_object keep(host *self, host_object object, error *failure) {
    (void)self, (void)failure;
    return object;
}

static void drop(host *self, host_object object) {
    (void)self, (void)object;
}

static bool same(host *self, host_object a, host_object b) {
    (void)self;
    return a == b;
}

static uint32_t hash(host *self, host_object object) {
    (void)self;
    return (uint32_t)((uintptr_t)object / sizeof *object);
}

static host_object find_class(host *self, host_object from, const char *name, error *failure) {
    (void)self;
    loaded_class *found = load_class(as_class(from), name, failure);
    if (!found && failure->kind == ERROR_ARGUMENT) failure->kind = ERROR_REFUSED;
    return (host_object)found;
}

static host_object class_of(host *self, host_object object, error *failure) {
    return object->type ? &object->type->object : find_class(self, NULL, "java/lang/Class", failure);
}

static char *class_name(host *self, host_object type, error *failure) {
    (void)self;
    return heap_format(failure, "%s", as_class(type)->name);
}

static uint8_t *copy_class_file(host *self, host_object type, uint32_t choice, size_t *size, error *failure) {
    (void)self, (void)choice;
    class_bytes contents = as_class(type)->contents;
    uint8_t *copy = memory_allocate(contents.size + 1, failure);
    *size = contents.size;
    return copy ? memcpy(copy, contents.bytes, contents.size) : NULL;
}

static bool is_assignable(host *self, host_object type, host_object to) {
    loaded_class *from = as_class(type), *wanted = as_class(to);
    if (from == wanted) return true;
    if (from->element && wanted->element) return is_assignable(self, &from->element->object, &wanted->element->object);
    vec_each (parent, &from->parents)
        if (is_assignable(self, &(*parent)->object, to)) return true;
    return false;
}

static char *describe_method(host *self, host_object method, host_object *type, error *failure) {
    (void)self;
    const gyre_kernel *kernel = (const gyre_kernel *)method;
    *type = &kernel->owner->object;
    return heap_format(failure, "%s%s", kernel->method->name, kernel->method->descriptor);
}

static void *find_field(host *self, host_object type, const char *name, const char *descriptor, bool is_static,
                        error *failure) {
    (void)self, (void)descriptor;
    for (uintptr_t id = FIELD_BITS; id < COUNT_OF(known_fields); id++) {
        const char *prefix = known_fields[id].owner_prefix;
        if (!strcmp(name, known_fields[id].name) && !strncmp(as_class(type)->name, prefix, strlen(prefix)))
            return (void *)id;
    }
    error_set(failure, ERROR_REFUSED, "only a JVM can give its %sfield `%s` a value; pass that as an argument",
              is_static ? "static " : "", name);
    return NULL;
}

static host_value value_of(const host_field *field) {
    const struct host_object *holder = field->holder;
    gyre_buffer buffer = holder->buffer;
    switch ((known_field)(uintptr_t)field->id) {
    case FIELD_BITS: break;
    case FIELD_STORAGE: return (host_value){.object = holder->storage};
    case FIELD_ADDRESS: return (host_value){.bits = (uintptr_t)buffer.elements};
    case FIELD_BYTES: return (host_value){.bits = buffer.length * type_bytes(buffer.type)};
    case FIELD_LENGTH: return (host_value){.bits = buffer.length};
    case FIELD_ELEMENT_BYTES: return (host_value){.bits = type_bytes(buffer.type)};
    case FIELD_ASSERTIONS_DISABLED: return (host_value){.bits = true};
    case FIELD_FALSE: return (host_value){.object = boolean_box(false)};
    case FIELD_TRUE: return (host_value){.object = boolean_box(true)};
    }
    return (host_value){.bits = holder->bits};
}

static bool read_field(host *self, const host_field *field, host_value *out, error *failure) {
    (void)self, (void)failure;
    *out = value_of(field);
    return true;
}

static bool field_holds(host *self, const host_field *field, host_object expected) {
    (void)self;
    return value_of(field).object == expected;
}

static uint32_t array_length(host *self, host_object array) {
    (void)self;
    return (uint32_t)array->buffer.length;
}

// The members that are left out serve a JVM's loaded classes, arrays of objects, tables in static fields, and strings:
// there are none.
host object_host = {
    .retain = keep,
    .release = drop,
    .watch = keep,
    .unwatch = drop,
    .same = same,
    .hash = hash,
    .class_of = class_of,
    .find_class = find_class,
    .class_name = class_name,
    .class_bytes = copy_class_file,
    .is_assignable = is_assignable,
    .describe_method = describe_method,
    .find_field = find_field,
    .read_field = read_field,
    .field_holds = field_holds,
    .array_length = array_length,
};
