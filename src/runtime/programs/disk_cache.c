// A file for each entry: a checksum, then the bytes. The checksum covers the key and the build of Gyre, so an entry
// that is cut short, altered, misnamed or of another version reads as absent.
#include "runtime/programs/disk_cache.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/heap.h"

enum {
    NAME_SIZE = 64,
    MOST_BYTES = 256 << 20,
    LARGEST_ENTRY = 64 << 20,
    BLOCK_BYTES = 4096,
    WRITES_PER_TRIM = 64,
};

cache_key key_add(cache_key key, const void *bytes, size_t size) {
    XXH128_hash_t added = XXH3_128bits(bytes, size);
    uint64_t both[] = {key.low, key.high, added.low64, added.high64};
    XXH128_hash_t hash = XXH3_128bits(both, sizeof both);
    return (cache_key){hash.low64, hash.high64};
}

cache_key key_add_text(cache_key key, const char *text) {
    return key_add(key, text, text ? strlen(text) : 0);
}

// The library's own file stands for the build: the version number does not change with every edit.
static cache_key identify_build(void) {
    static const char version[] = GYRE_VERSION;
    cache_key build = key_add_text((cache_key){0}, version);
    Dl_info library;
    struct stat file;
    if (!dladdr(version, &library) || stat(library.dli_fname, &file) != 0) return build;
    int64_t facts[] = {file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
    return key_add(key_add_text(build, library.dli_fname), facts, sizeof facts);
}

static bool is_private(int descriptor, struct stat *file) {
    return fstat(descriptor, file) == 0 && file->st_uid == geteuid() && !(file->st_mode & (S_IWGRP | S_IWOTH));
}

disk_cache disk_cache_open(const char *parent) {
    if (!*parent) return (disk_cache){.folder = -1};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/kernels", parent);
    mkdir(path, S_IRWXU);
    disk_cache self = {open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), identify_build()};
    struct stat folder;
    if (self.folder >= 0 && !is_private(self.folder, &folder)) {
        close(self.folder);
        self.folder = -1;
    }
    return self;
}

static cache_key name_entry(const disk_cache *self, cache_key key, char name[NAME_SIZE]) {
    key = key_add(self->build, &key, sizeof key);
    snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
    return key;
}

static void *read_entry(int descriptor, cache_key key, size_t *size) {
    struct stat file;
    cache_key checksum;
    if (!is_private(descriptor, &file) || file.st_size <= (off_t)sizeof checksum || file.st_size > LARGEST_ENTRY)
        return NULL;
    error unused;
    *size = (size_t)file.st_size - sizeof checksum;
    char *bytes = memory_allocate(*size + 1, &unused); // code that is text ends in a zero
    struct iovec parts[] = {{&checksum, sizeof checksum}, {bytes, *size}};
    if (bytes && readv(descriptor, parts, 2) == file.st_size && keys_equal(checksum, key_add(key, bytes, *size)))
        return bytes;
    memory_free(bytes);
    return NULL;
}

void *disk_cache_read(const disk_cache *self, cache_key key, size_t *size) {
    if (!self || self->folder < 0) return NULL;
    char name[NAME_SIZE];
    key = name_entry(self, key, name);
    int descriptor = openat(self->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) return NULL;
    void *bytes = read_entry(descriptor, key, size);
    if (bytes) futimens(descriptor, NULL);
    close(descriptor);
    return bytes;
}

typedef struct {
    char name[NAME_SIZE];
    time_t used;
    off_t bytes;
} entry;

static int newest_first(const void *a, const void *b) {
    time_t first = ((const entry *)a)->used, second = ((const entry *)b)->used;
    return (first < second) - (first > second);
}

// Deletes the entries that have gone unused the longest, and with them what killed writers left.
static void trim(const disk_cache *self) {
    int descriptor = openat(self->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder) {
        if (descriptor >= 0) close(descriptor);
        return;
    }
    VEC(entry) entries = {0};
    error unused;
    for (const struct dirent *item; (item = readdir(folder));) {
        struct stat file;
        if (fstatat(self->folder, item->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(file.st_mode)) continue;
        entry found = {.used = file.st_mtime, .bytes = file.st_size + BLOCK_BYTES};
        snprintf(found.name, sizeof found.name, "%.63s", item->d_name);
        if (!heap_push(&entries, found, &unused)) break;
    }
    closedir(folder);
    if (entries.count) qsort(entries.at, entries.count, sizeof(entry), newest_first);
    off_t total = 0;
    vec_each (old, &entries) {
        total += old->bytes;
        if (total > MOST_BYTES) unlinkat(self->folder, old->name, 0);
    }
    memory_free(entries.at);
}

void disk_cache_write(const disk_cache *self, cache_key key, const void *bytes, size_t size) {
    if (!self || self->folder < 0) return;
    char name[NAME_SIZE], part[NAME_SIZE];
    key = name_entry(self, key, name);
    snprintf(part, sizeof part, "%.32s.%d", name, (int)gettid());
    int descriptor = openat(self->folder, part, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (descriptor < 0) return;
    cache_key checksum = key_add(key, bytes, size);
    struct iovec parts[] = {{&checksum, sizeof checksum}, {(void *)bytes, size}};
    bool is_whole = writev(descriptor, parts, 2) == (ssize_t)(sizeof checksum + size);
    if (close(descriptor) != 0 || !is_whole || renameat(self->folder, part, self->folder, name) != 0)
        unlinkat(self->folder, part, 0);
    if (key.low % WRITES_PER_TRIM == 0) trim(self);
}
