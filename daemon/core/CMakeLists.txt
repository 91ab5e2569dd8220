streamd_module(streamd_core
  SOURCES profile.c vocabulary.c
  LIBRARIES streamd_containers m)
