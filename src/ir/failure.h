// How a kernel tells the host that a guard failed.
//
// A failure record is four i64 words that start as IR_NO_FAILURE. A failing iteration lowers each word, by an atomic
// minimum, to its rank in Java's order followed by 24 bits of the details. The first iteration so wins every word,
// with no lock. The details, lowest bits first: value a (32), value b (32), the position in `function->failures`.
#pragma once

#include <stdint.h>

enum { IR_FAILURE_WORDS = 4, IR_FAILURE_DETAIL_BITS = 24 };
#define IR_NO_FAILURE INT64_MAX
#define IR_LAST_RANK ((INT64_MAX >> IR_FAILURE_DETAIL_BITS) - 1)

typedef struct {
    uint32_t position;
    int32_t a, b;
} ir_failure_details;

static inline ir_failure_details ir_read_failure(const int64_t words[IR_FAILURE_WORDS]) {
    uint64_t part[IR_FAILURE_WORDS];
    for (int i = 0; i < IR_FAILURE_WORDS; i++) part[i] = (uint64_t)words[i] & ((1U << IR_FAILURE_DETAIL_BITS) - 1);
    uint64_t values = part[0] | part[1] << 24 | part[2] << 48;
    return (ir_failure_details){.position = (uint32_t)part[3], .a = (int32_t)values, .b = (int32_t)(values >> 32)};
}
