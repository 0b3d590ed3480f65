// A timeline in Chrome's trace format, which all plans of a process share. The file is whole JSON after every event.
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

typedef struct {
    pthread_mutex_t lock;
    char *path;
    FILE *file;
    uint64_t origin;
    bool has_events;
} trace;

typedef struct {
    const char *category, *name, *device;
    uint64_t start, end, bytes;
} trace_span;

// Starts a new file, unless this one is the present one.
bool trace_open(trace *self, const char *path, error *failure);
bool trace_add(trace *self, const trace_span *span, error *failure);

void text_add_json(text *out, const char *string);
