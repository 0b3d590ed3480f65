// What a device keeps of a launch node in order to pass arguments to its kernel.
#pragma once

#include "devices/device.h"

typedef struct {
    uint32_t count;
    ir_type *types; // in the order of ir_captures
    bool is_prebuilt;
} device_signature;

bool signature_create(device_signature *signature, const ir_node *launch, error *failure);
// Fails unless the kernel is in the language that the device takes.
bool signature_of_prebuilt(device_signature *signature, const device_prebuilt *kernel, const device *target,
                           prebuilt_language taken, error *failure);
void signature_destroy(device_signature *signature);

// Writes one word for each argument, for devices whose `device_memory *` is itself the address.
void signature_pack(const device_signature *signature, const device_argument *arguments, uint64_t *words);

static inline uint64_t flat_address(device_pointer pointer) {
    return (uintptr_t)pointer.memory + pointer.offset;
}
