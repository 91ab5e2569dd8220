streamd_module(streamd_settings SOURCES file.c settings.c LIBRARIES streamd_core)
