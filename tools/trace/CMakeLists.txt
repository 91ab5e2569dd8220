streamd_module(streamd_trace SOURCES catalog.c trace.c LIBRARIES streamd_sheets)
