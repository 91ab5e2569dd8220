streamd_require(jansson jansson)

add_library(streamd_test_support STATIC daemon.c outcome.c process.c scratch.c scratch_folder.c
                                        workload.c)
streamd_test_flags(streamd_test_support)
target_link_libraries(streamd_test_support
                      PUBLIC streamd_control PkgConfig::jansson Threads::Threads m)
# What runs under ThreadSanitizer embeds its daemon.
if(NOT STREAMD_SANITIZE MATCHES thread)
  add_dependencies(streamd_test_support streamd streamctl)
endif()

add_library(bad_disk SHARED bad_disk.c)
streamd_test_flags(bad_disk)
set_target_properties(bad_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
