// The method of gyre.internal.Native that surveys a task for the JVM.
#include "jni/call.h"
#include "passes/parallelise/parallelise.h"
#include "runtime/heap.h"

typedef struct {
    JNIEnv *env;
    jobject code, listener;
    jobjectArray arguments;
    translation *surveyed;
    bool may_meet;
} survey_job;

static void tell_copy(const survey_job *job, jmethodID add, const method_copy *copy) {
    JNIEnv *env = job->env;
    if ((*env)->PushLocalFrame(env, 4) != JNI_OK) return;
    jbyteArray bytes = (*env)->NewByteArray(env, (jsize)copy->size);
    if (bytes) (*env)->SetByteArrayRegion(env, bytes, 0, (jsize)copy->size, (const jbyte *)copy->bytes);
    jstring method = bytes ? java_from_text(env, copy->method) : NULL;
    jstring file = method && copy->file ? java_from_text(env, copy->file) : NULL;
    if (!(*env)->ExceptionCheck(env)) (*env)->CallVoidMethod(env, job->listener, add, copy->owner, method, file, bytes);
    (*env)->PopLocalFrame(env, NULL);
}

static void tell_findings(arena *memory, survey_job *job) {
    JNIEnv *env = job->env;
    survey_findings found = survey_conclude(memory, job->surveyed);
    job->may_meet = found.may_meet;
    jclass type = (*env)->GetObjectClass(env, job->listener);
    jmethodID add_copy = (*env)->GetMethodID(env, type, "addCopy", "(Ljava/lang/Class;" JAVA_STRING JAVA_STRING "[B)V");
    jmethodID add_memory = add_copy ? (*env)->GetMethodID(env, type, "addNativeMemory", "(" JAVA_OBJECT "Z)V") : NULL;
    vec_each (copy, &found.copies)
        if (!(*env)->ExceptionCheck(env)) tell_copy(job, add_copy, copy);
    for (uint32_t i = 0; i < job->surveyed->function->params.count; i++) {
        const binding *bound = &job->surveyed->bindings[i];
        if (bound->kind == BINDING_STORAGE && !(*env)->ExceptionCheck(env))
            (*env)->CallVoidMethod(env, job->listener, add_memory, bound->object, bound->is_written);
    }
}

static void run_survey(arena *memory, void *data) {
    survey_job *job = data;
    JNIEnv *env = job->env;
    uint32_t count = (uint32_t)(*env)->GetArrayLength(env, job->arguments);
    host_object *arguments = arena_new(memory, host_object, count);
    if ((*env)->EnsureLocalCapacity(env, 2 * (jint)count + 32) != JNI_OK) return;
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = (host_object)(*env)->GetObjectArrayElement(env, job->arguments, (jsize)i);
    task_request request = {(host_object)job->code, arguments, count, .is_survey = true};
    bool takes_context;
    error failure;
    job->surveyed =
        translate_task(java.runtime->frontend, &request, &(ir_options){.checks = true}, &takes_context, &failure);
    if (job->surveyed) tell_findings(memory, job);
}

// A survey that fails has found nothing, and the task runs on one thread.
static jboolean JNICALL survey(JNIEnv *env, jclass natives, jobject keeper, jobject code, jobjectArray arguments,
                               jobject listener) {
    (void)natives;
    call c;
    survey_job job = {env, code, listener, .arguments = arguments, .may_meet = true};
    call_begin(&c, env, keeper, NULL, NULL);
    with_arena(run_survey, &job, &c.failure);
    jthrowable pending = java_suspend_exception(env);
    translation_destroy(job.surveyed);
    java_resume_exception(env, pending);
    call_end(&c, true);
    return job.may_meet;
}

bool register_survey_natives(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        NATIVE("survey", "(" JAVA_KEEPER JAVA_OBJECT "[" JAVA_OBJECT "Lgyre/internal/SplitTask;)Z", survey),
    };
    return (*env)->RegisterNatives(env, natives, methods, COUNT_OF(methods)) == JNI_OK;
}
