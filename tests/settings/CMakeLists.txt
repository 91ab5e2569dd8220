streamd_test(settings SOURCES settings_test.c LIBRARIES streamd_settings)
