#pragma once

#include "ir/ir.h"

// Checks scopes, types and the shape of regions. Fails with ERROR_INTERNAL, naming `stage` and the node at fault.
void ir_validate(const ir_function *function, const char *stage);
