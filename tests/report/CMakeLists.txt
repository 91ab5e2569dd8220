add_library(streamd_test_browser STATIC browser.c)
streamd_test_flags(streamd_test_browser)
streamd_embed_text(streamd_test_browser browser_probe probe.js)
target_link_libraries(streamd_test_browser PUBLIC streamd_test_support)

streamd_test(report SOURCES report_test.c LIBRARIES streamd_test_browser streamd_test_stats)
add_dependencies(test_report streamctl streamd)

streamd_bench(report
  SOURCES report_bench.c
  LIBRARIES streamd_test_browser streamd_bench_large_database)
add_dependencies(bench_report streamctl)
