# Where `make drivers` puts drivers, and the programs that test the back ends on them.
set(GYRE_DRIVERS ${PROJECT_SOURCE_DIR}/.drivers)
set_source_files_properties(src/devices/platform.c PROPERTIES COMPILE_DEFINITIONS GYRE_DRIVERS="${GYRE_DRIVERS}")

add_executable(portable_devices_test EXCLUDE_FROM_ALL tests/drivers/portable_devices_test.c)
target_link_libraries(portable_devices_test PRIVATE gyre_core cmocka)
