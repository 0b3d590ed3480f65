// A class file for a lambda's hidden class, which no class loader can serve.
#pragma once

#include <jvmti.h>
#include <stdint.h>

#include "base/error.h"

// `name` is the one to give the class. The bytes come from memory_allocate. Makes local references.
uint8_t *lambda_class_bytes(jvmtiEnv *tools, jclass type, const char *name, size_t *size, error *failure);
