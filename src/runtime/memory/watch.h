// Detects when the host touches a native array. The array's own methods test its guard level (see host.h), and then
// either set a mark or call `watch_notice`. So a plan can tell that nothing was written, and can put off work until the
// host looks.
//
// A watch lies in memory that the array owns, and starts as zeros. All plans and threads share it.
#pragma once

#include <stdatomic.h>

#include "runtime/host.h"

typedef struct watch watch;

// Work that must be done before the host next writes the array, such as saving a base. A loan is a claim that must also
// be settled before a read. Any thread may settle a claim.
typedef struct claim {
    struct claim *next;
    bool (*settle)(struct claim *self, error *failure);
    bool is_loan; // the array's true contents are on a device, and `settle` brings them
    atomic_bool is_pending;
} claim;

// The array that a watch belongs to.
typedef struct {
    watch *watch;
    const runtime_host *host;
    host_object object;
} watched;

enum { WATCH_BYTES = 96 }; // gyre.internal.Storage repeats this
#define NO_VERSION UINT64_MAX

// Whether the array has given out its address, and so can be touched unseen.
bool watch_is_blind(const watch *self);
// For the host, before it reads or writes. It lowers the guard.
bool watch_notice(watched array, bool writes, error *failure);
// For the host, before it overwrites the whole array. A loan counts as settled, with nothing fetched.
void watch_forgive(watch *self);

// Turns the watch on, and returns a version number that holds until the array is written. Returns NO_VERSION during a
// write.
uint64_t watch_version(watched array);
bool watch_has_version(const watch *self, uint64_t version);

// The runtime's own accesses. Unless it fails, watch_end_write follows watch_begin_write, and returns the new version.
bool watch_begin_read(watch *self, error *failure);
bool watch_begin_write(watch *self, error *failure);
uint64_t watch_end_write(watch *self);

// Makes the claim pending, if the array still has that version.
bool watch_claim(watched array, claim *added, uint64_t version);
// Makes the claim a loan, which counts as a write. With `must_be_pending`, does nothing if it has been settled.
// `*version` is the new version, or NO_VERSION if there is no loan.
bool watch_lend(watched array, claim *loan, bool must_be_pending, uint64_t *version, error *failure);
// Turns a loan back into a plain claim. Returns whether it is still pending.
bool watch_recall(watch *self, claim *loan);
void watch_withdraw(watched array, claim *made);
bool watch_settle(watched array, claim *made, error *failure);
// If the claim is pending, runs `write` under the watch's lock, and keeps the claim. `*version` is then the new
// version, and otherwise NO_VERSION.
bool watch_write_claimed(watch *self, claim *made, bool (*write)(void *data, error *failure), void *data,
                         uint64_t *version, error *failure);
