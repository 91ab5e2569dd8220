streamd_test(planner
  SOURCES declared_test.c planner_test.c recorded.c recorded_test.c worlds.c
  LIBRARIES streamd_simulator)
streamd_bench(planner
  SOURCES planner_bench.c plot.c recorded.c worlds.c
  LIBRARIES streamd_simulator)
