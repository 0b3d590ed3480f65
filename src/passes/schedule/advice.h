// Says what kept a kernel from a better schedule, and what the programmer can do about it.
#pragma once

#include "passes/schedule/nest.h"

// `*site` is the line at fault. NULL if there is nothing to say.
const char *advice_for(arena *memory, const nest_sizes *sizes, const ir_site **site);
