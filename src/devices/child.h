// A process that runs a program which Gyre carries within itself, and a channel to it. It cannot hang its parent.
#pragma once

#include <sys/types.h>

#include "devices/device.h"

// Declares the bytes of a file, which the build has made, for EMBEDDED.
#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end:\n.popsection");                     \
    __attribute__((visibility("hidden"))) extern const char name[], name##_end[]
#define EMBEDDED(name) ((device_code){name, (uintptr_t)name##_end - (uintptr_t)name})

// The child's descriptors, and the name under which it finds the program.
enum { CHILD_CHANNEL = 3, CHILD_PROGRAM = 4 };
#define CHILD_PROGRAM_PATH "/proc/self/fd/4"

enum { CHILD_ENDING_SIZE = 64 };

typedef struct {
    uint32_t timeout; // in seconds, or 0
    bool may_compute; // time in which it uses a processor does not count
    pid_t pid;        // 0 until started
    int channel;
    bool has_hung;
} child_process;

// Returns an errno. What the child prints goes to `output`, or with -1 where ours does.
int child_start(child_process *self, char *const *command, device_code program, int output);
// Each fails if the child has ended or hung.
bool child_send(child_process *self, const void *data, uint64_t bytes);
bool child_receive(child_process *self, void *data, uint64_t bytes);
// Kills it if need be, and says what became of it: "ended with status 1", say.
void child_end(child_process *self, char ending[CHILD_ENDING_SIZE]);
