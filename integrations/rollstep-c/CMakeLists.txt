# Builds the libraries with Cargo, and installs them with their header and the files that find them.
cmake_minimum_required(VERSION 3.21)

find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
find_program(RUSTC rustc HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
execute_process(COMMAND "${CARGO}" pkgid WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    OUTPUT_VARIABLE package COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ".*[#@]([0-9.]+).*" "\\1" version "${package}")

project(rollstep VERSION ${version} LANGUAGES C)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "This installs a native build for Linux. For another system, run "
        "`cargo build --release -p rollstep-c`, and take the libraries and include/rollstep.h by hand.")
endif()

set(CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/target" CACHE PATH "Where Cargo builds")
add_custom_target(libraries ALL
    COMMAND "${CARGO}" build --release --locked --target-dir "${CARGO_TARGET_DIR}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL VERBATIM)

# The static library needs of the system what any Rust library does, so an empty one tells.
execute_process(COMMAND "${RUSTC}" - --crate-type staticlib -o empty.a --print native-static-libs=system-libraries
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" INPUT_FILE /dev/null ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(STRINGS "${CMAKE_CURRENT_BINARY_DIR}/system-libraries" system_libraries)
separate_arguments(system_library_list UNIX_COMMAND "${system_libraries}")

# Both files find the rest from their own place, so `cmake --install --prefix` works, and so does a move.
configure_package_config_file(cmake/rollstep-config.cmake.in rollstep-config.cmake
    INSTALL_DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/rollstep"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(rollstep-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/rollstep.pc.in rollstep.pc @ONLY)

set(built "${CMAKE_CURRENT_BINARY_DIR}")
install(FILES include/rollstep.h TYPE INCLUDE)
install(FILES "${CARGO_TARGET_DIR}/release/librollstep_c.a" "${CARGO_TARGET_DIR}/release/librollstep_c.so" TYPE LIB)
install(FILES "${built}/rollstep-config.cmake" "${built}/rollstep-config-version.cmake"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/rollstep")
install(FILES "${built}/rollstep.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES LICENSE-APACHE LICENSE-MIT TYPE DOC)
