// Keeps the arena of a wrapped segment open while a call into the runtime may touch its memory. Closing it meanwhile
// throws IllegalStateException, as it does under a native call of the JDK's own.
#pragma once

#include <jni.h>
#include <stdint.h>

#include "base/error.h"

// `scope` is a MemorySegment.Scope. On failure an exception may be pending.
bool arenas_hold(JNIEnv *env, jobject scope, error *failure);

// Calls nest, since a task on the JVM may run a plan. Each takes a mark, and at its end lets go of what it has held.
uint32_t arenas_mark(void);
void arenas_let_go(JNIEnv *env, uint32_t mark);
