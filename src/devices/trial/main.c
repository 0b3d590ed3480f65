// The program in which drivers are tried. Its arguments are the steps. It calls a driver through the very code that
// Gyre does, and a step passes by coming to an end: errors are for Gyre to find again.
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "devices/level_zero/driver.h"
#include "devices/opencl/driver.h"
#include "devices/trial/trial.h"

enum { MOST_DEVICES = 64 };

static void try_opencl(const char *step) {
    static opencl_platforms platforms;
    static opencl_device devices[MOST_DEVICES];
    error ignored;
    opencl_functions loader;
    platforms.count = 0;
    if (strcmp(step, TRIAL_OPENCL_LOADER) != 0)
        opencl_add_vendor(&platforms, step, &ignored);
    else if (opencl_open_loader(&loader, &ignored))
        opencl_add_loader(&platforms, &loader, &ignored);
    for (uint32_t i = 0; i < platforms.count; i++)
        for (uint32_t n = opencl_describe_platform(&platforms.at[i], devices, MOST_DEVICES, &ignored); n-- > 0;)
            opencl_spirv_version(&devices[n]);
}

static void try_level_zero(void) {
    static level_zero_device devices[MOST_DEVICES];
    static level_zero_functions loader;
    error ignored;
    if (level_zero_open_loader(&loader, &ignored)) level_zero_describe_all(&loader, devices, MOST_DEVICES, &ignored);
}

int main(int count, char **steps) {
    // Leave nothing behind: no core file, no hung process, and no heir that holds the channel open.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(CHILD_CHANNEL, F_SETFD, FD_CLOEXEC);
    for (int i = 1; write(CHILD_CHANNEL, "", 1) == 1 && i < count; i++) {
        if (strcmp(steps[i], TRIAL_LEVEL_ZERO) == 0)
            try_level_zero();
        else
            try_opencl(steps[i]);
    }
    _exit(0);
}
