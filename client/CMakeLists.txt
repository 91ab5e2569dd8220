streamd_library(client streamd "Client library of the streamd asset streaming daemon"
  HEADERS miniaudio.h sdl_mixer.h streamd.h
  SOURCES client.c connection.c contexts.c cursor.c decode.c describe.c holds.c mappings.c
          names.c read.c status.c telemetry.c view.c
  LIBRARIES streamd_codec streamd_platform)

# Symbols are bound at load, so the audio thread never enters the dynamic linker.
target_compile_options(streamd_client PRIVATE -fno-plt)

if(STREAMD_GRAPHICS OR WIN32)
  add_subdirectory(gl)
endif()

if(STREAMD_OPENAL)
  add_subdirectory(openal)
  if(NOT WIN32)
    add_subdirectory(dropin)
  endif()
endif()
