#pragma once

#include "passes/pass.h"

// Turns `(float) Math.exp(f)` and the like into the float function, unless the arithmetic is to be exact.
void narrow_elementary(const compilation *c);
// Replaces the elementary functions and float remainders in kernels with plain arithmetic.
void expand_elementary(const compilation *c);
