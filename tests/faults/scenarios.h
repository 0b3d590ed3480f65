// Whole plans, through the C API, that check their own results. A wrong one ends the process with a message.
//
// A call may fail only by an injected fault. After a single fault it is made again and must work; under a lasting one
// the plan is given up.
#pragma once

#include <gyre.h>

typedef enum { ON_CPU, ON_REMOTE, ON_CUDA } rig;

typedef struct {
    rig rig;
    size_t length; // a multiple of 8
    bool is_whole; // two graphs of five tasks, executed until they are replayed; otherwise one task, once
} scenario;

// Returns how many calls failed.
int scenario_run(scenario which);

// Points Gyre at an empty cache, which is removed at exit.
void cache_create(void);
// Cuts each entry to `percent` of its size, deleting it for 0. Returns how many there were.
int cache_cut(int percent);
// Unloads every kernel that no plan is using.
void forget_programs(void);

void expect(bool holds, const char *format, ...) __attribute__((format(printf, 2, 3)));
