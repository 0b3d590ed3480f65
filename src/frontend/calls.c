// Calls: finding what each one runs, and refusing what no device can.
#include "frontend/inputs.h"
#include "frontend/intrinsics.h"

typedef struct {
    java_method *declared;
    values arguments;
} virtual_call;

void refuse_monitor(evaluator *e, const char *construct) {
    refuse(e, "Devices have no monitors: use @Reduce, AtomicInteger or KernelContext.atomicAdd", "%s", construct);
}

// The same method on other objects is no recursion, but a composite that ends: lambdas that wrap lambdas, say.
static bool repeats(const frame *outer, const java_method *method, values arguments) {
    if (outer->method != method) return false;
    for (uint32_t i = 0; i < arguments.count; i++) {
        objects now = arguments.at[i].candidates, before = outer->arguments[i].candidates;
        if (now.count != before.count || (now.count && now.at[0] != before.at[0])) return false;
    }
    return true;
}

static void check_depth(evaluator *e, const java_method *method, values arguments) {
    bool is_too_deep = e->frame && e->frame->depth >= DEEPEST_CALL;
    for (const frame *outer = e->frame; outer; outer = outer->caller)
        if (repeats(outer, method, arguments) || (is_too_deep && outer->method == method))
            refuse(e, "Write the recursion as a loop", "calls %s recursively", method_title(e, method));
    if (is_too_deep)
        refuse(e, "Flatten some of the calls", "nests calls more than %d deep, down to %s", DEEPEST_CALL,
               method_title(e, method));
}

static void mark_reduced(evaluator *e, value argument) {
    vec_each (each, &argument.candidates) {
        object *o = *each;
        if (o->host && is_instance(e, o, "gyre/internal/OffHeap"))
            o = host_field_use(e, o, find_field(e, find_class(e, NULL, "gyre/internal/OffHeap"), "storage", NULL))
                    ->target;
        if (o->host) o->host->is_reduced = true;
    }
}

static value call_exactly(evaluator *e, java_method *method, values arguments) {
    value result;
    if (call_intrinsic(e, method, arguments, &result)) return result;
    if (method->is_outdated)
        refuse(e, "Restart the program if its classes were rebuilt, and keep agents that rewrite code off this class",
               "calls %s, whose class file does not hold the code that the JVM runs", method_title(e, method));
    if (method->access & ACCESS_STATIC) initialise_class(e, method->owner);
    if (method->access & ACCESS_SYNCHRONIZED)
        refuse_monitor(e, arena_format(e->memory, "calls the `synchronized` method %s", method_title(e, method)));
    if (!method->code)
        refuse(e, "Call it on the host beforehand, and pass its result in", "calls the %s method %s",
               method->access & ACCESS_NATIVE ? "native" : "abstract", method_title(e, method));
    check_depth(e, method, arguments);
    vec_each (parameter, &method->reduced_parameters) {
        uint32_t position = *parameter + !(method->access & ACCESS_STATIC);
        if (position < arguments.count) mark_reduced(e, arguments.at[position]);
    }
    return inline_method(e, method, arguments);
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

static void check_package(evaluator *e, const java_class *owner, const char *name) {
    static const char *const io_packages[] = {"java/io/", "java/nio/", "java/net/", "java/util/logging/"};
    for (size_t i = 0; i < COUNT_OF(io_packages); i++)
        if (is_in_package(owner->name, io_packages[i]) && !strstr(owner->name, "Exception"))
            refuse(e, "Print with Debug.printf, and do other I/O on the host", "does I/O: it calls %s.%s",
                   owner->binary_name, name);
}

value call(evaluator *e, opcode op, java_class *owner, const char *name, const char *descriptor, values arguments) {
    if (op != OP_INVOKESTATIC) arguments.at[0] = non_null(e, arguments.at[0]);
    check_package(e, owner, name);
    if (makes_text(owner, name, descriptor)) return call_on_text(e, name, descriptor, arguments);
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
