# gyre_compile_java(NAME SOURCES folder INTO folder [JAVAC ...] [FLAGS ...] [DEPENDS ...]) compiles a program.
# It depends on the API's classes, not on the jar, so a change to the C code compiles no Java. Sets NAME_STAMP.
function(gyre_compile_java name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "SOURCES;INTO" "JAVAC;FLAGS;DEPENDS")
  if(NOT program_JAVAC)
    set(program_JAVAC ${GYRE_JAVAC} -source 17 -target 17 -Xlint:-options)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${program_SOURCES}/*.java)
  # These examples are projects of their own.
  list(FILTER sources EXCLUDE REGEX "/examples/(c|languages|llm|maven|spark)/")
  list(JOIN sources "\"\n\"" quoted)
  file(CONFIGURE OUTPUT ${java_dir}/${name}.sources CONTENT "\"${quoted}\"\n")
  add_custom_command(OUTPUT ${java_dir}/${name}.stamp
    COMMAND rm -rf ${program_INTO}
    COMMAND ${program_JAVAC} ${GYRE_JAVAC_FLAGS} -proc:none ${program_FLAGS}
      -d ${program_INTO} @${java_dir}/${name}.sources
    COMMAND touch ${java_dir}/${name}.stamp
    DEPENDS gyre_classes ${java_dir}/classes.stamp ${java_dir}/${name}.sources ${sources} ${program_DEPENDS}
    COMMENT "Compiling the Java ${name}" VERBATIM)
  set(${name}_STAMP ${java_dir}/${name}.stamp PARENT_SCOPE)
endfunction()

set(newest_javac ${GYRE_JAVAC_22} ${Java_JAVAC_EXECUTABLE})
list(GET newest_javac 0 newest_javac)
file(REAL_PATH ${newest_javac} newest_javac)
get_filename_component(newest_jdk ${newest_javac}/../.. ABSOLUTE)

set(GYRE_EXAMPLES_JAR ${PROJECT_BINARY_DIR}/lib/gyre-examples.jar)
gyre_compile_java(examples SOURCES examples INTO ${java_dir}/examples FLAGS --module-path ${java_dir}/classes)
add_custom_command(OUTPUT ${GYRE_EXAMPLES_JAR}
  COMMAND ${Java_JAR_EXECUTABLE} -J-XX:TieredStopAtLevel=1 --create --file ${GYRE_EXAMPLES_JAR} -C ${java_dir}/examples .
  DEPENDS ${examples_STAMP} COMMENT "Packing the examples" VERBATIM)
add_custom_target(examples ALL DEPENDS ${GYRE_EXAMPLES_JAR})
add_dependencies(examples gyre_jar launcher)
install(FILES ${GYRE_EXAMPLES_JAR} DESTINATION lib)

# The benchmark carries its native peers as source, and builds them where it runs.
set(bench_classes ${PROJECT_BINARY_DIR}/bench/classes)
gyre_compile_java(bench SOURCES bench/java INTO ${bench_classes} FLAGS -cp ${java_dir}/classes)
add_custom_target(bench COMMAND cp -r ${PROJECT_SOURCE_DIR}/bench/peers ${bench_classes} DEPENDS ${bench_STAMP})
add_dependencies(bench gyre_jar launcher)

include(cmake/JavaTests.cmake)
include(cmake/Bundle.cmake)
