// Which loops of serial code do not stay on one thread.
#pragma once

#include "passes/pass.h"

// Whether the threads of one group share the loop where it stands, since it is a sum in any order.
bool is_shared_sum(const compilation *c, const ir_node *loop);
// Whether the loop would be taken out of the kernel if it were long enough. This builds nothing that stays.
bool can_leave_serial_code(const compilation *c, const ir_rewriter *r, const uint32_t *uses, const ir_node *kernel,
                           const ir_node *loop);
