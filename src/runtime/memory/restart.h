// Where a @Reduce result starts from. Each element starts from the last value that the host wrote to it, which is told
// from a result by what the array held when the plan last wrote it.
#pragma once

#include "runtime/memory/span.h"

typedef struct restart restart;

// The start is what the host has now.
restart *restart_create(span *result, error *failure);
void restart_destroy(restart *self);
// One for `tail`, from this one's bytes from `at` on.
restart *restart_split(const restart *self, span *tail, uint64_t at, error *failure);

// Before tasks touch the result: takes what the host has written since.
bool restart_update(restart *self, error *failure);
// After the plan may have written the host's array, with no copy under way. `*was_written` says if it has.
bool restart_note_result(restart *self, bool *was_written, error *failure);
const void *restart_values(const restart *self);
