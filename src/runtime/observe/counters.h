// What the profiler counts: nanoseconds, or bytes. TornadoProfilerResult.Counter repeats this order.
#pragma once

#include <stdint.h>

typedef enum {
    TIME_TOTAL,
    TIME_COMPILER,
    TIME_CODE_GENERATION,
    TIME_DRIVER,
    TIME_KERNEL,
    TIME_KERNEL_DISPATCH,
    TIME_SEND,
    TIME_FETCH,
    TIME_TRANSFER_DISPATCH,
    BYTES_SENT,
    BYTES_FETCHED,
    BYTES_HELD,
    TIME_LATE_FETCH, // asked for after the execution
    BYTES_LATE_FETCHED,
    COUNTER_COUNT
} profile_counter;

typedef struct {
    uint64_t of[COUNTER_COUNT];
} counters;
