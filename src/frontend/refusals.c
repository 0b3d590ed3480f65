// The ways out of a translation: refusals, traps, failures of the host, restarts, and paths that throw.
//
// Code that cannot be compiled refuses the task only if the task is sure to reach it. Under a condition it becomes a
// trap (see ir/failure.h), so a warning that is never printed, or a library's path for rare input, costs no speed.
#include "frontend/refusals.h"

#include <stdio.h>

#include "base/text.h"
#include "frontend/evaluator.h"
#include "frontend/survey/survey.h"
#include "ir/failure.h"
#include "ir/queries.h"

enum { DEEPEST_NESTING = 600, CONSTRUCT_SIZE = 1024 };

#define BEFOREHAND "Call it on the host beforehand, and pass its result in"
#define IO "does I/O", "Print with Debug.printf, and do other I/O on the host"
#define TEXT "works with text", "Do that on the host, and pass numbers in"
#define SEGMENTS                                                                                                       \
    "is not among the methods of segments that a device has", "Use get, set and asSlice, in a loop if need be"
#define STREAMS "is not among the stream operations that run inside a kernel", "Write a loop"
#define THREADS "works with threads or locks", "Do that on the host: iterations need no lock to accumulate"

// Why a part of the JDK does not compile. It replaces the reason that the JDK's own code would give, which would not
// help the user.
typedef struct {
    const char *prefix;
    const char *reason, *advice; // with no reason, its code's own is kept
    bool is_hopeless;            // so its code is not even tried
} family;

static const family FAMILIES[] = {
    {"java.io.", IO, true},
    {"java.net.", IO, true},
    {"java.nio.file.", IO, true},
    {"java.nio.channels.", IO, true},
    {"java.util.Scanner", IO, true},
    {"java.util.stream.IntStream", STREAMS, false},
    {"java.util.stream.LongStream", STREAMS, false},
    {"java.util.stream.DoubleStream", STREAMS, false},
    {"java.util.stream.", STREAMS, true},
    {"java.util.regex.", TEXT, true},
    {"java.text.", TEXT, true},
    {"java.math.", "keeps numbers of any size on the heap", "Use long or double, or do this part on the host", true},
    {"java.util.concurrent.atomic.", "is not among the atomic operations of a device",
     "Use AtomicInteger, AtomicLong, their arrays or an adder, or accumulate into an array's element", false},
    {"java.util.concurrent.Concurrent", "works on a collection that threads share",
     "Give each iteration its own element of an array of primitives", true},
    {"java.util.concurrent.locks.", THREADS, true},
    {"java.util.concurrent.", THREADS, false},
    {"java.lang.ThreadLocal", "looks up a thread's own object",
     "Make the object in the iteration, where it costs nothing", false},
    {"java.lang.Thread", THREADS, false},
    {"java.lang.String", NULL, "Work on the text on the host, and pass numbers in", false},
    {"java.util.Random", NULL, "Use Gyre.normalDouble, a SplittableRandom or ThreadLocalRandom", false},
    {"java.lang.reflect.", "uses reflection", "Call the method or use the field directly", false},
    {"java.lang.invoke.VarHandle", "uses a handle", "Use the field, the array or the segment's get and set directly",
     true},
    {"java.lang.foreign.", SEGMENTS, false},
    {"jdk.internal.foreign.", SEGMENTS, false},
    {"java.lang.Class", "uses reflection", BEFOREHAND, false},
    {"java.lang.StrictMath", NULL, "Call Math instead, or run on Java 21 or later", false},
    {"java.lang.", NULL, BEFOREHAND, false},
    {"java.time.", NULL, BEFOREHAND, false},
    {"java.security.", NULL, BEFOREHAND, false},
    {"java.util.UUID", NULL, BEFOREHAND, false},
    {"java.util.zip.", NULL, BEFOREHAND, false},
};

static const family *family_of(const char *class_name) {
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        if (is_in_package(class_name, FAMILIES[i].prefix)) return &FAMILIES[i];
    return NULL;
}

// The middle of a long chain is left out, so that a message has room for the user's lines at its end.
static const char *chain_of_calls(arena *memory, const ir_site *site) {
    enum { FIRST_CALLS = 4, LAST_CALLS = 16 };
    uint32_t count = 0;
    for (const ir_site *at = site; at; at = at->caller) count++;
    text trace = {.memory = memory};
    for (uint32_t i = 0; site; i++, site = site->caller) {
        ir_site alone = *site;
        alone.caller = NULL;
        if (i < FIRST_CALLS || i + LAST_CALLS >= count)
            text_add(&trace, "%s", ir_site_trace(memory, &alone));
        else if (i == FIRST_CALLS)
            text_add(&trace, "\n\t... %u more", count - FIRST_CALLS - LAST_CALLS);
    }
    return text_string(&trace);
}

static bool is_in_jdk(const ir_site *site) {
    return site && (is_in_package(site->class_name, "java.") || is_in_package(site->class_name, "jdk.") ||
                    is_in_package(site->class_name, "sun."));
}

// A construct inside the JDK is reported as the user's call into the JDK, at that call's line.
static const char *describe(arena *memory, const ir_site *site, const char *construct, const char *advice) {
    const ir_site *called = NULL;
    for (; is_in_jdk(site); site = site->caller) called = site;
    const family *known = called ? family_of(called->class_name) : NULL;
    if (known && known->reason) construct = known->reason;
    if (called)
        construct = arena_format(memory, "calls %s.%s, which %s", called->class_name, called->method, construct);
    return arena_format(memory, "The kernel %s. %s.%s", construct, known ? known->advice : advice,
                        chain_of_calls(memory, site));
}

void check_nesting(const ir_builder *b) {
    if (b->region->depth <= DEEPEST_NESTING) return;
    const char *construct =
        arena_format(b->memory, "is too large: its branches nest too deeply, past the limit of %d", DEEPEST_NESTING);
    const char *advice = "Split a long `switch` or chain of tests into groups, each in a method of its own";
    arena_fail(b->memory, ERROR_REFUSED, "%s", describe(b->memory, b->site, construct, advice));
}

static bool is_conditional_here(const evaluator *e) {
    for (const frame *f = e->frame; f; f = f->caller)
        if (f->has_forked && !flow_always_reaches(f->flow, f->method, f->block)) return true;
    return false;
}

static void trap_unless(evaluator *e, ir_node *condition, const char *message) {
    if (e->survey) survey_lose_track(e);
    ir_guard(&e->b, condition, arena_format(e->memory, IR_TRAP "%s", message), NULL, NULL);
    if (ir_is_int(condition, 0)) end_path(e);
}

static _Noreturn void trap_or_refuse(evaluator *e, const char *message, bool may_pass) {
    if (can_end_path(e) && (may_pass || e->survey || is_conditional_here(e)))
        trap_unless(e, ir_bool(&e->b, false), message);
    arena_fail(e->memory, ERROR_REFUSED, "%s", message);
}

void refuse(evaluator *e, const char *advice, const char *format, ...) {
    char construct[CONSTRUCT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(construct, sizeof construct, format, arguments);
    va_end(arguments);
    trap_or_refuse(e, describe(e->memory, e->b.site, construct, advice), false);
}

static const char *describe_call(evaluator *e, const java_class *owner, const char *name, const char *reason,
                                 const char *advice) {
    const family *known = family_of(owner->binary_name);
    if (known && known->reason) {
        reason = known->reason;
        advice = known->advice;
    }
    return describe(e->memory, e->b.site,
                    arena_format(e->memory, "calls %s.%s, which %s", owner->binary_name, name, reason), advice);
}

void refuse_call(evaluator *e, const java_class *owner, const char *name, const char *reason, const char *advice) {
    trap_or_refuse(e, describe_call(e, owner, name, reason, advice), false);
}

bool is_hopeless(const java_class *owner) {
    const family *known = family_of(owner->binary_name);
    return known && known->is_hopeless && !strstr(owner->name, "Exception");
}

void trap_call(evaluator *e, const java_class *owner, const char *name, const char *reason, const char *advice) {
    trap_or_refuse(e, describe_call(e, owner, name, reason, advice), true);
}

void require_that(evaluator *e, ir_node *condition, const char *construct, const char *advice) {
    if (!ir_is_int(condition, 1)) trap_unless(e, condition, describe(e->memory, e->b.site, construct, advice));
}

void refuse_outright(evaluator *e, const char *construct, const char *advice) {
    arena_fail(e->memory, ERROR_REFUSED, "%s", describe(e->memory, e->b.site, construct, advice));
}

void refuse_bytecode(evaluator *e, const char *fault) {
    refuse_outright(e, arena_format(e->memory, "has malformed bytecode: %s", fault),
                    "Check that the class file on the class path is the one that was loaded");
}

void refuse_escape(evaluator *e, const char *how) {
    refuse(e, "A device has no heap: keep results in arrays of primitives that the host allocates",
           "lets an allocation escape: it %s", how);
}

void refuse_size(evaluator *e, const char *what) {
    e->is_exhausted = true;
    refuse_outright(e, arena_format(e->memory, "is too large: %s", what),
                    "Split the task, or call its largest methods from fewer places");
}

void fail_with_problem(evaluator *e, const char *class_name) {
    if (e->problem.kind != ERROR_REFUSED) arena_fail_with(e->memory, &e->problem);
    refuse(e, "Kernels need classes that load and initialise, and whose loader serves their class files as resources",
           "uses the class %s, but %s", class_name, e->problem.message);
}

void restart(evaluator *e) {
    e->restarts = true;
    arena_fail(e->memory, ERROR_INTERNAL, "The translation was left unfinished");
}

// Makes the check a trap if the exception would lead to a handler, since only the JVM can run that. A survey follows
// handlers by itself.
static bool is_handled(evaluator *e, ir_node *condition, const char *exception) {
    const frame *f = e->frame;
    while (f && !f->block->needs_finally && !(f->block->wraps_exceptions && f != e->frame)) f = f->caller;
    if (!f || e->survey) return false;
    const char *thrown = ir_failure_subject(e->memory, exception);
    const char *method = method_title(e, f->method);
    if (f->block->wraps_exceptions || (f->block->caught_by && f->block->caught_by->caught))
        require_that(e, condition, arena_format(e->memory, "throws %s where %s may catch it", thrown, method),
                     "Test for the condition beforehand, or catch the exception around the call or execute()");
    else
        require_that(e, condition,
                     arena_format(e->memory, "throws %s, and a device cannot then run the `finally` block of %s",
                                  thrown, method),
                     "Test for the condition beforehand, move that code after the `try` block, or put the `try` "
                     "around the call or execute()");
    return true;
}

void check_with_values(evaluator *e, ir_node *condition, const char *exception, ir_nodes details) {
    if (e->is_unchecked && condition->op != IR_CONST) return;
    if (ir_is_int(condition, 1) || is_handled(e, condition, exception)) return;
    ir_nodes args = joined(e->memory, IR_LIST(condition), details);
    while (args.count < 3) vec_push(e->memory, &args, ir_i32(&e->b, 0));
    ir_emit(&e->b, &(ir_node){.op = IR_GUARD, .text = exception, .args = args});
    if (ir_is_int(condition, 0)) end_path(e);
}

void check_that(evaluator *e, ir_node *condition, const char *exception, ir_node *a, ir_node *b) {
    check_with_values(e, condition, exception, (ir_nodes){.at = (ir_node *[]){a, b}, .count = !!a + !!b});
}
