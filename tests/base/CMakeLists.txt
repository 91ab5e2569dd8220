streamd_test(base SOURCES nearest_test.c paths_test.c id_map_test.c text_test.c LIBRARIES streamd_base)
