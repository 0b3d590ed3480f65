// The JVM as the runtime's host. Whatever needs reflection is done by gyre.internal.Upcalls.
#include "jni/java.h"

#include <stdio.h>
#include <string.h>

#include "jni/arenas.h"
#include "runtime/heap.h"

// Set once, in JNI_OnLoad.
static struct {
    JavaVM *vm;
    jclass upcalls, jvm_tasks, storage, system, frame, type;
    jmethodID encode, decode, print, is_interrupted, element_of, arrays_in, kernel_exception, run, cache_folder;
    jmethodID get_property, identity_hash, new_frame, check_alive, is_borrowed, is_read_only;
    jfieldID address, byte_size, element_bytes;
} java;

static JNIEnv *environment(void) {
    JNIEnv *env = NULL;
    (*java.vm)->GetEnv(java.vm, (void **)&env, JNI_VERSION_10);
    return env;
}

static bool succeeded(JNIEnv *env, error *failure) {
    return !(*env)->ExceptionCheck(env) || error_set(failure, ERROR_HOST, "The JVM has thrown an exception");
}

// For requests whose failure costs only a line of output or an option, and which the runtime does not check.
static bool forgive(JNIEnv *env) {
    bool has_failed = (*env)->ExceptionCheck(env);
    if (has_failed) (*env)->ExceptionClear(env);
    return !has_failed;
}

char *java_to_text(JNIEnv *env, jstring string, error *failure) {
    if (!string) return NULL;
    jbyteArray bytes = (*env)->CallStaticObjectMethod(env, java.upcalls, java.encode, string);
    if (!succeeded(env, failure)) return NULL;
    jsize length = (*env)->GetArrayLength(env, bytes);
    char *utf8 = memory_allocate((size_t)length + 1, failure);
    if (utf8) (*env)->GetByteArrayRegion(env, bytes, 0, length, (jbyte *)utf8);
    (*env)->DeleteLocalRef(env, bytes);
    return utf8;
}

jstring java_from_text(JNIEnv *env, const char *utf8) {
    jsize length = 0;
    unsigned char bits = 0;
    for (; utf8[length]; length++) bits |= (unsigned char)utf8[length];
    if (bits < 0x80) return (*env)->NewStringUTF(env, utf8);
    jbyteArray bytes = (*env)->NewByteArray(env, length);
    if (!bytes) return NULL;
    (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte *)utf8);
    jstring string = (*env)->CallStaticObjectMethod(env, java.upcalls, java.decode, bytes);
    (*env)->DeleteLocalRef(env, bytes);
    return (*env)->ExceptionCheck(env) ? NULL : string;
}

char *java_cache_folder(JNIEnv *env, error *failure) {
    jstring folder = (*env)->CallStaticObjectMethod(env, java.upcalls, java.cache_folder);
    return succeeded(env, failure) ? java_to_text(env, folder, failure) : NULL;
}

static const char *exception_class(error_kind kind) {
#define TORNADO(name) "uk/ac/manchester/tornado/api/exceptions/Tornado" name
    switch (kind) {
    case ERROR_REFUSED: return TORNADO("BailoutRuntimeException");
    case ERROR_HOST_MEMORY: return "java/lang/OutOfMemoryError";
    case ERROR_DEVICE_MEMORY: return TORNADO("OutOfMemoryException");
    case ERROR_MEMORY_LIMIT: return TORNADO("MemoryException");
    case ERROR_NO_BACKEND: return TORNADO("BackendNotFound");
    case ERROR_NO_DEVICE: return TORNADO("DeviceNotFound");
    case ERROR_DEVICE:
    case ERROR_INTERNAL: return TORNADO("FailureException");
    default: return TORNADO("RuntimeException");
    }
}

void java_throw(JNIEnv *env, const error *failure) {
    if ((*env)->ExceptionCheck(env)) return;
    jclass type = (*env)->FindClass(env, exception_class(failure->kind));
    jmethodID make = type ? (*env)->GetMethodID(env, type, "<init>", "(" JAVA_STRING ")V") : NULL;
    jstring message = make ? java_from_text(env, failure->message) : NULL;
    jobject thrown = message ? (*env)->NewObject(env, type, make, message) : NULL;
    if (thrown) (*env)->Throw(env, thrown);
}

static host_object retain(host_object object, error *failure) {
    JNIEnv *env = environment();
    jobject global = (*env)->NewGlobalRef(env, (jobject)object);
    if (!global) error_set(failure, ERROR_HOST_MEMORY, "The JVM has no room for another global reference");
    return (host_object)global;
}

static void release(host_object object) {
    JNIEnv *env = environment();
    if (object) (*env)->DeleteGlobalRef(env, (jobject)object);
}

static bool is_same(host_object a, host_object b) {
    JNIEnv *env = environment();
    return (*env)->IsSameObject(env, (jobject)a, (jobject)b);
}

static uint32_t identity_hash(host_object object) {
    JNIEnv *env = environment();
    jint hash = (*env)->CallStaticIntMethod(env, java.system, java.identity_hash, object);
    return (*env)->ExceptionCheck(env) ? 0 : (uint32_t)hash;
}

static bool each_array(host_object root, host_visitor *visit, void *data, error *failure) {
    JNIEnv *env = environment();
    jobjectArray arrays = (*env)->CallStaticObjectMethod(env, java.upcalls, java.arrays_in, root);
    if (!succeeded(env, failure)) return false;
    bool goes_on = true;
    for (jsize i = 0, count = (*env)->GetArrayLength(env, arrays); goes_on && i < count; i++) {
        jobject array = (*env)->GetObjectArrayElement(env, arrays, i);
        goes_on = visit(data, (host_object)array, failure);
        (*env)->DeleteLocalRef(env, array);
    }
    (*env)->DeleteLocalRef(env, arrays);
    return goes_on;
}

static bool describe(host_object array, host_array *out, error *failure) {
    JNIEnv *env = environment();
    jobject object = (jobject)array;
    if (!(*env)->IsInstanceOf(env, object, java.storage)) {
        uint32_t size =
            bytes_of_element((char)(*env)->CallStaticCharMethod(env, java.upcalls, java.element_of, object));
        if (!succeeded(env, failure)) return false;
        *out = (host_array){.bytes = (uint64_t)(*env)->GetArrayLength(env, object) * size, .element_bytes = size};
        return true;
    }
    *out = (host_array){.address = (void *)(*env)->GetLongField(env, object, java.address),
                        .bytes = (uint64_t)(*env)->GetLongField(env, object, java.byte_size),
                        .element_bytes = (uint32_t)(*env)->GetIntField(env, object, java.element_bytes),
                        .is_borrowed = (*env)->CallBooleanMethod(env, object, java.is_borrowed)};
    if (!succeeded(env, failure)) return false;
    out->is_read_only = (*env)->CallBooleanMethod(env, object, java.is_read_only);
    return succeeded(env, failure);
}

static bool check_alive(host_object array, error *failure) {
    JNIEnv *env = environment();
    jobject scope = (*env)->CallObjectMethod(env, (jobject)array, java.check_alive);
    bool is_held = succeeded(env, failure) && arenas_hold(env, scope, failure);
    (*env)->DeleteLocalRef(env, scope);
    return is_held;
}

static void *pin(host_object array, error *failure) {
    JNIEnv *env = environment();
    void *elements = (*env)->GetPrimitiveArrayCritical(env, (jarray)array, NULL);
    if (!elements) error_set(failure, ERROR_HOST_MEMORY, "The JVM cannot pin an array");
    return elements;
}

static void unpin(host_object array, void *elements, bool is_written) {
    JNIEnv *env = environment();
    (*env)->ReleasePrimitiveArrayCritical(env, (jarray)array, elements, is_written ? 0 : JNI_ABORT);
}

#define EACH_PRIMITIVE(X)                                                                                              \
    X('Z', Boolean, z)                                                                                                 \
    X('B', Byte, b) X('C', Char, c) X('S', Short, s) X('I', Int, i) X('J', Long, j) X('F', Float, f) X('D', Double, d)

static uint64_t read_field(const binding *field) {
    JNIEnv *env = environment();
    jobject owner = (jobject)field->object;
    bool is_static = (*env)->IsInstanceOf(env, owner, java.type);
    jvalue value = {.j = 0};
#define READ(letter, Type, member)                                                                                     \
    if (field->element == (letter))                                                                                    \
        value.member =                                                                                                 \
            (is_static ? (*env)->GetStatic##Type##Field : (*env)->Get##Type##Field)(env, owner, field->field);
    EACH_PRIMITIVE(READ)
    return (uint64_t)value.j;
}

static void write_field(const binding *field, uint64_t bits) {
    JNIEnv *env = environment();
    jobject owner = (jobject)field->object;
    bool is_static = (*env)->IsInstanceOf(env, owner, java.type);
    jvalue value = {.j = (jlong)bits};
#define WRITE(letter, Type, member)                                                                                    \
    if (field->element == (letter))                                                                                    \
        (is_static ? (*env)->SetStatic##Type##Field : (*env)->Set##Type##Field)(env, owner, field->field, value.member);
    EACH_PRIMITIVE(WRITE)
}

static bool run_task(host_object call, error *failure) {
    JNIEnv *env = environment();
    (*env)->CallStaticVoidMethod(env, java.jvm_tasks, java.run, call);
    return succeeded(env, failure);
}

static bool set_frame(JNIEnv *env, jobjectArray frames, jsize index, const ir_site *site) {
    if ((*env)->PushLocalFrame(env, 8) != JNI_OK) return false;
    jstring type = java_from_text(env, site->class_name);
    jstring method = type ? java_from_text(env, site->method) : NULL;
    jstring file = method && site->file ? java_from_text(env, site->file) : NULL;
    jobject frame = (*env)->ExceptionCheck(env) ? NULL
                                                : (*env)->NewObject(env, java.frame, java.new_frame, type, method, file,
                                                                    site->line ? site->line : -1);
    if (frame) (*env)->SetObjectArrayElement(env, frames, index, frame);
    (*env)->PopLocalFrame(env, NULL);
    return frame != NULL;
}

static jobjectArray make_frames(JNIEnv *env, const ir_site *site) {
    jsize count = 0;
    for (const ir_site *each = site; each; each = each->caller) count++;
    jobjectArray frames = (*env)->NewObjectArray(env, count, java.frame, NULL);
    for (jsize i = 0; frames && site; site = site->caller)
        if (!set_frame(env, frames, i++, site)) return NULL;
    return frames;
}

static bool throw_from(host_object code, const char *class_name, const char *message, const ir_site *site,
                       error *failure) {
    JNIEnv *env = environment();
    jobjectArray frames = make_frames(env, site);
    jstring name = frames ? java_from_text(env, class_name) : NULL;
    jstring details = name && message ? java_from_text(env, message) : NULL;
    if (!succeeded(env, failure)) return false;
    jobject thrown =
        (*env)->CallStaticObjectMethod(env, java.upcalls, java.kernel_exception, code, name, details, frames);
    if (succeeded(env, failure)) (*env)->Throw(env, thrown);
    return error_set(failure, ERROR_HOST, "A kernel threw %s", class_name);
}

static bool is_interrupted(void) {
    JNIEnv *env = environment();
    bool answer = (*env)->CallStaticBooleanMethod(env, java.upcalls, java.is_interrupted);
    return forgive(env) && answer;
}

// It allocates nothing of its own, since a failure here would read as an option that is not set.
static bool property(const char *key, char value[PROPERTY_SIZE]) {
    JNIEnv *env = environment();
    jstring name = java_from_text(env, key);
    jstring found = name ? (*env)->CallStaticObjectMethod(env, java.system, java.get_property, name) : NULL;
    jbyteArray bytes =
        forgive(env) && found ? (*env)->CallStaticObjectMethod(env, java.upcalls, java.encode, found) : NULL;
    bool is_set = forgive(env) && bytes;
    if (is_set) {
        jsize length = (*env)->GetArrayLength(env, bytes);
        if (length >= PROPERTY_SIZE) length = PROPERTY_SIZE - 1;
        (*env)->GetByteArrayRegion(env, bytes, 0, length, (jbyte *)value);
        value[length] = '\0';
    }
    (*env)->DeleteLocalRef(env, name);
    (*env)->DeleteLocalRef(env, found);
    (*env)->DeleteLocalRef(env, bytes);
    return is_set;
}

static void print(const char *utf8, bool is_warning) {
    JNIEnv *env = environment();
    jstring string = java_from_text(env, utf8);
    if (string) (*env)->CallStaticVoidMethod(env, java.upcalls, java.print, string, (jboolean)is_warning);
    forgive(env);
    (*env)->DeleteLocalRef(env, string);
}

const runtime_host java_host = {
    .retain = retain,
    .release = release,
    .is_same = is_same,
    .identity_hash = identity_hash,
    .each_array = each_array,
    .describe = describe,
    .check_alive = check_alive,
    .pin = pin,
    .unpin = unpin,
    .read_field = read_field,
    .write_field = write_field,
    .run_task = run_task,
    .throw_from = throw_from,
    .is_interrupted = is_interrupted,
    .property = property,
    .print = print,
};

static bool find_classes(JNIEnv *env) {
    const struct {
        jclass *type;
        const char *name;
    } classes[] = {
        {&java.upcalls, "gyre/internal/Upcalls"}, {&java.jvm_tasks, "gyre/internal/JvmTasks"},
        {&java.storage, "gyre/internal/Storage"}, {&java.system, "java/lang/System"},
        {&java.type, "java/lang/Class"},          {&java.frame, "java/lang/StackTraceElement"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        jclass found = (*env)->FindClass(env, classes[i].name);
        *classes[i].type = found ? (*env)->NewGlobalRef(env, found) : NULL;
        if (!*classes[i].type) return false;
    }
    return true;
}

static bool find_methods(JNIEnv *env) {
    const struct {
        jmethodID *id;
        jclass type;
        const char *name, *signature;
    } methods[] = {
        {&java.encode, java.upcalls, "encode", "(" JAVA_STRING ")[B"},
        {&java.decode, java.upcalls, "decode", "([B)" JAVA_STRING},
        {&java.print, java.upcalls, "print", "(" JAVA_STRING "Z)V"},
        {&java.is_interrupted, java.upcalls, "isInterrupted", "()Z"},
        {&java.element_of, java.upcalls, "elementOf", "(" JAVA_OBJECT ")C"},
        {&java.arrays_in, java.upcalls, "arraysIn", "(" JAVA_OBJECT ")[" JAVA_OBJECT},
        {&java.cache_folder, java.upcalls, "cacheFolder", "()" JAVA_STRING},
        {&java.kernel_exception, java.upcalls, "kernelException",
         "(" JAVA_OBJECT JAVA_STRING JAVA_STRING "[Ljava/lang/StackTraceElement;)Ljava/lang/Throwable;"},
        {&java.run, java.jvm_tasks, "run", "([" JAVA_OBJECT ")V"},
        {&java.get_property, java.system, "getProperty", "(" JAVA_STRING ")" JAVA_STRING},
        {&java.identity_hash, java.system, "identityHashCode", "(" JAVA_OBJECT ")I"},
        {&java.new_frame, java.frame, "<init>", "(" JAVA_STRING JAVA_STRING JAVA_STRING "I)V"},
        {&java.check_alive, java.storage, "checkAlive", "()" JAVA_OBJECT},
        {&java.is_borrowed, java.storage, "isBorrowed", "()Z"},
        {&java.is_read_only, java.storage, "isReadOnly", "()Z"},
    };
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        bool is_static = methods[i].type != java.frame && methods[i].type != java.storage;
        *methods[i].id = (is_static ? (*env)->GetStaticMethodID
                                    : (*env)->GetMethodID)(env, methods[i].type, methods[i].name, methods[i].signature);
        if (!*methods[i].id) return false;
    }
    return true;
}

bool java_start(JavaVM *vm, JNIEnv *env) {
    java.vm = vm;
    if (!find_classes(env) || !find_methods(env)) return false;
    java.address = (*env)->GetFieldID(env, java.storage, "address", "J");
    java.byte_size = java.address ? (*env)->GetFieldID(env, java.storage, "byteSize", "J") : NULL;
    java.element_bytes = java.byte_size ? (*env)->GetFieldID(env, java.storage, "elementBytes", "I") : NULL;
    return java.element_bytes != NULL;
}
