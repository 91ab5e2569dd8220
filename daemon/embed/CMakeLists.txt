streamd_library(embed streamd-embed "The streamd daemon, on threads inside a game"
  HEADERS embed.h
  SOURCES embed.c options.c
  LIBRARIES streamd_server m)
if(NOT WIN32)
  # A load that is stuck outlives the close, so dlclose must leave its code in place.
  target_link_options(streamd_embed PRIVATE -Wl,-z,nodelete -Wl,--as-needed
                      "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hidden.map")
endif()
