// A survey asks of a task that cannot be compiled whether the JVM may run its marked loops on several threads.
//
// It is a translation that is never run. What the evaluator cannot model becomes opaque, as long as its effects stay
// within the iteration (opaque.c). The usual analysis then says which loops' iterations meet, and the methods that lead
// to the other loops are copied with each such loop cut out (loops.c, copies.c).
#pragma once

#include "frontend/evaluator.h"

typedef struct {
    const instruction *at;
    java_method *caller, *callee;
} call_edge;
typedef VEC(call_edge) call_edges;

// A marked loop that is in no other.
typedef struct {
    java_method *method;
    const method_flow *flow;
    const flow_block *header;
    const ir_site *site;
    call_edges calls; // from the task's own method down to this one
    bool can_be_reached, meets;
} surveyed_loop;

typedef struct survey {
    object *immutable, *shared, *own[2]; // opaque; the last are made outside the marked loops, and inside one
    VEC(struct shadow *) shadows;
    VEC(surveyed_loop) loops;
    call_edges calls;                    // outside the marked loops
    bool is_blind;                       // the task may do something that has not been seen
    bool is_lost;                        // and nothing shows that to be safe on several threads, as a lock would
    VEC(java_class *) handed_types;      // of the program's own objects that have become opaque
    VEC(java_method *) presumed_methods; // followed for an opaque receiver, as if no class overrode them
    bool meets;                          // some loop's iterations depend on each other
} survey;

// opaque.c. The first two are false where the evaluator is to go on as usual.
bool survey_instruction(evaluator *e, const instruction *at);
bool survey_call(evaluator *e, opcode op, java_class *owner, const char *name, const char *descriptor, values arguments,
                 value *result);
// These go on past a call that no device can make, so that what follows it is still seen. The first is for a library's
// method, and the second for one that is native or synchronized.
value survey_past_call(evaluator *e, opcode op, const java_class *owner, const char *name, const char *descriptor,
                       values arguments);
value survey_past_method(evaluator *e, const java_method *method, values arguments);
void survey_lose_track(evaluator *e);
// Makes the frame's variables what they may be anywhere in the handler's `try`, and pushes an exception.
void survey_enter_handler(evaluator *e, const flow_block *handler);
void survey_begin(evaluator *e);
value survey_recursion(evaluator *e, java_method *method, values arguments);
bool is_opaque(value x);
value opaque_cast(evaluator *e, value x, const java_class *type);
ir_node *unknown_test(evaluator *e);

// loops.c
// Inside a marked loop, the frame gets a flow that leads to its exception handlers too.
void survey_enter_method(evaluator *e, frame *callee);
// Notes a write to a virtual object, whose fields the dependence analysis never sees.
void survey_note_write(evaluator *e, const object *holder);
void survey_note_loop(evaluator *e, const flow_block *header);

// `for (...; i < bound; i += step)` and its like, as javac compiles it.
typedef struct {
    const flow_block *header;
    int32_t step;
    int32_t overshoot; // what to add to the bound to get the first value that ends the loop
} cut_loop;

typedef struct {
    const instruction *at;
    uint32_t copy; // of the callee
} redirected_call;

typedef struct {
    const java_method *method;
    const class_file *file;
    VEC(cut_loop) loops;
    VEC(redirected_call) calls;
} copy_plan;

// copies.c: a class for gyre.internal.SplitTask to define. Fails with ERROR_REFUSED for code that it cannot copy.
byte_reader write_copy(arena *memory, const copy_plan *plan);
