# The companion libraries that draw. Each keeps its GL calls apart from the rest.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME graphics)
streamd_require(gles glesv2)

add_subdirectory(common)
add_subdirectory(crowd)
add_subdirectory(terrain)
