#include "jni/call.h"

#include "base/memory.h"
#include "jni/arenas.h"

// A virtual thread stays on its carrier while it is in native code.
static _Thread_local call *current;

bool call_begin(call *self, JNIEnv *env, jobject keeper, jstring first, jstring second) {
    self->env = env;
    self->outer = current;
    self->keeper = keeper;
    self->deferred = NULL;
    self->arenas = arenas_mark();
    current = self;
    self->texts[0] = java_to_text(env, first, &self->failure);
    bool has_first = self->texts[0] || !first;
    self->texts[1] = has_first ? java_to_text(env, second, &self->failure) : NULL;
    return has_first && (self->texts[1] || !second);
}

void call_end(call *self, bool is_done) {
    JNIEnv *env = self->env;
    current = self->outer;
    memory_free(self->texts[0]);
    memory_free(self->texts[1]);
    arenas_let_go(env, self->arenas);
    if (self->deferred) java_resume_exception(env, self->deferred);
    if (!is_done) java_throw(env, &self->failure);
}

JNIEnv *call_environment(void) {
    return current ? current->env : java_environment();
}

bool call_defer_exception(JNIEnv *env) {
    jthrowable thrown = java_suspend_exception(env);
    if (current && !current->deferred)
        current->deferred = thrown;
    else
        (*env)->DeleteLocalRef(env, thrown);
    return !thrown;
}

host_object call_retain(host_object object, error *failure) {
    JNIEnv *env = current->env;
    jweak weak = (*env)->NewWeakGlobalRef(env, (jobject)object);
    if (!weak) {
        error_set(failure, ERROR_HOST_MEMORY, "The JVM has no room for another reference");
        return NULL;
    }
    (*env)->CallVoidMethod(env, current->keeper, java.keep, object);
    if (java_succeeded(env, failure)) return (host_object)weak;
    (*env)->DeleteWeakGlobalRef(env, weak);
    return NULL;
}

void call_release(host_object object) {
    if (!object) return;
    JNIEnv *env = current->env;
    if (current->keeper) {
        jthrowable pending = java_suspend_exception(env);
        (*env)->CallVoidMethod(env, current->keeper, java.forget, object);
        java_resume_exception(env, pending);
    }
    (*env)->DeleteWeakGlobalRef(env, (jweak)object);
}
