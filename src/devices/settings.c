// Hands properties down from the runtime, which the devices may not include.
#include "devices/settings.h"

#include <stdatomic.h>
#include <stddef.h>

static device_settings *_Atomic current;

void device_settings_use(device_settings *lookup) {
    current = lookup;
}

const char *device_setting(const char *name) {
    device_settings *lookup = current;
    return lookup ? lookup(name) : NULL;
}
