streamd_require(jansson jansson)

add_library(streamd_test_support STATIC daemon.c process.c scratch.c)
streamd_test_flags(streamd_test_support)
target_link_libraries(streamd_test_support
                      PUBLIC streamd_control PkgConfig::jansson Threads::Threads m)
add_dependencies(streamd_test_support streamd streamctl)
