// Starts the runner under qemu-user, from memory, and exchanges messages with it.
#include "devices/simulator/process.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "devices/cpu/processor.h"

enum { PROGRAM_FILE = RUNNER_CHANNEL + 1, LONGEST_PRINT = 1 << 20 };

static int spawn(runner_process *process, int channel, int program) {
    char path[32], *command[8] = {process->qemu, "-cpu", process->cpu, "-g", (char *)process->debugger};
    (void)snprintf(path, sizeof path, "/dev/fd/%d", PROGRAM_FILE);
    command[process->debugger ? 5 : 3] = path;
    // Out of the way first, lest one of the two have the number that the other is to get.
    int spare = (channel > program ? channel : program) + PROGRAM_FILE;
    const int moves[][2] = {{channel, spare}, {program, PROGRAM_FILE}, {spare, RUNNER_CHANNEL}};
    posix_spawn_file_actions_t files;
    int problem = posix_spawn_file_actions_init(&files);
    if (problem) return problem;
    for (size_t i = 0; i < COUNT_OF(moves) && !problem; i++)
        problem = posix_spawn_file_actions_adddup2(&files, moves[i][0], moves[i][1]);
    if (!problem) problem = posix_spawn_file_actions_addclosefrom_np(&files, PROGRAM_FILE + 1);
    if (!problem) problem = posix_spawn(&process->pid, process->qemu, &files, NULL, command, environ);
    posix_spawn_file_actions_destroy(&files);
    return problem;
}

// Returns an errno.
static int start(runner_process *process) {
    int program = memfd_create("gyre-runner", MFD_CLOEXEC), ends[2];
    if (program < 0) return errno;
    bool is_ready = write(program, process->runner.bytes, process->runner.size) == (ssize_t)process->runner.size &&
                    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    int problem = is_ready ? spawn(process, ends[1], program) : errno;
    close(program);
    if (!is_ready) return problem;
    close(ends[1]);
    if (problem) close(ends[0]);
    process->channel = ends[0];
    if (!problem && process->debugger)
        (void)fprintf(stderr,
                      "The simulator waits for: gdb-multiarch /proc/%d/fd/%d -ex 'target remote %s'"
                      " -ex 'break run_kernel' -ex continue\n",
                      (int)process->pid, PROGRAM_FILE, process->debugger);
    return problem;
}

bool runner_start(runner_process *process, error *failure) {
    pthread_mutex_lock(&process->lock);
    int problem = process->pid ? 0 : start(process);
    pthread_mutex_unlock(&process->lock);
    return !problem || error_set(failure, ERROR_DEVICE, "could not start %s: %s", process->qemu, strerror(problem));
}

static bool transfer(const runner_process *process, bool sends, void *data, uint64_t bytes) {
    for (char *at = data, *end = bytes ? at + bytes : at; at != end;) {
        size_t left = (size_t)(end - at);
        // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the lock is there to keep exchanges apart
        ssize_t moved = sends ? send(process->channel, at, left, MSG_NOSIGNAL) : recv(process->channel, at, left, 0);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) return false;
        at += moved;
    }
    return true;
}

static bool relay_print(const runner_process *process, runner_reply reply) {
    if (reply.text_bytes > LONGEST_PRINT || reply.value > reply.text_bytes) return false;
    error ignored;
    uint64_t *values = memory_allocate((reply.value * sizeof *values) + reply.text_bytes + 1, &ignored);
    if (!values) return false;
    char *format = (char *)(values + reply.value);
    bool has_arrived = transfer(process, false, format, reply.text_bytes) &&
                       transfer(process, false, values, reply.value * sizeof *values);
    if (has_arrived) processor_print(format, values);
    memory_free(values);
    return has_arrived;
}

static bool exchange(const runner_process *process, runner_request request, void *data, runner_reply *reply) {
    if (!transfer(process, true, &request, sizeof request)) return false;
    if (request.kind == REQUEST_WRITE && !transfer(process, true, data, request.bytes)) return false;
    do {
        if (!transfer(process, false, reply, sizeof *reply)) return false;
    } while (reply->text_bytes && relay_print(process, *reply));
    return !reply->text_bytes && (request.kind != REQUEST_READ || transfer(process, false, data, request.bytes));
}

// The device's memory went with the process, so it is not started again.
static void bury(runner_process *process) {
    int status = 0;
    close(process->channel); // which ends a runner that is still well
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR) continue;
    if (WIFSIGNALED(status)) {
        (void)snprintf(process->ending, sizeof process->ending, "signal %d", WTERMSIG(status));
    } else {
        (void)snprintf(process->ending, sizeof process->ending, "status %d", WEXITSTATUS(status));
    }
}

bool runner_ask(runner_process *process, runner_request request, void *data, uint64_t *answer, error *failure) {
    runner_reply reply = {0};
    pthread_mutex_lock(&process->lock);
    if (!process->ending[0] && !exchange(process, request, data, &reply)) bury(process);
    bool is_alive = !process->ending[0];
    pthread_mutex_unlock(&process->lock);
    if (answer) *answer = reply.value;
    return is_alive || error_set(failure, ERROR_DEVICE, "the simulator (%s -cpu %s) has ended with %s", process->qemu,
                                 process->cpu, process->ending);
}
