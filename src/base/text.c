#include "base/text.h"

#include <stdio.h>

void text_add(text *out, const char *format, ...) {
    for (uint32_t needed = 64;;) {
        vec_reserve(out->memory, &out->chars, out->chars.count + needed);
        uint32_t room = out->chars.capacity - out->chars.count;
        va_list arguments;
        va_start(arguments, format);
        uint32_t length = (uint32_t)vsnprintf(out->chars.at + out->chars.count, room, format, arguments);
        va_end(arguments);
        if (length < room) {
            out->chars.count += length;
            return;
        }
        needed = length + 1;
    }
}

const char *text_string(const text *out) {
    return out->chars.at ? out->chars.at : "";
}
