streamd_test(embed SOURCES embed_test.c LIBRARIES streamd_embed bad_disk)
target_link_options(test_embed PRIVATE -Wl,--no-as-needed)

streamd_require(zip libzip)
streamd_test(callbacks SOURCES callbacks_test.c listen_test.c ../assets/fixture.c
  LIBRARIES streamd_embed streamd_assets PkgConfig::sndfile PkgConfig::zip)
if(TARGET example-physfs)
  add_dependencies(test_callbacks example-physfs)
endif()

streamd_test(allocator SOURCES allocator_test.c heap_test.c ../assets/fixture.c
  LIBRARIES streamd_embed streamd_assets PkgConfig::sndfile PkgConfig::zip)

# Criterion cannot start under ThreadSanitizer, so this one is a plain executable.
streamd_test_program(test_threads SOURCES threads_test.c LIBRARIES streamd_embed PkgConfig::sndfile)
add_test(NAME threads COMMAND test_threads)
set_tests_properties(threads PROPERTIES TIMEOUT 600
                     ENVIRONMENT "TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp")
