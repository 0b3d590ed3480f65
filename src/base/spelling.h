// For telling a mistyped name from another one.
#pragma once

#include <stdint.h>

// How many letters must be added, dropped, replaced or swapped with a neighbour to make one name the other. Letter case
// does not count. UINT32_MAX if they differ over more than 64 letters.
uint32_t spelling_distance(const char *a, const char *b);
