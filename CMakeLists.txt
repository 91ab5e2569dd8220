cmake_minimum_required(VERSION 3.18)
project(streamd VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "Asset streaming daemon for games")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "streamd runs only on Linux today")
endif()

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" STREAMD_TOP_LEVEL)
if(STREAMD_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(STREAMD_DAEMON "Build the daemon and streamctl" ON)
option(STREAMD_OPENAL "Build libstreamd-openal, and playback in streamctl" ON)
option(STREAMD_GRAPHICS "Build streamd-bake and the crowd and terrain libraries" OFF)
option(STREAMD_EXAMPLES "Build the examples" ${STREAMD_TOP_LEVEL})
option(STREAMD_TESTS "Build the tests and benchmarks" OFF)
option(STREAMD_WERROR "Treat warnings in the source as errors" OFF)
set(STREAMD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(GNUInstallDirs)
include(cmake/Targets.cmake)

add_subdirectory(base)
add_subdirectory(client)
if(STREAMD_DAEMON)
  add_subdirectory(daemon)
endif()
add_subdirectory(tools)
if(STREAMD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(STREAMD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Package.cmake)
