# libgyre.so: the C API. It reads Gyre's classes from the gyre.jar beside it, and shows nothing but gyre_*.
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
set(api_exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
add_library(gyre SHARED ${api_sources})
add_library(Gyre::gyre ALIAS gyre)
add_dependencies(gyre gyre_jar)
target_include_directories(gyre INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(gyre PRIVATE gyre_core -l:libminizip.a -l:libz.a)
target_link_options(gyre PRIVATE ${GYRE_LLD}
  LINKER:--version-script=${api_exports},--gc-sections,--as-needed,--no-undefined
  $<$<NOT:$<BOOL:${GYRE_SHARED_LLVM}>>:LINKER:--strip-all>)
set_target_properties(gyre PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${api_exports})
# What find_package(Gyre) sets, for a project that takes Gyre through FetchContent.
set(Gyre_JAR ${GYRE_JAR} CACHE INTERNAL "")
