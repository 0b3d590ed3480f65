// The launches that an execution gives to one queue, kept from each execution to the next.
//
// An execution writes its launches over those of the last. A launch of the same kernel only patches the arguments and
// sizes that differ; another kernel cuts the list there. Launches are deferred until something else needs the queue,
// which ends a segment of the list. A segment whose kernels have stayed the same is replayed by the driver as one, and
// its patches go to the driver's recording.
#pragma once

#include "runtime/memory/queue.h"
#include "runtime/programs/program.h"

typedef struct command_list command_list;

// The queue's device has `create_replay`.
command_list *command_list_create(queue *home, error *failure);
// The queue must be idle.
void command_list_destroy(command_list *self);

// Starts an execution. With `replays_singles`, even a segment of one launch is replayed.
void command_list_rewind(command_list *self, bool replays_singles);
// The list keeps `owner`, whose kernel this is, for as long as it has the launch.
bool command_list_add(command_list *self, program *owner, const device_launch *launch, uint32_t argument_count,
                      error *failure);
