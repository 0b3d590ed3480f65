// Remembers warnings by their hashes, in a table of fixed size: a flood of different ones costs no memory.
#include "runtime/warnings.h"

#include <ctype.h>
#include <stdatomic.h>

#include "runtime/heap.h"

enum { SLOTS = 4096, PROBES = 16 };

static _Atomic uint64_t logged[SLOTS];

// FNV-1a.
static uint64_t hash_number(uint64_t hash, uint64_t number) {
    return (hash ^ number) * 0x100000001b3;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    for (; text && *text; text++) hash = hash_number(hash, (unsigned char)*text);
    return hash_number(hash, 0);
}

// The lines after the first are a stack trace, where digits are parts of names.
static uint64_t hash_cause(uint64_t hash, const char *cause) {
    for (; cause && *cause && *cause != '\n'; cause++)
        if (!isdigit((unsigned char)*cause)) hash = hash_number(hash, (unsigned char)*cause);
    return hash_text(hash, cause);
}

static bool is_first(uint64_t hash) {
    uint64_t first_slot = hash >> 32;
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&logged[(first_slot + probe) % SLOTS], &found, hash)) return true;
        if (found == hash) return false;
    }
    return atomic_exchange(&logged[first_slot % SLOTS], hash) != hash;
}

void warn_once(const runtime_host *host, const char *cause, const ir_site *site, const char *format, ...) {
    uint64_t hash = hash_cause(hash_text(0xcbf29ce484222325, format), cause);
    for (; site; site = site->caller)
        hash = hash_number(hash_text(hash_text(hash, site->class_name), site->method), (uint64_t)site->line);
    if (!is_first(hash | 1)) return;
    // A message that cannot be put together is lost, rather than the execution.
    error unused;
    va_list arguments;
    va_start(arguments, format);
    char *message = heap_format_list(&unused, format, arguments);
    va_end(arguments);
    if (message) host->warn(message);
    memory_free(message);
}
