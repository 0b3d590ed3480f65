// With the permission, a signal's frame may take 8 KiB more. The system therefore refuses it while some thread has too
// small an alternate signal stack, and refuses such stacks afterwards. So Gyre asks only when a kernel needs AMX.
#include "devices/cpu/amx.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ASK_SUPPORTED = 0x1021, ASK_PERMISSION = 0x1023, TILE_DATA = 18 };

static bool ask_system(int question, uintptr_t argument) {
#if defined(__x86_64__)
    return syscall(SYS_arch_prctl, question, argument) == 0;
#else
    (void)question, (void)argument;
    errno = ENOSYS;
    return false;
#endif
}

bool amx_is_supported(void) {
    uint64_t supported = 0;
    return ask_system(ASK_SUPPORTED, (uintptr_t)&supported) && (supported >> TILE_DATA & 1);
}

bool amx_ask_permission(error *failure) {
    return ask_system(ASK_PERMISSION, TILE_DATA) ||
           error_set(failure, ERROR_REFUSED, "the system does not let this process use AMX: %s", strerror(errno));
}
