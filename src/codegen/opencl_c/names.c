// Identifiers and type names. Java's names are kept unless OpenCL C could mean something else by them.
#include <ctype.h>
#include <string.h>

#include "codegen/opencl_c/writer.h"

enum { LONGEST_NAME = 48 };

// Keywords, types (also with a lane count after them), lower-case macros, and the functions that we call. Any other
// built-in function may be hidden by a variable.
static const char reserved[] =
    " asm auto bool break case char complex const constant continue default defined do double else enum extern false"
    " float for generic global goto half if imaginary inline int kernel linux local long pipe private quad register"
    " restrict return short signed sizeof static struct switch true typedef typeof uchar uint ulong uniform union unix"
    " unsigned ushort void volatile while"
    " acos asin atan barrier cbrt ceil clz cos cosh exp expm fabs floor fma fmod hypot log log1p max min popcount pow"
    " printf rint shuffle sin sinh sqrt tan tanh ";

value_facts *facts_of(writer *w, const ir_node *value) {
    if (!ir_table_get(&w->facts, value))
        ir_table_set(w->memory, &w->facts, value, arena_new(w->memory, value_facts, 1));
    return ir_table_get(&w->facts, value);
}

static bool is_reserved(writer *w, const char *name) {
    int length = (int)strlen(name);

    while (isdigit(name[length - 1])) length--;
    return strstr(reserved, arena_format(w->memory, " %.*s ", length, name)) != NULL;
}

static bool looks_like_macro(const char *name) {
    for (const char *c = name; *c; c++)
        if (islower(*c)) return false;
    return strlen(name) > 2;
}

// ASCII letters and digits, with one underscore for each run of anything else.
static char *ascii_name(writer *w, const char *wish) {
    char *name = arena_new(w->memory, char, LONGEST_NAME + 1);
    size_t length = 0;
    for (const char *c = wish; *c && length < LONGEST_NAME; c++) {
        bool is_plain = isascii(*c) && (length ? isalnum(*c) : isalpha(*c));
        if (is_plain || (length && name[length - 1] != '_')) name[length++] = (char)(is_plain ? *c : '_');
    }
    return name;
}

static bool is_taken(const writer *w, const char *name) {
    vec_each (taken, &w->plain_names)
        if (strcmp(*taken, name) == 0) return true;
    return false;
}

// OpenCL's other names all have an underscore, and none of the lower-case ones ends in one and a number.
const char *fresh_name(writer *w, const char *wish) {
    char *name = ascii_name(w, wish ? wish : "");
    if (!*name) return arena_format(w->memory, "t_%u", ++w->last_suffix);
    bool is_macro = looks_like_macro(name) || (strchr(name, '_') && isupper(*name));
    if (!is_macro && !strchr(name, '_') && !is_reserved(w, name) && !is_taken(w, name)) {
        vec_push(w->memory, &w->plain_names, name);
        return name;
    }
    for (char *c = name; is_macro && *c; c++) *c = (char)tolower(*c);
    return arena_format(w->memory, "%s_%u", name, ++w->last_suffix);
}

const char *type_name(writer *w, ir_type type) {
    static const char *const names[IR_SCALAR_TYPES] = {
        [IR_BOOL] = "bool", [IR_I8] = "char",   [IR_I16] = "short", [IR_I32] = "int",
        [IR_I64] = "long",  [IR_F32] = "float", [IR_F64] = "double"};
    return ir_is_vector(type) ? arena_format(w->memory, "%s%u", names[ir_scalar(type)], ir_lanes(type)) : names[type];
}

const char *space_name(const ir_node *buffer) {
    if (buffer->op == IR_PARAM) return "__global";
    return buffer->op == IR_SHARED ? "__local" : "__private";
}

const char *element_name(writer *w, const ir_node *buffer, ir_type type) {
    if (!facts_of(w, buffer)->is_mixed || ir_is_vector(type)) return type_name(w, type);
    return arena_format(w->memory, "any_%s", type_name(w, type));
}
