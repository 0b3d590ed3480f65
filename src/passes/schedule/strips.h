// A loop that splits its index by a power of two, as one over blocks of quantised weights does.
#pragma once

#include "ir/rewrite.h"

typedef struct {
    const ir_node *loop;
    ir_nodes divisions; // whose dividends grow by one on each trip; none if the loop is not such
    uint32_t length;    // the least of their periods
} strips;

strips find_strips(arena *memory, const ir_node *loop);
// A condition, the same in all iterations of the kernel, under which the loop's first trip starts a strip.
ir_node *strips_fit(ir_rewriter *r, const ir_region *kernel, const strips *s);
