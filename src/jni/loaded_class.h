// A class as the JVM runs it, written as a class file.
#pragma once

#include <jvmti.h>
#include <stdint.h>

#include "base/error.h"

// The class must be linked. The bytes come from memory_allocate; local references are left for the caller to pop.
uint8_t *loaded_class_bytes(jvmtiEnv *tools, JNIEnv *env, jclass type, size_t *size, error *failure);
