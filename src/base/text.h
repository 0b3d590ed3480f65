// A string built piece by piece in an arena: `text out = {.memory = memory};`
#pragma once

#include "base/vec.h"

typedef struct {
    arena *memory;
    VEC(char) chars;
} text;

void text_add(text *out, const char *format, ...) PRINTF_LIKE(2);
const char *text_string(const text *out);
