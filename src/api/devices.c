// A gyre_device is a device of the runtime's catalog.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "api/process.h"

static device *find_device(catalog *known, const char *name, error *failure) {
    char trimmed[PROPERTY_SIZE];
    size_t length = (size_t)snprintf(trimmed, sizeof trimmed, "%.256s", name + strspn(name, " \t\r\n"));
    while (length && isspace((unsigned char)trimmed[length - 1])) trimmed[--length] = '\0';
    return length ? catalog_find(known, "device", trimmed, failure) : catalog_default(known, failure);
}

gyre_device *gyre_device_find(const char *name, gyre_error *problem) {
    error failure;
    runtime *started = process_runtime(&failure);
    device *found = started ? find_device(started->catalog, name ? name : "", &failure) : NULL;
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
