# gyre-bundle.tar.xz runs on a host with no Java. gyre-bundle-tests.tar.xz unpacks over it, and adds the tests and the
# benchmark. The JRE is compressed once, and joined to the rest as an xz stream of its own.
if(GYRE_SHARED_LLVM)
  foreach(target bundle bundle-tests)
    add_custom_target(${target} COMMAND echo "A bundle needs a build without GYRE_SHARED_LLVM" COMMAND false)
  endforeach()
  return()
endif()

set(bundle_dir ${PROJECT_BINARY_DIR}/bundle)
set(bundle_script ${PROJECT_SOURCE_DIR}/scripts/bundle.sh)
add_custom_command(OUTPUT ${bundle_dir}/jre.xz
  COMMAND ${bundle_script} jre ${PROJECT_BINARY_DIR} ${newest_jdk}
  DEPENDS ${bundle_script} COMMENT "Trimming a JRE" VERBATIM)
add_custom_target(bundle COMMAND ${bundle_script} product ${PROJECT_BINARY_DIR} ${newest_jdk}
  DEPENDS ${bundle_dir}/jre.xz VERBATIM)
add_dependencies(bundle examples)
add_custom_target(bundle-tests COMMAND ${bundle_script} tests ${PROJECT_BINARY_DIR} ${newest_jdk} VERBATIM)
add_dependencies(bundle-tests bundle java_tests)
