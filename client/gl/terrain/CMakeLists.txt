# The quadtree knows neither the daemon nor GL.
streamd_module(streamd_terrain_tree
  SOURCES horizon.c morph.c parse.c plan.c pool.c
  LIBRARIES streamd_frustum)

streamd_library(terrain streamd-terrain "Streamed terrain for streamd: selection and heights"
  HEADERS terrain.h
  SOURCES fetch.c ground.c heights.c rebake.c select.c terrain.c
  LIBRARIES streamd_terrain_tree)

if(NOT STREAMD_GRAPHICS)
  return()
endif()

streamd_library(terrain_gl streamd-terrain-gl "Streamed terrain for streamd: drawing with GLES 3"
  HEADERS terrain_gl.h
  SOURCES gpu_pool.c renderer.c
  LIBRARIES streamd_shader m
  REQUIRES streamd-terrain)
target_link_libraries(streamd_terrain_gl PUBLIC streamd_terrain)

streamd_embed_text(streamd_terrain_gl terrain_layout_glsl shaders/layout.glsl)
streamd_embed_text(streamd_terrain_gl terrain_shading_glsl shaders/shading.glsl)
streamd_embed_text(streamd_terrain_gl terrain_vert shaders/terrain.vert)
streamd_embed_text(streamd_terrain_gl terrain_frag shaders/terrain.frag)
streamd_embed_text(streamd_terrain_gl terrain_normals_vert shaders/normals.vert)
streamd_embed_text(streamd_terrain_gl terrain_normals_frag shaders/normals.frag)
