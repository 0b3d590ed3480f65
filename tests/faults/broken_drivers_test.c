// A driver or a simulator that crashes, exits or hangs costs only its own devices, with a reason.
// A process discovers devices only once, so this program starts itself again for each discovery.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "devices/doctor/doctor.h"
#include "devices/level_zero/level_zero.h"
#include "devices/opencl/opencl.h"
#include "devices/settings.h"
#include "devices/simulator/process.h"
#include "devices/trial/trial.h"

static char program[4096], folder[64], output[1 << 14];

static const char *timeout_only(const char *name) {
    return strcmp(name, "gyre.driver.timeout") == 0 ? getenv("TIMEOUT") : NULL;
}

static arena *memory;

static void print_report(void *name) {
    const device_backend *backend = strcmp(name, opencl_backend.name) == 0 ? &opencl_backend : &level_zero_backend;
    device *found[8];
    error why_none;
    uint32_t count = backend->discover(found, COUNT_OF(found), &why_none);
    text out = {.memory = memory};
    doctor_report(&out, name, found, count, &why_none);
    printf("%s%u in all\n", text_string(&out), count);
}

static int discover(char *backend) {
    if (getenv("IGNORES_CHILDREN")) signal(SIGCHLD, SIG_IGN);
    device_settings_use(timeout_only);
    trial_keep_verdicts(open("verdicts", O_RDONLY | O_DIRECTORY));
    error failure;
    memory = arena_create(&failure);
    return !memory || !arena_try(memory, print_report, backend, &failure);
}

// Runs a command in the test's folder, and keeps what it prints.
PRINTF_LIKE(1) static void shell(const char *format, ...) {
    char command[8192];
    int length = snprintf(command, sizeof command, "cd %s && ", folder);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command + length, sizeof command - (size_t)length, format, arguments);
    va_end(arguments);
    FILE *pipe = popen(command, "r"); // NOLINT(cert-env33-c): the commands are the tests' own
    if (!pipe) abort();
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    assert_int_equal(pclose(pipe), 0);
}

static int make_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/gyre-drivers-XXXXXX");
    assert_non_null(mkdtemp(folder));
    shell("mkdir vendors verdicts");
    return 0;
}

static int remove_folder(void **state) {
    (void)state;
    shell("rm -r %s", folder);
    return 0;
}

// The names say how each behaves: see mock_icd.c.
static void install(const char *names) {
    shell("for name in %s; do cp '" MOCK_ICD "' $name.so && echo $PWD/$name.so >vendors/$name.icd; done", names);
}

static void examine(const char *backend, const char *variables) {
    shell(": >loads && MOCK_LOADS=loads OCL_ICD_VENDORS=$PWD/vendors %s '%s' %s 2>&1", variables, program, backend);
}

static void says(const char *words) {
    if (!strstr(output, words)) fail_msg("expected \"%s\" in:\n%s", words, output);
}

static void assert_loads(int count) {
    shell("wc -c <loads");
    assert_int_equal(strtol(output, NULL, 10), count);
}

static void a_crash_at_any_stage_costs_one_driver(void **state) {
    (void)state;
    install("a crashes-load crashes-platforms crashes-devices crashes-queries z");
    examine("opencl", "");
    says("device: a.so");
    says("device: z.so");
    says("2 in all");
    says("crashes-load.icd, ended with signal 11");
    says("crashes-platforms.icd, ended with signal 11");
    says("crashes-devices.icd, ended with signal 11");
    says("crashes-queries.icd, ended with signal 11");
}

static void an_exit_is_reported_with_its_last_words(void **state) {
    (void)state;
    install("exits-platforms");
    examine("opencl", "");
    says(
        "exits-platforms.so ended with status 0 when it was tried in another process, saying: the licence has expired");
    says("0 in all");
}

static void a_hang_is_waited_for_once(void **state) {
    (void)state;
    install("hangs-devices z");
    examine("opencl", "TIMEOUT=2");
    says("hangs-devices.icd, hung for 2 s");
    says("device: z.so");
    assert_loads(3);
    examine("opencl", "TIMEOUT=2");
    says("hangs-devices.icd, hung for 2 s");
    assert_loads(1);
}

static void a_fault_is_forgotten_in_time(void **state) {
    (void)state;
    install("crashes-load");
    examine("opencl", "");
    shell("touch -d '1 hour ago' verdicts/*");
    examine("opencl", "");
    assert_loads(2); // by itself, and by the loader
}

static void drivers_that_clash_cost_the_later_one(void **state) {
    (void)state;
    install("a jealous");
    examine("opencl", "");
    says("device: a.so");
    says("jealous.icd, ended with signal 6");
}

static void a_sound_driver_is_tried_until_it_has_passed_as_it_is(void **state) {
    (void)state;
    install("a");
    examine("opencl", "");
    assert_loads(2);
    examine("opencl", "");
    assert_loads(1);
    shell("cp a.so new && mv new a.so");
    examine("opencl", "");
    assert_loads(2);
    shell("for file in verdicts/*; do printf X | dd of=$file conv=notrunc status=none; done");
    examine("opencl", "");
    says("device: a.so");
    assert_loads(2);
}

static void the_host_may_ignore_its_children(void **state) {
    (void)state;
    install("a crashes-load");
    examine("opencl", "IGNORES_CHILDREN=1");
    says("crashes-load.icd, ended");
    says("device: a.so");
}

static void the_timeout_is_checked_and_0_holds_no_trial(void **state) {
    (void)state;
    install("a");
    examine("opencl", "TIMEOUT=soon");
    says("gyre.driver.timeout is \"soon\"");
    examine("opencl", "TIMEOUT=0");
    says("device: a.so");
    assert_loads(1);
}

static void odd_descriptions_are_borne_or_named(void **state) {
    (void)state;
    install("old cramped wordy");
    examine("opencl", "");
    says("old.so has OpenCL 1.1");
    says("cramped.so reports no room");
    says("device: wordy.so");
    says("1 in all");
}

static void level_zero_survives_a_crash(void **state) {
    (void)state;
    install("crashes-load");
    examine("level-zero", "ZE_ENABLE_ALT_DRIVERS=$PWD/crashes-load.so");
    says("no device: a Level Zero driver ended with signal 11");
}

// Asks something of a script that stands in for qemu. The error, if there is one, becomes the output.
static bool ask_script(const char *script, runner_request request) {
    static char data[4 << 20];
    shell("printf '#!/bin/bash\\n%%s\\n' '%s' >qemu && chmod +x qemu", script);
    runner_process process = {.lock = PTHREAD_MUTEX_INITIALIZER, .runner = {"", 0}, .child.timeout = 1};
    snprintf(process.qemu, sizeof process.qemu, "%s/qemu", folder);
    error failure = {0};
    assert_true(runner_start(&process, &failure));
    request.bytes = sizeof data;
    bool has_answered = runner_ask(&process, request, data, NULL, &failure);
    snprintf(output, sizeof output, "%s", failure.message);
    assert_false(runner_ask(&process, request, data, NULL, &failure));
    assert_int_not_equal(kill(process.child.pid, 0), 0);
    return has_answered;
}

static void a_simulator_that_dies_or_hangs_is_an_error(void **state) {
    (void)state;
    assert_false(ask_script("exit 3", (runner_request){.kind = REQUEST_ALLOCATE}));
    says("has ended with status 3");
    assert_false(ask_script("while :; do :; done", (runner_request){.kind = REQUEST_WRITE}));
    says("has hung for 1 s");
    assert_false(ask_script("exec sleep 1000", (runner_request){.kind = REQUEST_RUN}));
    says("has hung for 1 s");
}

static void a_long_kernel_is_no_hang(void **state) {
    (void)state;
    assert_true(
        ask_script("while ((SECONDS < 3)); do :; done; printf \"\\0%.0s\" {1..16} >&3; head -c 40 <&3 >/dev/null",
                   (runner_request){.kind = REQUEST_RUN}));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(int count, char **arguments) {
    if (count > 1) return discover(arguments[1]);
    if (!realpath("/proc/self/exe", program)) return 1;
    const struct CMUnitTest tests[] = {
        TEST(a_crash_at_any_stage_costs_one_driver),
        TEST(an_exit_is_reported_with_its_last_words),
        TEST(a_hang_is_waited_for_once),
        TEST(a_fault_is_forgotten_in_time),
        TEST(drivers_that_clash_cost_the_later_one),
        TEST(a_sound_driver_is_tried_until_it_has_passed_as_it_is),
        TEST(the_host_may_ignore_its_children),
        TEST(the_timeout_is_checked_and_0_holds_no_trial),
        TEST(odd_descriptions_are_borne_or_named),
        TEST(level_zero_survives_a_crash),
        TEST(a_simulator_that_dies_or_hangs_is_an_error),
        TEST(a_long_kernel_is_no_hang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
