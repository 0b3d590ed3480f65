// Turns a request into the JVM's command line.
#pragma once

#include "cli/request.h"

// The java program, then its options; nothing of the user's program yet. Both functions fail through `memory`.
words java_command_start(arena *memory, const request *wanted);
void java_command_add_program(arena *memory, words *command, const request *wanted);
