// Writing and reading a kernel's failure record (see ir/failure.h).
#pragma once

#include "ir/builder.h"

enum { GUARD_RANK = 3, GUARD_STATUS = 4 }; // a ranked guard's added arguments

void report_failure(ir_builder *b, const ir_node *guard, ir_node *value_a, ir_node *value_b, ir_node *rank,
                    ir_node *status);
ir_node *has_failed_before(ir_builder *b, ir_node *status, ir_node *rank);
// The lowest rank in the group with this i64 position.
ir_node *ranks_before_group(ir_builder *b, const ir_node *groups, ir_node *group);
// The failure record that the guards under `node` report to, or NULL if there are none.
ir_node *status_of(arena *memory, const ir_node *node);
