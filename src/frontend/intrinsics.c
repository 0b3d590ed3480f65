// The table of intrinsics. What the JDK writes in plain bytecode (Math.round, floorMod, Arrays.fill, ...) is inlined
// like any other method, and so is not here.
#include "frontend/intrinsics.h"

#include "frontend/inputs.h"

static ir_type result_type(const intrinsic_call *c) {
    return type_of_letter(descriptor_result(c->method->descriptor));
}

static value operation(evaluator *e, const intrinsic_call *c) {
    ir_nodes operands = {0};
    for (uint32_t i = 0; i < c->count; i++) vec_push(e->memory, &operands, c->arguments[i].node);
    // StrictMath's own code calls Math.sqrt.
    bool is_strict = !strcmp(c->method->owner->name, STRICT_MATH_CLASS);
    ir_node *result = operate(e, is_strict || !e->frame ? c->method : e->frame->method, (ir_op)c->detail, operands);
    return primitive(ir_cast(&e->b, IR_CONVERT, result_type(c), result));
}

static value reinterpret(evaluator *e, const intrinsic_call *c) {
    return primitive(ir_cast(&e->b, IR_BITCAST, result_type(c), c->arguments[0].node));
}

static value from_half(evaluator *e, const intrinsic_call *c) {
    return primitive(ir_cast(&e->b, IR_FROM_HALF, IR_F32, to_stored(e, 'S', c->arguments[0].node)));
}

static value to_half(evaluator *e, const intrinsic_call *c) {
    return primitive(from_stored(e, 'S', ir_cast(&e->b, IR_TO_HALF, IR_I16, c->arguments[0].node)));
}

static value make_box(evaluator *e, const intrinsic_call *c) {
    return box(e, c->method->descriptor[1], c->arguments[0].node);
}

static value check_index(evaluator *e, const intrinsic_call *c) {
    ir_node *index = c->arguments[0].node, *length = c->arguments[1].node;
    check_that(e, ir_binary(&e->b, IR_ULT, index, ir_with_int(&e->b, IR_MAX, length, 0)),
               "java.lang.IndexOutOfBoundsException: Index {a} out of bounds for length {b}", index, length);
    return c->arguments[0];
}

// The JDK's other range checks pass a formatter, which builds the message and chooses the exception's class.
static value range_exception(evaluator *e, const intrinsic_call *c) {
    static const char *const formatters[][2] = {
        {"SIOOBE_FORMATTER", "java/lang/StringIndexOutOfBoundsException"},
        {"AIOOBE_FORMATTER", "java/lang/ArrayIndexOutOfBoundsException"},
    };
    const char *thrown = "java/lang/IndexOutOfBoundsException";
    const class_file *file = file_of(e, c->method->owner);
    vec_each (field, &file->fields) { // Java 17 has neither
        for (size_t i = 0; i < COUNT_OF(formatters); i++) {
            if (strcmp(field->name, formatters[i][0]) != 0) continue;
            const object *formatter = host_field_use(e, host_borrow(e, field->owner->handle), field)->target;
            if (objects_have(c->arguments[0].candidates, formatter)) thrown = formatters[i][1];
        }
    }
    return new_instance(e, find_class(e, NULL, thrown));
}

value substituted(evaluator *e, const intrinsic_call *c) {
    const java_method *method = c->method;
    const char *descriptor = method->access & ACCESS_STATIC
                                 ? method->descriptor
                                 : arena_format(e->memory, "(L%s;%s", method->owner->name, method->descriptor + 1);
    return call_substitute(e, method->name, descriptor, (values){.at = c->arguments, .count = c->count});
}

static value ieee_remainder(evaluator *e, const intrinsic_call *c) {
    return call_substitute(e, "remainder", "(DD)D", VALUES(c->arguments[0], c->arguments[1]));
}

static value storage_length(evaluator *e, const intrinsic_call *c) {
    return primitive(array_length(e, c->arguments[0]));
}

static value storage_element(evaluator *e, const intrinsic_call *c) {
    const char *descriptor = c->method->descriptor;
    bool loads = c->detail == ELEMENT_LOAD;
    return access_storage(e, (element_access)c->detail, c->arguments[0], descriptor[loads ? 3 : 2],
                          c->arguments[1].node, loads ? (value){0} : c->arguments[2]);
}

static value allocate_storage(evaluator *e, const intrinsic_call *c) {
    initialise_storage(e, c->arguments[0].candidates.at[0], c->arguments[1].node, c->arguments[2].node);
    return (value){0};
}

static value decline(evaluator *e, const intrinsic_call *c) {
    (void)c;
    return primitive(ir_i32(&e->b, 0));
}

static value on_whole_storage(evaluator *e, const intrinsic_call *c) {
    (void)c;
    refuse_storage(e);
}

// Memory that the task has allocated has no address yet, and overlaps no other.
static value storages_overlap(evaluator *e, const intrinsic_call *c) {
    for (uint32_t i = 0; i < c->count; i++)
        vec_each (o, &c->arguments[i].candidates)
            if (!(*o)->host) return default_value(e, 'Z');
    return call_bytecode(e, c->method, (values){.at = c->arguments, .count = c->count});
}

static value atomic_add(evaluator *e, const intrinsic_call *c) {
    return access_element(e, ELEMENT_ADD, c->arguments[0], c->arguments[1].node, c->arguments[2]);
}

static value atomic_update(evaluator *e, const intrinsic_call *c) {
    ir_node *expected = c->detail == IR_COMPARE_SWAP ? c->arguments[2].node : NULL;
    return update_element(e, (ir_op)c->detail, c->arguments[0], c->arguments[1].node, expected,
                          c->arguments[c->count - 1]);
}

static value print(evaluator *e, const intrinsic_call *c) {
    print_formatted(e, c->arguments[0], c->arguments[1]);
    return (value){0};
}

static value class_object(evaluator *e, object *o, const void *data) {
    (void)data;
    return reference_to(e, host_borrow(e, o->type->handle));
}

static value get_class(evaluator *e, const intrinsic_call *c) {
    return pick(e, c->arguments[0], class_object, NULL);
}

static java_class *denoted_class(evaluator *e, const object *o) {
    java_class *type = class_from_handle(e->classes, o->host->handle, &e->problem);
    if (!type) fail_with_problem(e, "of an object");
    return type;
}

static value superclass_object(evaluator *e, object *o, const void *data) {
    (void)data;
    java_class *type = denoted_class(e, o);
    const java_class *super = file_of(e, type)->access & ACCESS_INTERFACE ? NULL : super_of(e, type);
    return reference_to(e, host_borrow(e, super ? super->handle : NULL));
}

static value get_superclass(evaluator *e, const intrinsic_call *c) {
    return pick(e, c->arguments[0], superclass_object, NULL);
}

static value allocate(evaluator *e, const intrinsic_call *c) {
    return new_instance(e, denoted_class(e, c->arguments[0].candidates.at[0]));
}

static value on_host_only(evaluator *e, const intrinsic_call *c) {
    refuse_call(e, c->method->owner, c->method->name, "works only outside kernels", "Call it before or after");
}

// A stream that a kernel starts is one of gyre.internal.calls.InnerInts and its like.
static value start_stream(evaluator *e, const intrinsic_call *c) {
    const char *result = strrchr(c->method->descriptor, '/') + 1;
    const char *kind =
        arena_format(e->memory, CALLS_PACKAGE "Inner%.*ss", (int)(strstr(result, "Stream") - result), result);
    return call(e, OP_INVOKESTATIC, find_class(e, NULL, kind), c->method->name, c->method->descriptor,
                (values){.at = c->arguments, .count = c->count});
}

static value has_instance(evaluator *e, object *o, const void *data) {
    const value *x = data;
    return primitive(ir_cast(&e->b, IR_CONVERT, IR_I32, is_among(e, *x, instances_among(e, *x, denoted_class(e, o)))));
}

static value test_instance(evaluator *e, const intrinsic_call *c) {
    return pick(e, c->arguments[0], has_instance, &c->arguments[1]);
}

static uintptr_t by_class(evaluator *e, object *o, const void *data) {
    (void)e, (void)data;
    return (uintptr_t)o->type;
}

// The method of Substitutes for this type of array. %1$s in the descriptor stands for that type.
static value substitute(evaluator *e, const char *name, const char *descriptor, values arguments) {
    const java_class *type = arguments.at[0].candidates.at[0]->type;
    const char *array = element_letter(type) == 'L' ? "[Ljava/lang/Object;" : type->name;
    descriptor = arena_format(e->memory, descriptor, array); // NOLINT(clang-diagnostic-format-nonliteral)
    return call_substitute(e, name, descriptor, arguments);
}

static bool is_part_of_buffer(const object *array) {
    return array->kind == OBJECT_ROW || is_in_table(array);
}

static value copy_alike(evaluator *e, value source, const void *data) {
    const value *given = data;
    const java_class *type = source.candidates.at[0]->type;
    value target = non_null(e, given[2]);
    objects fitting = {0};
    vec_each (o, &target.candidates)
        if (type->name[0] == '[' && (*o)->type->name[0] == '[' && element_letter((*o)->type) == element_letter(type))
            vec_push(e->memory, &fitting, *o);
    check_that(e, is_among(e, target, fitting), "java.lang.ArrayStoreException: arraycopy: type mismatch", NULL, NULL);
    // Two rows may be the same one, so a copy between rows always chooses its direction by the indices.
    bool may_overlap = false;
    vec_each (o, &source.candidates) may_overlap |= objects_have(fitting, *o) || is_part_of_buffer(*o);
    vec_each (o, &fitting) may_overlap |= is_part_of_buffer(*o);
    return substitute(e, "copy", "(%1$sI%1$sIIZ)V",
                      VALUES(source, given[1], narrowed(e, target, fitting), given[3], given[4],
                             primitive(ir_i32(&e->b, may_overlap))));
}

static value array_copy(evaluator *e, const intrinsic_call *c) {
    return dispatch(e, non_null(e, c->arguments[0]), (dispatcher){by_class, copy_alike, c->arguments});
}

uintptr_t by_identity(evaluator *e, object *o, const void *data) {
    (void)e, (void)data;
    return o->id;
}

static value clone_one(evaluator *e, value original, const void *data) {
    (void)data;
    object *o = original.candidates.at[0];
    if (o->type->name[0] == '[' && element_letter(o->type) != 'L')
        return substitute(e, "copyOf", "(%1$s)%1$s", VALUES(original));
    if (!is_instance(e, o, "java/lang/Cloneable"))
        check_that(e, ir_bool(&e->b, false),
                   arena_format(e->memory, "java.lang.CloneNotSupportedException: %s", o->type->binary_name), NULL,
                   NULL);
    if (o->kind == OBJECT_PLAIN)
        return virtual_create(e, &(object){OBJECT_PLAIN, .type = o->type, .length = o->length},
                              heap_fields(e, e->heap, o));
    if (o->type->name[0] != '[') refuse(e, "Copy its fields with a constructor", "clones an object of the host");
    ir_node *length = array_length(e, original);
    value copy = new_array(e, o->type, &length, 1);
    for (uint32_t i = 0; i < copy.candidates.at[0]->length; i++)
        virtual_set(e, copy, i, access_element(e, ELEMENT_LOAD, original, ir_i32(&e->b, i), (value){0}));
    return copy;
}

static value clone_object(evaluator *e, const intrinsic_call *c) {
    return dispatch(e, c->arguments[0], (dispatcher){by_identity, clone_one, NULL});
}

// AtomicInteger and AtomicLong reach their value through Unsafe: the arguments are it, the atomic, an offset, operands.
static value update_atomic(evaluator *e, value atomic, const void *data) {
    const intrinsic_call *c = data;
    ir_builder *b = &e->b;
    object *o = atomic.candidates.at[0];
    bool is_long = is_instance(e, o, "java/util/concurrent/atomic/AtomicLong");
    java_class *type = find_class(
        e, NULL, is_long ? "java/util/concurrent/atomic/AtomicLong" : "java/util/concurrent/atomic/AtomicInteger");
    if (!is_subclass(e, o->type, type))
        refuse(e, "Of the atomic classes, AtomicInteger, AtomicLong, their arrays and the adders work",
               "updates a %s atomically", o->type->binary_name);
    java_field *field = find_field(e, type, "value", NULL);
    if (c->detail == IR_STORE) {
        set_field(e, atomic, field, c->arguments[3]);
        return (value){0};
    }
    address at = field_address(e, o, field);
    if (o->host && c->count > 3) host_field_use(e, o, field)->is_updated_atomically = true;
    if (o->host) note_volatile_read(e, host_field_use(e, o, field));
    ir_node model = {.op = (ir_op)c->detail, .type = is_long ? IR_I64 : IR_I32, .flags = IR_ORDERED};
    ir_node *operands[] = {at.pointer, at.index, c->count > 3 ? c->arguments[3].node : ir_int(b, model.type, 0),
                           c->count > 4 ? c->arguments[4].node : NULL};
    model.args = (ir_nodes){.at = operands, .count = model.op == IR_COMPARE_SWAP ? 4 : 3};
    if (model.op == IR_ATOMIC) model.imm = IR_ADD;
    ir_node *old = ir_emit(b, &model);
    if (descriptor_result(c->method->descriptor) != 'Z') return primitive(old);
    return primitive(ir_cast(b, IR_CONVERT, IR_I32, ir_binary(b, IR_EQ, old, operands[2])));
}

static value unsafe_atomic(evaluator *e, const intrinsic_call *c) {
    return dispatch(e, non_null(e, c->arguments[1]), (dispatcher){by_identity, update_atomic, c});
}

#define OPERATION(name, op) {name, operation, op, NULL}
#define END {0}

static const intrinsic MATH[] = {
    OPERATION("min", IR_MIN),
    OPERATION("max", IR_MAX),
    {"abs", operation, IR_ABS, "(F"},
    {"abs", operation, IR_ABS, "(D"},
    OPERATION("sqrt", IR_SQRT),
    OPERATION("floor", IR_FLOOR),
    OPERATION("ceil", IR_CEIL),
    OPERATION("rint", IR_RINT),
    OPERATION("fma", IR_FMA),
    OPERATION("sin", IR_SIN),
    OPERATION("cos", IR_COS),
    OPERATION("tan", IR_TAN),
    OPERATION("asin", IR_ASIN),
    OPERATION("acos", IR_ACOS),
    OPERATION("atan", IR_ATAN),
    OPERATION("atan2", IR_ATAN2),
    OPERATION("sinh", IR_SINH),
    OPERATION("cosh", IR_COSH),
    OPERATION("tanh", IR_TANH),
    OPERATION("exp", IR_EXP),
    OPERATION("expm1", IR_EXPM1),
    OPERATION("log", IR_LOG),
    OPERATION("log1p", IR_LOG1P),
    OPERATION("log2", IR_LOG2),
    OPERATION("log10", IR_LOG10),
    OPERATION("pow", IR_POW),
    OPERATION("cbrt", IR_CBRT),
    OPERATION("hypot", IR_HYPOT),
    OPERATION("multiplyHigh", IR_MUL_HIGH),
    OPERATION("dp4a", IR_DP4A),
    {"halfToFloat", from_half, 0, NULL},
    {"floatToHalf", to_half, 0, NULL},
    {"atomicAdd", atomic_add, 0, NULL},
    {"getAndAdd", atomic_update, IR_ADD, NULL},
    {"getAndMin", atomic_update, IR_MIN, NULL},
    {"getAndMax", atomic_update, IR_MAX, NULL},
    {"compareAndExchange", atomic_update, IR_COMPARE_SWAP, NULL},
    {"random", substituted, 0, NULL},
    {"IEEEremainder", ieee_remainder, 0, NULL},
    END,
};

static const intrinsic NUMBERS[] = {
    {"valueOf", make_box, 0, "(I)"},
    {"valueOf", make_box, 0, "(J)"},
    {"valueOf", make_box, 0, "(F)"},
    {"valueOf", make_box, 0, "(D)"},
    {"valueOf", make_box, 0, "(S)"},
    {"valueOf", make_box, 0, "(B)"},
    {"valueOf", make_box, 0, "(C)"},
    OPERATION("bitCount", IR_POPCOUNT),
    OPERATION("numberOfLeadingZeros", IR_CLZ),
    OPERATION("numberOfTrailingZeros", IR_CTZ),
    {"floatToRawIntBits", reinterpret, 0, NULL},
    {"intBitsToFloat", reinterpret, 0, NULL},
    {"doubleToRawLongBits", reinterpret, 0, NULL},
    {"longBitsToDouble", reinterpret, 0, NULL},
    {"float16ToFloat", from_half, 0, NULL},
    {"floatToFloat16", to_half, 0, NULL},
    END,
};

static const intrinsic STORAGE[] = {
    {"get*", storage_element, ELEMENT_LOAD, "(I)"},
    {"set*", storage_element, ELEMENT_STORE, "(I"},
    {"add*", storage_element, ELEMENT_ADD, "(I"},
    {"length", storage_length, 0, NULL},
    {"overlaps", storages_overlap, 0, NULL},
    {"<init>", allocate_storage, 0, "(II)"},
    {"<init>", on_whole_storage, 0, NULL},
    {"copy*", on_whole_storage, 0, NULL},
    {"to*", on_whole_storage, 0, NULL},
    {"segment*", on_whole_storage, 0, NULL},
    {"tryClear", decline, 0, NULL},
    END,
};

// The JDK's `equals` first compares the two references, which cannot be done for rows.
static const intrinsic ARRAYS[] = {
    {"stream", start_stream, 0, "([I"},
    {"stream", start_stream, 0, "([J"},
    {"stream", start_stream, 0, "([D"},
    {"sort", sort_array, 0, "(["},
    {"equals", substituted, 0, "([Z[Z)"},
    {"equals", substituted, 0, "([B[B)"},
    {"equals", substituted, 0, "([C[C)"},
    {"equals", substituted, 0, "([S[S)"},
    {"equals", substituted, 0, "([I[I)"},
    {"equals", substituted, 0, "([J[J)"},
    {"equals", substituted, 0, "([F[F)"},
    {"equals", substituted, 0, "([D[D)"},
    END,
};

static const intrinsic STREAMS[] = {{"range*", start_stream, 0, NULL}, {"of", start_stream, 0, "(["}, END};

static const intrinsic PLAIN_CALLS[] = {
    {"forEach", substituted, 0, NULL},
    {"run", substituted, 0, NULL},
    {"range", start_stream, 0, NULL},
    {"*", on_host_only, 0, NULL},
    END,
};

static const intrinsic UNSAFE[] = {
    {"getAndAdd*", unsafe_atomic, IR_ATOMIC, NULL},
    {"getIntVolatile", unsafe_atomic, IR_ATOMIC, NULL},
    {"getLongVolatile", unsafe_atomic, IR_ATOMIC, NULL},
    {"putIntVolatile", unsafe_atomic, IR_STORE, NULL},
    {"putLongVolatile", unsafe_atomic, IR_STORE, NULL},
    {"compareAndSet*", unsafe_atomic, IR_COMPARE_SWAP, NULL},
    {"compareAndExchange*", unsafe_atomic, IR_COMPARE_SWAP, NULL},
    END,
};

static const intrinsic_class CLASSES[] = {
    {STORAGE_CLASS, STORAGE},
    {"gyre/internal/Intrinsics", MATH},
    {"java/lang/Math", MATH},
    {STRICT_MATH_CLASS, MATH},
    {"java/lang/Object", (const intrinsic[]){{"getClass", get_class, 0, NULL}, {"clone", clone_object, 0, NULL}, END}},
    {"java/lang/Class",
     (const intrinsic[]){{"getSuperclass", get_superclass, 0, NULL}, {"isInstance", test_instance, 0, NULL}, END}},
    {"java/lang/System", (const intrinsic[]){{"arraycopy", array_copy, 0, NULL}, END}},
    {"java/util/Objects", (const intrinsic[]){{"checkIndex", check_index, 0, "(II)"}, END}},
    {"jdk/internal/util/Preconditions", (const intrinsic[]){{"outOfBounds*", range_exception, 0, NULL}, END}},
    {"jdk/internal/misc/Unsafe", UNSAFE},
    {"jdk/internal/util/ArraysSupport", (const intrinsic[]){{"mismatch", substituted, 0, "(["}, END}},
    {"java/util/Arrays", ARRAYS},
    {"java/lang/String", (const intrinsic[]){{"hashCode", substituted, 0, NULL}, END}},
    {"gyre/Gyre", PLAIN_CALLS},
    {"java/util/stream/IntStream", STREAMS},
    {"java/util/stream/LongStream", STREAMS},
    {"java/util/stream/DoubleStream", STREAMS},
    {CALLS_PACKAGE "Abstracts", (const intrinsic[]){{"allocate", allocate, 0, NULL}, END}},
    {RANDOM_CLASS, random_intrinsics},
    {"java/util/Random", seeding_intrinsics},
    {"java/util/SplittableRandom", seeding_intrinsics},
    {"uk/ac/manchester/tornado/api/exceptions/Debug", (const intrinsic[]){{"printf", print, 0, NULL}, END}},
    {CONTEXT_CLASS, context_intrinsics},
    {"gyre/internal/Kernels", kernels_intrinsics},
    {"gyre/internal/TensorCores", tensor_core_intrinsics},
};

static bool matches(const intrinsic *entry, const java_method *method) {
    return !strncmp(entry->name, method->name, strchr(entry->name, '*') ? strlen(entry->name) - 1 : SIZE_MAX / 2) &&
           (!entry->parameters || !strncmp(method->descriptor, entry->parameters, strlen(entry->parameters)));
}

static bool needs_jdks_code(evaluator *e, const intrinsic *entry, const java_method *method) {
    // Work-items have no order to keep, so those that share a Random need its atomic steps.
    if (entry->run == next_bits) return e->groups != NULL;
    // Our elementary functions are not StrictMath's bit for bit, so the JDK's own code is compiled, where that is Java.
    if (entry->run != operation || !(ir_ops[entry->detail].traits & IR_OP_APPROXIMATES) ||
        strcmp(method->owner->name, STRICT_MATH_CLASS) != 0)
        return false;
    if (!method->code)
        refuse_call(e, method->owner, method->name, "is native in this JDK",
                    "Call Math instead, or run on Java 21 or later");
    return true;
}

bool call_intrinsic(evaluator *e, java_method *method, values arguments, value *result) {
    const intrinsic *entry = boxed_letter(method->owner) ? NUMBERS : data_intrinsics(method);
    if (!(method->access & ACCESS_STATIC) && !strcmp(arguments.at[0].candidates.at[0]->type->name, RANDOM_CLASS))
        entry = random_intrinsics; // for what it inherits too
    for (size_t i = 0; !entry && i < COUNT_OF(CLASSES); i++)
        if (!strcmp(CLASSES[i].class_name, method->owner->name)) entry = CLASSES[i].methods;
    for (; entry && entry->name; entry++) {
        if (!matches(entry, method)) continue;
        if (needs_jdks_code(e, entry, method)) return false;
        *result = entry->run(e, &(intrinsic_call){method, arguments.at, arguments.count, entry->detail});
        return true;
    }
    *result = (value){0};
    return !strcmp(method->name, "<init>") && construct_exception(e, method, arguments);
}
