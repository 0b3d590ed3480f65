#include "runtime/programs/cache_folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/settings.h"

static bool find_preferred(const runtime_host *host, char path[PROPERTY_SIZE]) {
    char room[PROPERTY_SIZE];
    const char *chosen = read_property(host, "gyre.cache.dir", "", room);
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen && *chosen) return snprintf(path, PROPERTY_SIZE, "%s", chosen) > 0;
    if (base && *base == '/') return snprintf(path, PROPERTY_SIZE, "%s/gyre", base) > 0;
    return home && *home == '/' && snprintf(path, PROPERTY_SIZE, "%s/.cache/gyre", home) > 0;
}

static bool make_private(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
    struct stat folder;
    return stat(path, &folder) == 0 && folder.st_uid == geteuid() && !(folder.st_mode & (S_IWGRP | S_IWOTH)) &&
           S_ISDIR(folder.st_mode) && access(path, W_OK) == 0;
}

void cache_folder_choose(const runtime_host *host, const char *otherwise, char path[PROPERTY_SIZE]) {
    if (!find_preferred(host, path) || !make_private(path)) (void)snprintf(path, PROPERTY_SIZE, "%s", otherwise);
}
