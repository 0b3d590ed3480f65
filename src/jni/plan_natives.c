// The methods of gyre.internal.Native that work on plans. A plan's handle is the address of a java_plan.
#include "jni/call.h"
#include "jni/hosts.h"
#include "runtime/heap.h"
#include "runtime/memory/watch.h"
#include "runtime/plan/offline.h"
#include "runtime/plan/plan.h"

typedef struct {
    plan *plan;
    jweak keeper; // the plan's owner keeps it alive
} java_plan;

static plan *plan_of(jlong handle) {
    return ((java_plan *)handle)->plan;
}

static bool begin(call *c, JNIEnv *env, jlong handle, jstring first, jstring second) {
    return call_begin(c, env, ((java_plan *)handle)->keeper, first, second);
}

static void JNICALL destroy_plan(JNIEnv *env, jclass natives, jlong handle) {
    (void)natives;
    java_plan *self = (java_plan *)handle;
    call c;
    call_begin(&c, env, NULL, NULL, NULL);
    if (self->plan) plan_destroy(self->plan);
    call_end(&c, true);
    if (self->keeper) (*env)->DeleteWeakGlobalRef(env, self->keeper);
    memory_free(self);
}

static jlong JNICALL create_plan(JNIEnv *env, jclass natives, jobject keeper) {
    call c;
    call_begin(&c, env, keeper, NULL, NULL);
    java_plan *self = heap_new(java_plan, 1, &c.failure);
    if (self) self->keeper = (*env)->NewWeakGlobalRef(env, keeper);
    if (self && !self->keeper) error_set(&c.failure, ERROR_HOST_MEMORY, "The JVM has no room for another reference");
    if (self && self->keeper) self->plan = plan_create(java.runtime, &c.failure);
    bool is_made = self && self->plan && !c.deferred;
    if (self && !is_made) destroy_plan(env, natives, (jlong)self);
    call_end(&c, is_made);
    return is_made ? (jlong)self : 0;
}

static void JNICALL add_graph(JNIEnv *env, jclass natives, jlong handle, jstring name, jboolean sends_always) {
    (void)natives;
    call c;
    call_end(&c, begin(&c, env, handle, name, NULL) &&
                     plan_add_graph(plan_of(handle), c.texts[0], sends_always, &c.failure));
}

// The code and the arguments, in a list for memory_free.
static host_object *unpack(call *c, jobjectArray parts, task_request *request) {
    JNIEnv *env = c->env;
    jsize count = (*env)->GetArrayLength(env, parts);
    if ((*env)->EnsureLocalCapacity(env, count + 8) != JNI_OK) {
        error_set(&c->failure, ERROR_HOST_MEMORY, "The JVM has no room for a task's %d arguments", count);
        return NULL;
    }
    host_object *objects = heap_new(host_object, count, &c->failure);
    if (!objects) return NULL;
    for (jsize i = 0; i < count; i++) objects[i] = (host_object)(*env)->GetObjectArrayElement(env, parts, i);
    *request = (task_request){.code = objects[0], .arguments = objects + 1, .argument_count = (uint32_t)count - 1};
    return objects;
}

static void JNICALL add_task(JNIEnv *env, jclass natives, jlong handle, jstring name, jobjectArray parts) {
    (void)natives;
    call c;
    task_request request;
    host_object *objects = begin(&c, env, handle, name, NULL) ? unpack(&c, parts, &request) : NULL;
    call_end(&c, objects && plan_add_task(plan_of(handle), c.texts[0], (host_object)parts, &request, &c.failure));
    memory_free(objects);
}

// `words` are as gyre.internal.Prebuilt lays them out.
static prebuilt_argument *read_arguments(call *c, jlongArray words, uint32_t count) {
    static const ir_type types[] = {
        ['B'] = IR_I8, ['S'] = IR_I16, ['I'] = IR_I32, ['J'] = IR_I64, ['F'] = IR_F32, ['D'] = IR_F64, ['L'] = IR_PTR};
    prebuilt_argument *arguments = heap_new(prebuilt_argument, count + 1, &c->failure);
    for (jsize i = 0; arguments && i < (jsize)count; i++) {
        jlong row[3];
        (*c->env)->GetLongArrayRegion(c->env, words, 3 * i, 3, row);
        arguments[i] = (prebuilt_argument){types[row[0]], (uint64_t)row[1], row[2] != 0, row[2] == 2};
    }
    return arguments;
}

static bool read_bytes(call *c, jbyteArray bytes, device_code *out) {
    jsize size = (*c->env)->GetArrayLength(c->env, bytes);
    jbyte *copy = memory_allocate((size_t)size + 1, &c->failure);
    if (copy) (*c->env)->GetByteArrayRegion(c->env, bytes, 0, size, copy);
    *out = (device_code){copy, (size_t)size};
    return copy != NULL;
}

static void JNICALL add_prebuilt(JNIEnv *env, jclass natives, jlong handle, jstring name, jobjectArray parts,
                                 jstring entry, jbyteArray code, jlongArray words, jbyteArray atomics) {
    (void)natives;
    call c;
    prebuilt_request request = {.has_tornado_convention = true};
    host_object *objects = begin(&c, env, handle, name, entry) ? unpack(&c, parts, &request.task) : NULL;
    request.entry = c.texts[1];
    request.arguments = objects ? read_arguments(&c, words, request.task.argument_count) : NULL;
    call_end(&c, request.arguments && read_bytes(&c, code, &request.code) &&
                     read_bytes(&c, atomics, &request.atomics) &&
                     plan_add_prebuilt(plan_of(handle), c.texts[0], (host_object)parts, &request, &c.failure));
    const void *blocks[] = {objects, request.arguments, request.code.bytes, request.atomics.bytes};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) memory_free((void *)blocks[i]);
}

// `arrays` are laid out as a call with no code.
static void JNICALL add_routine(JNIEnv *env, jclass natives, jlong handle, jstring name, jobjectArray parts,
                                jobjectArray arrays, jbyteArray code, jlongArray words) {
    (void)natives;
    call c;
    task_request request;
    prebuilt_request routine = {.entry = "routine", .is_routine = true};
    host_object *objects = begin(&c, env, handle, name, NULL) ? unpack(&c, parts, &request) : NULL;
    host_object *operands = objects ? unpack(&c, arrays, &routine.task) : NULL;
    routine.arguments = operands ? read_arguments(&c, words, routine.task.argument_count) : NULL;
    call_end(&c, routine.arguments && read_bytes(&c, code, &routine.code) &&
                     plan_add_routine(plan_of(handle), c.texts[0], (host_object)parts, &request, &routine, &c.failure));
    const void *blocks[] = {objects, operands, routine.arguments, routine.code.bytes};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) memory_free((void *)blocks[i]);
}

static void JNICALL add_transfer(JNIEnv *env, jclass natives, jlong handle, jobject object, jint mode,
                                 jstring producer) {
    (void)natives;
    call c;
    call_end(&c,
             begin(&c, env, handle, producer, NULL) &&
                 plan_add_transfer(plan_of(handle), (host_object)object, (transfer_mode)mode, c.texts[0], &c.failure));
}

static void JNICALL configure(JNIEnv *env, jclass natives, jlong handle, jstring key, jstring value) {
    (void)natives;
    call c;
    call_end(&c,
             begin(&c, env, handle, key, value) && plan_configure(plan_of(handle), c.texts[0], c.texts[1], &c.failure));
}

static void JNICALL set_grid(JNIEnv *env, jclass natives, jlong handle, jint graph, jint task, jlongArray words) {
    (void)natives;
    call c;
    user_grid grid;
    (*env)->GetLongArrayRegion(env, words, 0, sizeof grid / sizeof(jlong), (jlong *)&grid);
    call_end(&c, begin(&c, env, handle, NULL, NULL) && plan_set_grid(plan_of(handle), graph, task, &grid, &c.failure));
}

static void JNICALL set_device(JNIEnv *env, jclass natives, jlong handle, jint graph, jstring task, jlong target) {
    (void)natives;
    call c;
    call_end(&c, begin(&c, env, handle, task, NULL) &&
                     plan_set_device(plan_of(handle), graph, c.texts[0], (device *)target, &c.failure));
}

static jlong JNICALL device_of(JNIEnv *env, jclass natives, jlong handle, jint graph, jstring task) {
    (void)natives;
    call c;
    device *found =
        begin(&c, env, handle, task, NULL) ? plan_device(plan_of(handle), graph, c.texts[0], &c.failure) : NULL;
    call_end(&c, found != NULL);
    return (jlong)found;
}

static jboolean JNICALL run(JNIEnv *env, jclass natives, jlong handle, jint graph, jint purpose) {
    (void)natives;
    call c;
    call_end(&c,
             begin(&c, env, handle, NULL, NULL) && plan_run(plan_of(handle), graph, (run_purpose)purpose, &c.failure));
    return plan_profiles(plan_of(handle));
}

static void JNICALL send_ahead(JNIEnv *env, jclass natives, jlong handle, jint graph, jobject object) {
    (void)natives;
    call c;
    call_end(&c,
             begin(&c, env, handle, NULL, NULL) && plan_send(plan_of(handle), graph, (host_object)object, &c.failure));
}

static void JNICALL fetch(JNIEnv *env, jclass natives, jlong handle, jobject object) {
    (void)natives;
    call c;
    call_end(&c, begin(&c, env, handle, NULL, NULL) && plan_fetch(plan_of(handle), (host_object)object, &c.failure));
}

static void JNICALL fetch_range(JNIEnv *env, jclass natives, jlong handle, jobject array, jlong first, jlong count) {
    (void)natives;
    call c;
    call_end(&c, begin(&c, env, handle, NULL, NULL) &&
                     plan_fetch_range(plan_of(handle), (host_object)array, first, count, &c.failure));
}

static void JNICALL map(JNIEnv *env, jclass natives, jlong handle, jint view_graph, jobject view, jint source_graph,
                        jobject source, jlong offset) {
    (void)natives;
    call c;
    call_end(&c, begin(&c, env, handle, NULL, NULL) && plan_map(plan_of(handle), view_graph, (host_object)view,
                                                                source_graph, (host_object)source, offset, &c.failure));
}

static jlong JNICALL memory_in_use(JNIEnv *env, jclass natives, jlong handle) {
    (void)env, (void)natives;
    return (jlong)plan_memory_in_use(plan_of(handle));
}

static void JNICALL free_memory(JNIEnv *env, jclass natives, jlong handle) {
    (void)natives;
    call c;
    call_end(&c, begin(&c, env, handle, NULL, NULL) && plan_free_memory(plan_of(handle), &c.failure));
}

static void JNICALL note_new_arrays(JNIEnv *env, jclass natives, jlong handle, jint graph) {
    (void)env, (void)natives;
    plan_note_new_arrays(plan_of(handle), graph);
}

static void JNICALL notice(JNIEnv *env, jclass natives, jobject storage, jlong address, jboolean writes) {
    (void)natives;
    error failure;
    if (!watch_notice((watched){(watch *)address, &java_runtime_host, (host_object)storage}, writes, &failure))
        java_throw(env, &failure);
}

static void JNICALL forgive(JNIEnv *env, jclass natives, jlong address) {
    (void)env, (void)natives;
    watch_forgive((watch *)address);
}

static jstring JNICALL profile(JNIEnv *env, jclass natives, jlong handle, jlongArray out) {
    (void)natives;
    error failure;
    counters total;
    char *json = plan_profile(plan_of(handle), &total, &failure);
    if (!json) {
        java_throw(env, &failure);
        return NULL;
    }
    (*env)->SetLongArrayRegion(env, out, 0, COUNTER_COUNT, (const jlong *)total.of);
    jstring string = (*env)->ExceptionCheck(env) ? NULL : java_from_text(env, json);
    memory_free(json);
    return string;
}

typedef struct {
    JNIEnv *env;
    offline_request request;
    jobjectArray outputs;
} offline_job;

// Leaves the JVM's exception pending if it runs out of memory.
static void compile_to_arrays(arena *memory, void *data) {
    offline_job *job = data;
    JNIEnv *env = job->env;
    offline_outputs outputs = offline_compile(java.runtime, memory, &job->request);
    jclass of_bytes = (*env)->FindClass(env, "[B");
    job->outputs = of_bytes ? (*env)->NewObjectArray(env, (jsize)outputs.count, of_bytes, NULL) : NULL;
    for (jsize i = 0; job->outputs && i < (jsize)outputs.count; i++) {
        jbyteArray bytes = (*env)->NewByteArray(env, (jsize)outputs.at[i].size);
        if (!bytes) return;
        (*env)->SetByteArrayRegion(env, bytes, 0, (jsize)outputs.at[i].size, outputs.at[i].bytes);
        (*env)->SetObjectArrayElement(env, job->outputs, i, bytes);
        (*env)->DeleteLocalRef(env, bytes);
    }
}

// `local` may be null, and a negative `form` asks for the IR.
static jobjectArray JNICALL compile(JNIEnv *env, jclass natives, jobject keeper, jobjectArray parts, jintArray local,
                                    jstring target, jint form) {
    (void)natives;
    call c;
    offline_job job = {.env = env, .request = {.wants_ir = form < 0, .form = (device_code_form)form}};
    host_object *objects = call_begin(&c, env, keeper, target, NULL) ? unpack(&c, parts, &job.request.task) : NULL;
    task_grid *grid = &job.request.task.grid;
    grid->is_given = objects && local;
    if (grid->is_given) (*env)->GetIntArrayRegion(env, local, 0, 3, (jint *)grid->local);
    for (int axis = 0; axis < 3; axis++) grid->global[axis] = grid->local[axis];
    job.request.target = c.texts[0];
    call_end(&c, objects && with_arena(compile_to_arrays, &job, &c.failure));
    memory_free(objects);
    return job.outputs;
}

bool register_plan_natives(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        NATIVE("createPlan", "(" JAVA_KEEPER ")J", create_plan),
        NATIVE("destroyPlan", "(J)V", destroy_plan),
        NATIVE("addGraph", "(J" JAVA_STRING "Z)V", add_graph),
        NATIVE("addTask", "(J" JAVA_STRING "[" JAVA_OBJECT ")V", add_task),
        NATIVE("addRoutine", "(J" JAVA_STRING "[" JAVA_OBJECT "[" JAVA_OBJECT "[B[J)V", add_routine),
        NATIVE("addPrebuilt", "(J" JAVA_STRING "[" JAVA_OBJECT JAVA_STRING "[B[J[B)V", add_prebuilt),
        NATIVE("addTransfer", "(J" JAVA_OBJECT "I" JAVA_STRING ")V", add_transfer),
        NATIVE("configure", "(J" JAVA_STRING JAVA_STRING ")V", configure),
        NATIVE("setGrid", "(JII[J)V", set_grid),
        NATIVE("setDevice", "(JI" JAVA_STRING "J)V", set_device),
        NATIVE("deviceOf", "(JI" JAVA_STRING ")J", device_of),
        NATIVE("run", "(JII)Z", run),
        NATIVE("send", "(JI" JAVA_OBJECT ")V", send_ahead),
        NATIVE("fetch", "(J" JAVA_OBJECT ")V", fetch),
        NATIVE("fetchRange", "(J" JAVA_OBJECT "JJ)V", fetch_range),
        NATIVE("map", "(JI" JAVA_OBJECT "I" JAVA_OBJECT "J)V", map),
        NATIVE("memoryInUse", "(J)J", memory_in_use),
        NATIVE("freeMemory", "(J)V", free_memory),
        NATIVE("noteNewArrays", "(JI)V", note_new_arrays),
        NATIVE("notice", "(" JAVA_OBJECT "JZ)V", notice),
        NATIVE("forgive", "(J)V", forgive),
        NATIVE("compile", "(" JAVA_KEEPER "[" JAVA_OBJECT "[I" JAVA_STRING "I)[[B", compile),
        NATIVE("profile", "(J[J)" JAVA_STRING, profile),
    };
    return (*env)->RegisterNatives(env, natives, methods, COUNT_OF(methods)) == JNI_OK;
}
