# The programs of tests/faults run whole plans through the C API, each with all of Gyre compiled into it under a
# sanitizer; gyre_core adds only its libraries. They lie beside gyre.jar, where the API looks for it.
set(wrapped memory_allocate memory_allocate_aligned memory_resize memory_free arena_allocate
  mmap pthread_create openat readv writev renameat os_load_driver plan_create streams_get)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
set(fault_sources driver_rules.c faults.c remote_device.c scenarios.c
  stand_in.c stand_in_cuda.c stand_in_level_zero.c stand_in_opencl.c)
set_source_files_properties(tests/faults/scenarios.c PROPERTIES COMPILE_DEFINITIONS CLASSES="${api_classes}")
# Only a static LLVM needs this one, and then gyre_core supplies it.
set(sanitized_sources ${core_sources} ${api_sources})
list(FILTER sanitized_sources EXCLUDE REGEX /linux/destructors.c)

function(add_fault_test name sanitizers)
  # The ordinary build already shows these sources to the compiler's warnings and to the linter.
  add_library(${name}_core OBJECT EXCLUDE_FROM_ALL ${sanitized_sources})
  set_target_properties(${name}_core PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name}_core SYSTEM PRIVATE ${llvm_headers})
  target_compile_options(${name}_core PRIVATE -w PUBLIC -O0 -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_libraries(${name}_core PRIVATE gyre_options)
  add_dependencies(${name}_core gyre_core)

  set(sources ${name}.c ${fault_sources})
  list(TRANSFORM sources PREPEND tests/faults/)
  add_executable(${name} EXCLUDE_FROM_ALL ${sources} ${kernels_for_c_STAMP})
  target_link_options(${name} PRIVATE ${GYRE_LLD} -fsanitize=${sanitizers} ${wrapped})
  target_link_libraries(${name} PRIVATE ${name}_core gyre_core ${GYRE_MINIZIP} ${GYRE_ZLIB})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_dependencies(${name} gyre_jar)
  add_dependencies(native_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_fault_test(fault_sweep address,undefined)
add_fault_test(races thread)

# The C tests run again on the same objects. The elementary functions' time goes to generated code, which has no sanitizer.
foreach(source ${native_tests})
  get_filename_component(name ${source} NAME_WE)
  add_native_program(${name}_sanitized ${source} fault_sweep_core ${GYRE_MINIZIP} ${GYRE_ZLIB})
  target_compile_options(${name}_sanitized PRIVATE -w)
  target_link_options(${name}_sanitized PRIVATE -fsanitize=address,undefined)
  set_target_properties(${name}_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(name MATCHES "(kernels|operations)_device_test")
    add_device_tests(${name}_sanitized)
  endif()
endforeach()

add_test(NAME fault_sweep.all COMMAND fault_sweep all)
set_tests_properties(fault_sweep.all PROPERTIES LABELS long)

add_executable(broken_drivers_test EXCLUDE_FROM_ALL tests/faults/broken_drivers_test.c)
target_compile_definitions(broken_drivers_test PRIVATE MOCK_ICD="$<TARGET_FILE:empty_icd>")
target_link_libraries(broken_drivers_test PRIVATE gyre_core cmocka)
add_dependencies(broken_drivers_test empty_icd)
add_dependencies(native_tests broken_drivers_test)
add_test(NAME broken_drivers_test COMMAND broken_drivers_test)

list(TRANSFORM fault_sources PREPEND tests/faults/ OUTPUT_VARIABLE gpu_in_use_sources)
add_executable(gpu_in_use EXCLUDE_FROM_ALL
  tests/faults/gpu_in_use.c ${gpu_in_use_sources} ${api_sources} ${kernels_for_c_STAMP})
set_source_files_properties(tests/faults/gpu_in_use.c PROPERTIES COMPILE_DEFINITIONS CLASSES="${api_classes}")
target_link_options(gpu_in_use PRIVATE ${GYRE_LLD} ${wrapped} LINKER:--wrap=stand_in_cuda)
target_link_libraries(gpu_in_use PRIVATE gyre_core ${GYRE_MINIZIP} ${GYRE_ZLIB})
set_target_properties(gpu_in_use PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(gpu_in_use gyre_jar)
add_dependencies(native_tests gpu_in_use)
add_test(NAME gpu_in_use COMMAND gpu_in_use)
