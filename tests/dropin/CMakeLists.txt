streamd_require(sndfile sndfile)

streamd_test_program(dropin_random SOURCES random_game.c sounds.c LIBRARIES PkgConfig::openal)
streamd_test_program(dropin_script
  SOURCES script_game.c sounds.c
  LIBRARIES PkgConfig::openal Threads::Threads ${CMAKE_DL_LIBS})

add_library(openal_wrapper MODULE wrapper.c)
target_link_libraries(openal_wrapper PRIVATE PkgConfig::openal)

add_library(old_openal SHARED old_openal.c)
set_target_properties(old_openal PROPERTIES OUTPUT_NAME openal SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/old_openal)
streamd_test_program(dropin_loader SOURCES loader_game.c LIBRARIES ${CMAKE_DL_LIBS})
set_target_properties(dropin_loader PROPERTIES BUILD_RPATH ${CMAKE_CURRENT_BINARY_DIR}/old_openal)
# AddressSanitizer wraps dlopen, which then ignores the program's RUNPATH.
target_compile_options(dropin_loader PRIVATE -fno-sanitize=all)
target_link_options(dropin_loader PRIVATE -fno-sanitize=all)

streamd_test(dropin SOURCES dropin_test.c LIBRARIES PkgConfig::sndfile)
target_compile_definitions(test_dropin PRIVATE SYSTEM_OPENAL="${openal_LINK_LIBRARIES}"
                                               WRAPPER="$<TARGET_FILE:openal_wrapper>")
add_dependencies(test_dropin dropin_random dropin_script dropin_loader openal_wrapper old_openal
                 streamd streamctl streamd_drop_in)

if(STREAMD_NEWER_OPENAL)
  set(environment LD_PRELOAD=${STREAMD_NEWER_OPENAL} STREAMD_EXPECT_CALLBACKS=1
                  ASAN_OPTIONS=abort_on_error=1:verify_asan_link_order=0)
  add_test(NAME dropin_newer COMMAND test_dropin --jobs=2)
  set_tests_properties(dropin_newer PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endif()

streamd_bench(games SOURCES games_bench.c)
add_dependencies(bench_games streamd streamd_drop_in)
