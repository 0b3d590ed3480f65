// The host has many threads, so a child starts by posix_spawn, and never runs in a copy of this process.
#include "devices/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "devices/platform.h"

enum { MILLISECOND = 1000000, SLICE_MILLISECONDS = 100, DYING_MILLISECONDS = 2000 };

static int spawn(child_process *self, char *const *command, int channel, int program, int output) {
    const int moves[][2] = {
        {channel, CHILD_CHANNEL}, {program, CHILD_PROGRAM}, {output, STDOUT_FILENO}, {output, STDERR_FILENO}};
    int count = output < 0 ? 2 : 4, spare = CHILD_PROGRAM + 1;
    for (int i = 0; i < count; i++) spare = moves[i][0] < spare ? spare : moves[i][0] + 1;
    posix_spawn_file_actions_t files;
    int problem = posix_spawn_file_actions_init(&files);
    if (problem) return problem;
    // Out of the way first, lest one have the number that another is to get.
    for (int i = 0; i < count && !problem; i++)
        problem = posix_spawn_file_actions_adddup2(&files, moves[i][0], spare + i);
    for (int i = 0; i < count && !problem; i++)
        problem = posix_spawn_file_actions_adddup2(&files, spare + i, moves[i][1]);
    if (!problem) problem = posix_spawn_file_actions_addclosefrom_np(&files, CHILD_PROGRAM + 1);
    if (!problem) problem = posix_spawn(&self->pid, *command, &files, NULL, command, environ);
    posix_spawn_file_actions_destroy(&files);
    return problem;
}

int child_start(child_process *self, char *const *command, device_code program, int output) {
    int file = memfd_create("gyre", MFD_CLOEXEC), ends[2];
    if (file < 0) return errno;
    errno = ENOSPC; // a short write sets none
    bool is_ready = write(file, program.bytes, program.size) == (ssize_t)program.size &&
                    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    int problem = is_ready ? spawn(self, command, ends[1], file, output) : errno;
    close(file);
    if (!is_ready) return problem;
    close(ends[1]);
    if (problem) close(ends[0]);
    self->channel = ends[0];
    return problem;
}

static uint64_t processor_milliseconds(const child_process *self) {
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(self->pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return 0;
    return ((uint64_t)used.tv_sec * 1000) + ((uint64_t)used.tv_nsec / MILLISECOND);
}

// It waits in slices, so that time in which both processes were suspended does not count.
static bool await_channel(child_process *self, short event) {
    const uint64_t slice = (uint64_t)SLICE_MILLISECONDS * MILLISECOND,
                   limit = self->timeout * UINT64_C(1000) * MILLISECOND;
    for (uint64_t waited = 0, used = 0; !limit || waited < limit;) {
        uint64_t start = platform_nanoseconds();
        if (poll(&(struct pollfd){self->channel, event, 0}, 1, SLICE_MILLISECONDS) > 0) return true;
        uint64_t passed = platform_nanoseconds() - start, used_before = used;
        if (self->may_compute) used = processor_milliseconds(self);
        waited = used != used_before ? 0 : waited + (passed < slice ? passed : slice);
    }
    self->has_hung = true;
    return false;
}

static bool transfer(child_process *self, bool sends, char *data, uint64_t bytes) {
    for (uint64_t done = 0; done < bytes;) {
        if (!await_channel(self, sends ? POLLOUT : POLLIN)) return false;
        ssize_t moved = sends ? send(self->channel, data + done, bytes - done, MSG_DONTWAIT | MSG_NOSIGNAL)
                              : recv(self->channel, data + done, bytes - done, MSG_DONTWAIT);
        if (moved < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        if (moved <= 0) return false;
        done += (uint64_t)moved;
    }
    return true;
}

bool child_send(child_process *self, const void *data, uint64_t bytes) {
    return transfer(self, true, (char *)data, bytes);
}

bool child_receive(child_process *self, void *data, uint64_t bytes) {
    return transfer(self, false, data, bytes);
}

// One that is stuck in the operating system cannot be killed, and a host that ignores SIGCHLD leaves no status.
static bool reap(const child_process *self, int *status) {
    pid_t ended = waitpid(self->pid, status, WNOHANG);
    if (ended == 0) kill(self->pid, SIGKILL);
    for (int waited = 0; ended == 0 && waited < DYING_MILLISECONDS; waited++) {
        poll(NULL, 0, 1);
        ended = waitpid(self->pid, status, WNOHANG);
    }
    return ended > 0;
}

void child_end(child_process *self, char ending[CHILD_ENDING_SIZE]) {
    int status = 0;
    bool has_status = reap(self, &status);
    close(self->channel);
    if (self->has_hung)
        (void)snprintf(ending, CHILD_ENDING_SIZE, "hung for %u s (gyre.driver.timeout)", self->timeout);
    else if (!has_status)
        (void)snprintf(ending, CHILD_ENDING_SIZE, "ended");
    else if (WIFSIGNALED(status))
        (void)snprintf(ending, CHILD_ENDING_SIZE, "ended with signal %d", WTERMSIG(status));
    else
        (void)snprintf(ending, CHILD_ENDING_SIZE, "ended with status %d", WEXITSTATUS(status));
}
