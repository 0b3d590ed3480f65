// Each thread starts on its own contiguous share of a range, the same one launch after launch, so that its data stays
// in its cache. It takes shrinking chunks of that share, and then of the others', which evens out uneven work.
// A slice ends between chunks, or at a pause inside one. There the workers wait, and the caller begins the next slice.
#include "devices/cpu/pool.h"

#include <math.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/signals.h"
#include "base/os/threads.h"
#include "devices/cpu/processor.h"
#include "devices/mapped.h"

// Times are in nanoseconds.
enum {
    WORTH_SHARING = 6000, // with workers that are still spinning
    WORTH_WAKING = 40000,
    SHORTEST_CHUNK = 1500,
    LONGEST_CHUNK = 4000000,
    SLICE = 10000000,
    BUSY_SPIN = 20000, // after which a waiting thread yields, and after LONGEST_SPIN sleeps
    LONGEST_SPIN = 150000,
    LONGEST_WAIT_FOR_OTHERS = 2000000,
    OPERATIONS_PER_NANOSECOND = 4,
    CHUNK_GROWTH = 16,
#if defined(__aarch64__)
    CACHE_LINE = 128, // Apple's
#else
    CACHE_LINE = 64,
#endif
};

typedef struct {
    alignas(CACHE_LINE) _Atomic uint64_t next;
    uint64_t below;
} share;

// A job's shares, during one slice.
typedef struct {
    const pool_job *job;
    share *shares;
    uint32_t share_count;
    uint64_t deadline;
    double unit_time; // 0 while unknown
    _Atomic uint64_t busy_time, units_done;
    _Atomic uint32_t paused_workers;
    atomic_bool has_faulted; // a kernel touched a page that a mapped file has lost
    bool is_stopped;         // a slice could not begin, and `failure` says why
    error *failure;
} progress;

typedef struct {
    llvm_pause base;
    progress *progress;
} pause_point;

// A counter to wait on.
typedef struct {
    alignas(CACHE_LINE) _Atomic uint64_t value;
    _Atomic uint32_t sleepers;
    pthread_cond_t changed;
} signal_count;

static struct {
    atomic_flag is_taken; // by the caller that may use the fields down to `workspaces`
    uint32_t workers;
    share shares[PROCESSOR_MOST_THREADS];
    workspace workspaces[PROCESSOR_MOST_THREADS];

    _Atomic(progress *) offer;
    signal_count offers, helpers; // how many offers there have been; how many workers may be looking at this one
    pthread_mutex_t sleep_lock;
} pool = {
    .is_taken = ATOMIC_FLAG_INIT,
    .offers.changed = PTHREAD_COND_INITIALIZER,
    .helpers.changed = PTHREAD_COND_INITIALIZER,
    .sleep_lock = PTHREAD_MUTEX_INITIALIZER,
};

bool workspace_reserve(workspace *space, uint64_t bytes, error *failure) {
    if (bytes <= space->bytes) return true;
    void *larger = memory_allocate_aligned(bytes, CACHE_LINE, failure);
    if (!larger) return false;
    memory_free(space->start);
    *space = (workspace){larger, bytes};
    return true;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// Waits until whether the count equals `value` is as `equal` says. The next launch often follows at once, so the time
// until sleep counts only from when the slowest thread has ended this one.
static void await_count(signal_count *count, uint64_t value, bool equal) {
    uint64_t start = os_nanoseconds(), limit = LONGEST_SPIN;
    for (uint64_t waited = 0; waited < limit; waited = os_nanoseconds() - start) {
        if ((count->value == value) == equal) return;
        if (waited < BUSY_SPIN) {
            relax();
            continue;
        }
        os_yield();
        if (waited < LONGEST_WAIT_FOR_OTHERS && (pool.offer || pool.helpers.value)) limit = waited + LONGEST_SPIN;
    }
    pthread_mutex_lock(&pool.sleep_lock);
    count->sleepers++;
    while ((count->value == value) != equal) pthread_cond_wait(&count->changed, &pool.sleep_lock);
    count->sleepers--;
    pthread_mutex_unlock(&pool.sleep_lock);
}

static void wake_sleepers(signal_count *count) {
    if (!count->sleepers) return;
    pthread_mutex_lock(&pool.sleep_lock);
    pthread_mutex_unlock(&pool.sleep_lock);
    pthread_cond_broadcast(&count->changed);
}

static uint64_t units_in(double time, double unit_time) {
    double units = time / unit_time;
    return units < 0x1p62 ? (uint64_t)units + 1 : (uint64_t)1 << 62;
}

// Claims a quarter of what is left of a share, within limits. Returns how many units that is.
static uint64_t claim(share *from, uint64_t least, uint64_t most, uint64_t *first) {
    uint64_t next = atomic_load_explicit(&from->next, memory_order_relaxed), size = 0;
    do {
        uint64_t left = from->below - next;
        size = left / 4 > least ? left / 4 : least;
        if (size > most) size = most;
        if (size > left) size = left;
    } while (size && !atomic_compare_exchange_weak(&from->next, &next, next + size));
    *first = next;
    return size;
}

static void wake_workers(progress *p) {
    if (p->paused_workers) pool.helpers.value += atomic_exchange(&p->paused_workers, 0);
    pool.offers.value++;
    wake_sleepers(&pool.offers);
}

static void leave_offer(void) {
    if (--pool.helpers.value == 0) wake_sleepers(&pool.helpers);
}

static bool begin_slice(progress *p, uint64_t time) {
    const device_slicing *slicing = p->job->slicing;
    p->is_stopped = p->has_faulted ? !mapped_fail(p->failure) : slicing && !slicing->begin(slicing->data, p->failure);
    p->deadline = p->is_stopped ? 0 : os_nanoseconds() + time;
    if (p->share_count > 1) {
        pool.offer = p->is_stopped ? NULL : p;
        wake_workers(p);
        if (p->is_stopped) await_count(&pool.helpers, 0, true);
    }
    return !p->is_stopped;
}

static void end_slice(const progress *p) {
    if (p->share_count > 1) {
        pool.offer = NULL;
        await_count(&pool.helpers, 0, true);
    }
    if (p->job->slicing) p->job->slicing->end(p->job->slicing->data);
}

static int pause_caller(llvm_pause *point) {
    progress *p = ((pause_point *)point)->progress;
    if (os_nanoseconds() < p->deadline) return true;
    end_slice(p);
    return begin_slice(p, SLICE);
}

static int pause_worker(llvm_pause *point) {
    progress *p = ((pause_point *)point)->progress;
    if (os_nanoseconds() < p->deadline) return true;
    uint64_t seen = pool.offers.value;
    p->paused_workers++;
    leave_offer();
    await_count(&pool.offers, seen, false);
    return !p->is_stopped;
}

typedef struct {
    const pool_job *job;
    uint64_t first, below;
    void *space;
    llvm_pause *pause;
} chunk;

static void run_chunk(void *data) {
    const chunk *c = data;
#if defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory"); // another core may have written the kernel, and this one fetched ahead
#endif
    c->job->kernel(c->job->arguments, (int64_t)c->first, (int64_t)c->below, c->space, processor_print, c->pause);
}

// Runs chunks until none is left or the slice is over. Share 0 is the caller's.
static void work(progress *p, uint32_t own_share, void *space) {
    pause_point pause = {{.call = own_share ? pause_worker : pause_caller}, p};
    uint64_t start = os_nanoseconds(), now = start, done = 0, least = 1, most = 1;
    if (p->unit_time > 0) {
        least = units_in(SHORTEST_CHUNK, p->unit_time);
        most = units_in(LONGEST_CHUNK, p->unit_time);
    }
    for (uint32_t emptied = 0; emptied < p->share_count && (done == 0 || now < p->deadline);) {
        if (p->job->longest_range && most > p->job->longest_range) most = p->job->longest_range;
        uint64_t first = 0, size = claim(&p->shares[(own_share + emptied) % p->share_count], least, most, &first);
        if (size == 0) {
            emptied++;
            continue;
        }
        if (!signals_try(run_chunk, &(chunk){p->job, first, first + size, space, &pause.base})) {
            p->has_faulted = true;
            break;
        }
        uint64_t before = now;
        now = os_nanoseconds();
        done += size;
        most = units_in(LONGEST_CHUNK, (double)(now - before + 1) / (double)size);
        if (most / CHUNK_GROWTH > size) most = size * CHUNK_GROWTH;
    }
    p->busy_time += now - start;
    p->units_done += done;
}

static void *serve(void *own) {
    workspace *space = own;
    for (uint64_t seen = 0;; await_count(&pool.offers, seen, false)) {
        seen = pool.offers.value;
        pool.helpers.value++;
        progress *p = pool.offer;
        uint32_t position = (uint32_t)(space - pool.workspaces);
        if (p && position < p->share_count) work(p, position, space->start);
        leave_offer();
    }
    return NULL;
}

// Where a worker cannot be started, the others do its part.
static void start_workers(uint32_t count) {
    while (pool.workers < count && os_start_worker("gyre-worker", serve, &pool.workspaces[pool.workers + 1]))
        pool.workers++;
}

// Spreads what is left of the caller's one share over the pool, which it has taken.
static bool spread(progress *p, uint32_t threads) {
    uint64_t first = p->shares->next, left = p->shares->below - first;
    uint32_t count = left < threads ? (uint32_t)left : threads;
    start_workers(count - 1);
    if (count > pool.workers + 1) count = pool.workers + 1;
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0 && !workspace_reserve(&pool.workspaces[i], p->job->workspace_bytes, p->failure)) return false;
        atomic_store_explicit(&pool.shares[i].next, first, memory_order_relaxed);
        first += (left / count) + (i < left % count);
        pool.shares[i].below = first;
    }
    p->shares = pool.shares;
    p->share_count = count;
    return true;
}

static bool run_slice(progress *p, uint64_t time) {
    if (!begin_slice(p, time)) return false;
    work(p, 0, p->job->own.start);
    if (p->is_stopped) return false;
    end_slice(p);
    if (p->units_done) p->unit_time = (double)(p->busy_time + 1) / (double)p->units_done;
    return true;
}

static bool run_shared(progress *p, uint32_t threads) {
    bool is_well = spread(p, threads);
    while (is_well && p->units_done < p->job->units) is_well = run_slice(p, p->job->slicing ? SLICE : INT64_MAX);
    atomic_flag_clear(&pool.is_taken);
    return is_well;
}

// For work that is known to be short, and so has no pauses.
static bool run_whole(pool_job *job, error *failure) {
    const device_slicing *slicing = job->slicing;
    if (slicing && !slicing->begin(slicing->data, failure)) return false;
    // Work that was too short to share by far would hardly take longer than reading the clock.
    bool is_timed = job->unit_seconds == 0 || 1e9 * job->unit_seconds * (double)job->units > SHORTEST_CHUNK;
    uint64_t start = is_timed ? os_nanoseconds() : 0;
    bool is_done = signals_try(run_chunk, &(chunk){job, 0, job->units, job->own.start, NULL});
    if (is_timed) job->unit_seconds = 1e-9 * (double)(os_nanoseconds() - start + 1) / (double)job->units;
    if (slicing) slicing->end(slicing->data);
    return is_done || mapped_fail(failure);
}

bool pool_run(pool_job *job, uint32_t threads, error *failure) {
    share all = {.below = job->units};
    progress p = {
        .job = job, .shares = &all, .share_count = 1, .unit_time = 1e9 * job->unit_seconds, .failure = failure};
    if (p.unit_time == 0) p.unit_time = (double)job->known_work / OPERATIONS_PER_NANOSECOND;
    bool are_spinning = pool.offers.value > 0 && pool.offers.sleepers == 0;
    bool is_small = job->units == 1 || p.unit_time * (double)job->units < (are_spinning ? WORTH_SHARING : WORTH_WAKING);
    if (is_small && job->known_work) return run_whole(job, failure);
    // What was small last time may not be now, so the caller starts alone but watches the clock.
    if (is_small && !run_slice(&p, WORTH_WAKING)) return false;
    while (p.units_done < job->units) {
        bool has_pool = threads > 1 && !p.has_faulted && !atomic_flag_test_and_set(&pool.is_taken);
        if (!(has_pool ? run_shared(&p, threads) : run_slice(&p, LONGEST_CHUNK))) return false;
    }
    // One light launch among heavy ones must not make the next start alone.
    job->unit_seconds = fmax(1e-9 * p.unit_time, job->unit_seconds / 4);
    return true;
}
