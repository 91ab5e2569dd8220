add_library(streamd_test_stats STATIC fixture.c)
streamd_test_flags(streamd_test_stats)
target_link_libraries(streamd_test_stats PUBLIC streamd_stats streamd_test_support)

streamd_test(stats
  SOURCES merge_test.c profile_test.c service_test.c store_test.c tally_test.c wal_test.c
  LIBRARIES streamd_test_stats)

streamd_bench(stats SOURCES stats_bench.c LIBRARIES streamd_test_stats streamd_bench_large_database)
add_dependencies(bench_stats streamctl)
