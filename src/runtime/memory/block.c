#include "runtime/memory/block.h"

#include <inttypes.h>

#include "runtime/heap.h"

block *block_create(block_account *account, queue *home, uint64_t bytes, error *failure) {
    if (monitor_logs(account->observer))
        monitor_log(account->observer, "ALLOC %" PRIu64 " bytes on %s", bytes, queue_device(home)->name);
    block *self = heap_new(block, 1, failure);
    device_memory *memory = self ? queue_allocate(home, bytes, failure) : NULL;
    if (!memory) {
        memory_free(self);
        return NULL;
    }
    *self = (block){.queue = home,
                    .memory = memory,
                    .bytes = bytes,
                    .number = account->made++,
                    .account = account,
                    .references = 1};
    account->bytes_held += bytes + ARRAY_HEADER_BYTES;
    *account->process_bytes += bytes;
    return self;
}

void block_release(block *self) {
    if (!self || --self->references) return;
    queue_release(self->queue, self->memory);
    self->account->bytes_held -= self->bytes + ARRAY_HEADER_BYTES;
    *self->account->process_bytes -= self->bytes;
    memory_free(self);
}
