// The one runtime behind the C API, which starts at the first call that needs it, and the errors that calls return.
#include "api/process.h"

#include <stdio.h>

#include "api/objects.h"
#include "runtime/programs/cache_folder.h"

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

static runtime *start_runtime(error *failure) {
    char cache_folder[PROPERTY_SIZE];
    cache_folder_choose(&buffer_host, "", cache_folder);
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
