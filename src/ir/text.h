// The IR as text, for tests, dumps and cache keys. Values are numbered in order, so equal code prints equally.
//
//     function saxpy(%0: f32, %1: ptr, %2: i32) {
//       parallel %2 (%3: i32) {
//         %4: f32 = load %1, %3
//         %5: f32 = fma %0, %4, f32 1
//         store.streaming %1, %3, %5
//       }
//     }
//
// A node reads `values = op.flags[imm] "text" arguments (region parameters) { region } else { region }`. An empty yield
// is left out. A block or cycle has a label, `^0`, that its jumps name first. Input may use any names after % and ^,
// and // comments.
#pragma once

#include "ir/ir.h"

enum {
    IR_PRINT_SITES = 1, // a comment on each guard and structured node, with its chain of source lines
};

const char *ir_print(arena *memory, const ir_function *function, unsigned options);
// One kernel as a function of its captures, without the arguments that only size the launch.
const char *ir_print_kernel(arena *memory, const ir_node *launch);
const char *ir_type_name(arena *memory, ir_type type);

// Builds the text exactly as it is written, with no folding. Fails with ERROR_ARGUMENT and the line number.
ir_function *ir_parse(arena *memory, const char *source);

extern const char *const ir_flag_names[IR_FLAG_COUNT];
