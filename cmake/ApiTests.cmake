# The C API is tested as its users see it: through gyre.h and libgyre.so alone.
set(api_classes ${tests_dir}/api)
gyre_compile_java(kernels_for_c SOURCES tests/api INTO ${api_classes} FLAGS -cp ${java_dir}/classes)
add_executable(api_test EXCLUDE_FROM_ALL tests/api/api_test.c ${kernels_for_c_STAMP})
target_compile_definitions(api_test PRIVATE
  CLASSES="${api_classes}" SOURCES="${PROJECT_SOURCE_DIR}/tests/api" LIBRARIES="${PROJECT_BINARY_DIR}/lib")
target_link_libraries(api_test PRIVATE gyre gyre_options cmocka Threads::Threads m)
add_dependencies(native_tests api_test)
add_test(NAME api_test COMMAND api_test)
if(GYRE_JAVAC_22)
  add_test(NAME api_test.newest_jdk COMMAND api_test)
  set_tests_properties(api_test.newest_jdk PROPERTIES ENVIRONMENT JAVA_HOME=${newest_jdk})
endif()

if(NOT GYRE_SHARED_LLVM)
  add_script_test(native_libraries check-libraries.sh $<TARGET_FILE:gyre> $<TARGET_FILE:gyre_jni> $<TARGET_FILE:launcher>)
endif()

# Users build the example as a project of its own. This target tells clang-tidy its flags.
add_executable(c_example EXCLUDE_FROM_ALL examples/c/main.c)
target_link_libraries(c_example PRIVATE gyre gyre_options)
