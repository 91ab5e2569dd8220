streamd_require(openal openal)
streamd_library(openal streamd-openal "Plays sounds from streamd through OpenAL"
  HEADERS openal.h
  SOURCES callback.c feed.c player.c pump.c queue.c voice.c
  LIBRARIES PkgConfig::openal Threads::Threads
  REQUIRES openal)
