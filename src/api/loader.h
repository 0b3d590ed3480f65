// Loads classes as a JVM would: the JDK's and Gyre's first, then those of a class path. Safe between threads.
#pragma once

#include "api/objects.h"

// Each fails with ERROR_ARGUMENT if the class is not there. Names are those of class files: a/b/C, [F.
loaded_class *load_from_path(const char *class_path, const char *name, error *failure);
// As `from` would resolve it, or Gyre itself if that is NULL.
loaded_class *load_class(const loaded_class *from, const char *name, error *failure);

// Once any class has been loaded.
host_object boolean_box(bool value);
