# find_package(Gyre) gives the target Gyre::gyre, and Gyre_JAR to compile kernels against.
include(${CMAKE_CURRENT_LIST_DIR}/GyreTargets.cmake)
get_filename_component(Gyre_JAR ${CMAKE_CURRENT_LIST_DIR}/../../gyre.jar ABSOLUTE)
