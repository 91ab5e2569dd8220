streamd_require(cglm cglm)

add_library(streamd_terrain_rig STATIC gauge.c maps.c rig.c)
streamd_test_flags(streamd_terrain_rig)
target_link_libraries(streamd_terrain_rig PUBLIC streamd_test_support streamd_landscape
                      streamd_terrain streamd_terrain_tree PkgConfig::cglm)
add_dependencies(streamd_terrain_rig streamd-bake)

streamd_test(terrain_bake
  SOURCES bake_test.c elevation_test.c format_test.c geotiff_test.c mosaic_test.c sources.c
          sources_test.c
  LIBRARIES streamd_terrain_rig PkgConfig::spng PkgConfig::tiff PkgConfig::zip)
streamd_test(terrain_stream
  SOURCES budget_test.c mesh_test.c rebake_test.c stream_test.c
  LIBRARIES streamd_terrain_rig)
streamd_test(terrain_draw
  SOURCES draw_test.c
  LIBRARIES streamd_terrain_rig streamd_terrain_gl streamd_surface)
if(TARGET example-world)
  streamd_test(world SOURCES world_test.c)
  add_dependencies(test_world example-world streamd-bake)
endif()

streamd_bench(terrain_draw
  SOURCES draw_bench.c
  LIBRARIES streamd_terrain_rig streamd_terrain_gl streamd_bench_frames)
streamd_bench(terrain_motion SOURCES motion_bench.c LIBRARIES streamd_terrain_rig)
streamd_bench(terrain_rebake SOURCES rebake_bench.c LIBRARIES streamd_terrain_rig)
streamd_bench(terrain_stream SOURCES stream_bench.c LIBRARIES streamd_terrain_rig)
