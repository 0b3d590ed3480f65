# Where `make drivers` puts drivers, and the programs that test the back ends on them.
set(GYRE_DRIVERS ${PROJECT_SOURCE_DIR}/.drivers)
set_source_files_properties(src/devices/platform.c PROPERTIES COMPILE_DEFINITIONS GYRE_DRIVERS="${GYRE_DRIVERS}")

add_executable(portable_devices_test EXCLUDE_FROM_ALL tests/drivers/portable_devices_test.c)
target_link_libraries(portable_devices_test PRIVATE gyre_core cmocka)

add_library(ze_over_opencl MODULE EXCLUDE_FROM_ALL tests/drivers/ze_over_opencl.c tests/drivers/ze_empty_tables.c)
target_link_libraries(ze_over_opencl PRIVATE gyre_core -l:libOpenCL.so.1 -Wl,--as-needed,-z,nodelete)

add_library(empty_icd MODULE EXCLUDE_FROM_ALL tests/drivers/empty_icd.c)
target_link_libraries(empty_icd PRIVATE gyre_options)
add_executable(fpga_compiler EXCLUDE_FROM_ALL tests/drivers/fpga_compiler.c)
target_link_libraries(fpga_compiler PRIVATE gyre_core -l:libOpenCL.so.1)
set_target_properties(ze_over_opencl empty_icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
