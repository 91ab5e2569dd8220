streamd_test(streamctl SOURCES database_test.c progress_test.c usage_test.c
                               ../../tools/streamctl/output.c ../../tools/streamctl/progress.c
             LIBRARIES streamd_test_stats)
add_dependencies(test_streamctl streamctl)
streamd_bench(scale_streamctl SOURCES scale_bench.c LIBRARIES streamd_bench_large_database)

if(NOT STREAMD_SANITIZE)
  add_library(fast_clock MODULE fast_clock.c)
  streamd_test_flags(fast_clock)
  set_target_properties(fast_clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME progress COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/progress_test.sh"
                                 $<TARGET_FILE:streamctl> $<TARGET_FILE:fast_clock>)
endif()
