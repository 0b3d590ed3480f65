// Runs main.c, and remembers its verdict for as long as nothing that it could depend on has changed.
#include "devices/trial/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "devices/platform.h"

EMBED(trial_program, GYRE_TRIAL);

// A driver may have failed only because its machine was busy.
enum { FAULT_KEPT_SECONDS = 10 * 60, LAST_WORDS = 256 };

static _Atomic int verdicts = -1;

void trial_keep_verdicts(int folder) {
    verdicts = folder;
}

// Adds the text, and the identity of each file that it names.
static uint64_t add_to_key(uint64_t key, const char *text) {
    for (const char *at = text; (at = strchr(at, '/'));) {
        char path[PATH_MAX];
        struct stat file;
        int length = (int)strcspn(at, ":,");
        (void)snprintf(path, sizeof path, "%.*s", length, at);
        at += length;
        if (stat(path, &file) != 0) continue;
        int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
        key = XXH3_64bits_withSeed(facts, sizeof facts, key);
    }
    return XXH3_64bits_withSeed(text, strlen(text), key);
}

static bool steers_drivers(const char *variable) {
    static const char *const prefixes[] = {"LD_", "OCL_", "OPENCL_", "CL_", "POCL_", "RUSTICL_", "HSA_", "ZE_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0) return true;
    return false;
}

static uint64_t key_of(const char *const *steps, uint32_t count, uint32_t timeout) {
    char system[128];
    platform_describe_system(system, sizeof system);
    uint64_t key = add_to_key(add_to_key(timeout, GYRE_VERSION), system);
    for (uint32_t i = 0; i < count; i++) key = add_to_key(key, steps[i]);
    for (char **variable = environ; variable && *variable; variable++)
        if (steers_drivers(*variable)) key ^= add_to_key(0, *variable); // in any order
    return key;
}

typedef struct {
    trial_verdict verdict;
    uint64_t checksum;
} record;

static bool recall(const char *name, uint32_t count, record *kept) {
    int file = openat(verdicts, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) return false;
    struct stat about;
    bool is_whole = fstat(file, &about) == 0 && read(file, kept, sizeof *kept) == sizeof *kept &&
                    kept->checksum == XXH3_64bits(&kept->verdict, sizeof kept->verdict);
    close(file);
    return is_whole && (kept->verdict.passed == count || time(NULL) - about.st_mtime < FAULT_KEPT_SECONDS);
}

static void remember(const char *name, record *kept) {
    int file = openat(verdicts, name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    if (file < 0) return;
    kept->checksum = XXH3_64bits(&kept->verdict, sizeof kept->verdict);
    if (write(file, kept, sizeof *kept) != sizeof *kept) unlinkat(verdicts, name, 0);
    close(file);
}

static void describe_fault(trial_verdict *verdict, const char *ending, int output) {
    char printed[LAST_WORDS + 1] = "";
    off_t size = lseek(output, 0, SEEK_END);
    ssize_t length = pread(output, printed, LAST_WORDS, size > LAST_WORDS ? size - LAST_WORDS : 0);
    while (length > 0 && printed[length - 1] == '\n') printed[--length] = '\0';
    const char *line = strrchr(printed, '\n');
    (void)snprintf(verdict->fault, sizeof verdict->fault, "%s when it was tried in another process%s%s", ending,
                   *printed ? ", saying: " : "", line ? line + 1 : printed);
}

// The child sends a byte when it has started, and one after each step. Returns whether there was a trial.
static bool hold(const char *const *steps, uint32_t count, uint32_t timeout, trial_verdict *verdict) {
    const char *command[TRIAL_MOST_STEPS + 2] = {CHILD_PROGRAM_PATH};
    for (uint32_t i = 0; i < count; i++) command[i + 1] = steps[i];
    child_process child = {.timeout = timeout};
    int output = memfd_create("gyre-output", MFD_CLOEXEC);
    if (output < 0) return false;
    uint32_t received = 0;
    if (child_start(&child, (char *const *)command, EMBEDDED(trial_program), output) == 0) {
        char byte = 0, ending[CHILD_ENDING_SIZE];
        while (received <= count && child_receive(&child, &byte, 1)) received++;
        child_end(&child, ending);
        *verdict = (trial_verdict){.passed = received - 1, .has_hung = child.has_hung};
        if (received <= count) describe_fault(verdict, ending, output);
    }
    close(output);
    return received > 0;
}

trial_verdict trial_run(const char *const *steps, uint32_t count, uint32_t timeout) {
    const trial_verdict untried = {.passed = count};
    if (!timeout || !count) return untried;
    char name[32];
    (void)snprintf(name, sizeof name, "trial-%016" PRIx64, key_of(steps, count, timeout));
    record kept = {0};
    if (recall(name, count, &kept)) return kept.verdict;
    if (!hold(steps, count, timeout, &kept.verdict)) return untried;
    remember(name, &kept);
    return kept.verdict;
}
