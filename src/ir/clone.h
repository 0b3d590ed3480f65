#pragma once

#include "ir/ir.h"

// An exact copy of a function that shares nothing with it, not even names and sites. Dead nodes are left behind.
ir_function *ir_clone(arena *memory, const ir_function *function);
