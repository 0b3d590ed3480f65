// The qemu process behind a simulated device.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "devices/device.h"
#include "devices/simulator/protocol.h"

typedef struct {
    pthread_mutex_t lock; // held for each exchange
    char qemu[4096], cpu[128];
    const char *debugger; // the socket on which qemu awaits gdb, or NULL
    device_code runner;
    pid_t pid; // 0 until started
    int channel;
    char ending[128]; // how it ended, once it has
} runner_process;

// Does nothing if it has been started.
bool runner_start(runner_process *process, error *failure);
// `data` is what a write sends or a read fills. `answer` may be NULL.
bool runner_ask(runner_process *process, runner_request request, void *data, uint64_t *answer, error *failure);
