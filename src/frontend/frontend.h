// From a Java task and its real arguments to IR.
#pragma once

#include "ir/ir.h"
#include "ir/target.h"

// An object of the host: under JNI, a global reference.
typedef struct host_object *host_object;

// The host's classes and objects (see host.h), with a cache of parsed classes. Safe to share between threads.
typedef struct frontend frontend;

typedef struct {
    bool is_given;
    uint32_t global[3], local[3]; // each local size divides its global size
} task_grid;

typedef struct {
    bool (*visit)(void *data, host_object array, error *failure);
    void *data;
} result_visitor;

typedef struct {
    // A TaskN object whose `apply` takes the (boxed) arguments, or a java.lang.reflect.Method, in which case an
    // instance method's receiver is the first argument.
    host_object code;
    const host_object *arguments;
    uint32_t argument_count;
    task_grid grid;
    bool is_plain;                  // a plain call: it has no arguments, and is bound again before each run
    bool is_survey;                 // see survey/survey.h
    const ir_target *target;        // for code that asks what it runs on; with NULL, it is told a CPU of one thread
    bool presumes_unshared;         // the search for gathered objects that are shared is left to gathering_refresh
    result_visitor refused_results; // if set, visits the @Reduce arrays that were met before a refusal
} task_request;

typedef enum {
    BINDING_SCALAR,     // `bits`, as in a constant's imm
    BINDING_HEAP_ARRAY, // `object` is a primitive array of `length` elements
    BINDING_STORAGE,    // `object` is a gyre.internal.Storage, or others' native memory: `bytes` at `address`
    BINDING_ROWS,       // `object` is an array of arrays: the elements of `rows`, end to end, `length` in all
    BINDING_CONSTANT,   // `bytes` at `address`, owned by the translation and never written (the layout of rows, say)
    BINDING_FIELD,      // one element that stands for the primitive `field` of `object` (static if that is a class)
    BINDING_COLUMN,     // `bytes` that are gathered from objects for each run; `bits` is its part: see gathering.h
} binding_kind;

// What one parameter of the function stands for.
typedef struct binding {
    binding_kind kind;
    uint64_t bits;
    host_object object;
    char element; // the JVM's letter for the element type: one of ZBCSIJFD
    uint32_t length;
    uint32_t widest_access; // in bytes, if it is reached by byte offsets
    void *address;
    uint64_t bytes;
    const host_object *rows; // the distinct innermost arrays, in an order that depends only on `object`
    uint32_t row_count;
    void *field;     // under JNI, a jfieldID
    bool may_change; // a scalar that `translation_refresh` reads again
    bool is_assumed; // the code relies on this array's size, or on this scalar's staying within these:
    int64_t lowest, highest;
    const struct binding *follows; // unless NULL, this scalar minus that one must be at least `least_lead`
    int64_t least_lead;
    const struct binding *size_of; // unless NULL, this scalar is that array's `bytes`
    void *first_address;           // with `first_bytes`: as at the time of the translation
    uint64_t first_bytes;
    bool is_read, is_written;
    bool is_reduced; // element 0 is a @Reduce result
    bool is_pooled;  // a column of the pool: its rows may be shared, whatever @Parallel promises
} binding;

typedef struct translation {
    ir_function *function; // in the translation's own arena; a pointer parameter appears once for each array
    binding *bindings;     // one for each parameter, with room for as many again
    const ir_site *entry;  // the user's method
    bool takes_context;    // a KernelContext's ids or barriers are used
    bool sees_groups;      // more than its global ids, so the results may depend on the local size
    bool draws_random;     // so no two executions agree
    bool follows_device;   // it splits its work by the device's size, so its partial results may differ
    bool is_plain;
    bool gathers; // gathering_refresh must then be called after translation_refresh
    struct translation_facts *facts;
    struct survey *survey; // NULL unless this translation is a survey
} translation;

static inline bool binding_is_array(const binding *self) {
    return self->kind == BINDING_HEAP_ARRAY || self->kind == BINDING_STORAGE || self->kind == BINDING_ROWS;
}

// Whether two native arrays share memory.
bool bindings_overlap(const binding *x, const binding *y);

// Every loop is a `for` or a `loop`, with Java's meaning; those with @Parallel are `for.marked`.
// Fails with ERROR_REFUSED and a message for the user if the task cannot be compiled; `*takes_context` then says
// whether it was given a KernelContext, and so would be wrong on the JVM.
translation *frontend_translate(frontend *self, const task_request *request, bool *takes_context, error *failure);

// Before each execution: rereads the mutable fields and the grid into the scalar bindings, and checks the facts that
// the code relies on, among them that no class has been redefined. Sets `*is_stale` if one no longer holds, and the
// task must be translated again. Allocates nothing, and is nearly free for a task with no mutable field.
bool translation_refresh(translation *self, const task_grid *grid, bool *is_stale, error *failure);

// For a plain call, before each translation_refresh: binds the translation to the objects that `code` leads to, and
// returns whether it fits them. The objects are only borrowed, so the bindings hold until the host's present call
// returns.
bool translation_rebind(translation *self, host_object code);
// Whether a plain call's lambda holds an object by an interface or a superclass, so that other calls may bring other
// code.
bool translation_is_generic(const translation *self);

// For a survey: the iterations of the marked loop at this site, or of any if it is NULL, are not independent.
void survey_note_meeting(translation *self, const ir_site *site);

// A class file with a copy of a method.
typedef struct {
    host_object owner;
    const char *method, *file;
    const uint8_t *bytes;
    size_t size;
} method_copy;

typedef struct {
    bool may_meet;           // some marked loop's iterations depend on each other, or do so for all that was seen
    VEC(method_copy) copies; // the task's own method first; none unless some loop may run on several threads
} survey_findings;

survey_findings survey_conclude(arena *memory, const translation *self);

// Releases the IR and every host object that it holds.
void translation_destroy(translation *self);
