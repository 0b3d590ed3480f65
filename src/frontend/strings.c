// Strings, which exist only to be an exception's message or Debug.printf's format. A message keeps its constant parts
// and up to two ints; one that needs more is left out, and the exception is still thrown.
#include "base/text.h"
#include "frontend/inputs.h"

enum { MESSAGE_VALUES = 2 };

// A guard's message in the making.
typedef struct {
    text words;
    value numbers[MESSAGE_VALUES];
    uint32_t used;
    bool is_lost;
} message;

void refuse_string(evaluator *e) {
    refuse(e, "Strings can only be the messages of exceptions and the formats of Debug.printf", "works with a string");
}

static java_class *string_class(evaluator *e) {
    return find_class(e, NULL, "java/lang/String");
}

value string_literal(evaluator *e, const char *words) {
    vec_each (known, &e->strings)
        if (!strcmp((*known)->variant, words)) return reference_to(e, *known);
    object *literal = object_create(e, OBJECT_STRING, string_class(e));
    literal->variant = words;
    vec_push(e->memory, &e->strings, literal);
    return reference_to(e, literal);
}

const char *constant_text(evaluator *e, value x) {
    const object *o = x.candidates.count == 1 ? x.candidates.at[0] : e->null;
    if (o->host && o->type == string_class(e))
        return host_text(e, e->machine->string_text(e->machine, o->host->handle, &e->problem));
    return o->kind == OBJECT_STRING ? o->variant : NULL;
}

static message message_start(evaluator *e) {
    return (message){{.memory = e->memory}, .numbers = {default_value(e, 'I'), default_value(e, 'I')}};
}

static value message_finish(evaluator *e, const message *m, java_class *type) {
    object model = {OBJECT_MESSAGE, .type = type ? type : string_class(e), .length = MESSAGE_VALUES};
    if (!m->is_lost) model.variant = text_string(&m->words);
    return virtual_create(e, &model, m->numbers);
}

value opaque_string(evaluator *e, java_class *type) {
    message m = message_start(e);
    m.is_lost = true;
    return message_finish(e, &m, type);
}

static void add_letter(message *m, char letter) {
    text_add(&m->words, letter == '{' ? "{%c" : "%c", letter);
}

static void add_part(evaluator *e, message *m, char letter, value part) {
    const char *words = letter == 'L' ? constant_text(e, part) : NULL;
    if (words) {
        while (*words) add_letter(m, *words++);
    } else if (strchr("IJSB", letter) && part.node->op == IR_CONST) {
        text_add(&m->words, "%lld", (long long)part.node->imm);
    } else if (strchr("ISB", letter) && m->used < MESSAGE_VALUES) {
        text_add(&m->words, "{%c}", 'a' + m->used);
        m->numbers[m->used++] = part;
    } else {
        m->is_lost = true;
    }
}

value concatenate(evaluator *e, const char *recipe, const char *descriptor, values arguments) {
    message m = message_start(e);
    descriptor++;
    for (uint32_t next = 0; *recipe; recipe++) {
        if (*recipe == '\1' && next < arguments.count)
            add_part(e, &m, descriptor_next(&descriptor), arguments.at[next++]);
        else
            add_letter(&m, *recipe);
    }
    return message_finish(e, &m, NULL);
}

bool is_text_class(const char *name) {
    return !strcmp(name, "java/lang/String") || !strcmp(name, "java/lang/StringBuilder");
}

bool makes_text(const java_class *owner, const char *name, const char *descriptor) {
    return is_text_class(owner->name) || ((!strcmp(name, "toString") || is_in_package(owner->name, "java/")) &&
                                          strstr(descriptor, ")Ljava/lang/String;"));
}

value call_on_text(evaluator *e, const char *name, const char *descriptor, values arguments) {
    if (!strcmp(name, "<init>")) return (value){0};
    if (strstr(descriptor, ")Ljava/lang/StringBuilder;") && arguments.count) return arguments.at[0];
    if (!strstr(descriptor, ")Ljava/lang/String;")) refuse_string(e);
    // Newer javacs pass each object that is concatenated through String.valueOf; Kotlin calls toString on a message.
    bool converts = !strcmp(name, "valueOf") || !strcmp(name, "toString");
    if (converts && arguments.count == 1 && constant_text(e, arguments.at[0])) return arguments.at[0];
    return opaque_string(e, NULL);
}

static java_field *message_field(evaluator *e) {
    return find_field(e, find_class(e, NULL, "java/lang/Throwable"), "detailMessage", NULL);
}

void initialise_exception(evaluator *e, const java_method *constructor, values arguments) {
    static const char *const index_messages[][2] = {
        {"java/lang/ArrayIndexOutOfBoundsException", "Array index out of range: \1"},
        {"java/lang/IndexOutOfBoundsException", "Index out of range: \1"},
        {"java/lang/AssertionError", "\1"},
    };
    if (arguments.count < 2) return;
    value words = arguments.at[1];
    for (size_t i = 0; i < COUNT_OF(index_messages); i++)
        if (!words.candidates.count && !strcmp(constructor->owner->name, index_messages[i][0]))
            words = concatenate(e, index_messages[i][1], constructor->descriptor, VALUES(words));
    if (words.candidates.count) set_field(e, arguments.at[0], message_field(e), words);
}

static void throw_unless(evaluator *e, ir_node *condition, const java_class *type, object *words) {
    message m = message_start(e);
    const char *pattern = words->variant;
    const value *numbers = words->kind == OBJECT_MESSAGE ? heap_fields(e, e->heap, words) : m.numbers;
    if (words->kind != OBJECT_MESSAGE) {
        add_part(e, &m, 'L', reference_to(e, words));
        pattern = m.is_lost ? NULL : text_string(&m.words);
    }
    check_that(e, condition,
               pattern ? arena_format(e->memory, "%s: %s", type->binary_name, pattern) : type->binary_name,
               numbers[0].node, numbers[1].node);
}

void throw_exception(evaluator *e, value exception) {
    ir_builder *b = &e->b;
    exception = non_null(e, exception);
    vec_each (thrown, &exception.candidates) {
        value words = get_field(e, reference_to(e, *thrown), message_field(e));
        vec_each (one, &words.candidates) {
            ir_node *is_thrown = is_object(e, exception, *thrown);
            bool is_last = thrown == &vec_last(&exception.candidates) && one == &vec_last(&words.candidates);
            ir_node *is_this = is_last ? ir_bool(b, true) : ir_binary(b, IR_AND, is_thrown, is_object(e, words, *one));
            throw_unless(e, ir_not(b, is_this), (*thrown)->type, *one);
        }
    }
}

typedef struct {
    text format;
    ir_nodes arguments;
} print_statement;

static _Noreturn void refuse_format(evaluator *e, const char *conversion, size_t length) {
    refuse(e, "Use %d, %x or %o for integers, %f or %e for floats, %c for ASCII letters and %s for constant strings",
           "prints a value with the conversion %.*s", (int)length, conversion);
}

// `conversion` is Java's, from the % up to and with its letter.
static void add_conversion(evaluator *e, print_statement *out, const char *conversion, size_t length, value item) {
    char kind = conversion[length - 1];
    const char *words = kind == 's' && length == 2 ? constant_text(e, item) : NULL;
    if (words) {
        for (; *words; words++) text_add(&out->format, *words == '%' ? "%%%c" : "%c", *words);
        return;
    }
    char letter = boxed_letter(vec_last(&item.candidates)->type);
    bool is_integer = letter && strchr("IJSB", letter), is_float = letter == 'F' || letter == 'D';
    if (kind == 's' && is_integer) kind = 'd';
    if (!(is_integer && strchr("dxXo", kind)) && !(is_float && strchr("feE", kind)) && !(letter == 'C' && kind == 'c'))
        refuse_format(e, conversion, length);
    ir_node *number = adapt(e, item, 'L', (char)(is_float ? 'D' : letter)).node;
    if (kind != 'd' && (letter == 'S' || letter == 'B'))
        number = ir_with_int(&e->b, IR_AND, number, letter == 'S' ? 0xFFFF : 0xFF);
    text_add(&out->format, "%.*s%s%c", (int)length - 1, conversion, letter == 'J' ? "ll" : "", kind);
    vec_push(e->memory, &out->arguments, number);
}

void print_formatted(evaluator *e, value format, value arguments) {
    const char *at = constant_text(e, format);
    if (!at) refuse(e, "Give the values as its arguments", "calls Debug.printf with a format that is not a constant");
    print_statement out = {.format.memory = e->memory};
    uint32_t kept = e->kept.count;
    keep(e, arguments);
    for (int32_t next = 0; *at;) {
        size_t length = *at == '%' ? 2 + strspn(at + 1, "-+ #0123456789.") : strcspn(at, "%");
        char kind = at[length - 1];
        if (!kind) refuse_format(e, at, length);
        if (*at != '%' || kind == '%')
            text_add(&out.format, "%.*s", (int)length, at);
        else if (kind == 'n')
            text_add(&out.format, "\n");
        else
            add_conversion(e, &out, at, length,
                           access_element(e, ELEMENT_LOAD, arguments, ir_i32(&e->b, next++), (value){0}));
        at += length;
    }
    e->kept.count = kept;
    ir_emit(&e->b, &(ir_node){.op = IR_PRINT, .text = text_string(&out.format), .args = out.arguments});
}
