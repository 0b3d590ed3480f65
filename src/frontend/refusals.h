// The refusals that both the evaluator and the steps after it make.
#pragma once

#include "ir/builder.h"

// Fails with "The kernel <construct>. <advice>.", followed by the chain of calls.
_Noreturn void refuse_at(arena *memory, const ir_site *site, const char *construct, const char *advice);
// Refuses to nest another region where `b` is, if that is too deep.
void check_nesting(const ir_builder *b);
