// The OpenCL C and SPIR-V that devices are given, checked without a driver: by clang, and by spirv-val.
#include "codegen/spirv/spirv.h"
#include "devices/portable/portable_device.h"
#include "devices/settings.h"
#include "on_device.h"

static portable_device model;
static const char *asked_version;

static const char everything[] =
    "%own: ptr = private[64]\n %tile: ptr = shared[128]\n store %tile, %lane, %i\n barrier\n"
    "%p: ptr = select %flag, %tile, %a\n %x: f32 = load %p, %lane, %flag\n"
    "%sum: f32 = for[4] i32 0, %n, %x (%k: i32, %s: f32) {\n"
    "  %t: f32 = div %s, f32 0.1\n %r: f32 = sqrt.approximate %t\n yield %r\n }\n"
    "block ^out {\n cycle ^again %n (%left: i32) {\n %done: bool = le %left, i32 0\n"
    "  if %done {\n break ^out\n }\n %less: i32 = shr %left, %n\n continue ^again %less\n }\n }\n"
    "%v: f32x4 = pack %x, %sum, %x, f32 1\n store.aligned %own, i32 4, %v\n"
    "%h: i16 = to_half %sum\n store %a, %i, %h\n %w: i64 = convert %sum\n"
    "%old: i64 = atomic[min] %a, i32 1, %w\n %f: f32 = atomic[add] %tile, i32 0, %x\n"
    "%d: f64 = convert %f\n print \"\\22100%%\\22 ?\?/ caf\xc3\xa9 %lld %f\\0A\" %old, %d\n";

static int describe_model(void **state) {
    (void)state;
    static const device_methods methods = {.generate = portable_generate};
    model = (portable_device){.base = {.methods = &methods,
                                       .name = "Model",
                                       .type = DEVICE_GPU,
                                       .target = {.runs_grids = true,
                                                  .max_group_size = 256,
                                                  .max_group_sides = {256, 256, 64},
                                                  .shared_bytes = 1024}},
                              .features = {.has_f64 = true, .has_i64_atomics = true},
                              .argument_bytes = 256};
    tested = &model.base;
    return 0;
}

static bool generate(test_kernel *k, const char *body, device_code_form form) {
    char *source = for_each_index("%a: ptr, %n: i32, %flag: bool", body);
    bool is_generated = try_generating(k, source, form);
    free(source);
    return is_generated;
}

static void assert_accepted(const char *command, device_code_form form) {
    test_kernel k;
    assert_done(generate(&k, everything, form));
    FILE *input = popen(command, "w"); // NOLINT(cert-env33-c): the commands are the constants below
    size_t written = input ? fwrite(k.code.bytes, 1, k.code.size, input) : 0;
    assert_true(input && pclose(input) == 0 && written == k.code.size);
    discard(&k);
}

static void assert_refused(const char *body, const char *message) {
    test_kernel k;
    assert_false(generate(&k, body, CODE_LOADABLE));
    assert_int_equal(failure.kind, ERROR_REFUSED);
    assert_string_equal(failure.message, message);
    discard(&k);
}

#define CLANG "clang-19 -x cl -cl-std=CL1.2 -Werror -Wno-pass-failed -c -o /dev/null - "

static void opencl_c_compiles_for_amd(void **state) {
    (void)state;
    assert_accepted(CLANG "-target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib", CODE_LOADABLE);
}

static void a_bare_device_gets_no_extension(void **state) {
    (void)state;
    model.features = (portable_features){0};
    assert_accepted(CLANG "-target spir64 -emit-llvm -Xclang -cl-ext=-all", CODE_LOADABLE);
    assert_refused("%x: f64 = convert %i\n store %a, %i, %x",
                   "this device has no double precision (cl_khr_fp64): use float, or another device");
}

static void spirv_is_valid_at_every_version(void **state) {
    (void)state;
    for (uint32_t minor = 0; minor <= 6; minor++) {
        model.spirv_version = SPIRV_VERSION(1, minor);
        assert_accepted("spirv-val -", CODE_LOADABLE);
    }
    model.spirv_version = SPIRV_VERSION(1, 2);
    assert_accepted("spirv-as --target-env spv1.2 - -o - | spirv-val -", CODE_READABLE);
    // The validator's OpenCL environments have no extensions.
    model.features = (portable_features){0};
    assert_accepted("spirv-val --target-env opencl2.2 -", CODE_LOADABLE);
    model.spirv_version = SPIRV_VERSION(1, 0);
    assert_accepted("spirv-val --target-env opencl1.2 -", CODE_LOADABLE);
}

static void a_refusal_names_the_limit(void **state) {
    (void)state;
    assert_refused("%tile: ptr = shared[2048]\n store %tile, %i, %i",
                   "the kernel needs 2048 bytes of local memory, and the limit of Model is 1024");
    model.base.target.max_group_size = 1;
    assert_refused("", "the kernel needs 32 work-items in a work-group, and the limit of Model is 1");
}

static void write_with_names(void *data) {
    static const char *const names[] = {"sum",          "kernel", "float4", "NAN", "M_PI", "gr\xc3\xb6\xc3\x9f",
                                        "\xe5\x90\x8d", "sum",    "min"};
    test_kernel *k = data;
    ir_node *launch = (ir_node *)k->launch;
    launch->text = "lambda$main$0";
    const char *const *name = names;
    ir_each_node (node, launch->regions[0]->nodes)
        if (node->op == IR_LOAD) node->text = *name++;
    k->code = portable_generate(tested, k->memory, launch, CODE_READABLE);
}

static void javas_names_are_kept_where_safe(void **state) {
    (void)state;
    static const char *const expected[] = {
        "void lambda_main_0_task(", " sum = ", " kernel_", " float4_", " nan_", " m_pi_", " gr__", " sum_", " min_"};
#define LOAD "%x: i32 = load %a, %i\n store %a, %n, %x\n"
    test_kernel k;
    assert_done(generate(&k, LOAD LOAD LOAD LOAD LOAD LOAD LOAD LOAD LOAD, CODE_READABLE));
    assert_done(arena_try(k.memory, write_with_names, &k, &failure));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        if (!strstr(k.code.bytes, expected[i])) fail_msg("no `%s` in\n%s", expected[i], (const char *)k.code.bytes);
    discard(&k);
}

static const char *version_setting(const char *name) {
    return strcmp(name, "tornado.spirv.version") == 0 ? asked_version : NULL;
}

static uint32_t chosen_minor(const char *asked, uint32_t highest_minor) {
    asked_version = asked;
    return portable_choose_spirv(&model, SPIRV_VERSION(1, highest_minor), &failure) ? SPIRV_MINOR(model.spirv_version)
                                                                                    : UINT32_MAX;
}

static void the_version_suits_driver_and_user(void **state) {
    (void)state;
    device_settings_use(version_setting);
    assert_int_equal(chosen_minor(NULL, 0), 0);
    assert_int_equal(chosen_minor(NULL, 4), 2);
    assert_int_equal(chosen_minor(" 1.4\r\n", 4), 4);
    assert_int_equal(chosen_minor("1.5", 4), UINT32_MAX);
    assert_string_equal(failure.message, "tornado.spirv.version is 1.5, but Model takes SPIR-V up to 1.4");
    assert_int_equal(chosen_minor("1.25", 4), UINT32_MAX);
    assert_string_equal(failure.message, "tornado.spirv.version is \"1.25\", but must be from 1.0 to 1.6");
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup(name, describe_model)
    const struct CMUnitTest tests[] = {TEST(opencl_c_compiles_for_amd),       TEST(a_bare_device_gets_no_extension),
                                       TEST(spirv_is_valid_at_every_version), TEST(a_refusal_names_the_limit),
                                       TEST(javas_names_are_kept_where_safe), TEST(the_version_suits_driver_and_user)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
