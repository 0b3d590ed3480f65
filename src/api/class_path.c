// Class paths and the JDK are found as the `java` command finds them, except that an absent entry is an error.
#include "api/class_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/process.h"

// Takes the text up to the next colon.
static const char *next_in_list(arena *memory, const char **list) {
    int length = (int)strcspn(*list, ":");
    const char *item = length ? arena_format(memory, "%.*s", length, *list) : ".";
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return item;
}

const char *find_java_home(arena *memory) {
    char path[PATH_MAX], room[PROPERTY_SIZE];
    const char *chosen = process_option("java.home", room) ? room : getenv("JAVA_HOME");
    if (chosen && *chosen) return arena_format(memory, "%s", chosen);
    for (const char *list = getenv("PATH"); list;)
        if (realpath(arena_format(memory, "%s/java", next_in_list(memory, &list)), path) && access(path, X_OK) == 0)
            return arena_format(memory, "%.*s/..", (int)(strrchr(path, '/') - path), path);
    arena_fail(memory, ERROR_ARGUMENT,
               "The JDK's classes are needed, but there is no `java` on the PATH. Set JAVA_HOME to a JDK 17 or later");
}

static void add_entry(arena *memory, path_entries *entries, const char *given) {
    char path[PATH_MAX];
    struct stat about;
    if (!realpath(given, path) || stat(path, &about) != 0)
        arena_fail(memory, ERROR_ARGUMENT, "%s, of the class path, cannot be read: %s", given, strerror(errno));
    vec_push(memory, entries, (path_entry){arena_format(memory, "%s", path), S_ISDIR(about.st_mode)});
}

typedef struct {
    arena *memory;
    path_entries *entries;
    glob_t jars;
} expansion;

static void add_matches(void *data) {
    expansion *job = data;
    for (size_t i = 0; i < job->jars.gl_pathc; i++) add_entry(job->memory, job->entries, job->jars.gl_pathv[i]);
}

static void add_jars(arena *memory, path_entries *entries, const char *wildcard) {
    expansion job = {.memory = memory, .entries = entries};
    error failure;
    bool is_added = glob(arena_format(memory, "%s.jar", wildcard), 0, NULL, &job.jars) != 0 ||
                    arena_try(memory, add_matches, &job, &failure);
    globfree(&job.jars);
    if (!is_added) arena_fail(memory, failure.kind, "%s", failure.message);
}

bool class_path_equals(path_entries a, path_entries b) {
    for (uint32_t i = 0; i < a.count && i < b.count; i++)
        if (strcmp(a.at[i].path, b.at[i].path) != 0) return false;
    return a.count == b.count;
}

path_entries class_path_resolve(arena *memory, const char *class_path) {
    path_entries entries = {0};
    while (class_path) {
        const char *entry = next_in_list(memory, &class_path);
        (strcmp(basename(entry), "*") == 0 ? add_jars : add_entry)(memory, &entries, entry);
    }
    return entries;
}

path_entries own_class_path(arena *memory) {
    static const char in_this_library = 0;
    Dl_info library;
    char path[PATH_MAX];
    if (!dladdr(&in_this_library, &library) || !realpath(library.dli_fname, path))
        arena_fail(memory, ERROR_ARGUMENT, "libgyre cannot find its own folder, which holds gyre.jar");
    path_entries entries = {0};
    add_entry(memory, &entries, arena_format(memory, "%.*s/gyre.jar", (int)(strrchr(path, '/') - path), path));
    return entries;
}
