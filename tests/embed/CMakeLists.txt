streamd_test(embed SOURCES embed_test.c LIBRARIES streamd_embed bad_disk)
target_link_options(test_embed PRIVATE -Wl,--no-as-needed)

# Criterion cannot start under ThreadSanitizer, so this one is a plain executable.
streamd_test_program(test_threads SOURCES threads_test.c LIBRARIES streamd_embed PkgConfig::sndfile)
add_test(NAME threads COMMAND test_threads)
set_tests_properties(threads PROPERTIES TIMEOUT 600
                     ENVIRONMENT "TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp")
