# What the examples share with each other, and with the tests and benchmarks.
streamd_module(streamd_private_daemon SOURCES private_daemon.c LIBRARIES streamd_base)

if(STREAMD_GRAPHICS)
  streamd_module(streamd_landscape SOURCES landscape.c LIBRARIES streamd_base m)

  streamd_require(egl egl)
  streamd_require(sdl sdl2)
  streamd_require(spng spng)
  streamd_module(streamd_surface
    SOURCES surface.c picture.c
    LIBRARIES streamd_base PkgConfig::egl PkgConfig::gles PkgConfig::sdl PkgConfig::spng)

  streamd_require(cglm cglm)
  streamd_require(jansson jansson)
  streamd_module(streamd_figure
    SOURCES figure.c gltf_writer.c
    LIBRARIES streamd_private_daemon PkgConfig::cglm PkgConfig::jansson m)
  streamd_module(streamd_shadow_map
    SOURCES shadow_map.c
    LIBRARIES streamd::crowd_gl PkgConfig::cglm PkgConfig::gles m)
endif()
