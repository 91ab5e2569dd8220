# Each example is built if its mixer is there.

find_package(PkgConfig REQUIRED)
pkg_check_modules(sdl_mixer QUIET IMPORTED_TARGET GLOBAL SDL2_mixer)
if(sdl_mixer_FOUND)
  streamd_program(example-sdl-mixer SOURCES sdl_mixer.c
                  LIBRARIES streamd::client PkgConfig::sdl_mixer)
endif()

find_path(STREAMD_MINIAUDIO miniaudio.h DOC "The folder of miniaudio.h")
if(STREAMD_MINIAUDIO)
  file(CONFIGURE OUTPUT miniaudio_code.c
       CONTENT "#define MINIAUDIO_IMPLEMENTATION\n#include <miniaudio.h>\n")
  add_library(streamd_miniaudio STATIC "${CMAKE_CURRENT_BINARY_DIR}/miniaudio_code.c")
  target_include_directories(streamd_miniaudio SYSTEM PUBLIC "${STREAMD_MINIAUDIO}")
  target_compile_definitions(streamd_miniaudio PRIVATE _GNU_SOURCE NDEBUG
                             PUBLIC MA_NO_ENCODING MA_NO_GENERATION MA_NO_FLAC MA_NO_MP3)
  target_compile_options(streamd_miniaudio PRIVATE -g0 -fno-sanitize=all)
  target_link_libraries(streamd_miniaudio PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
  streamd_program(example-miniaudio SOURCES miniaudio.c LIBRARIES streamd::client streamd_miniaudio)
endif()

if(STREAMD_OPENAL)
  streamd_program(example-openal SOURCES openal.c LIBRARIES streamd::openal PkgConfig::openal)
endif()
