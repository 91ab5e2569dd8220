streamd_require(criterion criterion)

# Tests find the programs under test in STREAMD_BIN_DIR, and fixtures under STREAMD_SOURCE_DIR.
function(streamd_test_flags target)
  streamd_common_flags(${target})
  target_compile_definitions(${target} PRIVATE STREAMD_BIN_DIR="${PROJECT_BINARY_DIR}/bin"
                                               STREAMD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

# streamd_test_program(TARGET SOURCES ... LIBRARIES ...): a plain executable for tests to run.
function(streamd_test_program target)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${target} ${ARG_SOURCES})
  streamd_test_flags(${target})
  target_link_libraries(${target} PRIVATE streamd_test_support ${ARG_LIBRARIES})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endfunction()

# streamd_test(NAME SOURCES ... LIBRARIES ...): the Criterion suite tests/test_NAME.
function(streamd_test name)
  streamd_test_program(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE PkgConfig::criterion)
  add_test(NAME ${name} COMMAND test_${name} --jobs=2)
  # Without abort_on_error, Criterion prints a leak and passes.
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "ASAN_OPTIONS=abort_on_error=1")
endfunction()

# streamd_bench(NAME SOURCES ... LIBRARIES ...): the benchmark that `./run bench NAME` runs.
function(streamd_bench name)
  streamd_test_program(bench_${name} ${ARGN})
  target_link_libraries(bench_${name} PRIVATE streamd_bench_report)
endfunction()

add_subdirectory(support)
add_subdirectory(bench)
add_subdirectory(base)
add_subdirectory(core)
add_subdirectory(client)
add_subdirectory(server)
add_subdirectory(planner)
add_subdirectory(package)
add_subdirectory(assets)
add_subdirectory(embed)
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(trace)
add_subdirectory(stats)
add_subdirectory(streamctl)
add_subdirectory(replay)
add_subdirectory(report)
if(STREAMD_OPENAL)
  add_subdirectory(openal)
endif()
if(STREAMD_GRAPHICS AND STREAMD_DAEMON)
  add_subdirectory(crowd)
  add_subdirectory(terrain)
endif()
