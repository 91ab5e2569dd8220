# Tests for Windows, which scripts/test_windows.sh runs under Wine. They share the client's suite
# and most of tests/support with Linux.
add_library(streamd_test_support STATIC runner.c system.c ../support/daemon.c ../support/outcome.c
                                        ../support/scratch.c ../support/workload.c)
target_link_libraries(streamd_test_support PUBLIC streamd_control shlwapi)
target_include_directories(streamd_test_support BEFORE PUBLIC .)
# Windows looks for a program beside the one that starts it.
target_compile_definitions(streamd_test_support PUBLIC STREAMD_BIN_DIR="."
                                                       STREAMD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
streamd_common_flags(streamd_test_support)

function(streamd_windows_test name)
  add_executable(test_${name} ${ARGN})
  streamd_common_flags(test_${name})
  target_link_libraries(test_${name} PRIVATE streamd_test_support streamd_embed)
  add_dependencies(test_${name} streamd streamctl)
endfunction()

set(client_suite ../client/api_test.c ../client/churn.c client_test.c)
streamd_windows_test(client ${client_suite} ../client/host_process.c)
streamd_windows_test(client_embedded ${client_suite} ../client/host_embedded.c)
streamd_windows_test(system baked_test.c files_test.c processes_test.c replay_test.c)
target_link_libraries(test_system PRIVATE streamd_crowd streamd_terrain streamd_trace)
if(STREAMD_OPENAL)
  streamd_windows_test(openal openal_test.c ../openal/loopback.c ../openal/rig.c)
  target_link_libraries(test_openal PRIVATE streamd::openal PkgConfig::openal)
endif()
