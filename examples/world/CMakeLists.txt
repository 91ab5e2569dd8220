streamd_require(sndfile sndfile)

streamd_program(example-world
  SOURCES content.c flight.c footprint.c learned.c main.c noises.c overlay.c route.c scene.c
          speakers.c walkers.c
  LIBRARIES streamd::openal streamd::terrain_gl streamd_figure streamd_landscape streamd_shader
            streamd_shadow_map streamd_surface PkgConfig::openal PkgConfig::sndfile)
foreach(shader boxes.vert glyphs.vert glyphs.frag ground.glsl)
  string(MAKE_C_IDENTIFIER "shader_${shader}" symbol)
  streamd_embed_text(example-world ${symbol} shaders/${shader})
endforeach()
