// What a command list asks of a driver that can replay, on one that only notes the first argument of what it runs.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "runtime/commands/command_list.h"

enum { LAUNCHES = 30, MOST_LAUNCHES = 200, SETTLING_RUNS = 5 };

typedef struct {
    uint32_t count;
    uint64_t values[MOST_LAUNCHES];
} recording;

typedef struct {
    uint32_t launches, creations, patches, replays;
} call_counts;

static call_counts calls;
static recording ran;
static int live_recordings;
static error failure;

static bool open_device(device *self, error *unused) {
    (void)self, (void)unused;
    return true;
}

static device_queue *create_queue(device *self, error *unused) {
    (void)unused;
    return (device_queue *)self;
}

static void destroy_queue(device_queue *handle) {
    (void)handle;
}

static bool finish(device_queue *handle, error *unused) {
    (void)handle, (void)unused;
    return true;
}

static bool launch(device_queue *handle, const device_launch *request, error *unused) {
    (void)handle, (void)unused;
    calls.launches++;
    ran.values[ran.count++] = request->arguments[0].bits;
    return true;
}

static device_replay *create_replay(device *self, const device_launch *launches, uint32_t count, error *unused) {
    (void)self, (void)unused;
    calls.creations++;
    recording *made = memory_allocate(sizeof *made, &failure);
    live_recordings++;
    for (; made->count < count; made->count++) made->values[made->count] = launches[made->count].arguments[0].bits;
    return (device_replay *)made;
}

static bool patch_replay(device *self, device_replay *made, uint32_t position, const device_launch *request,
                         error *unused) {
    (void)self, (void)unused;
    calls.patches++;
    ((recording *)made)->values[position] = request->arguments[0].bits;
    return true;
}

static bool replay(device_queue *handle, device_replay *made, error *unused) {
    (void)handle, (void)unused;
    const recording *kept = (recording *)made;
    calls.replays++;
    for (uint32_t i = 0; i < kept->count; i++) ran.values[ran.count++] = kept->values[i];
    return true;
}

static void destroy_replay(device *self, device_replay *made) {
    (void)self;
    memory_free(made);
    live_recordings--;
}

static const device_methods methods = {.open = open_device,
                                       .create_queue = create_queue,
                                       .destroy_queue = destroy_queue,
                                       .finish = finish,
                                       .launch = launch,
                                       .create_replay = create_replay,
                                       .patch_replay = patch_replay,
                                       .replay = replay,
                                       .destroy_replay = destroy_replay};
static device recorder = {.methods = &methods};
static program_cache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};
static program owner = {.cache = &cache};
static queue *home;
static command_list *list;

typedef struct {
    uint32_t count;
    uint32_t changed, other_kernel; // how many of the first launches get `value`; how many of the last another kernel
    uint64_t value;
} execution;

static uint64_t value_at(execution run, uint32_t position) {
    return position < run.changed ? run.value + position : position;
}

// Checks what ran, and returns what that took.
static call_counts execute(execution run) {
    static char kernels[2];
    calls = (call_counts){0};
    ran.count = 0;
    command_list_rewind(list, false);
    for (uint32_t i = 0; i < run.count; i++) {
        device_argument argument = {.bits = value_at(run, i)};
        device_launch request = {.kernel = (device_kernel *)&kernels[run.count - i <= run.other_kernel],
                                 .arguments = &argument};
        assert_true(command_list_add(list, &owner, &request, 1, &failure));
    }
    assert_true(queue_finish(home, &failure));
    assert_int_equal(ran.count, run.count);
    for (uint32_t i = 0; i < run.count; i++) assert_int_equal(ran.values[i], value_at(run, i));
    return calls;
}

static int settle(void **unused) {
    (void)unused;
    home = queue_create(&recorder, NULL, &failure);
    list = command_list_create(home, &failure);
    for (int i = 0; i < SETTLING_RUNS; i++) execute((execution){.count = LAUNCHES});
    return 0;
}

static int destroy(void **unused) {
    (void)unused;
    command_list_destroy(list);
    queue_destroy(home);
    assert_int_equal(owner.users, 0);
    assert_int_equal(live_recordings, 0);
    return 0;
}

static void assert_calls(call_counts made, call_counts expected) {
    assert_memory_equal(&made, &expected, sizeof made);
}

static void a_steady_list_is_one_call(void **unused) {
    (void)unused;
    assert_calls(execute((execution){.count = LAUNCHES}), (call_counts){.replays = 1});
}

static void a_long_list_starts_with_three_short_calls(void **unused) {
    (void)unused;
    for (int i = 0; i < 2 * SETTLING_RUNS; i++) execute((execution){.count = MOST_LAUNCHES});
    assert_calls(execute((execution){.count = MOST_LAUNCHES}), (call_counts){.replays = 4});
}

static void a_new_scalar_is_a_patch(void **unused) {
    (void)unused;
    for (uint64_t value = 1; value < 9; value++)
        assert_calls(execute((execution){LAUNCHES, .changed = 2, .value = value}),
                     (call_counts){.patches = 2, .replays = 1});
}

static void many_patches_go_in_several_replays(void **unused) {
    (void)unused;
    call_counts last = {0};
    for (uint64_t value = 1; value < 9; value++) last = execute((execution){LAUNCHES, LAUNCHES, .value = value});
    assert_true(last.replays > 1);
    assert_calls(last, (call_counts){.patches = LAUNCHES, .replays = last.replays});
}

static void other_kernels_are_never_replayed(void **unused) {
    (void)unused;
    assert_calls(execute((execution){LAUNCHES, .other_kernel = 3}), (call_counts){.launches = LAUNCHES});
    for (int i = 0; i < SETTLING_RUNS; i++) execute((execution){.count = LAUNCHES});
    assert_calls(execute((execution){.count = 7}), (call_counts){.launches = 7});
    for (int i = 0; i < SETTLING_RUNS; i++) execute((execution){.count = 7});
    assert_calls(execute((execution){.count = 8}), (call_counts){.launches = 8});
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, settle, destroy)
    const struct CMUnitTest tests[] = {
        TEST(a_steady_list_is_one_call),        TEST(a_long_list_starts_with_three_short_calls),
        TEST(a_new_scalar_is_a_patch),          TEST(many_patches_go_in_several_replays),
        TEST(other_kernels_are_never_replayed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
