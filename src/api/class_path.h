// Finds the places that hold classes. All of it is called under arena_try.
#pragma once

#include "base/vec.h"

typedef struct {
    const char *path;
    bool is_folder;
} path_entry;
typedef VEC(path_entry) path_entries;

// Takes a list as for `java -cp`, and gives each folder and jar by its real path.
path_entries class_path_resolve(arena *memory, const char *class_path);
bool class_path_equals(path_entries a, path_entries b);

// The gyre.jar beside this library.
path_entries own_class_path(arena *memory);
const char *find_java_home(arena *memory);
