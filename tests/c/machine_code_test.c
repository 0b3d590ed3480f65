// The instructions that speed depends on, for each architecture, from any host.
#include "base/os/cpu.h"
#include "codegen/llvm/llvm.h"
#include "ir/units.h"
#include "on_device.h"

static const llvm_machine avx512 = {LLVM_X86_64, "skylake-avx512", .vector_bytes = 64};
static const llvm_machine neon = {LLVM_AARCH64, "generic", .features = "+neon", .vector_bytes = 16};
static const llvm_machine rvv = {LLVM_RISCV64, "generic-rv64", .features = "+m,+d,+v,+zvl256b", .vector_bytes = 32};
static const llvm_machine hopper = {LLVM_NVPTX, "sm_90", .sm = 90};

typedef struct {
    const llvm_machine *machine;
    const char *body;
    const char *present[4], *absent[3];
} expectation;

#define SUM "%x: f32x8 = load %a, %i\n%y: f32x8 = load %b, %i\n%z: f32x8 = add %x, %y\nstore %c, %i, %z"
#define PRODUCT_AND_SUM "%x: f32 = load %a, %i\n%y: f32 = mul %x, %x\n%z: f32 = add %x, %y\nstore %c, %i, %z"
#define ROW(r)                                                                                                         \
    "%row: i32 = add.no_wrap %i, i32 " #r "\n%at: i32 = mul.no_wrap %row, %n\n%at: i32 = add.no_wrap %at, %k\n"        \
    "%x: f32 = load %a, %at\n%xs: f32x64 = splat %x\n%n" #r ": f32x64 = fma %xs, %y, %c" #r "\n"
#define KEEP(r) "store %c, i32 " #r "00, %o" #r "\n"
#define EACH_ROW(MAKE) MAKE(1) MAKE(2) MAKE(3) MAKE(4) MAKE(5) MAKE(6)
#define SIX(name)                                                                                                      \
    name "1: f32x64, " name "2: f32x64, " name "3: f32x64, " name "4: f32x64, " name "5: f32x64, " name "6: f32x64"

static const expectation expectations[] = {
    {&neon, SUM, {"fadd\tv"}, {0}},
    // A lock orders the data that it guards, and a count that nobody reads orders nothing.
    {&neon,
     "%held: i32 = compare_swap.ordered %a, i32 0, i32 0, i32 1\nstore %b, %i, %held\nstore.ordered %a, i32 0, i32 0",
     {"ldaxr", "stlxr", "dmb\tish"},
     {0}},
    {&neon, "%old: i32 = atomic[add] %a, %i, %n\nstore %a, %n, %n", {"ldxr"}, {"ldaxr", "dmb"}},
    {&rvv, SUM, {"vle32.v", "vfadd.vv", "vse32.v"}, {0}},
    {&avx512, PRODUCT_AND_SUM, {"vmulss", "vaddss"}, {"vfmadd"}},
    {&hopper, PRODUCT_AND_SUM, {"mul.rn.f32", "add.rn.f32"}, {"fma"}},
    {&avx512,
     SIX("%o") " = for i32 0, %n, f32x64 0, f32x64 0, f32x64 0, f32x64 0, f32x64 0, f32x64 0 (%k: i32, " SIX(
         "%c") ") {\n"
               "%at: i32 = mul.no_wrap %k, %n\n%y: f32x64 = load %b, %at\n" EACH_ROW(
                   ROW) "yield %n1, %n2, %n3, %n4, %n5, %n6\n}\n" EACH_ROW(KEEP),
     {"vfmadd231ps\t%zmm"},
     {"(%rsp)", "ymm"}},
    {&avx512,
     "%x: f32x16 = load %a, %i\n%y: f32x16 = load %b, %i\n%m: f32x16 = min %x, %y\n%at: i32x16 = convert %m\n"
     "%g: f32x16 = load %a, %at\nstore.aligned.streaming %c, %i, %g",
     {"vcvttps2dq", "vgatherdps", "vmovntps", "sfence"},
     {"vminss", "vcvttss2si"}},
    {&avx512,
     "%p: ptr = private[32]\nfor i32 0, i32 8 (%k: i32) {\n%x: f32 = load %a, %k\nstore %p, %k, %x\n}\n"
     "%y: f32 = load %p, i32 5\nstore %c, %i, %y",
     {"20(%r"},
     {"(%rsp)"}},
    // A binary search chooses its half without a branch.
    {&avx512,
     "%found: i32 = for i32 0, %n, i32 0 (%k: i32, %low: i32) {\n%half: i32 = shr %n, %k\n%middle: i32 = add %low, "
     "%half\n"
     "%x: i32 = load %a, %middle\n%less: bool = lt %x, %i\n%next: i32 = select %less, %middle, %low\nyield %next\n}\n"
     "store %c, %i, %found",
     {"cmov"},
     {0}},
    {&hopper,
     "%x: f32x4 = load.aligned.read_only %a, %i\nstore.aligned %c, %i, %x",
     {"ld.global.nc.v4.f32", "st.global.v4.f32", ".reqntid 32, 1, 1"},
     {0}},
};

typedef struct {
    arena *memory;
    const expectation *wanted;
    char *source;
    llvm_form form;
} trial;

static void check_assembly(void *data) {
    const trial *t = data;
    const ir_node *launch = ir_parse(t->memory, t->source)->body->nodes.at[0];
    const char *assembly = llvm_compile(t->memory, t->wanted->machine, launch, t->form).bytes;
    for (size_t i = 0; i < COUNT_OF(t->wanted->present) && t->wanted->present[i]; i++)
        if (!strstr(assembly, t->wanted->present[i])) fail_msg("no %s in\n%s", t->wanted->present[i], assembly);
    for (size_t i = 0; i < COUNT_OF(t->wanted->absent) && t->wanted->absent[i]; i++)
        if (strstr(assembly, t->wanted->absent[i])) fail_msg("%s in\n%s", t->wanted->absent[i], assembly);
}

static void check_form(const expectation *wanted, llvm_form form) {
    static device stand_in;
    tested = &stand_in;
    stand_in.target.runs_grids = wanted->machine == &hopper;
    trial t = {arena_create(&failure), wanted, for_each_index("%a: ptr, %b: ptr, %c: ptr, %n: i32", wanted->body),
               form};
    assert_done(arena_try(t.memory, check_assembly, &t, &failure));
    free(t.source);
    arena_destroy(t.memory);
}

static void check(const expectation *wanted) {
    check_form(wanted, LLVM_ASSEMBLY);
}

static void assembly_is_as_expected(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(expectations); i++) check(&expectations[i]);
}

static void check_dot(llvm_machine machine, ir_unit_name unit, const char *present, const char *absent) {
    char body[256];
    (void)snprintf(body, sizeof body,
                   "%%x: i32x32 = load %%a, %%i\n%%y: i32x32 = load %%b, %%i\n%%s: %s = load %%c, %%i\n"
                   "%%z: %s = dot[%d] %%x, %%y, %%s\nstore %%c, %%i, %%z",
                   unit == IR_VECTOR_BF16 ? "f32x32" : "i32x32", unit == IR_VECTOR_BF16 ? "f32x32" : "i32x32", unit);
    check(&(expectation){&machine, body, {present}, {absent}});
}

static void matrix_units_are_spelt(void **state) {
    (void)state;
    const llvm_machine avx2 = {LLVM_X86_64, "x86-64-v3", .features = "+avx2", .vector_bytes = 32},
                       vnni = {LLVM_X86_64, "x86-64-v3", .features = "+avxvnni", .vector_bytes = 32},
                       amx = {LLVM_X86_64, "x86-64-v4", .features = "+avx512vnni,+avx512bf16,+amx-int8",
                              .vector_bytes = 64},
                       arm = {LLVM_AARCH64, "generic", .features = "+neon,+dotprod,+i8mm", .vector_bytes = 16};
    check_dot(avx2, IR_VECTOR_S16, "vpmaddwd", "vpmaddubsw");
    check_dot(vnni, IR_VECTOR_S8_U8, "{vex}\tvpdpbusd\t", "vpdpbusds");
    check_dot(amx, IR_VECTOR_BF16, "vdpbf16ps", "ldtilecfg");
    check_dot(neon, IR_VECTOR_S16, "smlal", "dot\t");
    check_dot(arm, IR_VECTOR_U8_U8, "\tudot", "sdot");
    check_dot(arm, IR_VECTOR_U8_S8, "usdot", NULL);
    char body[256];
    (void)snprintf(body, sizeof body, "%%p: ptr = private[8192]\ntile_dot[%d] %%p, %%p, %%p, %%i, %%i, i32 16, %%n",
                   IR_TILE_U8_S8);
    check(&(expectation){&amx, body, {"ldtilecfg", "tdpbusd", "tilestored", "tilerelease"}, {0}});
}

static void hidden_features_are_not_used(void **state) {
    (void)state;
    enum { NEON = 1 << ARM_NEON, SVE = 1 << ARM_SVE };
    const char *longs = "%x: i64x2 = load %a, %i\n%y: i64x2 = mul %x, %x\nstore %c, %i, %y";
    llvm_machine machine = llvm_usable_machine(LLVM_AARCH64, "neoverse-v2", "+neon", NEON | SVE);
    machine.vector_bytes = 16;
    check(&(expectation){&machine, longs, {"mul\tz"}, {0}});
    machine = llvm_usable_machine(LLVM_AARCH64, "neoverse-v2", "+neon", NEON);
    machine.vector_bytes = 16;
    check(&(expectation){&machine, longs, {"mul\tx"}, {"mul\tz", "ptrue"}});
    machine = llvm_usable_machine(LLVM_X86_64, "sapphirerapids", "-avx512f,+avx10.1-256,+avx2,+egpr,+ndd", 0);
    machine.vector_bytes = 32;
    assert_string_equal(machine.features, "+avx10.1-256,+avx2,-avx512f,-egpr,-ndd");
    check(&(expectation){&machine, longs, {"vpmuludq"}, {"vpmullq"}});
}

// More words are alive in its loop than there are registers.
static void add_crowded_loop(text *out) {
    enum { WORDS = 40 };
    for (int i = 0; i < WORDS; i++) text_add(out, "%%w%d: i64 = load %%a, i32 %d\n", i, i);
    text_add(out, "for i32 0, %%n (%%k: i32) {\n%%x: i64 = load %%b, %%k\n");
    for (int i = 0; i < WORDS; i++)
        text_add(out, "%%x: i64 = mul %%x, %%w%d\n%%x: i64 = xor %%x, %%w%d\n", i, (i + 1) % WORDS);
    text_add(out, "store %%c, %%k, %%x\n}\n");
}

static void check_conventions(void *memory) {
    text body = {.memory = memory};
    llvm_machine apple = llvm_usable_machine(LLVM_AARCH64, "apple-m1", "", ARM_FEATURES_OF_M1);
    apple.vector_bytes = 16;
    add_crowded_loop(&body);
    // Under Linux, this leaf takes x18 and has no frame record.
    check(&(expectation){&neon, text_string(&body), {"x18"}, {"x29, sp"}});
    check(&(expectation){&apple, text_string(&body), {"x29, sp"}, {"x18", "w18"}});

    text_add(&body, "%%p: ptr = private[12288]\nstore %%p, %%n, %%w0\n%%y: i64 = load %%p, %%i\n"
                    "print \"%%d %%ld\" %%n, %%y\npause[1]");
    // Each page of a large frame is touched in turn, and no helper of a C library is called.
    check(&(expectation){&apple, text_string(&body), {"str\txzr, [sp]", "blr\t"}, {"x18", "w18", "\tbl\t"}});
    // Apple passes variadic and narrow arguments in its own way, so calls take only pointers.
    check_form(
        &(expectation){
            &apple, text_string(&body), {"call void %4(ptr nonnull @format_0, ptr", "(ptr nonnull %5)"}, {"...)"}},
        LLVM_IR);
}

static void apples_convention_is_kept(void **state) {
    (void)state;
    arena *memory = arena_create(&failure);
    assert_done(arena_try(memory, check_conventions, memory, &failure));
    arena_destroy(memory);
}

static void compile_with_offset_from_host(void *memory) {
    const ir_function *function = ir_parse(memory, "function f(%a: ptr, %n: i32) {\n"
                                                   "%at: i32 = add.no_wrap %n, i32 1000\n"
                                                   "launch_range i64 1 (%first: i64, %below: i64) {\n"
                                                   "store %a, %at, %n\n}\n}\n");
    const char *assembly = llvm_compile(memory, &avx512, function->body->nodes.at[1], LLVM_ASSEMBLY).bytes;
    if (strstr(assembly, "4000")) fail_msg("the host's offset is in\n%s", assembly);
}

// The code is cached under the kernel's text, which does not show how the host made the arguments.
static void code_follows_from_the_kernel_alone(void **state) {
    (void)state;
    arena *memory = arena_create(&failure);
    assert_done(arena_try(memory, compile_with_offset_from_host, memory, &failure));
    arena_destroy(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(assembly_is_as_expected), cmocka_unit_test(code_follows_from_the_kernel_alone),
        cmocka_unit_test(matrix_units_are_spelt), cmocka_unit_test(hidden_features_are_not_used),
        cmocka_unit_test(apples_convention_is_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
