// The launcher's flags: one table, which both the parser and --help read.
#include "cli/request.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

typedef enum {
    FLAG_ACTION,
    FLAG_COMMAND,
    FLAG_ONLY_PRINT,
    FLAG_OPTION, // `adds` is a JVM option; the flag's value, if it takes one, ends it
    FLAG_JVM,
    FLAG_PROFILER,
    FLAG_PROFILER_FILE,
    FLAG_TRACE,
    FLAG_CLASS_PATH,
    FLAG_MODULE_PATH,
    FLAG_MODULE,
    FLAG_JAR,
    FLAG_PARAMS,
    FLAG_IGNORED,
    FLAG_REFUSED,
} flag_kind;

typedef struct {
    const char *names[5];
    const char *value; // what it is called in the help; NULL when the flag takes none
    const char *help;
    flag_kind kind;
    const char *adds;
    action action;
} flag;

static const flag flags[] = {
    {{"-cp", "--cp", "-classpath", "--classpath", "--class-path"},
     "PATH",
     "where your classes are (default: $CLASSPATH, or else .)",
     .kind = FLAG_CLASS_PATH},
    {{"--module-path", "-p"}, "PATH", "where your modules are", .kind = FLAG_MODULE_PATH},
    {{"-m", "--module"}, "MODULE/CLASS", "run a class of a module", .kind = FLAG_MODULE},
    {{"-jar"}, "FILE", "run a jar", .kind = FLAG_JAR},
    {{"--params"}, "\"ARGS\"", "arguments for the program", .kind = FLAG_PARAMS},
    {{"--jvm", "-J"}, "\"OPTIONS\"", "options for the JVM; -D and -X ones may also stand bare", .kind = FLAG_JVM},
    {{"-ea", "--ea"}, NULL, "enable assertions", .kind = FLAG_OPTION, "-ea"},
    {{"--device"}, "NAME", "the default device: cpu, cuda, opencl, ... or B:D", .kind = FLAG_OPTION, "-Dgyre.device="},
    {{"--devices"}, NULL, "list the devices", .kind = FLAG_COMMAND, "devices"},
    {{"--doctor"}, NULL, "say why a device is missing, and what to do", .kind = FLAG_COMMAND, "doctor"},
    {{"--printKernel", "-pk"}, NULL, "print each kernel's code", .kind = FLAG_OPTION, "-Dtornado.printKernel=true"},
    {{"--explain"}, NULL, "say what the compiler made of each task", .kind = FLAG_OPTION, "-Dgyre.explain=true"},
    {{"--verify"},
     NULL,
     "compare each task with the JVM, and look for races",
     .kind = FLAG_OPTION,
     "-Dgyre.verify=true"},
    {{"--printAssembly"}, NULL, "print each kernel's assembly", .kind = FLAG_OPTION, "-Dgyre.printAssembly=true"},
    {{"--threadInfo"}, NULL, "print each launch's device and size", .kind = FLAG_OPTION, "-Dtornado.threadInfo=true"},
    {{"--printBytecodes", "-pbc"},
     NULL,
     "print each plan's transfers and launches",
     .kind = FLAG_OPTION,
     "-Dtornado.print.bytecodes=true"},
    {{"--dumpBC"}, "FOLDER", "write them to a folder", .kind = FLAG_OPTION, "-Dtornado.dump.bytecodes.dir="},
    {{"--debug", "-d"}, NULL, "print what the runtime does", .kind = FLAG_OPTION, "-Dtornado.debug=true"},
    {{"--fullDebug"}, NULL, "print it in full", .kind = FLAG_OPTION, "-Dtornado.fullDebug=true"},
    {{"--enableProfiler"}, "console|silent", "time each plan, printing JSON or not", .kind = FLAG_PROFILER},
    {{"--dumpProfiler"},
     "FILE",
     "write the profiler's JSON to a file",
     .kind = FLAG_PROFILER_FILE,
     "-Dtornado.profiler.dump.dir="},
    {{"--trace"}, "FILE", "write a timeline, for Perfetto", .kind = FLAG_TRACE, "-Dgyre.trace="},
    {{"--enableConcurrentDevices"},
     NULL,
     "let tasks on different devices overlap",
     .kind = FLAG_OPTION,
     "-Dtornado.concurrent.devices=true"},
    {{"--printJavaFlags"}, NULL, "print the java command instead of running it", .kind = FLAG_ONLY_PRINT},
    {{"--generate-argfile"},
     NULL,
     "write ./tornado-argfile, for `java @tornado-argfile`",
     .kind = FLAG_ACTION,
     .action = ACTION_WRITE_ARGFILE},
    {{"--igv", "--igvLowTier"}, NULL, "ignored: Gyre has no Graal graphs to show", .kind = FLAG_IGNORED},
    {{"--truffle"},
     NULL,
     "not supported: put gyre.jar on the class path of the language's own launcher",
     .kind = FLAG_REFUSED},
    {{"--version"}, NULL, "print Gyre's version", .kind = FLAG_ACTION, .action = ACTION_VERSION},
    {{"-version"}, NULL, "print the JVM's version", .kind = FLAG_ACTION, .action = ACTION_JAVA_VERSION},
    {{"--help", "-h"}, NULL, "print this", .kind = FLAG_ACTION, .action = ACTION_HELP},
};

// It takes a method, and options of its own, which the jar reads.
static const char compile_command[] = "compile";

// The JVM's own options, which pass through: by how they start, and those whose value is the next word.
static const char *const jvm_prefixes[] = {"-D",         "-X", "-ea:",   "-da",       "-verbose", "-agent",
                                           "-javaagent", "@",  "--add-", "--enable-", "--source", "--sun-misc-"};
static const char *const jvm_pairs[] = {"--add-modules", "--add-opens", "--add-exports",
                                        "--add-reads",   "--source",    "--enable-native-access"};

typedef struct {
    arena *memory;
    char *const *next;
    request result;
} parser;

// Splits at white space, except inside quotes. Nothing else that a shell would act on means anything.
static void add_words(arena *memory, words *out, const char *line) {
    for (const char *at = line; *at;) {
        if (isspace((unsigned char)*at)) {
            at++;
            continue;
        }
        text word = {.memory = memory};
        char quote = 0;
        for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
            if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                text_add(&word, "%c", *at);
        }
        if (quote) arena_fail(memory, ERROR_ARGUMENT, "a %c quote is not closed in: %s", quote, line);
        vec_push(memory, out, text_string(&word));
    }
}

// One-letter flags keep their case, or -D would be -d.
static const flag *find_flag(const char *word) {
    size_t length = strcspn(word, "=");
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++) {
        for (size_t i = 0; i < COUNT_OF(each->names) && each->names[i]; i++) {
            const char *name = each->names[i];
            if (strlen(name) == length && (length > 2 ? strncasecmp : strncmp)(name, word, length) == 0) return each;
        }
    }
    return NULL;
}

static const char *take_value(parser *self, const char *word) {
    if (!*self->next) arena_fail(self->memory, ERROR_ARGUMENT, "%s needs a value", word);
    return *self->next++;
}

static void name_program(parser *self, program_form form, const char *name) {
    if (self->result.program)
        arena_fail(self->memory, ERROR_ARGUMENT, "two programs are named: %s and %s", self->result.program, name);
    self->result.form = form;
    self->result.program = name;
}

static void name_command(parser *self, const char *command) {
    self->result.action = ACTION_COMMAND;
    self->result.command = command;
}

static void enable_profiler(parser *self, const char *mode) {
    bool silent = strcasecmp(mode, "silent") == 0;
    if (!silent && strcasecmp(mode, "console") != 0)
        arena_fail(self->memory, ERROR_ARGUMENT, "--enableProfiler takes console or silent, not '%s'", mode);
    vec_push(self->memory, &self->result.jvm_options, "-Dtornado.profiler=true");
    if (silent) vec_push(self->memory, &self->result.jvm_options, "-Dtornado.log.profiler=true");
}

static void check_writable(parser *self, const char *path) {
    FILE *file = fopen(path, "ae");
    if (!file) arena_fail(self->memory, ERROR_ARGUMENT, "cannot write %s: %s", path, strerror(errno));
    fclose(file);
}

static void apply_flag(parser *self, const flag *found, const char *word) {
    request *result = &self->result;
    const char *equals = strchr(word, '=');
    if (equals && !found->value) arena_fail(self->memory, ERROR_ARGUMENT, "%s takes no value", found->names[0]);
    const char *value = "";
    if (found->value) value = equals ? equals + 1 : take_value(self, word);
    if (!equals && found->kind != FLAG_JVM && found->kind != FLAG_PARAMS && find_flag(value))
        arena_fail(self->memory, ERROR_ARGUMENT, "%s needs a value, but %s follows it", word, value);
    if (found->kind == FLAG_TRACE) check_writable(self, value);

    switch (found->kind) {
    case FLAG_ACTION: result->action = found->action; break;
    case FLAG_COMMAND: name_command(self, found->adds); break;
    case FLAG_ONLY_PRINT: result->only_prints = true; break;
    case FLAG_PROFILER_FILE: enable_profiler(self, "silent"); __attribute__((fallthrough));
    case FLAG_OPTION:
    case FLAG_TRACE:
        vec_push(self->memory, &result->jvm_options, arena_format(self->memory, "%s%s", found->adds, value));
        break;
    case FLAG_JVM: add_words(self->memory, &result->jvm_options, value); break;
    case FLAG_PROFILER: enable_profiler(self, value); break;
    case FLAG_CLASS_PATH: result->class_path = value; break;
    case FLAG_MODULE_PATH: result->module_path = value; break;
    case FLAG_MODULE: name_program(self, PROGRAM_MODULE, value); break;
    case FLAG_JAR: name_program(self, PROGRAM_JAR, value); break;
    case FLAG_PARAMS: add_words(self->memory, &result->arguments, value); break;
    case FLAG_IGNORED: fprintf(stderr, "gyre: %s is %s\n", word, found->help); break;
    case FLAG_REFUSED: arena_fail(self->memory, ERROR_ARGUMENT, "%s is %s", word, found->help);
    }
}

static bool pass_to_jvm(parser *self, const char *word) {
    bool matches = false;
    for (size_t i = 0; i < COUNT_OF(jvm_prefixes); i++)
        matches |= strncmp(word, jvm_prefixes[i], strlen(jvm_prefixes[i])) == 0;
    if (!matches) return false;
    vec_push(self->memory, &self->result.jvm_options, word);
    for (size_t i = 0; i < COUNT_OF(jvm_pairs); i++)
        if (strcmp(word, jvm_pairs[i]) == 0) vec_push(self->memory, &self->result.jvm_options, take_value(self, word));
    return true;
}

request request_parse(arena *memory, char *const *line, bool flags_follow) {
    parser self = {.memory = memory, .next = line};
    bool flags_ended = false;
    while (*self.next) {
        const char *word = *self.next++;
        const flag *found = flags_ended ? NULL : find_flag(word);
        bool named = self.result.program != NULL;
        if (named && !flags_ended && strcmp(word, "--") == 0)
            flags_ended = true;
        else if (found && (!named || flags_follow || found->kind == FLAG_PARAMS))
            apply_flag(&self, found, word);
        else if (named)
            vec_push(memory, &self.result.arguments, word);
        else if (pass_to_jvm(&self, word))
            continue;
        else if (self.result.command == compile_command)
            vec_push(memory, &self.result.arguments, word);
        else if (strcmp(word, compile_command) == 0)
            name_command(&self, compile_command);
        else if (word[0] == '-')
            arena_fail(memory, ERROR_ARGUMENT, "unknown option %s (--help lists them; --jvm passes on the JVM's)",
                       word);
        else
            name_program(&self, PROGRAM_CLASS, word);
    }
    return self.result;
}

void request_print_help(const char *name) {
    enum { HELP_COLUMN = 36 };
    printf("Runs a Java program with Gyre.\n\n"
           "Usage: %s [OPTION]... (CLASS | FILE.java | -m MODULE/CLASS | -jar FILE) [ARGUMENT]...\n"
           "       %s [OPTION]... compile CLASS::METHOD [--emit ir|llvm|asm|ptx|opencl|spirv] [--target NAME]\n"
           "                        [--values A,B,...] [--local X,Y,Z] [--output FOLDER]\n\n",
           name, name);
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++) {
        int width = printf("  %s", each->names[0]);
        if (each->names[1]) width += printf(", %s", each->names[1]);
        if (each->value) width += printf(" %s", each->value);
        printf("%*s%s\n", HELP_COLUMN - width, "", each->help);
    }
}
