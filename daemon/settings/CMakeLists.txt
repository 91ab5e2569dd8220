streamd_module(streamd_settings SOURCES crowding.c file.c settings.c LIBRARIES streamd_core)
