// Whether a class file holds the code that the JVM runs.
#pragma once

#include "frontend/classfile.h"

// Sets `is_outdated` on each method of `served` that is not the one in `loaded`, and counts them in `outdated_count`.
// Fails with ERROR_REFUSED if the two differ in what the class declares.
void compare_with_loaded(arena *memory, class_file *served, const class_file *loaded, bool is_redefined);
