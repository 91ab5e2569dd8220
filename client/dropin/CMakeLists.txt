# libstreamd-drop-in.so, which `streamd --drop-in` preloads. It has OpenAL's SONAME, and so lies in
# a folder of its own, where ldconfig does not look.
streamd_require(openal openal)
add_library(streamd_drop_in MODULE
  buffer.c bursts.c exports.c folder.c hook_buffers.c hook_devices.c hook_sources.c
  real.c state.c threads.c voice.c)
streamd_source_flags(streamd_drop_in)
target_include_directories(streamd_drop_in SYSTEM PRIVATE ${openal_INCLUDE_DIRS})
target_link_libraries(streamd_drop_in
  PRIVATE streamd_base streamd_paging streamd_client Threads::Threads ${CMAKE_DL_LIBS} m)
# -Bsymbolic: games often have variables that are named after OpenAL's functions.
target_link_options(streamd_drop_in PRIVATE
                    "LINKER:-soname,libopenal.so.1,-Bsymbolic,-z,nodelete,-z,defs")
set_target_properties(streamd_drop_in PROPERTIES
  OUTPUT_NAME streamd-drop-in
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/streamd"
  INSTALL_RPATH "$ORIGIN/..")
install(TARGETS streamd_drop_in LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/streamd)
