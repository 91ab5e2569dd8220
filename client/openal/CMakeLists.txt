streamd_require(openal openal)

# The drop-in shares this. It calls OpenAL only through pointers, and so does not link it.
streamd_module(streamd_paging
  SOURCES paging/paged.c paging/playhead.c
  LIBRARIES streamd_client streamd_platform m)
target_include_directories(streamd_paging SYSTEM PRIVATE ${openal_INCLUDE_DIRS})

streamd_library(openal streamd-openal "Plays sounds from streamd through OpenAL"
  HEADERS openal.h
  SOURCES attachment.c callback.c feed.c feeder.c player.c pump.c queue.c source.c stream.c
          thread.c voice.c
  LIBRARIES streamd_paging PkgConfig::openal Threads::Threads
  REQUIRES openal)
