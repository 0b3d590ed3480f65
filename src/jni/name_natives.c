// The methods of gyre.internal.Native that look for mistyped names.
#include "base/spelling.h"
#include "jni/call.h"
#include "jni/hosts.h"
#include "runtime/settings.h"

static void JNICALL check_option(JNIEnv *env, jclass natives, jstring key) {
    (void)natives;
    call c;
    bool has_begun = call_begin(&c, env, NULL, key, NULL);
    if (has_begun) settings_check_key(&java_runtime_host, c.texts[0]);
    call_end(&c, has_begun);
}

static jlong JNICALL distance(JNIEnv *env, jclass natives, jstring a, jstring b) {
    (void)natives;
    call c;
    bool has_begun = call_begin(&c, env, NULL, a, b);
    jlong found = has_begun ? spelling_distance(c.texts[0], c.texts[1]) : 0;
    call_end(&c, has_begun);
    return found;
}

bool register_name_natives(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        NATIVE("checkOption", "(" JAVA_STRING ")V", check_option),
        NATIVE("spellingDistance", "(" JAVA_STRING JAVA_STRING ")J", distance),
    };
    return (*env)->RegisterNatives(env, natives, methods, COUNT_OF(methods)) == JNI_OK;
}
