streamd_require(zlib zlib)
find_library(STREAMD_CSV_LIBRARY csv REQUIRED)

streamd_module(streamd_trace
  SOURCES catalog.c sheet.c sheet_values.c trace.c
  LIBRARIES streamd_core PkgConfig::zlib ${STREAMD_CSV_LIBRARY})
