streamd_module(streamd_frustum SOURCES frustum.c LIBRARIES m)
if(STREAMD_GRAPHICS)
  streamd_module(streamd_shader SOURCES shader.c LIBRARIES PkgConfig::gles)
endif()
