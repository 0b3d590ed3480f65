// Calls: finding what each one runs, and refusing what no device can.
#include "frontend/inputs.h"
#include "frontend/intrinsics.h"
#include "frontend/survey/survey.h"

typedef struct {
    java_method *declared;
    values arguments;
} virtual_call;

static void mark_reduced(evaluator *e, value argument) {
    vec_each (each, &argument.candidates) {
        object *o = *each;
        if (o->host && is_instance(e, o, "gyre/internal/OffHeap"))
            o = host_field_use(e, o, find_field(e, find_class(e, NULL, "gyre/internal/OffHeap"), "storage", NULL))
                    ->target;
        if (o->host) o->host->is_reduced = true;
    }
}

// No other iteration can wait for the monitor of an object that this one has made.
static bool is_own_receiver(const evaluator *e, const java_method *method, values arguments) {
    if (method->access & ACCESS_STATIC) return false;
    vec_each (o, &arguments.at[0].candidates)
        if ((*o)->kind != OBJECT_PLAIN || (*o)->parallel_depth < e->parallel_depth) return false;
    return true;
}

static value call_exactly(evaluator *e, java_method *method, values arguments) {
    value result;
    if (call_intrinsic(e, method, arguments, &result)) return result;
    if (method->is_outdated)
        refuse(e, "Restart the program if its classes were rebuilt, and keep agents that rewrite code off this class",
               "calls %s, whose class file does not hold the code that the JVM runs", method_title(e, method));
    if (method->access & ACCESS_STATIC) initialise_class(e, method->owner);
    bool locks = (method->access & ACCESS_SYNCHRONIZED) && !is_own_receiver(e, method, arguments);
    if (e->survey && (locks || !method->code)) return survey_past_method(e, method, arguments);
    if (locks) refuse_call(e, method->owner, method->name, "is `synchronized`", MONITOR_ADVICE);
    if (!method->code)
        refuse_call(e, method->owner, method->name, method->access & ACCESS_NATIVE ? "is native" : "is abstract",
                    "Call it on the host beforehand, and pass its result in");
    vec_each (parameter, &method->reduced_parameters) {
        uint32_t position = *parameter + !(method->access & ACCESS_STATIC);
        if (position < arguments.count) mark_reduced(e, arguments.at[position]);
    }
    return call_bytecode(e, method, arguments);
}

static bool runs_lambda(evaluator *e, const object *receiver, const virtual_call *pending) {
    return receiver->kind == OBJECT_LAMBDA && lambda_implements(e, receiver, pending->declared);
}

static uintptr_t target_of(evaluator *e, object *receiver, const void *data) {
    const virtual_call *pending = data;
    if (runs_lambda(e, receiver, pending)) return (uintptr_t)receiver->variant;
    return (uintptr_t)select_method(e, receiver->type, pending->declared);
}

static value call_target(evaluator *e, value receiver, const void *data) {
    const virtual_call *pending = data;
    const object *first = receiver.candidates.at[0];
    pending->arguments.at[0] = receiver;
    if (runs_lambda(e, first, pending)) return call_lambda(e, pending->arguments);
    return call_exactly(e, select_method(e, first->type, pending->declared), pending->arguments);
}

value call(evaluator *e, opcode op, java_class *owner, const char *name, const char *descriptor, values arguments) {
    if (op != OP_INVOKESTATIC) arguments.at[0] = non_null(e, arguments.at[0]);
    value result;
    if (call_logger(e, owner, name, descriptor, arguments, &result) ||
        (e->survey && survey_call(e, op, owner, name, descriptor, arguments, &result)))
        return result;
    if (makes_text(owner, name, descriptor)) return call_on_text(e, op, owner, name, descriptor, arguments);
    if (is_hopeless(owner)) {
        if (e->survey) return survey_past_call(e, op, owner, name, descriptor, arguments);
        refuse_call(e, owner, name, NULL, NULL);
    }
    java_method *declared = find_method(e, owner, name, descriptor);
    if ((op == OP_INVOKESTATIC) != ((declared->access & ACCESS_STATIC) != 0))
        refuse_bytecode(e, "a method is called as static and is not");
    if (op == OP_INVOKESTATIC || op == OP_INVOKESPECIAL) return call_exactly(e, declared, arguments);
    return dispatch(e, arguments.at[0], (dispatcher){target_of, call_target, &(virtual_call){declared, arguments}});
}

value call_substitute(evaluator *e, const char *name, const char *descriptor, values arguments) {
    return call(e, OP_INVOKESTATIC, find_class(e, NULL, SUBSTITUTES_CLASS), name, descriptor, arguments);
}

values pop_arguments(evaluator *e, const char *descriptor, bool has_receiver) {
    VEC(char) letters = {0};
    if (has_receiver) vec_push(e->memory, &letters, 'L');
    for (descriptor++; *descriptor != ')';) vec_push(e->memory, &letters, descriptor_next(&descriptor));
    values arguments = {arena_new(e->memory, value, letters.count), letters.count, letters.count};
    for (uint32_t i = letters.count; i--;) arguments.at[i] = pop(e, letters.at[i]);
    return arguments;
}

void invoke(evaluator *e, const instruction *at) {
    const pool_constant *member = at->constant;
    values arguments = pop_arguments(e, member->descriptor, at->op != OP_INVOKESTATIC);
    java_class *owner = find_class(e, e->frame->method->owner, member->owner);
    push(e, call(e, at->op, owner, member->text, member->descriptor, arguments));
}
