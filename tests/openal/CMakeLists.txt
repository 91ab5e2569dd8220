streamd_require(sndfile sndfile)
set(STREAMD_NEWER_OPENAL "" CACHE FILEPATH "A libopenal.so with callback buffers, to test as well")

add_library(streamd_test_rig STATIC loopback.c rig.c)
streamd_test_flags(streamd_test_rig)
target_link_libraries(streamd_test_rig
  PUBLIC streamd_test_support streamd::openal PkgConfig::openal PkgConfig::sndfile)

streamd_test(openal
  SOURCES churn_test.c compact_test.c device_test.c feeder_test.c player_test.c pressure.c
          voice_test.c
  LIBRARIES streamd_codec streamd_test_rig)
streamd_test(openal_commands SOURCES play_test.c LIBRARIES streamd_test_rig)

# Criterion cannot start under ThreadSanitizer, so this one is a plain executable.
streamd_test_program(test_threads_openal
  SOURCES threads_test.c
  LIBRARIES streamd_embed streamd_test_rig)
add_test(NAME threads_openal COMMAND test_threads_openal)
set_tests_properties(threads_openal PROPERTIES TIMEOUT 600
                     ENVIRONMENT "TSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/embed/tsan.supp")

streamd_bench(voices SOURCES voices_bench.c LIBRARIES streamd_test_rig streamd_vorbis_player)
streamd_bench(level SOURCES level_bench.c LIBRARIES streamd_test_rig)

# The same programs, with that one library swapped. ASan works behind it, though it asks to be first.
if(STREAMD_NEWER_OPENAL)
  set(environment LD_PRELOAD=${STREAMD_NEWER_OPENAL} STREAMD_EXPECT_CALLBACKS=1
                  ASAN_OPTIONS=abort_on_error=1:verify_asan_link_order=0)
  foreach(name openal openal_commands)
    add_test(NAME ${name}_newer COMMAND test_${name} --jobs=2)
    set_tests_properties(${name}_newer PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
  endforeach()
endif()
