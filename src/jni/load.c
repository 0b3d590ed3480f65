// The library's one export, and the reflection that modules would deny to Java code.
#include "base/memory.h"
#include "jni/java.h"
#include "jni/jvm_host.h"

runtime *java_runtime;

static jobject JNICALL read_field(JNIEnv *env, jclass natives, jobject object, jobject field) {
    (void)natives;
    jfieldID id = (*env)->FromReflectedField(env, field);
    return id ? (*env)->GetObjectField(env, object, id) : NULL;
}

// AssertionError's public constructor takes an Object.
static jobject JNICALL construct(JNIEnv *env, jclass natives, jclass type, jstring message) {
    (void)natives;
    jclass throwable = (*env)->FindClass(env, "java/lang/Throwable");
    jmethodID make = throwable ? (*env)->GetMethodID(env, throwable, "<init>", "(" JAVA_STRING ")V") : NULL;
    jobject thrown = make ? (*env)->AllocObject(env, type) : NULL;
    if (thrown) (*env)->CallNonvirtualVoidMethod(env, thrown, throwable, make, message);
    return thrown;
}

static bool register_natives(JNIEnv *env) {
    static const JNINativeMethod methods[] = {
        NATIVE("readField", "(" JAVA_OBJECT "Ljava/lang/reflect/Field;)" JAVA_OBJECT, read_field),
        NATIVE("construct", "(Ljava/lang/Class;" JAVA_STRING ")Ljava/lang/Throwable;", construct),
    };
    jclass natives = (*env)->FindClass(env, "gyre/internal/Native");
    return natives && (*env)->RegisterNatives(env, natives, methods, COUNT_OF(methods)) == JNI_OK &&
           register_device_natives(env, natives) && register_plan_natives(env, natives);
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    JNIEnv *env = NULL;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK) return JNI_ERR;
    if (!java_start(vm, env) || !register_natives(env)) return JNI_ERR;
    error failure;
    char *cache_folder = java_cache_folder(env, &failure);
    frontend *translator = cache_folder ? jvm_frontend_create(vm, &failure) : NULL;
    java_runtime = translator ? runtime_create(&java_host, translator, cache_folder, &failure) : NULL;
    memory_free(cache_folder);
    if (java_runtime) return JNI_VERSION_10;
    java_throw(env, &failure);
    return JNI_ERR;
}
