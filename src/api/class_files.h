// Reads class files from the three places where they are kept: folders, jars, and a Java runtime's class library.
// All of it is called under arena_try. Names are those of class files: a/b/C.
#pragma once

#include <stdint.h>

#include "base/arena.h"

// `bytes` is NULL for a class that is not there.
typedef struct {
    const uint8_t *bytes;
    size_t size;
} class_bytes;

class_bytes read_from_folder(arena *memory, const char *folder, const char *name);
class_bytes read_from_jar(arena *memory, const char *jar, const char *name);

// Maps a runtime's lib/modules, for as long as the process lasts.
typedef struct java_image java_image;
java_image *java_image_open(arena *memory, const char *path);
// Looks in the module java.base.
class_bytes read_from_image(arena *memory, const java_image *image, const char *name);
