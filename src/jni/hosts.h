// The JVM as the host of the front end, and of the runtime. Both serve only inside a `call`, apart from the options.
#pragma once

#include "frontend/host.h"
#include "runtime/host.h"

extern host java_frontend_host;
extern const runtime_host java_runtime_host;
