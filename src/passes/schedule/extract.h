// Makes a kernel into a function of its own, so that it can be scheduled and lowered when a launch first reaches it.
//
//     function f(a, n) { m = n * n; ...; parallel m { ... a ... } }    =>    function f(n, a) { parallel n * n { ... a
//     ... } }
//
// Short integer arithmetic comes along, since it shows which indices are neighbours; so does the failure record.
#pragma once

#include "ir/ir.h"

// The host's values that become the function's parameters.
ir_nodes kernel_inputs(arena *memory, const ir_node *kernel);
// The kernel is the function's last node but one. The function shares its names and sites with `task`.
ir_function *extract_kernel(arena *memory, const ir_function *task, const ir_node *kernel);
