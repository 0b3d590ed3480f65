// Makes the Nth call of one kind fail, counting from the moment of arming.
#pragma once

#include <stdbool.h>

#include "devices/device.h"

typedef enum {
    FAULT_NONE,
    FAULT_MEMORY, // Gyre's allocations, pages for code, and threads
    FAULT_ARENA,  // the first allocation in an arena from each place in the code, as if it needed a new block
    FAULT_DEVICE,
    FAULT_FILE,
    FAULT_KILL, // the process dies halfway through writing a cache entry
} fault_kind;

// After a lasting fault has struck, every later call of its kind fails too.
void fault_arm(fault_kind kind, long step, bool lasts);
void fault_disarm(void);
bool fault_strikes(fault_kind kind);
bool fault_has_struck(void);
bool fault_lasts(void);
bool fault_has_lost_device(void);

// Blocks from base/memory.h that have not been freed.
long live_blocks(void);

// remote_device.c: the CPU, posing as a device with memory of its own.
device *remote_device(device *cpu);
long remote_loads(void);

// stand_in.c: takes the place of the drivers. This counts what they have handed out and not got back.
long stand_in_handles(void);
// Commands that failed after they were accepted.
long stand_in_lost_commands(void);
// How many CUDA contexts this thread has pushed and not popped.
int stand_in_contexts(void);
// Frees what a lost context could not take back, of the handles that are newer than the oldest `kept`.
void stand_in_forget(long kept);
