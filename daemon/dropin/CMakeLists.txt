if(WIN32)
  streamd_module(streamd_launcher SOURCES unavailable.c LIBRARIES streamd_base)
  return()
endif()

streamd_require(jansson jansson)
streamd_module(streamd_launcher
  SOURCES launcher.c sounds.c summary.c
  LIBRARIES streamd_base streamd_platform streamd_settings PkgConfig::jansson)
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(streamd_launcher PRIVATE STREAMD_BIN_TO_LIB="${bin_to_lib}")
