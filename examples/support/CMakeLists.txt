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
endif()
