streamd_library(client streamd "Client library of the streamd asset streaming daemon"
  HEADERS streamd.h
  SOURCES client.c connection.c contexts.c holds.c names.c read.c status.c telemetry.c)

if(STREAMD_GRAPHICS)
  add_subdirectory(gl)
endif()

if(STREAMD_OPENAL)
  add_subdirectory(openal)
endif()
