#pragma once

#include "ir/ir.h"

// Removes what no effect depends on: nodes, results and carried values. Also forwards results and carried values that
// cannot differ from a value outside. A `loop` or `cycle` stays even if it does nothing: it may never end.
void ir_prune(ir_function *function);
