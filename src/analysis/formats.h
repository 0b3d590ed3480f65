// Which narrow formats hold a value exactly, whatever memory holds: `(b & 15) - 8` is a signed byte, and
// `intBitsToFloat(s << 16)` a BF16 number.
#pragma once

#include "ir/units.h"

typedef struct {
    uint32_t formats; // a bit for each ir_format
    // Of a float: how many bits there are from its highest to its lowest, at most.
    uint32_t significant_bits;
    // If the value is just a load, widened: that load, and a bit for each format in which its bits mean the value.
    ir_node *load;
    uint32_t stored_as;
} value_formats;

value_formats formats_of(ir_node *value);
