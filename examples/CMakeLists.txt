# Small programs that use only the public headers.
streamd_program(example-minimal SOURCES minimal.c LIBRARIES streamd::client)
if(STREAMD_OPENAL)
  streamd_program(example-fly-by SOURCES fly_by.c LIBRARIES streamd::openal PkgConfig::openal)
endif()
if(STREAMD_GRAPHICS)
  add_subdirectory(crowd)
endif()
