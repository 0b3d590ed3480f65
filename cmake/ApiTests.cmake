# The C API is tested as its users see it, through gyre.h and libgyre.so alone, and again under ASan and UBSan.
set(api_classes ${tests_dir}/api)
set(api_tests ${PROJECT_SOURCE_DIR}/tests/api)
gyre_compile_java(kernels_for_c SOURCES tests/api INTO ${api_classes} FLAGS -cp ${java_dir}/classes)
add_custom_command(OUTPUT ${tests_dir}/fill.spv
  COMMAND spirv-as --target-env spv1.0 ${api_tests}/fill.spvasm -o ${tests_dir}/fill.spv
  DEPENDS ${api_tests}/fill.spvasm VERBATIM)
set_source_files_properties(tests/api/api_test.c PROPERTIES
  COMPILE_DEFINITIONS "CLASSES=\"${api_classes}\";SOURCES=\"${api_tests}\";LIBRARIES=\"${PROJECT_BINARY_DIR}/lib\"")

# The sanitised one takes the objects of FaultTests.cmake, and so must lie beside gyre.jar.
function(add_api_program name input)
  add_executable(${name} EXCLUDE_FROM_ALL tests/api/${name}.c ${input})
  target_link_libraries(${name} PRIVATE gyre gyre_options Threads::Threads m ${ARGN})
  add_executable(${name}_sanitized EXCLUDE_FROM_ALL tests/api/${name}.c)
  target_link_options(${name}_sanitized PRIVATE ${GYRE_LLD} -fsanitize=address,undefined)
  target_link_libraries(${name}_sanitized PRIVATE fault_sweep_core gyre_core ${GYRE_MINIZIP} ${GYRE_ZLIB} ${ARGN})
  set_target_properties(${name}_sanitized PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(${name}_sanitized ${name})
  add_dependencies(native_tests ${name}_sanitized)
endfunction()

add_api_program(api_test ${kernels_for_c_STAMP} cmocka)
add_dependencies(native_tests c_example)
add_test(NAME api_test COMMAND api_test)
add_test(NAME api_test.sanitized COMMAND api_test_sanitized)
# What a driver leaks is not Gyre's.
set_tests_properties(api_test.sanitized PROPERTIES
  ENVIRONMENT "OCL_ICD_VENDORS=${api_classes};ZE_ENABLE_ALT_DRIVERS=none")
if(GYRE_JAVAC_22)
  add_test(NAME api_test.newest_jdk COMMAND api_test)
  set_tests_properties(api_test.newest_jdk PROPERTIES ENVIRONMENT JAVA_HOME=${newest_jdk})
endif()

add_api_program(code_test ${tests_dir}/fill.spv)
add_test(NAME code_test.cuda COMMAND code_test cuda ${api_tests}/fill.ptx)
add_test(NAME code_test.opencl COMMAND code_test opencl ${api_tests}/fill.cl)
add_test(NAME code_test.spirv COMMAND code_test spirv ${tests_dir}/fill.spv)
add_test(NAME code_test.level-zero COMMAND code_test level-zero ${tests_dir}/fill.spv)
add_test(NAME code_test.sanitized COMMAND code_test_sanitized opencl ${api_tests}/fill.cl)
set_tests_properties(code_test.sanitized PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
set_tests_properties(code_test.cuda code_test.opencl code_test.spirv code_test.level-zero code_test.sanitized
  PROPERTIES SKIP_RETURN_CODE 77)

if(NOT GYRE_SHARED_LLVM)
  add_script_test(native_libraries check-libraries.sh 2.34
    $<TARGET_FILE:gyre> $<TARGET_FILE:gyre_jni> $<TARGET_FILE:launcher> $<TARGET_FILE:trial>)
endif()
