// What the files of the JNI layer share: the thread's environment, strings and exceptions.
#pragma once

#include <jni.h>

#include "runtime/runtime.h"

// Call from JNI_OnLoad. On failure an exception is pending.
bool java_start(JavaVM *vm, JNIEnv *env);
extern const runtime_host java_host;

// UTF-8 for memory_free. NULL for null, too: then `failure` is left alone.
char *java_to_text(JNIEnv *env, jstring string, error *failure);
// NULL, with an exception pending, if it fails.
jstring java_from_text(JNIEnv *env, const char *utf8);
char *java_cache_folder(JNIEnv *env, error *failure);

// Throws the exception that stands for a failure, unless one is pending.
void java_throw(JNIEnv *env, const error *failure);

// Each registers its share of gyre.internal.Native.
bool register_device_natives(JNIEnv *env, jclass natives);
bool register_plan_natives(JNIEnv *env, jclass natives);
extern runtime *java_runtime;

#define NATIVE(name, signature, function) {name, signature, (void *)(function)}
#define JAVA_STRING "Ljava/lang/String;"
#define JAVA_OBJECT "Ljava/lang/Object;"
