// Warnings for the host's log. A service makes a plan for each request, so each is given once in a process.
#pragma once

#include "runtime/host.h"

// Logs the message, unless one with the same format, cause and site has been logged. Numbers in `cause` do not count,
// since sizes change from plan to plan. `cause` and `site` may be NULL. Safe between threads.
void warn_once(const runtime_host *host, const char *cause, const ir_site *site, const char *format, ...)
    PRINTF_LIKE(4);
