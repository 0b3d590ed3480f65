// JVMTI shows a class's constant pool and bytecode, but not its handlers, bootstrap methods or annotations. A lambda's
// class has none of those; for any other class, this is what its class file is checked against.
#include "jni/loaded_class.h"

#include <string.h>

#include "base/memory.h"
#include "base/vec.h"
#include "frontend/classfile.h"
#include "jni/java.h"

typedef VEC(uint8_t) byte_list;

typedef struct {
    arena *memory;
    jvmtiEnv *tools;
    JNIEnv *env;
    jclass type;
    byte_list pool, body, whole;
    jint pool_count;
    size_t code_name;
    void *borrowed[2]; // what JVMTI allocated last
} writer;

static void check(writer *w, jvmtiError status) {
    java_stop_if_exiting(status);
    if (status == JVMTI_ERROR_OUT_OF_MEMORY) arena_fail(w->memory, ERROR_HOST_MEMORY, "The JVM has no memory left");
    if (status) arena_fail(w->memory, ERROR_REFUSED, "the JVM does not show its code (JVMTI error %d)", (int)status);
}

static void give_back(writer *w) {
    for (size_t i = 0; i < COUNT_OF(w->borrowed); i++) {
        if (w->borrowed[i]) (*w->tools)->Deallocate(w->tools, w->borrowed[i]);
        w->borrowed[i] = NULL;
    }
}

static void *keep(writer *w, size_t bytes) {
    void *copy = arena_copy(w->memory, w->borrowed[0], bytes);
    give_back(w);
    return copy;
}

static void put_bytes(writer *w, byte_list *out, const void *bytes, size_t size) {
    if (!size) return;
    vec_reserve(w->memory, out, out->count + (uint32_t)size);
    memcpy(out->at + out->count, bytes, size);
    out->count += (uint32_t)size;
}

static void put(writer *w, byte_list *out, size_t number, unsigned bytes) {
    while (bytes--) vec_push(w->memory, out, (uint8_t)(number >> 8 * bytes));
}

static size_t add_text(writer *w, const char *text, size_t length) {
    put(w, &w->pool, CONSTANT_UTF8, 1);
    put(w, &w->pool, length, 2);
    put_bytes(w, &w->pool, text, length);
    return (size_t)w->pool_count++;
}

static void put_text(writer *w, const char *text) {
    put(w, &w->body, add_text(w, text, strlen(text)), 2);
}

static void put_class(writer *w, jclass type) {
    check(w, (*w->tools)->GetClassSignature(w->tools, type, (char **)&w->borrowed[0], NULL));
    size_t text = add_text(w, (char *)w->borrowed[0] + 1, strlen(w->borrowed[0]) - 2);
    give_back(w);
    put(w, &w->pool, CONSTANT_CLASS, 1);
    put(w, &w->pool, text, 2);
    put(w, &w->body, (size_t)w->pool_count++, 2);
}

static void put_interfaces(writer *w) {
    jint count;
    check(w, (*w->tools)->GetImplementedInterfaces(w->tools, w->type, &count, (jclass **)&w->borrowed[0]));
    jclass *interfaces = (jclass *)keep(w, (size_t)count * sizeof(jclass));
    put(w, &w->body, (size_t)count, 2);
    for (jint i = 0; i < count; i++) put_class(w, interfaces[i]);
}

// The member's name and descriptor are the two borrowed strings.
static void put_member(writer *w, jint access, size_t attributes) {
    put(w, &w->body, (size_t)access, 2);
    put_text(w, w->borrowed[0]);
    put_text(w, w->borrowed[1]);
    put(w, &w->body, attributes, 2);
    give_back(w);
}

static void put_fields(writer *w) {
    jint count, access;
    check(w, (*w->tools)->GetClassFields(w->tools, w->type, &count, (jfieldID **)&w->borrowed[0]));
    jfieldID *fields = (jfieldID *)keep(w, (size_t)count * sizeof(jfieldID));
    put(w, &w->body, (size_t)count, 2);
    for (jint i = 0; i < count; i++) {
        check(w, (*w->tools)->GetFieldModifiers(w->tools, w->type, fields[i], &access));
        check(w, (*w->tools)->GetFieldName(w->tools, w->type, fields[i], (char **)&w->borrowed[0],
                                           (char **)&w->borrowed[1], NULL));
        put_member(w, access, 0);
    }
}

static void put_method(writer *w, jmethodID method) {
    enum { CODE_HEADER_BYTES = 12 };
    jint access, locals, size;
    check(w, (*w->tools)->GetMethodModifiers(w->tools, method, &access));
    check(w, (*w->tools)->GetMethodName(w->tools, method, (char **)&w->borrowed[0], (char **)&w->borrowed[1], NULL));
    bool has_code = !(access & (ACCESS_NATIVE | ACCESS_ABSTRACT));
    put_member(w, access, has_code);
    if (!has_code) return;
    check(w, (*w->tools)->GetMaxLocals(w->tools, method, &locals));
    check(w, (*w->tools)->GetBytecodes(w->tools, method, &size, (unsigned char **)&w->borrowed[0]));
    put(w, &w->body, w->code_name, 2);
    put(w, &w->body, (size_t)size + CODE_HEADER_BYTES, 4);
    put(w, &w->body, 2 * (size_t)size, 2); // no instruction pushes more than two entries
    put(w, &w->body, (size_t)locals, 2);
    put(w, &w->body, (size_t)size, 4);
    put_bytes(w, &w->body, w->borrowed[0], (size_t)size);
    put(w, &w->body, 0, 4);
    give_back(w);
}

static void write_class(void *data) {
    static const uint8_t start[] = {0xCA, 0xFE, 0xBA, 0xBE, 0, 0, 0, 61};
    writer *w = data;
    jint count;
    check(w,
          (*w->tools)->GetConstantPool(w->tools, w->type, &w->pool_count, &count, (unsigned char **)&w->borrowed[0]));
    put_bytes(w, &w->pool, w->borrowed[0], (size_t)count);
    give_back(w);
    w->code_name = add_text(w, "Code", strlen("Code"));
    put(w, &w->body, ACCESS_FINAL | ACCESS_SYNTHETIC, 2);
    put_class(w, w->type);
    jclass super = (*w->env)->GetSuperclass(w->env, w->type);
    if (super)
        put_class(w, super);
    else
        put(w, &w->body, 0, 2);
    put_interfaces(w);
    put_fields(w);
    check(w, (*w->tools)->GetClassMethods(w->tools, w->type, &count, (jmethodID **)&w->borrowed[0]));
    jmethodID *methods = (jmethodID *)keep(w, (size_t)count * sizeof(jmethodID));
    put(w, &w->body, (size_t)count, 2);
    for (jint i = 0; i < count; i++) put_method(w, methods[i]);
    put(w, &w->body, 0, 2);
    if (w->pool_count > UINT16_MAX) arena_fail(w->memory, ERROR_REFUSED, "it has too many constants and members");

    put_bytes(w, &w->whole, start, sizeof start);
    put(w, &w->whole, (size_t)w->pool_count, 2);
    put_bytes(w, &w->whole, w->pool.at, w->pool.count);
    put_bytes(w, &w->whole, w->body.at, w->body.count);
}

uint8_t *loaded_class_bytes(jvmtiEnv *tools, JNIEnv *env, jclass type, size_t *size, error *failure) {
    writer w = {.memory = arena_create(failure), .tools = tools, .env = env, .type = type};
    bool is_written = w.memory && arena_try(w.memory, write_class, &w, failure);
    give_back(&w);
    uint8_t *bytes = is_written ? memory_allocate(w.whole.count, failure) : NULL;
    if (bytes) memcpy(bytes, w.whole.at, w.whole.count);
    *size = w.whole.count;
    arena_destroy(w.memory);
    return bytes;
}
