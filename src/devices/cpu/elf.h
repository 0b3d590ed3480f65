// Links the one-function objects that LLVM makes for us. With this, a cached kernel loads without LLVM.
#pragma once

#include "devices/device.h"

// Where the kernel and its constants go in one block, which is read and run but never written.
typedef struct {
    uint64_t bytes, entry;
} elf_layout;

// With a NULL `image`, only measures. The image works at any page boundary, so it may be copied elsewhere.
bool elf_link(device_code object, uint8_t *image, elf_layout *layout, error *failure);
