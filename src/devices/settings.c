// Hands properties down from the runtime, which the devices may not include.
#include "devices/settings.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { USUAL_TIMEOUT = 30, LONGEST_TIMEOUT = 24 * 60 * 60 };

static device_settings *_Atomic current;

void device_settings_use(device_settings *lookup) {
    current = lookup;
}

const char *device_setting(const char *name) {
    device_settings *lookup = current;
    return lookup ? lookup(name) : NULL;
}

bool device_timeout(uint32_t *seconds, error *failure) {
    static const char *_Atomic given; // an answer is never freed
    if (!given) given = device_setting("gyre.driver.timeout");
    char *rest = NULL;
    long number = given ? strtol(given, &rest, 10) : USUAL_TIMEOUT;
    if (given && (rest == given || *rest || number < 0 || number > LONGEST_TIMEOUT))
        return error_set(failure, ERROR_ARGUMENT, "gyre.driver.timeout is \"%s\", but must be from 0 to %d seconds",
                         given, LONGEST_TIMEOUT);
    *seconds = (uint32_t)number;
    return true;
}
