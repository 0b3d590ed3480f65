#include "ir/units.h"

const ir_unit ir_units[IR_UNIT_COUNT] = {
    [IR_WARP_HALF] = {IR_WARP_UNIT, {IR_HALF, IR_HALF}, IR_F32, 16, 8, 16, false},
    [IR_WARP_BF16] = {IR_WARP_UNIT, {IR_BF16, IR_BF16}, IR_F32, 16, 8, 16, false},
    [IR_WARP_S8_S8] = {IR_WARP_UNIT, {IR_S8, IR_S8}, IR_I32, 16, 8, 32, true},
    [IR_WARP_E4M3] = {IR_WARP_UNIT, {IR_E4M3, IR_E4M3}, IR_F32, 16, 8, 32, false},
    [IR_WARP_E5M2] = {IR_WARP_UNIT, {IR_E5M2, IR_E5M2}, IR_F32, 16, 8, 32, false},
    [IR_WARP_S8_U8] = {IR_WARP_UNIT, {IR_S8, IR_U8}, IR_I32, 16, 8, 32, true},
    [IR_WARP_U8_S8] = {IR_WARP_UNIT, {IR_U8, IR_S8}, IR_I32, 16, 8, 32, true},
    [IR_WARP_U8_U8] = {IR_WARP_UNIT, {IR_U8, IR_U8}, IR_I32, 16, 8, 32, true},
    // NVIDIA promises no order for doubles. That of Hopper's unit is tested; that of the older one is not.
    [IR_WARP_SMALL_DOUBLE] = {IR_WARP_UNIT, {IR_DOUBLE, IR_DOUBLE}, IR_F64, 8, 8, 4, false},
    [IR_WARP_DOUBLE] = {IR_WARP_UNIT, {IR_DOUBLE, IR_DOUBLE}, IR_F64, 16, 8, 4, true},
    [IR_GROUP_HALF] = {IR_GROUP_UNIT, {IR_HALF, IR_HALF}, IR_F32, 64, 16, 16, false},
    [IR_GROUP_BF16] = {IR_GROUP_UNIT, {IR_BF16, IR_BF16}, IR_F32, 64, 16, 16, false},
    [IR_GROUP_S8_S8] = {IR_GROUP_UNIT, {IR_S8, IR_S8}, IR_I32, 64, 16, 32, true},
    [IR_GROUP_S8_U8] = {IR_GROUP_UNIT, {IR_S8, IR_U8}, IR_I32, 64, 16, 32, true},
    [IR_GROUP_U8_S8] = {IR_GROUP_UNIT, {IR_U8, IR_S8}, IR_I32, 64, 16, 32, true},
    [IR_GROUP_U8_U8] = {IR_GROUP_UNIT, {IR_U8, IR_U8}, IR_I32, 64, 16, 32, true},
};

static const struct {
    ir_type type;
    const char *name;
} formats[IR_FORMATS] = {
    [IR_S8] = {IR_I8, "bytes"},           [IR_U8] = {IR_I8, "unsigned bytes"}, [IR_S16] = {IR_I16, "shorts"},
    [IR_E4M3] = {IR_I8, "8-bit floats"},  [IR_E5M2] = {IR_I8, "8-bit floats"}, [IR_HALF] = {IR_I16, "half floats"},
    [IR_BF16] = {IR_I16, "BF16 numbers"}, [IR_DOUBLE] = {IR_F64, "doubles"},
};

ir_type ir_format_type(ir_format format) {
    return formats[format].type;
}

const char *ir_format_name(ir_format format) {
    return formats[format].name;
}
