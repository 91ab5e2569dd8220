streamd_test(trace SOURCES catalog_test.c trace_test.c LIBRARIES streamd_trace)
