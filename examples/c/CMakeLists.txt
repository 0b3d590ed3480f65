# Builds against an installed Gyre (-DCMAKE_PREFIX_PATH=DIR), or builds Gyre too (-DGYRE_GIT=URL -DGYRE_GIT_TAG=TAG).
cmake_minimum_required(VERSION 3.22)
project(GyreExample C)

if(GYRE_GIT)
  include(FetchContent)
  FetchContent_Declare(Gyre GIT_REPOSITORY ${GYRE_GIT} GIT_TAG ${GYRE_GIT_TAG})
  FetchContent_MakeAvailable(Gyre)
else()
  find_package(Gyre 0.1 REQUIRED)
endif()

find_package(Java 17 REQUIRED COMPONENTS Development)
add_custom_command(OUTPUT classes/Kernels.class
  COMMAND ${Java_JAVAC_EXECUTABLE} -g -cp ${Gyre_JAR} -d classes ${PROJECT_SOURCE_DIR}/Kernels.java
  DEPENDS Kernels.java Gyre::gyre VERBATIM)

add_executable(example main.c classes/Kernels.class)
target_link_libraries(example PRIVATE Gyre::gyre)
