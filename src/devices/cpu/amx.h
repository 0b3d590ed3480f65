// Linux lets a process use AMX's registers only if it asks.
#pragma once

#include "base/error.h"

// Whether the system knows those registers. It asks for nothing.
bool amx_is_supported(void);
// Fails with ERROR_REFUSED, so that a kernel's next schedule runs instead.
bool amx_ask_permission(error *failure);
