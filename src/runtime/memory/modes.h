// What a graph declares of an object. gyre.internal.Graph repeats these.
#pragma once

typedef enum {
    TRANSFER_FETCH = 1,
    TRANSFER_SEND_ONCE = 2,
    TRANSFER_SEND_ALWAYS = 4,
    TRANSFER_CONSUME = 8,
    TRANSFER_KEEP = 16,
} transfer_mode;
