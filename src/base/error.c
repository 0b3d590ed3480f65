#include "base/error.h"

#include <stdio.h>

void error_set_list(error *out, error_kind kind, const char *format, va_list arguments) {
    out->kind = kind;
    (void)vsnprintf(out->message, sizeof out->message, format, arguments);
}

bool error_set(error *out, error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_list(out, kind, format, arguments);
    va_end(arguments);
    return false;
}
