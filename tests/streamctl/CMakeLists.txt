streamd_test(streamctl SOURCES database_test.c usage_test.c LIBRARIES streamd_test_stats)
add_dependencies(test_streamctl streamctl)
