#include "runtime/memory/watch.h"

// The low bits of `state` count the runtime's writes that are under way, and the rest is the version.
enum { ONE_VERSION = 1 << 16 };

struct watch {
    atomic_bool is_exposed; // the array itself sets this
    _Atomic guard_level guard;
    _Atomic uint64_t state;
    _Atomic(claim *) claims; // a loan is never among others
    pthread_mutex_t lock;    // held while the guard or the claims change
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
    pthread_mutex_lock(&self->lock);
    bool is_settled = settle_others(self, writes, NULL, failure);
    if (is_settled && (writes || self->guard == GUARD_ALL)) set_guard(array, writes ? GUARD_NONE : GUARD_WRITES);
    if (is_settled && writes) self->state += ONE_VERSION;
    pthread_mutex_unlock(&self->lock);
    return is_settled;
}

static uint64_t version_in(uint64_t state) {
    return state % ONE_VERSION ? NO_VERSION : state;
}

// The host lowers the guard before it changes the version, so a guard that is still up vouches for the state read.
uint64_t watch_version(watched array) {
    watch *self = array.watch;
    uint64_t state = self->state;
    if (self->guard != GUARD_NONE) return version_in(state);
    pthread_mutex_lock(&self->lock);
    if (self->guard == GUARD_NONE) set_guard(array, GUARD_WRITES);
    state = self->state;
    pthread_mutex_unlock(&self->lock);
    return version_in(state);
}

bool watch_has_version(const watch *self, uint64_t version) {
    return self->state == version && self->guard != GUARD_NONE && !self->is_exposed;
}

static bool settle_all(watch *self, bool writes, error *failure) {
    if (!self->claims) return true;
    pthread_mutex_lock(&self->lock);
    bool is_settled = settle_others(self, writes, NULL, failure);
    pthread_mutex_unlock(&self->lock);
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
    pthread_mutex_lock(&self->lock);
    bool is_made = !self->claims || !self->claims->is_loan;
    if (is_made) {
        added->is_loan = false;
        link_claim(self, added);
        is_made = watch_has_version(self, version);
        if (!is_made) unlink_claim(self, added);
    }
    pthread_mutex_unlock(&self->lock);
    return is_made;
}

bool watch_lend(watched array, claim *loan, bool must_be_pending, uint64_t *version, error *failure) {
    watch *self = array.watch;
    *version = NO_VERSION;
    pthread_mutex_lock(&self->lock);
    bool may_lend = (loan->is_pending || !must_be_pending) && !self->is_exposed;
    bool is_well = !may_lend || settle_others(self, true, loan, failure);
    if (may_lend && is_well) {
        bool was_pending = loan->is_pending;
        if (!was_pending) link_claim(self, loan);
        set_guard(array, GUARD_ALL);
        *version = version_in(self->state += ONE_VERSION);
        loan->is_loan = *version != NO_VERSION;
        if (!loan->is_loan && !was_pending) unlink_claim(self, loan);
    }
    pthread_mutex_unlock(&self->lock);
    return is_well;
}

bool watch_recall(watch *self, claim *loan) {
    pthread_mutex_lock(&self->lock);
    bool is_pending = loan->is_pending;
    if (is_pending) loan->is_loan = false;
    pthread_mutex_unlock(&self->lock);
    return is_pending;
}

bool watch_withdraw(watch *self, claim *made) {
    pthread_mutex_lock(&self->lock);
    bool was_pending = made->is_pending;
    if (was_pending) unlink_claim(self, made);
    pthread_mutex_unlock(&self->lock);
    return was_pending;
}

bool watch_settle(watch *self, claim *made, error *failure) {
    pthread_mutex_lock(&self->lock);
    bool is_settled = !made->is_pending || settle(self, made, failure);
    pthread_mutex_unlock(&self->lock);
    return is_settled;
}

bool watch_write_claimed(watch *self, claim *made, bool (*write)(void *data, error *failure), void *data,
                         uint64_t *version, error *failure) {
    *version = NO_VERSION;
    pthread_mutex_lock(&self->lock);
    bool is_well = true;
    if (made->is_pending) {
        self->state++;
        is_well = settle_others(self, true, made, failure) && write(data, failure);
        // Another writer may be waiting for the lock. It will change the version again.
        *version = (self->state += ONE_VERSION - 1) / ONE_VERSION * ONE_VERSION;
    }
    pthread_mutex_unlock(&self->lock);
    return is_well;
}
