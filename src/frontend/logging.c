// Calls of loggers. Whether a level is enabled is asked of the logger before each execution, and compiled in. A call at
// a level that is off is then nothing, and any other is a trap.
#include "frontend/inputs.h"
#include "frontend/survey/survey.h"

#define JDK_LEVEL "java/util/logging/Level"

static const struct {
    const char *logger;
    const char
        *level; // the class that `isLoggable` takes, or NULL where each level has an `isDebugEnabled` or the like
} LOGGERS[] = {
    {"java/util/logging/Logger", JDK_LEVEL},
    {"java/lang/System$Logger", "java/lang/System$Logger$Level"},
    {"org/slf4j/Logger", NULL},
    {"org/apache/logging/log4j/Logger", NULL},
    {"org/apache/commons/logging/Log", NULL},
};

static const char *const JDK_LEVELS[][2] = {
    {"finest", "FINEST"}, {"finer", "FINER"},   {"entering", "FINER"}, {"exiting", "FINER"},   {"throwing", "FINER"},
    {"fine", "FINE"},     {"config", "CONFIG"}, {"info", "INFO"},      {"warning", "WARNING"}, {"severe", "SEVERE"},
};

static const char *const NAMED_LEVELS[][2] = {
    {"trace", "isTraceEnabled"}, {"debug", "isDebugEnabled"}, {"info", "isInfoEnabled"},
    {"warn", "isWarnEnabled"},   {"error", "isErrorEnabled"},
};

// The method that tells whether a call would log.
typedef struct {
    const char *name, *descriptor;
    value argument; // a level or a marker, if it takes one
} question;

static question about_level(evaluator *e, const char *level, const char *name, const char *descriptor, values given) {
    question asked = {"isLoggable", arena_format(e->memory, "(L%s;)Z", level), {0}};
    if (!strncmp(descriptor, asked.descriptor, strlen(level) + 3) &&
        (is_in_package(name, "log") || !strcmp(name, asked.name)))
        asked.argument = given.at[1];
    for (size_t i = 0; !strcmp(level, JDK_LEVEL) && i < COUNT_OF(JDK_LEVELS); i++) {
        if (strcmp(name, JDK_LEVELS[i][0]) != 0) continue;
        java_class *type = find_class(e, NULL, level);
        asked.argument =
            get_field(e, reference_to(e, host_borrow(e, type->handle)), find_field(e, type, JDK_LEVELS[i][1], NULL));
    }
    return asked.argument.node ? asked : (question){0};
}

static question about_named_level(evaluator *e, const char *name, const char *descriptor, values given) {
    const char *end = strchr(descriptor, ';');
    const char *marker = strstr(descriptor, "/Marker;");
    bool has_marker = marker && marker < end;
    for (size_t i = 0; i < COUNT_OF(NAMED_LEVELS); i++) {
        if (strcmp(name, NAMED_LEVELS[i][0]) != 0 && strcmp(name, NAMED_LEVELS[i][1]) != 0) continue;
        if (!has_marker) return (question){NAMED_LEVELS[i][1], "()Z", {0}};
        return (question){NAMED_LEVELS[i][1], arena_format(e->memory, "%.*s;)Z", (int)(end - descriptor), descriptor),
                          given.at[1]};
    }
    return (question){0};
}

static bool is_one_of_hosts(value x) {
    return x.candidates.count == 1 && x.candidates.at[0]->host;
}

bool call_logger(evaluator *e, const java_class *owner, const char *name, const char *descriptor, values arguments,
                 value *result) {
    size_t row = 0;
    while (row < COUNT_OF(LOGGERS) && strcmp(owner->name, LOGGERS[row].logger) != 0) row++;
    if (row == COUNT_OF(LOGGERS)) return false;
    question asked = LOGGERS[row].level ? about_level(e, LOGGERS[row].level, name, descriptor, arguments)
                                        : about_named_level(e, name, descriptor, arguments);
    if (!asked.name && !LOGGERS[row].level) return false;
    if (!asked.name || !e->machine->find_query || !is_one_of_hosts(arguments.at[0]) ||
        (asked.argument.node && !is_one_of_hosts(asked.argument)))
        refuse_call(e, owner, name, "needs a logger and a level that are known beforehand",
                    "Keep the logger in a field, and name one level in each call");
    bool is_enabled = host_answer(e, arguments.at[0].candidates.at[0], asked.name, asked.descriptor,
                                  asked.argument.node ? asked.argument.candidates.at[0] : NULL);
    bool only_asks = !strcmp(name, asked.name);
    if (is_enabled && !only_asks && e->survey)
        survey_past_call(e, OP_INVOKEVIRTUAL, owner, name, descriptor, arguments);
    else if (is_enabled && !only_asks)
        trap_call(e, owner, name, "logs at a level that is enabled", "Log at a finer level, or after the loop");
    *result = only_asks ? primitive(ir_i32(&e->b, is_enabled)) : (value){0};
    return true;
}
