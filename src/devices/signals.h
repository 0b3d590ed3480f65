// Drivers install signal handlers as they start and compile. A JVM needs its own: it divides by zero and reads null
// on purpose. So these two go around such calls. Pairs may nest, and may overlap on several threads.
#pragma once

#include <signal.h>

void signals_save(void);
void signals_restore(void);

// Puts `handler` in front of the host's own, for good. It should pass on to `hosts_action` what is not for it.
void signals_intercept(int signal, void (*handler)(int, siginfo_t *, void *), struct sigaction *hosts_action);
