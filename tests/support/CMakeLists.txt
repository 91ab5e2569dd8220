streamd_require(jansson jansson)

add_library(streamd_test_support STATIC process.c scratch.c)
streamd_test_flags(streamd_test_support)
target_link_libraries(streamd_test_support
                      PUBLIC streamd_base PkgConfig::jansson Threads::Threads m)
