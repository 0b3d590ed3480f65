// What every pass is given. pipeline.c lists them in order.
#pragma once

#include "ir/rewrite.h"
#include "ir/target.h"

typedef struct {
    ir_function *function;
    const ir_target *target;
    const ir_options *options;
} compilation;
