# The command-line programs.
if(STREAMD_GRAPHICS)
  add_subdirectory(bake)
endif()
