// The one runtime behind the C API, which starts at the first call that needs it, and the errors that calls return.
#include "api/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "api/objects.h"

static pthread_mutex_t runtime_lock = PTHREAD_MUTEX_INITIALIZER;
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
