set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME graphics)
streamd_require(jansson jansson)

streamd_module(streamd_bake_output SOURCES output.c LIBRARIES streamd_base)
add_subdirectory(animation)
add_subdirectory(terrain)

streamd_program(streamd-bake INSTALL
  SOURCES main.c
  LIBRARIES streamd_base streamd_bake_animation streamd_bake_terrain)
