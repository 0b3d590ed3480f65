// System properties, as bytes. Under LC_ALL=C, Java replaces each byte of its command line that is not ASCII, which
// would make a path name another file. The JVM itself still has the bytes.
#include <stdio.h>

#include "jni/call.h"

#define REPLACEMENT "\xEF\xBF\xBD" // U+FFFD

static bool is_decoding_of(const char *decoded, const char *bytes) {
    for (; *bytes; bytes++) {
        bool is_ascii = (unsigned char)*bytes < 0x80;
        if (*decoded == (is_ascii ? *bytes : '?'))
            decoded++;
        else if (!is_ascii && strncmp(decoded, REPLACEMENT, strlen(REPLACEMENT)) == 0)
            decoded += strlen(REPLACEMENT);
        else
            return false;
    }
    return !*decoded;
}

static void restore_bytes(const char *key, char value[PROPERTY_SIZE]) {
    char *original = NULL;
    if (!strchr(value, '?') && !strstr(value, REPLACEMENT)) return;
    if ((*java.tools)->GetSystemProperty(java.tools, key, &original) != JVMTI_ERROR_NONE) return;
    if (is_decoding_of(value, original)) (void)snprintf(value, PROPERTY_SIZE, "%s", original);
    (*java.tools)->Deallocate(java.tools, (unsigned char *)original);
}

bool java_property(const char *key, char value[PROPERTY_SIZE]) {
    JNIEnv *env = java_environment();
    jstring name = java_from_text(env, key);
    jstring found = name ? (*env)->CallStaticObjectMethod(env, java.system, java.get_property, name) : NULL;
    jbyteArray bytes = call_defer_exception(env) && found
                           ? (*env)->CallStaticObjectMethod(env, java.upcalls, java.encode, found)
                           : NULL;
    bool is_set = call_defer_exception(env) && bytes;
    if (is_set) {
        jsize length = (*env)->GetArrayLength(env, bytes);
        if (length >= PROPERTY_SIZE) length = PROPERTY_SIZE - 1;
        (*env)->GetByteArrayRegion(env, bytes, 0, length, (jbyte *)value);
        value[length] = '\0';
        restore_bytes(key, value);
    }
    (*env)->DeleteLocalRef(env, name);
    (*env)->DeleteLocalRef(env, found);
    (*env)->DeleteLocalRef(env, bytes);
    return is_set;
}
