# The command-line programs.
if(STREAMD_GRAPHICS)
  add_subdirectory(bake)
endif()
if(STREAMD_DAEMON)
  add_subdirectory(trace)
  add_subdirectory(simulator)
  add_subdirectory(streamctl)
endif()
