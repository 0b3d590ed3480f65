// Which floating-point additions belong to a sum that is carried round a loop.
#pragma once

#include "ir/ir.h"

// The table has an entry for each `add` and `sub` that takes such a sum one step further.
ir_table find_carried_sums(const ir_function *function);
