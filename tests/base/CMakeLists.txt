streamd_test(base SOURCES flags_test.c fnmatch_test.c nearest_test.c paths_test.c id_map_test.c text_test.c
                          queue_test.c "${PROJECT_SOURCE_DIR}/platform/windows/posix/fnmatch.c"
             LIBRARIES streamd_base)
