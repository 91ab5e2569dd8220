# The companion libraries that draw. Each keeps its GL calls apart from the rest.
# Windows gets only that rest.
if(STREAMD_GRAPHICS)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME graphics)
  streamd_require(gles glesv2)
endif()

add_subdirectory(common)
add_subdirectory(crowd)
add_subdirectory(terrain)
