// --explain: the compiler's remarks on a task, in the order of the source.
#pragma once

#include "devices/device.h"
#include "runtime/host.h"

// `translated` is the function as the front end made it, and `compiled` as the passes left it.
bool explain_task(const runtime_host *host, const char *name, const device *target, const ir_function *translated,
                  const ir_function *compiled, error *failure);
// Tells how a kernel is about to run, from the function that it was lowered to. `more` are remarks on this launch.
bool explain_schedule(const runtime_host *host, const char *name, const device *target, const ir_function *lowered,
                      const ir_remark *more, uint32_t more_count, error *failure);
// Gives the remarks that are warnings, asked for or not.
bool warn_of_remarks(const runtime_host *host, const char *name, const ir_function *compiled, error *failure);

// The innermost frame that is the user's own, as File.java:LINE.
const char *source_line(arena *memory, const ir_site *site);
