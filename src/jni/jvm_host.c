// The front end's host, over JNI and JVMTI. No Java exception is left pending: each becomes an error.
#include "jni/jvm_host.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "frontend/host.h"
#include "jni/jvm_host_lambda.h"

enum { LOCAL_REFERENCES = 32 };

typedef struct {
    host base;
    JavaVM *vm;
    jvmtiEnv *tools;
    jclass classes; // gyre.internal.Classes
    jmethodID find, bytes_of;
} jvm_host;

static JNIEnv *env_of(host *self) {
    JavaVM *vm = ((jvm_host *)self)->vm;
    void *env = NULL;
    (*vm)->GetEnv(vm, &env, JNI_VERSION_1_8);
    return env;
}

static jvmtiEnv *tools_of(host *self) {
    return ((jvm_host *)self)->tools;
}

static jobject java(host_object object) {
    return (jobject)object;
}

// Takes the pending exception, if there is one, as the reason for a refusal.
static bool has_thrown(host *self, const char *problem, error *failure) {
    JNIEnv *env = env_of(self);
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    if (!thrown) return false;
    (*env)->ExceptionClear(env);
    jclass type = (*env)->GetObjectClass(env, thrown);
    char *name = self->class_name(self, (host_object)type, failure);
    if (name) error_set(failure, ERROR_REFUSED, "%s (%s)", problem, strrchr(name, '/') ? strrchr(name, '/') + 1 : name);
    memory_free(name);
    (*env)->DeleteLocalRef(env, type);
    (*env)->DeleteLocalRef(env, thrown);
    return true;
}

static host_object checked_reference(JNIEnv *env, jobject reference, error *failure) {
    if (!reference) {
        (*env)->ExceptionClear(env);
        error_set(failure, ERROR_HOST_MEMORY, "The JVM has no memory left");
    }
    return (host_object)reference;
}

static host_object retain(host *self, host_object object, error *failure) {
    JNIEnv *env = env_of(self);
    return checked_reference(env, (*env)->NewGlobalRef(env, java(object)), failure);
}

static host_object promote(host *self, jobject local, error *failure) {
    JNIEnv *env = env_of(self);
    host_object global = retain(self, (host_object)local, failure);
    (*env)->DeleteLocalRef(env, local);
    return global;
}

static void release(host *self, host_object object) {
    JNIEnv *env = env_of(self);
    if (env) (*env)->DeleteGlobalRef(env, java(object));
}

static host_object watch(host *self, host_object object, error *failure) {
    JNIEnv *env = env_of(self);
    return checked_reference(env, (*env)->NewWeakGlobalRef(env, java(object)), failure);
}

static void unwatch(host *self, host_object object) {
    JNIEnv *env = env_of(self);
    (*env)->DeleteWeakGlobalRef(env, java(object));
}

static bool same(host *self, host_object a, host_object b) {
    JNIEnv *env = env_of(self);
    return (*env)->IsSameObject(env, java(a), java(b));
}

static uint32_t hash(host *self, host_object object) {
    jint code;
    return (*tools_of(self))->GetObjectHashCode(tools_of(self), java(object), &code) ? 0 : (uint32_t)code;
}

static host_object class_of(host *self, host_object object, error *failure) {
    JNIEnv *env = env_of(self);
    return promote(self, (*env)->GetObjectClass(env, java(object)), failure);
}

static host_object find_class(host *self, host_object from, const char *name, error *failure) {
    JNIEnv *env = env_of(self);
    jvm_host *jvm = (jvm_host *)self;
    jstring text = (*env)->NewStringUTF(env, name);
    jobject found = text ? (*env)->CallStaticObjectMethod(env, jvm->classes, jvm->find, java(from), text) : NULL;
    (*env)->DeleteLocalRef(env, text);
    return has_thrown(self, "it cannot be loaded", failure) ? NULL : promote(self, found, failure);
}

static char *joined(const char *first, size_t length, const char *second, error *failure) {
    size_t size = length + strlen(second) + 1;
    char *text = memory_allocate(size, failure);
    if (text) (void)snprintf(text, size, "%.*s%s", (int)length, first, second);
    return text;
}

static bool succeeded(jvmtiError status, error *failure) {
    return !status ||
           error_set(failure, ERROR_INTERNAL, "The JVM failed a query about a class (error %d)", (int)status);
}

static char *class_name(host *self, host_object type, error *failure) {
    jvmtiEnv *tools = tools_of(self);
    char *signature;
    if (!succeeded((*tools)->GetClassSignature(tools, java(type), &signature, NULL), failure)) return NULL;
    size_t marks = *signature == 'L';
    char *name = joined(signature + marks, strlen(signature) - 2 * marks, "", failure);
    (*tools)->Deallocate(tools, (unsigned char *)signature);
    return name;
}

static uint8_t *served_bytes(host *self, jclass type, size_t *size, error *failure) {
    JNIEnv *env = env_of(self);
    jvm_host *jvm = (jvm_host *)self;
    jbyteArray array = (*env)->CallStaticObjectMethod(env, jvm->classes, jvm->bytes_of, type);
    if (has_thrown(self, "its class file cannot be read", failure)) return NULL;
    if (!array) {
        error_set(failure, ERROR_REFUSED, "its class loader does not serve its class file");
        return NULL;
    }
    *size = (size_t)(*env)->GetArrayLength(env, array);
    uint8_t *bytes = memory_allocate(*size + 1, failure);
    if (bytes) (*env)->GetByteArrayRegion(env, array, 0, (jsize)*size, (jbyte *)bytes);
    return bytes;
}

static uint8_t *class_bytes(host *self, host_object type, size_t *size, error *failure) {
    JNIEnv *env = env_of(self);
    char *name = class_name(self, type, failure);
    uint8_t *bytes = NULL;
    if (name && (*env)->PushLocalFrame(env, LOCAL_REFERENCES) == 0) {
        bytes = host_names_lambda(name) ? jvm_lambda_bytes(tools_of(self), java(type), name, size, failure)
                                        : served_bytes(self, java(type), size, failure);
        (*env)->PopLocalFrame(env, NULL);
    } else if (name) {
        checked_reference(env, NULL, failure);
    }
    memory_free(name);
    return bytes;
}

static bool is_assignable(host *self, host_object type, host_object to) {
    JNIEnv *env = env_of(self);
    return (*env)->IsAssignableFrom(env, java(type), java(to));
}

static char *describe_method(host *self, host_object method, host_object *type, error *failure) {
    JNIEnv *env = env_of(self);
    jvmtiEnv *tools = tools_of(self);
    jmethodID id = (*env)->FromReflectedMethod(env, java(method));
    char *name, *descriptor;
    jclass owner;
    if (has_thrown(self, "its class cannot be initialised", failure) ||
        !succeeded((*tools)->GetMethodDeclaringClass(tools, id, &owner), failure) ||
        !succeeded((*tools)->GetMethodName(tools, id, &name, &descriptor, NULL), failure))
        return NULL;
    char *whole = joined(name, strlen(name), descriptor, failure);
    (*tools)->Deallocate(tools, (unsigned char *)name);
    (*tools)->Deallocate(tools, (unsigned char *)descriptor);
    *type = whole ? promote(self, owner, failure) : NULL;
    if (*type) return whole;
    memory_free(whole);
    return NULL;
}

static void *find_field(host *self, host_object type, const char *name, const char *descriptor, bool is_static,
                        error *failure) {
    JNIEnv *env = env_of(self);
    jfieldID id = (is_static ? (*env)->GetStaticFieldID : (*env)->GetFieldID)(env, java(type), name, descriptor);
    return has_thrown(self, "it cannot be initialised, or lacks a field of its class file", failure) ? NULL : id;
}

#define READ_FIELD(Type)                                                                                               \
    (field->is_static ? (*env)->GetStatic##Type##Field : (*env)->Get##Type##Field)(env, java(field->holder), field->id)

static bool keep_object(host *self, jobject local, host_value *out, error *failure) {
    out->object = local ? promote(self, local, failure) : NULL;
    return !local || out->object;
}

static bool read_field(host *self, const host_field *field, host_value *out, error *failure) {
    JNIEnv *env = env_of(self);
    jvalue read;
    switch (field->letter) {
    case 'Z': read.j = READ_FIELD(Boolean); break;
    case 'B': read.j = (jlong)READ_FIELD(Byte); break;
    case 'C': read.j = READ_FIELD(Char); break;
    case 'S': read.j = READ_FIELD(Short); break;
    case 'I': read.j = READ_FIELD(Int); break;
    case 'J': read.j = READ_FIELD(Long); break;
    case 'D': read.d = READ_FIELD(Double); break;
    case 'F':
        read.f = READ_FIELD(Float);
        read.j = (uint32_t)read.i;
        break;
    default: return keep_object(self, READ_FIELD(Object), out, failure);
    }
    out->bits = (uint64_t)read.j;
    return true;
}

static bool is_expected(JNIEnv *env, jobject local, host_object expected) {
    bool is_same = (*env)->IsSameObject(env, local, java(expected));
    (*env)->DeleteLocalRef(env, local);
    return is_same;
}

static bool field_holds(host *self, const host_field *field, host_object expected) {
    JNIEnv *env = env_of(self);
    return is_expected(env, READ_FIELD(Object), expected);
}

static uint32_t array_length(host *self, host_object array) {
    JNIEnv *env = env_of(self);
    return (uint32_t)(*env)->GetArrayLength(env, java(array));
}

static bool read_element(host *self, host_object array, char letter, uint32_t index, host_value *out, error *failure) {
    JNIEnv *env = env_of(self);
    if (letter == 'L')
        return keep_object(self, (*env)->GetObjectArrayElement(env, java(array), (jsize)index), out, failure);
    jint element;
    (*env)->GetIntArrayRegion(env, java(array), (jsize)index, 1, &element);
    out->bits = (uint64_t)(int64_t)element;
    return true;
}

static bool array_holds(host *self, host_object array, const host_object *expected, uint32_t count) {
    JNIEnv *env = env_of(self);
    for (uint32_t i = 0; i < count; i++)
        if (!is_expected(env, (*env)->GetObjectArrayElement(env, java(array), (jsize)i), expected[i])) return false;
    return true;
}

static char *string_text(host *self, host_object string, error *failure) {
    JNIEnv *env = env_of(self);
    char *text = memory_allocate((size_t)(*env)->GetStringUTFLength(env, java(string)) + 1, failure);
    if (text) (*env)->GetStringUTFRegion(env, java(string), 0, (*env)->GetStringLength(env, java(string)), text);
    return text;
}

static bool connect_to(jvm_host *self, error *failure) {
    JNIEnv *env = env_of(&self->base);
    jvmtiCapabilities wanted = {.can_get_bytecodes = 1, .can_get_constant_pool = 1};
    if ((*self->vm)->GetEnv(self->vm, (void **)&self->tools, JVMTI_VERSION_1_2) != JNI_OK ||
        (*self->tools)->AddCapabilities(self->tools, &wanted))
        return error_set(failure, ERROR_REFUSED, "This JVM does not show bytecode through JVMTI, which Gyre needs");
    jclass classes = (*env)->FindClass(env, "gyre/internal/Classes");
    if (classes)
        self->find =
            (*env)->GetStaticMethodID(env, classes, "find", "(Ljava/lang/Class;Ljava/lang/String;)Ljava/lang/Class;");
    if (self->find) self->bytes_of = (*env)->GetStaticMethodID(env, classes, "bytesOf", "(Ljava/lang/Class;)[B");
    if (has_thrown(&self->base, "Gyre's jar does not match its native library", failure)) return false;
    self->classes = java(promote(&self->base, classes, failure));
    return self->classes;
}

frontend *jvm_frontend_create(JavaVM *vm, error *failure) {
    jvm_host *self = memory_allocate(sizeof *self, failure);
    if (!self) return NULL;
    self->vm = vm;
    self->base = (host){retain,        release,         watch,       unwatch,    same,
                        hash,          class_of,        find_class,  class_name, class_bytes,
                        is_assignable, describe_method, find_field,  read_field, field_holds,
                        array_length,  read_element,    array_holds, string_text};
    frontend *created = connect_to(self, failure) ? frontend_create(&self->base, failure) : NULL;
    if (!created) memory_free(self);
    return created;
}
