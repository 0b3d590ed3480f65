// What a survey knows of the objects and calls that it does not look into.
//
// An opaque object is immutable, or the iteration's own, or shared. All that an own object leads to is own or
// immutable, since nothing else may be handed to it. So the JDK's collections, streams, strings and big numbers can be
// used freely on such objects, and touch nothing that another iteration can see. Whatever else happens leaves the
// survey blind. It is lost too, unless what it cannot see is meant for several threads: I/O on the iteration's own
// objects, a class that is thread-safe, or code under a monitor.
#include "frontend/inputs.h"
#include "frontend/survey/survey.h"

enum { DEEPEST_HANDED = 6 };

// An array of ints that stands for the places of one of the host's arrays of objects.
typedef struct shadow {
    object *array;
    input *places;
    bool is_stored, is_modelled; // modelled: the evaluator has used what it held before the task
    const ir_region *stored_in;  // the last store of an own object
    const ir_node *stored_at;
} shadow;

static bool is_among_prefixes(const char *name, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (is_in_package(name, *prefixes)) return true;
    return false;
}
#define BEGINS_WITH(name, ...) is_among_prefixes(name, (const char *const[]){__VA_ARGS__, NULL})

static bool is_immutable(const java_class *type) {
    return boxed_letter(type) || !strcmp(type->name, "java/lang/String") || !strcmp(type->name, "java/lang/Thread") ||
           BEGINS_WITH(type->name, "java/math/", "java/time/", "java/util/regex/Pattern", "java/util/UUID",
                       "java/util/Locale", "java/nio/charset/Charset", "sun/nio/cs/");
}

// Whether its methods touch only their receivers and arguments.
static bool keeps_to_itself(const java_class *type) {
    return !BEGINS_WITH(type->name, "java/util/concurrent/", "java/util/logging/", "java/util/prefs/",
                        "java/util/Timer", "java/lang/Thread") &&
           (is_immutable(type) ||
            BEGINS_WITH(type->name, "java/lang/String", "java/util/", "java/text/", "java/security/MessageDigest"));
}

static bool is_thread_safe(const java_class *type) {
    return is_immutable(type) || !strcmp(type->name, "java/io/File") ||
           BEGINS_WITH(type->name, "java/util/concurrent/", "java/util/logging/", "java/lang/System$Logger",
                       "org/slf4j/", "org/apache/logging/", "org/apache/commons/logging/", "java/io/PrintStream",
                       "java/io/PrintWriter", "java/nio/file/Path", "sun/nio/fs/", "java/net/URI", "java/net/http/",
                       "java/lang/Class");
}

void survey_lose_track(evaluator *e) {
    e->survey->is_blind = e->survey->is_lost = true;
}

// javac covers a `synchronized` block with a handler that lets go of the monitor.
static bool holds_monitor(const evaluator *e) {
    for (const frame *f = e->frame; f; f = f->caller) {
        vec_each (range, &f->method->handlers) {
            if (range->caught || f->at->pc < range->start || f->at->pc >= range->end) continue;
            const flow_block *handler = f->flow->block_at[range->handler];
            for (const instruction *at = handler->first; at <= handler->last; at++)
                if (at->op == OP_MONITOREXIT) return true;
        }
    }
    return false;
}

// What iterations share under a monitor is the program's own concern.
static void lose_track_unless_locked(evaluator *e) {
    e->survey->is_blind = true;
    e->survey->is_lost |= !holds_monitor(e);
}

void survey_begin(evaluator *e) {
    survey *s = e->survey;
    java_class *type = find_class(e, NULL, "java/lang/Object");
    *s = (survey){0};
    object **all[] = {&s->immutable, &s->shared, &s->own[0], &s->own[1]};
    for (size_t i = 0; i < COUNT_OF(all); i++) *all[i] = object_create(e, OBJECT_OPAQUE, type);
}

bool is_opaque(value x) {
    vec_each (o, &x.candidates)
        if ((*o)->kind == OBJECT_OPAQUE) return true;
    return false;
}

static object *own(const evaluator *e) {
    return e->survey->own[e->parallel_depth > 0];
}

static ir_node *unknown_number(evaluator *e, ir_type type) {
    return ir_load(&e->b, type, allocate_in_iteration(e, sizeof(int64_t)), ir_i32(&e->b, 0), NULL, 0);
}

ir_node *unknown_test(evaluator *e) {
    return ir_with_int(&e->b, IR_EQ, unknown_number(e, IR_I32), 0);
}

// Any value of the type at `descriptor`. An object that can change is `holder`.
static value unknown(evaluator *e, const char *descriptor, object *holder) {
    if (*descriptor == 'V') return (value){0};
    if (!strchr("L[", *descriptor)) return primitive(unknown_number(e, type_of_letter(*descriptor)));
    if (*descriptor == 'L' && is_in_package(descriptor + 1, "java/") &&
        is_immutable(described_class(e, NULL, descriptor)))
        holder = e->survey->immutable;
    return choose(e, unknown_test(e), reference_to(e, holder), reference_to(e, e->null));
}

value opaque_cast(evaluator *e, value x, const java_class *type) {
    return is_immutable(type) ? unknown(e, "[", e->survey->immutable) : x;
}

// Uses the value in a guard, so that pruning keeps the loads and branches behind it for the dependence analysis.
static void use_number(evaluator *e, ir_node *x) {
    ir_guard(&e->b, ir_binary(&e->b, IR_NE, x, unknown_number(e, x->type)), "java.lang.Error", NULL, NULL);
}

static bool is_own(const evaluator *e, const object *o) {
    return o == e->null || o == own(e) || o == e->survey->immutable;
}

// Whether it leads to nothing that can change, except through its own fields, whose assignments are all seen.
static bool is_flat(evaluator *e, java_class *type) {
    if (type->name[0] == '[' || is_in_package(type->name, "java/")) return false;
    for (; !is_in_package(type->name, "java/"); type = super_of(e, type))
        vec_each (field, &file_of(e, type)->fields)
            if (!(field->access & ACCESS_STATIC) && strchr("L[", *field->descriptor) &&
                strcmp(field->descriptor, "Ljava/lang/String;") != 0)
                return false;
    return !strcmp(type->name, "java/lang/Object") || !strcmp(type->name, "java/lang/Record");
}

// An opaque receiver's method is followed as it is declared, which holds while no opaque object overrides it.
static void check_presumed_methods(evaluator *e) {
    vec_each (type, &e->survey->handed_types)
        vec_each (method, &e->survey->presumed_methods)
            if (is_subclass(e, *type, (*method)->owner) && select_method(e, *type, *method) != *method)
                lose_track_unless_locked(e);
}

static void note_handed_type(evaluator *e, java_class *type) {
    vec_each (known, &e->survey->handed_types)
        if (*known == type) return;
    vec_push(e->memory, &e->survey->handed_types, type);
    check_presumed_methods(e);
}

// What stands for the objects that an opaque one leads to.
static object *holder_of(const evaluator *e, value x) {
    vec_each (o, &x.candidates)
        if (!is_own(e, *o)) return e->survey->shared;
    return own(e);
}

static void note_reading(evaluator *e, value x) {
    e->survey->is_blind |= holder_of(e, x) == e->survey->shared;
}

// For an object that unseen code may change.
static void require_own(evaluator *e, value x) {
    note_reading(e, x);
    vec_each (each, &x.candidates) {
        const object *o = *each;
        if (o->kind != OBJECT_OPAQUE && o->type && is_flat(e, o->type))
            note_handed_type(e, o->type);
        else if (!is_own(e, o) && !(o->host && is_thread_safe(o->type)))
            lose_track_unless_locked(e);
    }
}

static bool is_lambda(const object *o) {
    return o->kind == OBJECT_LAMBDA || (o->type && o->type->is_lambda);
}

// Whether no change to it can reach another iteration, or mislead the evaluator about one.
static bool may_be_handed_over(evaluator *e, const object *o) {
    if (o->kind != OBJECT_PLAIN) return o->kind == OBJECT_MESSAGE;
    return boxed_letter(o->type) || (o->type->name[0] == '[' && o->parallel_depth == e->parallel_depth) ||
           is_instance(e, o, "java/lang/Record") || is_instance(e, o, "java/lang/Throwable");
}

// Gives a value to code that is not followed. One that `is_only_kept` is stored, and none of its methods is called.
static void hand_over(evaluator *e, value x, bool is_only_kept, int depth) {
    use_number(e, x.node);
    vec_each (each, &x.candidates) {
        object *o = *each;
        if (o == e->null || (o->host && (is_immutable(o->type) || is_instance(e, o, "java/lang/Enum")))) continue;
        if (!is_virtual(o)) {
            if (!is_only_kept) require_own(e, reference_to(e, o));
            continue;
        }
        e->survey->is_blind |= !is_only_kept && !may_be_handed_over(e, o);
        if (depth == DEEPEST_HANDED || (!is_only_kept && (is_lambda(o) || o->kind == OBJECT_ROW)))
            lose_track_unless_locked(e);
        else if (!is_only_kept && o->kind == OBJECT_ELEMENT)
            require_own(e, reference_to(e, o));
        else if (!is_only_kept && o->kind == OBJECT_PLAIN)
            note_handed_type(e, o->type);
        for (uint32_t i = 0; i < o->length && depth < DEEPEST_HANDED; i++)
            hand_over(e, heap_fields(e, e->heap, o)[i], is_only_kept, depth + 1);
    }
}

static const java_method *abstract_method(evaluator *e, java_class *interface) {
    const class_file *file = file_of(e, interface);
    vec_each (method, &file->methods)
        if ((method->access & ACCESS_ABSTRACT) && strcmp(method->name, "equals") != 0) return method;
    return file->interfaces.count ? abstract_method(e, find_class(e, interface, file->interfaces.at[0])) : NULL;
}

// A guarded call may be given anything. It is thread-safe, or only reads, and what it gives back counts as shared.
static void hand_over_argument(evaluator *e, value x, bool is_guarded) {
    bool was_lost = e->survey->is_lost;
    hand_over(e, x, false, 0);
    if (is_guarded) e->survey->is_lost = was_lost;
}

// The JDK calls a lambda with what its own objects hold, or those that it shares.
static void hand_over_lambda(evaluator *e, value lambda, java_class *interface, bool is_guarded) {
    const java_method *method = abstract_method(e, interface);
    if (!method) refuse_escape(e, "keeps a lambda in a collection");
    values arguments = {0};
    vec_push(e->memory, &arguments, lambda);
    for (const char *next = method->descriptor + 1; *next != ')'; descriptor_next(&next))
        vec_push(e->memory, &arguments, unknown(e, next, is_guarded ? e->survey->shared : own(e)));
    value result = call(e, OP_INVOKEINTERFACE, interface, method->name, method->descriptor, arguments);
    if (result.node) hand_over_argument(e, result, is_guarded);
}

static bool is_known_array(value x) {
    const java_class *type = vec_last(&x.candidates)->type;
    return !is_opaque(x) && type && type->name[0] == '[' && element_letter(type) != 'L';
}

// `given` are a call's, with no receiver.
static void hand_over_arguments(evaluator *e, const char *name, const char *descriptor, values given, bool is_guarded) {
    bool only_reads = BEGINS_WITH(name, "stream", "of", "toString", "copyOf", "<init>", "valueOf", "equals", "update");
    uint32_t kept = e->kept.count;
    vec_each (argument, &given) keep(e, *argument);
    descriptor++;
    vec_each (argument, &given) {
        const char *type = descriptor;
        if (descriptor_next(&descriptor) == 'L' && is_lambda(vec_last(&argument->candidates)))
            hand_over_lambda(e, *argument, described_class(e, NULL, type), is_guarded);
        else if (only_reads && argument->candidates.count && is_known_array(*argument))
            use_number(e, call_substitute(e, "hash",
                                          arena_format(e->memory, "(%s)I", vec_last(&argument->candidates)->type->name),
                                          VALUES(*argument))
                              .node);
        else
            hand_over_argument(e, *argument, is_guarded);
    }
    e->kept.count = kept;
}

typedef struct {
    const java_class *owner; // of the receiver, if that is known
    const char *name, *descriptor;
    value receiver;
    values given;
    bool is_guarded; // see hand_over_argument
} jdk_call;

static value call_unseen(evaluator *e, const jdk_call *c, object *result_holder) {
    use_number(e, ir_i32(&e->b, 0));
    hand_over_arguments(e, c->name, c->descriptor, c->given, c->is_guarded);
    return unknown(e, strchr(c->descriptor, ')') + 1, result_holder);
}

static bool has_opaque_argument(const jdk_call *c) {
    vec_each (argument, &c->given)
        if (is_opaque(*argument)) return true;
    return false;
}

static bool only_asks_the_jvm(const jdk_call *c) {
    if (!strcmp(c->owner->name, "java/lang/Thread"))
        return BEGINS_WITH(c->name, "currentThread", "getId", "threadId", "getName", "onSpinWait");
    return BEGINS_WITH(c->owner->name, "java/lang/System", "java/util/concurrent/locks/LockSupport") &&
           BEGINS_WITH(c->name, "nanoTime", "currentTimeMillis", "identityHashCode", "getProperty", "parkNanos");
}

// For a receiver of the host's, or an opaque one from outside the loop.
static bool call_on_shared(evaluator *e, jdk_call *c, value *result) {
    const char *type = c->owner->name;
    bool is_plain = BEGINS_WITH(type, "java/util/Array", "java/util/Hash", "java/util/Linked", "java/util/Tree",
                                "java/util/Priority", "java/util/Immutable", "java/lang/StringBuilder") &&
                    strcmp(type, "java/util/Hashtable") != 0;
    bool changes =
        is_plain && BEGINS_WITH(c->name, "add", "put", "remove", "merge", "compute", "append", "offer", "push", "poll");
    bool looks_up = is_plain && (!strcmp(c->name, "stream") || (!strstr(type, "Linked") && !strstr(type, "List") &&
                                                                BEGINS_WITH(c->name, "get", "contains")));
    bool prints = !strcmp(type, "java/io/PrintStream");
    if (!changes && !looks_up && !prints && !is_in_package(type, "java/util/concurrent/ConcurrentHashMap"))
        return false;
    e->survey->meets |= changes && e->parallel_depth && !holds_monitor(e);
    e->survey->is_blind |= changes || (prints && e->parallel_depth);
    // What a shared collection gives a lambda is not the iteration's own.
    vec_each (argument, &c->given)
        e->survey->is_blind |= argument->candidates.count && is_lambda(vec_last(&argument->candidates));
    c->is_guarded = true;
    *result = call_unseen(e, c, e->survey->shared);
    return true;
}

// System.arraycopy with an opaque array. If the other array is followed, a substitute's loop does the copy.
static void copy_arrays(evaluator *e, const jdk_call *c) {
    const value *given = c->given.at;
    value known = is_opaque(given[0]) ? given[2] : given[0];
    if (!is_known_array(known)) {
        call_unseen(e, c, own(e));
        return;
    }
    const char *type = vec_last(&known.candidates)->type->name;
    call_substitute(e, "copy", arena_format(e->memory, "(%sI%sIIZ)V", type, type),
                    VALUES(given[0], given[1], given[2], given[3], given[4], default_value(e, 'Z')));
}

// Whether the evaluator should inline the call as usual, which lets the analysis see more than an opaque call does.
static bool is_followed(const jdk_call *c) {
    if (has_opaque_argument(c) || is_opaque(c->receiver)) return false;
    if (!keeps_to_itself(c->owner)) return true;
    if (boxed_letter(c->owner)) return !strstr(c->descriptor, "String;") && !strstr(c->descriptor, "CharSequence;");
    if (!strcmp(c->owner->name, "java/util/Arrays"))
        return !BEGINS_WITH(c->name, "stream", "toString", "asList", "copyOf");
    const object *receiver = c->receiver.node ? c->receiver.candidates.at[0] : NULL;
    if (receiver && receiver->host && BEGINS_WITH(c->name, "length", "charAt")) return true;
    return !strcmp(c->owner->name, "java/util/Objects") || (receiver && !is_immutable(c->owner));
}

static jdk_call call_of(bool is_static, const java_class *owner, const char *name, const char *descriptor,
                        values arguments) {
    if (is_static) return (jdk_call){owner, name, descriptor, .given = arguments};
    return (jdk_call){owner, name, descriptor, arguments.at[0],
                      .given = {.at = arguments.at + 1, .count = arguments.count - 1}};
}

// Only a final class's method is known by its name.
static value call_on_opaque(evaluator *e, java_class *owner, const jdk_call *c, values arguments) {
    java_method *method = find_method(e, owner, c->name, c->descriptor);
    if (!(file_of(e, owner)->access & ACCESS_FINAL)) {
        e->survey->is_blind = true;
        if (objects_have(c->receiver.candidates, e->survey->shared)) lose_track_unless_locked(e);
        vec_push(e->memory, &e->survey->presumed_methods, method);
        check_presumed_methods(e);
    }
    return call_bytecode(e, method, arguments);
}

static bool runs_other_code(const java_class *owner) {
    return BEGINS_WITH(owner->name, "java/lang/reflect/", "java/lang/invoke/", "jdk/internal/reflect/");
}

// For a collection that a look-up has found, or a stream over a shared one.
static bool only_reads_collection(const jdk_call *c) {
    return is_opaque(c->receiver) && is_in_package(c->owner->name, "java/util/") &&
           (BEGINS_WITH(c->owner->name, "java/util/stream/", "java/util/Optional", "java/util/Iterator") ||
            BEGINS_WITH(c->name, "get", "size", "isEmpty", "contains", "stream", "iterator")) &&
           !BEGINS_WITH(c->name, "remove");
}

// Returns what stands for the call's result.
static object *hand_over_receiver(evaluator *e, jdk_call *c) {
    bool is_shared = false;
    vec_each (o, &c->receiver.candidates) is_shared |= !is_own(e, *o) && !is_virtual(*o);
    c->is_guarded = is_shared && !is_immutable(c->owner) && (is_thread_safe(c->owner) || only_reads_collection(c));
    if (runs_other_code(c->owner)) lose_track_unless_locked(e);
    if (c->receiver.node && is_immutable(c->owner)) hand_over(e, c->receiver, true, 0);
    if (c->receiver.node && !is_immutable(c->owner)) hand_over_argument(e, c->receiver, c->is_guarded);
    return c->is_guarded && is_in_package(c->owner->name, "java/util/") ? e->survey->shared : own(e);
}

bool survey_call(evaluator *e, opcode op, java_class *owner, const char *name, const char *descriptor, values arguments,
                 value *result) {
    jdk_call c = call_of(op == OP_INVOKESTATIC, owner, name, descriptor, arguments);
    const object *receiver = c.receiver.node && !is_opaque(c.receiver) ? c.receiver.candidates.at[0] : NULL;
    if (receiver && is_lambda(receiver)) return false;
    if (receiver) c.owner = receiver->type;
    if (!is_in_package(c.owner->name, "java/") && c.owner->name[0] != '[') {
        if (is_opaque(c.receiver)) *result = call_on_opaque(e, owner, &c, arguments);
        return is_opaque(c.receiver);
    }
    object *result_holder = own(e);
    if (receiver && receiver->host && is_instance(e, receiver, "java/lang/ThreadLocal")) {
        e->survey->is_blind = true;
        *result = call_unseen(e, &c, result_holder);
        return true;
    }
    if (receiver && receiver->host && call_on_shared(e, &c, result)) return true;
    if (!only_asks_the_jvm(&c)) {
        if (is_followed(&c) || (receiver && !is_immutable(c.owner))) return false;
        if (!strcmp(name, "arraycopy")) {
            copy_arrays(e, &c);
            *result = (value){0};
            return true;
        }
        bool is_safe = c.receiver.node ? strcmp(owner->name, "java/lang/Thread") != 0
                                       : keeps_to_itself(owner) && !is_in_package(name, "setDefault");
        e->survey->is_blind |= !is_safe;
        c.owner = is_immutable(owner) ? owner : c.owner;
        result_holder = hand_over_receiver(e, &c);
    }
    *result = call_unseen(e, &c, result_holder);
    return true;
}

value survey_past_call(evaluator *e, opcode op, const java_class *owner, const char *name, const char *descriptor,
                       values arguments) {
    jdk_call c = call_of(op == OP_INVOKESTATIC, owner, name, descriptor, arguments);
    const object *receiver = c.receiver.candidates.count == 1 ? c.receiver.candidates.at[0] : NULL;
    if (receiver && receiver->host && is_thread_safe(receiver->type)) c.owner = receiver->type;
    e->survey->is_blind = true;
    object *result_holder = hand_over_receiver(e, &c);
    return call_unseen(e, &c, result_holder);
}

value survey_past_method(evaluator *e, const java_method *method, values arguments) {
    jdk_call c = call_of(method->access & ACCESS_STATIC, method->owner, method->name, method->descriptor, arguments);
    e->survey->is_blind = true;
    c.is_guarded = (method->access & ACCESS_SYNCHRONIZED) != 0;
    if (!c.is_guarded &&
        (!method->owner->is_trusted || !is_in_package(method->owner->name, "java/") || runs_other_code(method->owner)))
        lose_track_unless_locked(e);
    return call_unseen(e, &c, e->survey->shared);
}

// A second activation, on unknown numbers, does all that any deeper one can.
value survey_recursion(evaluator *e, java_method *method, values arguments) {
    uint32_t depth = 0;
    for (const frame *f = e->frame; f; f = f->caller) depth += f->method == method;
    e->survey->is_blind |= !e->parallel_depth;
    values general = copy_values(e, arguments);
    vec_each (argument, &general) {
        hand_over(e, *argument, true, 0);
        if (!argument->candidates.count) argument->node = unknown_number(e, argument->node->type);
    }
    if (depth > 1) return unknown(e, strchr(method->descriptor, ')') + 1, e->survey->shared);
    return inline_method(e, method, general);
}

static value operand(const evaluator *e, uint32_t below_top) {
    values slots = e->frame->slots;
    return below_top < slots.count ? slots.at[slots.count - 1 - below_top] : (value){0};
}

static shadow *shadow_of(evaluator *e, object *array) {
    vec_each (each, &e->survey->shadows)
        if ((*each)->array == array) return *each;
    binding places = {BINDING_HEAP_ARRAY, .object = array->host->handle, .element = 'I', .length = array->length,
                      .bytes = sizeof(int32_t) * (uint64_t)array->length};
    vec_push(e->memory, &e->survey->shadows, arena_new(e->memory, shadow, 1));
    *vec_last(&e->survey->shadows) = (shadow){array, .places = input_create(e, IR_PTR, places, NULL)};
    return vec_last(&e->survey->shadows);
}

// Sets `*loaded`, unless the evaluator can give the element.
static void access_place(evaluator *e, object *array, ir_node *index, value item, value *loaded) {
    shadow *s = shadow_of(e, array);
    ir_node *places = buffer_pointer(e, s->places, item.node ? ELEMENT_STORE : ELEMENT_LOAD);
    if (item.node) {
        hand_over(e, item, true, 0);
        ir_store(&e->b, places, index, unknown_number(e, IR_I32), NULL, 0);
        s->is_stored = true;
        s->stored_in = e->b.region;
        s->stored_at = item.candidates.count == 1 && item.candidates.at[0] == own(e) ? index : NULL;
    } else {
        use_number(e, ir_load(&e->b, IR_I32, places, index, NULL, 0));
        if (s->stored_at == index && ir_encloses(s->stored_in, e->b.region))
            *loaded = reference_to(e, own(e));
        else if (is_immutable(element_class(e, array->type)))
            *loaded = unknown(e, "[", e->survey->immutable);
        else
            s->is_modelled = true;
    }
    if (s->is_stored && s->is_modelled) lose_track_unless_locked(e);
}

static bool access_array(evaluator *e, const instruction *at) {
    uint32_t width = at->op == OP_IASTORE ? letter_width(at->letter) : 0;
    value array = operand(e, width + 1), index = operand(e, width), item = width ? operand(e, width - 1) : (value){0};
    value loaded = {0};
    if (is_opaque(array)) {
        (item.node ? require_own : note_reading)(e, array);
        use_number(e, index.node);
        if (item.node) hand_over(e, item, false, 0);
        if (!item.node) loaded = unknown(e, at->letter == 'L' ? "[" : (char[]){at->letter, 0}, holder_of(e, array));
    } else {
        if (at->letter != 'L') return false;
        bool are_hosts = true;
        vec_each (o, &array.candidates) {
            are_hosts &= (*o)->host != NULL;
            if ((*o)->host) access_place(e, *o, index.node, item, &loaded);
        }
        if (!are_hosts || (!item.node && !loaded.node)) return false;
        if (array.candidates.count > 1) lose_track_unless_locked(e);
    }
    e->frame->slots.count -= width + 2;
    push(e, loaded);
    return true;
}

// An iteration's arrays need not be followed, unless they hold objects of the program's own classes.
static bool allocate_array(evaluator *e, const instruction *at) {
    uint32_t dimensions = at->op == OP_MULTIANEWARRAY ? (uint32_t)at->number : 1;
    const char *element = at->op == OP_NEWARRAY ? "" : at->constant->text;
    bool is_plain = !*element || strstr(element, "java/") || (*element == '[' && !strchr(element, ';'));
    if (!e->parallel_depth || (!is_plain && operand(e, 0).node->op == IR_CONST)) return false;
    while (dimensions--) use_number(e, pop(e, 'I').node);
    push(e, reference_to(e, own(e)));
    return true;
}

static void forget_variable(evaluator *e, const instruction *at) {
    value *variable = &e->frame->slots.at[at->local];
    if (!variable->node) return;
    *variable =
        variable->candidates.count ? unknown(e, "[", own(e)) : primitive(unknown_number(e, variable->node->type));
}

void survey_enter_handler(evaluator *e, const flow_block *handler) {
    frame *f = e->frame;
    vec_each (range, &f->method->handlers) {
        for (uint32_t pc = range->start; range->handler == handler->first->pc && pc < range->end; pc++) {
            const flow_block *block = f->flow->block_at[pc];
            for (const instruction *at = block ? block->first : NULL; at && at <= block->last; at++)
                if (at->op == OP_ISTORE || at->op == OP_IINC) forget_variable(e, at);
        }
    }
    f->slots.count = f->method->max_locals;
    push(e, reference_to(e, own(e)));
}

// A store under a monitor makes no iterations meet.
static bool drop_locked_store(evaluator *e, const instruction *at) {
    if ((at->op != OP_IASTORE && at->op != OP_PUTFIELD && at->op != OP_PUTSTATIC) || !holds_monitor(e)) return false;
    uint32_t slots = at->op == OP_IASTORE ? letter_width(at->letter) : letter_width(*at->constant->descriptor);
    if (at->op != OP_PUTSTATIC) {
        slots += at->op == OP_IASTORE ? 2 : 1;
        value holder = operand(e, slots - 1);
        vec_each (o, &holder.candidates)
            if (!(*o)->host && (*o)->parallel_depth >= e->parallel_depth) return false;
    }
    e->frame->slots.count -= slots;
    return true;
}

bool survey_instruction(evaluator *e, const instruction *at) {
    e->survey->is_blind |= e->frame->block->needs_finally;
    if (at->op == OP_MONITORENTER || at->op == OP_MONITOREXIT) {
        e->survey->is_blind = true;
        pop(e, 'L');
        return true;
    }
    if (drop_locked_store(e, at)) return true;
    if (at->op == OP_IALOAD || at->op == OP_IASTORE) return access_array(e, at);
    if (at->op == OP_NEWARRAY || at->op == OP_ANEWARRAY || at->op == OP_MULTIANEWARRAY) return allocate_array(e, at);
    if (at->op == OP_NEW) {
        const java_class *type = find_class(e, e->frame->method->owner, at->constant->text);
        if (!keeps_to_itself(type)) return false;
        push(e, reference_to(e, is_immutable(type) ? e->survey->immutable : own(e)));
        return true;
    }
    if (at->op == OP_INVOKEDYNAMIC && !strcmp(at->constant->text, "makeConcatWithConstants")) {
        const char *descriptor = at->constant->descriptor;
        hand_over_arguments(e, "", descriptor, pop_arguments(e, descriptor, false), true);
        push(e, reference_to(e, e->survey->immutable));
        return true;
    }
    bool asks = at->op == OP_ARRAYLENGTH || at->op == OP_INSTANCEOF || at->op == OP_GETFIELD;
    if (at->op == OP_ATHROW && is_opaque(operand(e, 0)))
        check_that(e, ir_bool(&e->b, false), "java.lang.Error", NULL, NULL);
    if (!asks || !is_opaque(operand(e, 0))) return false;
    value subject = pop(e, 'L');
    if (at->op == OP_GETFIELD) note_reading(e, subject);
    push(e, unknown(e, at->op == OP_GETFIELD ? at->constant->descriptor : "I", holder_of(e, subject)));
    return true;
}
