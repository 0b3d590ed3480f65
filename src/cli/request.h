// What a command line asks for.
#pragma once

#include "base/vec.h"

typedef VEC(const char *) words;

typedef enum {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_JAVA_VERSION,
    ACTION_WRITE_ARGFILE,
    ACTION_COMMAND, // one that the jar carries out
} action;

typedef enum { PROGRAM_NONE, PROGRAM_CLASS, PROGRAM_MODULE, PROGRAM_JAR } program_form; // a source file is a class

typedef struct {
    action action;
    bool only_prints; // the JVM's command line, instead of running it
    const char *command;
    words jvm_options;
    const char *class_path, *module_path; // NULL when not given
    program_form form;
    const char *program;
    words arguments;
} request;

// With `flags_follow`, Gyre's flags may also come after the program's name, as TornadoVM's launcher allows.
// Fails through `memory`.
request request_parse(arena *memory, char *const *line, bool flags_follow);
void request_print_help(const char *name);
