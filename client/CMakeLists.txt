streamd_library(client streamd "Client library of the streamd asset streaming daemon"
  HEADERS streamd.h
  SOURCES status.c)

if(STREAMD_GRAPHICS)
  add_subdirectory(gl)
endif()
