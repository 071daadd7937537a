cmake_minimum_required(VERSION 3.25)
project(tierup_daemon_wheel NONE)

if(NOT EXISTS "${TIERUP_BUILD}/bin/tierupd")
  message(FATAL_ERROR "TIERUP_BUILD must name a finished build of the daemon. Use ./dev package.")
endif()
find_program(PATCHELF patchelf REQUIRED)
configure_file(stage.cmake.in stage.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/stage.cmake)
