// HotSpot's -XX flags, found through the tables that it exports for its serviceability agent.
#pragma once

#include <jni.h>

// Where the flag's value is. NULL if this JVM has no such flag, or is not HotSpot.
void *vm_flag_address(JavaVM *vm, const char *name);
