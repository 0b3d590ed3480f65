#include "runtime/memory/watch.h"

#include "base/os/lock.h"

// The low bits of `state` count the runtime's writes that are under way, and the rest is the version.
enum { ONE_VERSION = 1 << 16 };

struct watch {
    atomic_bool is_exposed, is_marked; // the array itself sets these
    _Atomic guard_level guard;
    _Atomic uint64_t state;
    _Atomic(claim *) claims; // a loan is always the only claim
    os_zeroed_lock lock;     // held while the guard or the claims change
};
_Static_assert(sizeof(watch) <= WATCH_BYTES, "An array has no room for its watch");

bool watch_is_blind(const watch *self) {
    return self->is_exposed;
}

static void set_guard(watched array, guard_level level) {
    if (array.watch->guard == level) return;
    array.watch->guard = level;
    array.host->guard(array.object, level);
}

// Sets the guard to the lowest level that the claims allow.
static void lower_guard(watched array) {
    const watch *self = array.watch;
    const claim *first = self->claims;
    if (self->guard == GUARD_NONE) return;
    set_guard(array, first ? first->is_loan ? GUARD_ALL : GUARD_WRITES : self->is_exposed ? GUARD_NONE : GUARD_MARKS);
}

static void unlink_claim(watch *self, claim *made) {
    if (self->claims == made) {
        self->claims = made->next;
    } else {
        claim *before = self->claims;
        while (before->next != made) before = before->next;
        before->next = made->next;
    }
    made->is_pending = false;
}

static bool settle(watch *self, claim *made, error *failure) {
    if (!made->settle(made, failure)) return false;
    unlink_claim(self, made);
    return true;
}

static bool settle_others(watch *self, bool writes, const claim *own, error *failure) {
    for (claim *each = self->claims, *next; each; each = next) {
        next = each->next;
        if (each != own && (writes || each->is_loan) && !settle(self, each, failure)) return false;
    }
    return true;
}

static void link_claim(watch *self, claim *added) {
    added->next = self->claims;
    added->is_pending = true;
    self->claims = added;
}

bool watch_notice(watched array, bool writes, error *failure) {
    watch *self = array.watch;
    os_lock(&self->lock);
    bool is_settled = settle_others(self, writes, NULL, failure);
    if (is_settled) lower_guard(array);
    if (is_settled && writes) self->is_marked = true;
    os_unlock(&self->lock);
    return is_settled;
}

void watch_forgive(watch *self) {
    os_lock(&self->lock);
    self->is_marked = true;
    if (self->claims && self->claims->is_loan) unlink_claim(self, self->claims);
    os_unlock(&self->lock);
}

static uint64_t version_in(uint64_t state) {
    return state % ONE_VERSION ? NO_VERSION : state;
}

// A mark becomes a new version before it is cleared, so nobody finds the old version unmarked.
static void take_mark(watch *self) {
    if (!self->is_marked) return;
    self->state += ONE_VERSION;
    self->is_marked = false;
}

uint64_t watch_version(watched array) {
    watch *self = array.watch;
    if (self->guard != GUARD_NONE && !self->is_marked) return version_in(self->state);
    os_lock(&self->lock);
    if (self->guard == GUARD_NONE) {
        self->state += ONE_VERSION; // it may have been written unseen
        set_guard(array, GUARD_MARKS);
    }
    take_mark(self);
    uint64_t state = self->state;
    os_unlock(&self->lock);
    return version_in(state);
}

bool watch_has_version(const watch *self, uint64_t version) {
    return !self->is_marked && self->guard != GUARD_NONE && self->state == version && !self->is_exposed;
}

static bool settle_all(watch *self, bool writes, error *failure) {
    if (!self->claims) return true;
    os_lock(&self->lock);
    bool is_settled = settle_others(self, writes, NULL, failure);
    os_unlock(&self->lock);
    return is_settled;
}

bool watch_begin_read(watch *self, error *failure) {
    return settle_all(self, false, failure);
}

// A writer counts itself and then looks for claims; a claimant adds its claim and then looks for writers. So one of
// them sees the other.
bool watch_begin_write(watch *self, error *failure) {
    self->state++;
    if (settle_all(self, true, failure)) return true;
    watch_end_write(self);
    return false;
}

uint64_t watch_end_write(watch *self) {
    return version_in(self->state += ONE_VERSION - 1);
}

bool watch_claim(watched array, claim *added, uint64_t version) {
    watch *self = array.watch;
    os_lock(&self->lock);
    bool is_made = self->guard != GUARD_NONE && (!self->claims || !self->claims->is_loan);
    if (is_made) {
        added->is_loan = false;
        link_claim(self, added);
        set_guard(array, GUARD_WRITES);
        is_made = watch_has_version(self, version);
        if (!is_made) unlink_claim(self, added);
        lower_guard(array);
    }
    os_unlock(&self->lock);
    return is_made;
}

bool watch_lend(watched array, claim *loan, bool must_be_pending, uint64_t *version, error *failure) {
    watch *self = array.watch;
    *version = NO_VERSION;
    os_lock(&self->lock);
    bool may_lend = (loan->is_pending || !must_be_pending) && !self->is_exposed;
    bool is_well = !may_lend || settle_others(self, true, loan, failure);
    if (may_lend && is_well) {
        bool was_pending = loan->is_pending;
        if (!was_pending) link_claim(self, loan);
        set_guard(array, GUARD_ALL);
        take_mark(self);
        *version = version_in(self->state += ONE_VERSION);
        loan->is_loan = *version != NO_VERSION;
        if (!loan->is_loan && !was_pending) unlink_claim(self, loan);
    }
    os_unlock(&self->lock);
    return is_well;
}

bool watch_recall(watch *self, claim *loan) {
    os_lock(&self->lock);
    bool is_pending = loan->is_pending;
    if (is_pending) loan->is_loan = false;
    os_unlock(&self->lock);
    return is_pending;
}

void watch_withdraw(watched array, claim *made) {
    watch *self = array.watch;
    os_lock(&self->lock);
    if (made->is_pending) unlink_claim(self, made);
    lower_guard(array);
    os_unlock(&self->lock);
}

bool watch_settle(watched array, claim *made, error *failure) {
    watch *self = array.watch;
    os_lock(&self->lock);
    bool is_settled = !made->is_pending || settle(self, made, failure);
    lower_guard(array);
    os_unlock(&self->lock);
    return is_settled;
}

bool watch_write_claimed(watch *self, claim *made, bool (*write)(void *data, error *failure), void *data,
                         uint64_t *version, error *failure) {
    *version = NO_VERSION;
    os_lock(&self->lock);
    bool is_well = true;
    if (made->is_pending) {
        self->state++;
        is_well = settle_others(self, true, made, failure) && write(data, failure);
        // Another writer may be waiting for the lock. It will change the version again.
        *version = (self->state += ONE_VERSION - 1) / ONE_VERSION * ONE_VERSION;
    }
    os_unlock(&self->lock);
    return is_well;
}
