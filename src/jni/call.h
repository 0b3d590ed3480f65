// One call from Java into the runtime. Calls nest, since a task on the JVM, or a static initialiser, may run a plan.
#pragma once

#include "jni/java.h"

typedef struct call {
    JNIEnv *env;
    struct call *outer;
    jobject keeper; // a gyre.internal.Keeper, or NULL in a call that only lets go of objects
    jthrowable deferred;
    uint32_t arenas;
    char *texts[2];
    error failure;
} call;

// Either string may be null; they become `texts`. Whatever this returns, call_end must follow.
bool call_begin(call *self, JNIEnv *env, jobject keeper, jstring first, jstring second);
// Throws `failure` unless the call is done.
void call_end(call *self, bool is_done);

// As java_environment, but quicker within a call.
JNIEnv *call_environment(void);

// For a step that has no way to fail: clears its exception, which the call will throw at its end. True if it had none.
bool call_defer_exception(JNIEnv *env);

// A global reference is a root, so a plan could never be collected if an object that it held led back to it. These are
// weak references instead, whose objects the call's keeper keeps alive.
host_object call_retain(host_object object, error *failure);
void call_release(host_object object);
