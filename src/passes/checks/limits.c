// Refuses a task, before anything runs, if one of its kernels is too large for the device in every variant (see
// ir/limits.h). The IR does not change.
//
//     if (proven) launch { fits } else launch { too large }          =>    accepted
//     if (proven) launch { too large } else launch { too large }     =>    refused
//
// One variant that fits is enough, because the one with all its checks is by far the largest, and is hardly ever
// reached.
#include "ir/limits.h"
#include "passes/pass.h"

static const char *sure_excess(const compilation *c, const ir_region *region);

static const char *excess_of(const compilation *c, const ir_node *node) {
    if (ir_has_trait(node, IR_OP_LAUNCHES))
        return ir_kernel_excess(c->function->memory, node, c->target->private_bytes);
    const char *excess = NULL;
    for (int i = 0; i < 2 && node->regions[i]; i++) {
        if (!(region_traits(node->regions[i]) & IR_OP_LAUNCHES)) continue;
        const char *own = sure_excess(c, node->regions[i]);
        if (!own) return NULL;
        if (!excess) excess = own;
    }
    return excess;
}

static const char *sure_excess(const compilation *c, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        const char *excess = excess_of(c, node);
        if (excess) return excess;
    }
    return NULL;
}

void check_limits(const compilation *c) {
    const char *excess = sure_excess(c, c->function->body);
    if (excess) arena_fail(c->function->memory, ERROR_REFUSED, "%s", excess);
}
