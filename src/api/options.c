// What system properties are on a JVM.
#include <stdio.h>
#include <string.h>

#include "api/process.h"
#include "runtime/heap.h"
#include "runtime/settings.h"

typedef struct {
    char *key, *value;
} option;

static pthread_mutex_t options_lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(option) options;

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
    if (is_set && value) settings_check_key(&buffer_host, key);
    return is_set || report(problem, &failure);
}
