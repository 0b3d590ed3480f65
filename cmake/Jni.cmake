# The library that the jar holds. It shows nothing but JNI_OnLoad, since OpenCL drivers load LLVMs of their own.
find_package(Java 17 REQUIRED COMPONENTS Development)
file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac_path)
cmake_path(GET javac_path PARENT_PATH jdk_bin)

file(GLOB jni_sources CONFIGURE_DEPENDS src/jni/*.c)
set(jni_exports ${PROJECT_SOURCE_DIR}/src/jni/exports.map)
add_library(gyre_jni MODULE ${jni_sources})
target_include_directories(gyre_jni SYSTEM PRIVATE ${jdk_bin}/../include ${jdk_bin}/../include/linux)
target_link_libraries(gyre_jni PRIVATE gyre_core)
target_link_options(gyre_jni PRIVATE ${GYRE_LLD}
  LINKER:--version-script=${jni_exports},--gc-sections,--as-needed
  $<$<NOT:$<BOOL:${GYRE_SHARED_LLVM}>>:LINKER:--strip-all>)
set_target_properties(gyre_jni PROPERTIES LINK_DEPENDS ${jni_exports})
