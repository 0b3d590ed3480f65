#include "frontend/refusals.h"

enum { DEEPEST_NESTING = 600 };

void refuse_at(arena *memory, const ir_site *site, const char *construct, const char *advice) {
    arena_fail(memory, ERROR_REFUSED, "The kernel %s. %s.%s", construct, advice, ir_site_trace(memory, site));
}

void refuse_carried(arena *memory, const ir_site *site, const char *variable) {
    refuse_at(memory, site,
              arena_format(memory, "has a @Parallel loop that carries %s%s%s from one iteration to the next",
                           variable ? "`" : "", variable ? variable : "a value", variable ? "`" : ""),
              "Combine the values in a @Reduce array, declare the variable inside the loop, or remove @Parallel");
}

void check_nesting(const ir_builder *b) {
    if (b->region->depth <= DEEPEST_NESTING) return;
    refuse_at(
        b->memory, b->site,
        arena_format(b->memory, "is too large: its branches nest too deeply, past the limit of %d", DEEPEST_NESTING),
        "Split a long `switch` or chain of tests into groups, each in a method of its own");
}
