# The companion libraries that draw. Each keeps its GL calls apart from the rest.
streamd_require(gles glesv2)

add_subdirectory(common)
add_subdirectory(crowd)
add_subdirectory(terrain)
