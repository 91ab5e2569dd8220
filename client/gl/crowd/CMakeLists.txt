# The parsers stand alone, so that they can be tested and fuzzed without a client.
streamd_module(streamd_crowd_formats SOURCES blend.c character_file.c clip_file.c LIBRARIES m)

streamd_library(crowd streamd-crowd "Crowds of characters with clips streamed by streamd"
  HEADERS crowd.h
  SOURCES attachment.c bake.c batch.c character.c clip_set.c crowd.c handover.c inherit.c members.c
          playback.c pool.c pose.c reload.c upload.c
  LIBRARIES streamd_crowd_formats streamd_frustum m)

if(NOT STREAMD_GRAPHICS)
  return()
endif()

streamd_library(crowd_gl streamd-crowd-gl "Draws streamd's crowds with GLES 3"
  HEADERS crowd_gl.h
  SOURCES renderer.c
  LIBRARIES streamd_shader
  REQUIRES streamd-crowd)
target_link_libraries(streamd_crowd_gl PUBLIC streamd_crowd)
foreach(shader skinning.glsl crowd.vert lit.frag depth.frag)
  string(MAKE_C_IDENTIFIER "shader_${shader}" symbol)
  streamd_embed_text(streamd_crowd_gl ${symbol} shaders/${shader})
endforeach()
install(FILES shaders/skinning.glsl DESTINATION ${CMAKE_INSTALL_DATADIR}/streamd)
