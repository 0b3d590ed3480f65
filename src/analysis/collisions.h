// Looks for two iterations of a loop that touch one element, one of them writing it, by working out their subscripts.
#pragma once

#include "analysis/launch.h"

typedef enum {
    COLLISION_FOUND,
    COLLISION_NOT_SEEN,   // a sample shows none, or there is none for values that may yet change
    COLLISION_IMPOSSIBLE, // every iteration was tried
} collision;

collision find_collision(launch_values *launch, const ir_node *loop, ir_nodes accesses);
