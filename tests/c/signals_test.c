// The host's signal handlers survive drivers that install their own.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "devices/platform.h"

static void hosts_handler(int number) {
    (void)number;
}

static void overlapping_calls_restore_the_hosts_handler(void **state) {
    (void)state;
    platform_signals first, second;
    signal(SIGUSR1, hosts_handler);
    platform_save_signals(&first);
    signal(SIGUSR1, SIG_IGN);
    platform_save_signals(&second);
    platform_restore_signals(&first);
    platform_restore_signals(&second);
    assert_true(signal(SIGUSR1, SIG_DFL) == hosts_handler);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(overlapping_calls_restore_the_hosts_handler)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
