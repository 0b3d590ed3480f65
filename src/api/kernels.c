// Finds the method that a C program names.
#include "api/loader.h"
#include "api/process.h"
#include "base/text.h"
#include "runtime/heap.h"

typedef struct {
    const char *class_path, *class_name, *method;
    const gyre_kernel *found;
} kernel_search;

static bool is_kernel(const java_method *method) {
    return (method->access & ACCESS_STATIC) && descriptor_result(method->descriptor) == 'V' && *method->name != '<';
}

static bool has_title(const java_method *method, const char *title) {
    size_t length = strlen(method->name);
    return !strncmp(title, method->name, length) && (!title[length] || !strcmp(title + length, method->descriptor));
}

static void search(arena *memory, void *data) {
    kernel_search *wanted = data;
    char *name = arena_format(memory, "%s", wanted->class_name);
    for (char *dot = name; (dot = strchr(dot, '.'));) *dot = '/';
    error failure;
    const loaded_class *owner = load_from_path(wanted->class_path, name, &failure);
    if (!owner) arena_fail(memory, failure.kind, "Cannot load %s: %s", wanted->class_name, failure.message);

    text choices = {.memory = memory};
    int matches = 0;
    vec_each (kernel, &owner->methods) {
        if (!is_kernel(kernel->method)) continue;
        text_add(&choices, "\n\t%s%s", kernel->method->name, kernel->method->descriptor);
        if (!has_title(kernel->method, wanted->method)) continue;
        wanted->found = kernel;
        matches++;
    }
    if (matches == 1) return;
    arena_fail(memory, ERROR_ARGUMENT, "%s has %s static void method \"%s\"%s%s", wanted->class_name,
               matches ? "more than one" : "no", wanted->method, choices.chars.count ? ". Name one of these:" : "",
               text_string(&choices));
}

const gyre_kernel *gyre_kernel_load(const char *class_path, const char *class_name, const char *method,
                                    gyre_error *problem) {
    error failure;
    kernel_search wanted = {class_path, class_name, method, NULL};
    if (is_given(class_path, "The class path", &failure) && is_given(class_name, "The class's name", &failure) &&
        is_given(method, "The method's name", &failure) && with_arena(search, &wanted, &failure))
        return wanted.found;
    report(problem, &failure);
    return NULL;
}
