// Rough counts of instructions.
#pragma once

#include "ir/ir.h"

// Roughly how many instructions one pass over the region takes, each loop counted once.
unsigned region_cost(const ir_region *region);
unsigned node_cost(const ir_node *node);
