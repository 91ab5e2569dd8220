streamd_test(live
  SOURCES fixture.c record_test.c reload_test.c set_test.c top_test.c tune_test.c tuning_test.c
          outside_test.c
  LIBRARIES streamd_trace util)
add_dependencies(test_live streamd streamctl)
streamd_bench(live SOURCES live_bench.c)
