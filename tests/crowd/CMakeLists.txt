add_library(streamd_crowd_fixture STATIC capture.c fixture.c pole.c reference.c)
streamd_test_flags(streamd_crowd_fixture)
target_link_libraries(streamd_crowd_fixture PUBLIC streamd_test_support streamd::crowd_gl
                      streamd_figure streamd_shader streamd_shadow_map streamd_surface
                      PkgConfig::assimp)
add_dependencies(streamd_crowd_fixture streamd-bake)

streamd_test(crowd
  SOURCES bake_test.c batch_test.c drawing_test.c formats_test.c gltf_test.c playback_test.c
          pool_test.c reload_test.c skinning_test.c streaming_test.c
  LIBRARIES streamd_crowd_fixture streamd_crowd_formats)
if(STREAMD_EXAMPLES)
  add_dependencies(test_crowd example-crowd)
  target_compile_definitions(test_crowd PRIVATE HAS_EXAMPLES)
endif()

streamd_bench(crowd
  SOURCES baseline.c baseline_gl.c crowd_bench.c
  LIBRARIES streamd_bench_frames streamd_crowd_fixture streamd_crowd_formats)
