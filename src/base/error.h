// A failure as a value. Functions that can fail take an `error *`, fill it, and return false or NULL.
#pragma once

#include <stdarg.h>
#include <stdbool.h>

typedef enum {
    ERROR_NONE,
    ERROR_ARGUMENT,      // the caller's input is wrong
    ERROR_REFUSED,       // legal code that cannot run on this device
    ERROR_HOST_MEMORY,   // an allocation of our own failed
    ERROR_DEVICE_MEMORY, // the device is full
    ERROR_MEMORY_LIMIT,  // a plan needs more memory than its user allowed
    ERROR_NO_BACKEND,    // no back end has that index or name
    ERROR_NO_DEVICE,     // no device has that index or name
    ERROR_DEVICE,        // a driver call failed
    ERROR_MAPPED_FILE,   // host memory lies in a file that has been truncated
    ERROR_HOST,          // the host (the JVM) has an exception pending
    ERROR_INTERRUPTED,   // the calling thread was asked to stop
    ERROR_INTERNAL,      // a fault in Gyre
} error_kind;

enum { ERROR_MESSAGE_SIZE = 4096 };

typedef struct {
    error_kind kind;
    char message[ERROR_MESSAGE_SIZE];
} error;

#define PRINTF_LIKE(format_position) __attribute__((format(printf, format_position, (format_position) + 1)))

// Always returns false, so that a caller can `return error_set(...)`.
bool error_set(error *out, error_kind kind, const char *format, ...) PRINTF_LIKE(3);
void error_set_list(error *out, error_kind kind, const char *format, va_list arguments);
