// Nests that cannot be tiled may still share loads: in a convolution, every filter reads the same pixels. Running a few
// iterations along the right index together lets one load serve them all.
#pragma once

#include "passes/pass.h"

// Among the indices other than `contiguous`, the one along which the most loads in loops stay the same, while the loops
// themselves do too. False if there is none.
bool find_sharing_dimension(const compilation *c, const ir_node *parallel, uint32_t contiguous, uint32_t *dimension);
