// The part of the C API that concerns the whole process: options, errors and devices.
#include "api/process.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "api/objects.h"
#include "runtime/heap.h"

typedef struct {
    char *key, *value;
} option;

static pthread_mutex_t options_lock = PTHREAD_MUTEX_INITIALIZER, runtime_lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(option) options;
static runtime *shared;

const char *gyre_version(void) {
    return GYRE_VERSION;
}

static gyre_status status_of(error_kind kind) {
    switch (kind) {
    case ERROR_ARGUMENT: return GYRE_ERROR_ARGUMENT;
    case ERROR_REFUSED: return GYRE_ERROR_REFUSED;
    case ERROR_HOST: return GYRE_ERROR_EXCEPTION;
    case ERROR_HOST_MEMORY:
    case ERROR_DEVICE_MEMORY:
    case ERROR_MEMORY_LIMIT: return GYRE_ERROR_MEMORY;
    case ERROR_NO_BACKEND:
    case ERROR_NO_DEVICE: return GYRE_ERROR_NO_DEVICE;
    case ERROR_DEVICE: return GYRE_ERROR_DEVICE;
    default: return GYRE_ERROR_INTERNAL;
    }
}

bool report(gyre_error *problem, const error *failure) {
    if (!problem) return false;
    problem->status = status_of(failure->kind);
    snprintf(problem->message, sizeof problem->message, "%s", failure->message);
    return false;
}

bool is_given(const void *pointer, const char *what, error *failure) {
    if (!pointer) error_set(failure, ERROR_ARGUMENT, "%s is NULL", what);
    return pointer != NULL;
}

static option *find_option(const char *key) {
    vec_each (each, &options)
        if (strcmp(each->key, key) == 0) return each;
    return NULL;
}

bool process_option(const char *key, char value[PROPERTY_SIZE]) {
    pthread_mutex_lock(&options_lock);
    const option *found = find_option(key);
    bool is_set = found && found->value;
    if (is_set) snprintf(value, PROPERTY_SIZE, "%s", found->value);
    pthread_mutex_unlock(&options_lock);
    return is_set;
}

static bool store_option(const char *key, const char *value, error *failure) {
    option *place = find_option(key);
    if (!place) {
        option added = {heap_reserve(&options, options.count + 1, failure) ? heap_format(failure, "%s", key) : NULL,
                        NULL};
        if (!added.key) return false;
        place = &options.at[options.count++];
        *place = added;
    }
    char *copy = value ? heap_format(failure, "%s", value) : NULL;
    if (value && !copy) return false;
    memory_free(place->value);
    place->value = copy;
    return true;
}

bool gyre_set_option(const char *key, const char *value, gyre_error *problem) {
    error failure;
    pthread_mutex_lock(&options_lock);
    bool is_set = is_given(key, "The option's key", &failure) && store_option(key, value, &failure);
    pthread_mutex_unlock(&options_lock);
    return is_set || report(problem, &failure);
}

// The same folder as on a JVM. If it cannot be made, kernels are not kept.
static void make_cache_folder(char path[PROPERTY_SIZE]) {
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!process_option("gyre.cache.dir", path) || !*path) {
        if (base && *base == '/')
            snprintf(path, PROPERTY_SIZE, "%s/gyre", base);
        else
            snprintf(path, PROPERTY_SIZE, "%s/.cache/gyre", home ? home : "/dev/null");
    }
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
}

static runtime *start_runtime(error *failure) {
    char cache_folder[PROPERTY_SIZE];
    make_cache_folder(cache_folder);
    frontend *translator = frontend_create(&object_host, failure);
    runtime *started = translator ? runtime_create(&buffer_host, translator, cache_folder, failure) : NULL;
    if (!started) frontend_destroy(translator);
    return started;
}

runtime *process_runtime(error *failure) {
    pthread_mutex_lock(&runtime_lock);
    runtime *result = shared = shared ? shared : start_runtime(failure);
    pthread_mutex_unlock(&runtime_lock);
    return result;
}

static device *find_device(catalog *known, const char *name, error *failure) {
    char trimmed[PROPERTY_SIZE];
    size_t length = (size_t)snprintf(trimmed, sizeof trimmed, "%.256s", name + strspn(name, " \t"));
    while (length && isspace((unsigned char)trimmed[length - 1])) trimmed[--length] = '\0';
    return catalog_find(known, "device", trimmed, failure);
}

gyre_device *gyre_device_find(const char *name, gyre_error *problem) {
    error failure;
    runtime *started = process_runtime(&failure);
    device *found = !started ? NULL
                    : name   ? find_device(started->catalog, name, &failure)
                             : catalog_default(started->catalog, &failure);
    if (!found) report(problem, &failure);
    return (gyre_device *)found;
}

size_t gyre_device_list(gyre_device **devices, size_t room, gyre_error *problem) {
    error failure;
    runtime *started = !room || is_given(devices, "The list of devices", &failure) ? process_runtime(&failure) : NULL;
    if (!started) return report(problem, &failure);
    catalog *known = started->catalog;
    size_t count = 0;
    for (uint32_t backend = 0; backend < catalog_backend_count(known); backend++)
        for (uint32_t i = 0; i < catalog_device_count(known, backend, &failure); i++, count++)
            if (count < room) devices[count] = (gyre_device *)catalog_at(known, backend, i, &failure);
    return count;
}

const char *gyre_device_name(const gyre_device *target) {
    return target ? ((const device *)target)->name : "";
}

const char *gyre_device_backend(const gyre_device *target) {
    return target ? ((const device *)target)->backend : "";
}
