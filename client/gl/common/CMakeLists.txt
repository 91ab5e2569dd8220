streamd_module(streamd_frustum SOURCES frustum.c LIBRARIES m)
streamd_module(streamd_shader SOURCES shader.c LIBRARIES PkgConfig::gles)
