// The JDK has no public way to hold an arena, so this calls the methods that its own linker does.
#include "jni/arenas.h"

#include "jni/java.h"
#include "runtime/heap.h"

typedef struct {
    jobject scope;
    jmethodID release;
} hold;

static _Thread_local VEC(hold) holds;

bool arenas_hold(JNIEnv *env, jobject scope, error *failure) {
    vec_each (each, &holds)
        if ((*env)->IsSameObject(env, each->scope, scope)) return true;
    if (!heap_reserve(&holds, holds.count + 1, failure)) return false;
    jclass type = (*env)->GetObjectClass(env, scope);
    jmethodID acquire = (*env)->GetMethodID(env, type, "acquire0", "()V");
    jmethodID release = acquire ? (*env)->GetMethodID(env, type, "release0", "()V") : NULL;
    (*env)->DeleteLocalRef(env, type);
    if (!release) {
        // A JDK that has renamed them still runs plans, unguarded.
        (*env)->ExceptionClear(env);
        return true;
    }
    jobject kept = (*env)->NewGlobalRef(env, scope);
    if (!kept) return error_set(failure, ERROR_HOST_MEMORY, "The JVM has no room to hold an arena");
    (*env)->CallVoidMethod(env, scope, acquire);
    if ((*env)->ExceptionCheck(env)) {
        (*env)->DeleteGlobalRef(env, kept);
        return error_set(failure, ERROR_HOST, "The arena is closed, or confined to another thread");
    }
    holds.at[holds.count++] = (hold){kept, release};
    return true;
}

uint32_t arenas_mark(void) {
    return holds.count;
}

void arenas_let_go(JNIEnv *env, uint32_t mark) {
    if (!holds.at) return;
    jthrowable pending = java_suspend_exception(env);
    while (holds.count > mark) {
        hold last = holds.at[--holds.count];
        (*env)->CallVoidMethod(env, last.scope, last.release);
        (*env)->ExceptionClear(env);
        (*env)->DeleteGlobalRef(env, last.scope);
    }
    java_resume_exception(env, pending);
    if (holds.count) return;
    memory_free(holds.at);
    holds.at = NULL;
    holds.capacity = 0;
}
