// The methods of gyre.internal.Native that ask about devices. A device's handle is its address.
#include "jni/call.h"
#include "runtime/heap.h"

// gyre.internal.Device repeats these orders.
typedef enum {
    NUMBER_BACKEND_INDEX,
    NUMBER_INDEX,
    NUMBER_MEMORY,
    NUMBER_LARGEST_ARRAY,
    NUMBER_LOCAL_MEMORY,
    NUMBER_COMPUTE_UNITS,
    NUMBER_GROUP_SIZE,
    NUMBER_GROUP_X,
    NUMBER_GROUP_Y,
    NUMBER_GROUP_Z,
    NUMBER_HAS_DOUBLES,
    NUMBER_ORDINAL,
} device_number;

typedef enum {
    TEXT_NAME,
    TEXT_PLATFORM,
    TEXT_VERSION,
    TEXT_TYPE,
    TEXT_BACKEND_TYPE,
    TEXT_BACKEND_TITLE,
    TEXT_HEADLINE,
    TEXT_DESCRIPTION,
    TEXT_LISTING, // of all devices, with this one as the default
} device_text;

static void begin(call *c, JNIEnv *env) {
    call_begin(c, env, NULL, NULL, NULL);
}

static jlong end_with(call *c, const device *found) {
    call_end(c, found != NULL);
    return (jlong)found;
}

static jint JNICALL backend_count(JNIEnv *env, jclass natives) {
    (void)natives;
    call c;
    begin(&c, env);
    uint32_t count = catalog_backend_count(java.runtime->catalog);
    call_end(&c, true);
    return (jint)count;
}

static jint JNICALL device_count(JNIEnv *env, jclass natives, jint backend) {
    (void)natives;
    call c;
    begin(&c, env);
    uint32_t count = catalog_device_count(java.runtime->catalog, backend, &c.failure);
    call_end(&c, count > 0);
    return (jint)count;
}

static jlong JNICALL device_at(JNIEnv *env, jclass natives, jint backend, jint index) {
    (void)natives;
    call c;
    begin(&c, env);
    return end_with(&c, catalog_at(java.runtime->catalog, backend, index, &c.failure));
}

static jlong JNICALL default_device(JNIEnv *env, jclass natives) {
    (void)natives;
    call c;
    begin(&c, env);
    return end_with(&c, catalog_default(java.runtime->catalog, &c.failure));
}

static void JNICALL promote_backend(JNIEnv *env, jclass natives, jint backend) {
    (void)natives;
    call c;
    begin(&c, env);
    call_end(&c, catalog_promote_backend(java.runtime->catalog, backend, &c.failure));
}

static void JNICALL promote_device(JNIEnv *env, jclass natives, jint backend, jint index) {
    (void)natives;
    call c;
    begin(&c, env);
    call_end(&c, catalog_promote_device(java.runtime->catalog, backend, index, &c.failure));
}

static jlong JNICALL get_number(JNIEnv *env, jclass natives, jlong handle, jint which) {
    (void)env, (void)natives;
    const device *self = (device *)handle;
    uint32_t backend = 0, index = 0;
    if (which <= NUMBER_INDEX) catalog_position(java.runtime->catalog, self, &backend, &index);
    const uint64_t numbers[] = {
        [NUMBER_BACKEND_INDEX] = backend,
        [NUMBER_INDEX] = index,
        [NUMBER_MEMORY] = self->memory_bytes,
        [NUMBER_LARGEST_ARRAY] = self->max_allocation_bytes,
        [NUMBER_LOCAL_MEMORY] = self->target.shared_bytes,
        [NUMBER_COMPUTE_UNITS] = self->target.compute_units,
        [NUMBER_GROUP_SIZE] = self->target.max_group_size,
        [NUMBER_GROUP_X] = self->target.max_group_sides[0],
        [NUMBER_GROUP_Y] = self->target.max_group_sides[1],
        [NUMBER_GROUP_Z] = self->target.max_group_sides[2],
        [NUMBER_HAS_DOUBLES] = self->target.has_f64,
        [NUMBER_ORDINAL] = self->ordinal,
    };
    return (jlong)numbers[which];
}

typedef struct {
    JNIEnv *env;
    const device *device;
    device_text which;
    jstring answer;
} text_request;

static void write_text(arena *memory, void *data) {
    text_request *request = data;
    const device *self = request->device;
    const char *const names[] = {
        [TEXT_NAME] = self->name,
        [TEXT_PLATFORM] = self->platform,
        [TEXT_VERSION] = self->version,
        [TEXT_TYPE] = device_type_name(self),
        [TEXT_BACKEND_TYPE] = backend_type_name(self),
        [TEXT_BACKEND_TITLE] = backend_title(self),
    };
    text out = {.memory = memory};
    switch (request->which) {
    case TEXT_HEADLINE: headline_device(self, &out); break;
    case TEXT_DESCRIPTION: describe_device(self, &out); break;
    case TEXT_LISTING: catalog_list(java.runtime->catalog, self, &out); break;
    default: text_add(&out, "%s", names[request->which]);
    }
    request->answer = java_from_text(request->env, text_string(&out));
}

static jstring JNICALL get_text(JNIEnv *env, jclass natives, jlong handle, jint which) {
    (void)natives;
    error failure;
    text_request request = {env, (device *)handle, (device_text)which, NULL};
    if (!with_arena(write_text, &request, &failure)) java_throw(env, &failure);
    return request.answer;
}

static void write_diagnosis(arena *memory, void *data) {
    text_request *request = data;
    text out = {.memory = memory};
    catalog_diagnose(java.runtime->catalog, &out);
    request->answer = java_from_text(request->env, text_string(&out));
}

static jstring JNICALL diagnose(JNIEnv *env, jclass natives) {
    (void)natives;
    error failure;
    text_request request = {.env = env};
    if (!with_arena(write_diagnosis, &request, &failure)) java_throw(env, &failure);
    return request.answer;
}

static void JNICALL unload_idle_kernels(JNIEnv *env, jclass natives, jlong handle) {
    (void)env, (void)natives;
    program_cache_clean(&java.runtime->programs, (device *)handle);
}

static jlong JNICALL device_bytes(JNIEnv *env, jclass natives) {
    (void)env, (void)natives;
    return (jlong)java.runtime->device_bytes;
}

bool register_device_natives(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        NATIVE("backendCount", "()I", backend_count),
        NATIVE("deviceCount", "(I)I", device_count),
        NATIVE("deviceAt", "(II)J", device_at),
        NATIVE("defaultDevice", "()J", default_device),
        NATIVE("promoteBackend", "(I)V", promote_backend),
        NATIVE("promoteDevice", "(II)V", promote_device),
        NATIVE("deviceNumber", "(JI)J", get_number),
        NATIVE("deviceText", "(JI)" JAVA_STRING, get_text),
        NATIVE("diagnose", "()" JAVA_STRING, diagnose),
        NATIVE("deviceBytes", "()J", device_bytes),
        NATIVE("unloadIdleKernels", "(J)V", unload_idle_kernels),
    };
    return (*env)->RegisterNatives(env, natives, methods, COUNT_OF(methods)) == JNI_OK;
}
