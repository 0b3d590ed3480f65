// The qemu process behind a simulated device.
#pragma once

#include <pthread.h>

#include "devices/child.h"
#include "devices/simulator/protocol.h"

typedef struct {
    pthread_mutex_t lock; // held for each exchange
    char qemu[4096], cpu[128];
    const char *debugger; // the socket on which qemu awaits gdb, or NULL
    device_code runner;
    child_process child;
    char ending[CHILD_ENDING_SIZE]; // how it ended, once it has
} runner_process;

// Does nothing if it has been started.
bool runner_start(runner_process *process, error *failure);
// `data` is what a write sends or a read fills. `answer` may be NULL.
bool runner_ask(runner_process *process, runner_request request, void *data, uint64_t *answer, error *failure);
