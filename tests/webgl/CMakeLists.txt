streamd_test(webgl
  SOURCES recorder.c webgl_test.c
  LIBRARIES streamd::crowd_gl streamd_figure streamd_shadow_map streamd_surface streamd_terrain_gl
            streamd_terrain_rig streamd_test_browser ${CMAKE_DL_LIBS})
