streamd_test(base SOURCES text_test.c LIBRARIES streamd_base)
