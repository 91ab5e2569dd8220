streamd_program(example-crowd
  SOURCES main.c parade.c stage.c
  LIBRARIES streamd_figure streamd_shadow_map streamd_surface streamd_shader)
streamd_embed_text(example-crowd shader_ground_vert ground.vert)
streamd_embed_text(example-crowd shader_ground_frag ground.frag)
