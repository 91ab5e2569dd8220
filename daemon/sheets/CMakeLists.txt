streamd_require(zlib zlib)
find_library(STREAMD_CSV_LIBRARY csv REQUIRED)

streamd_module(streamd_sheets
  SOURCES sheet.c sheet_values.c
  LIBRARIES streamd_core PkgConfig::zlib ${STREAMD_CSV_LIBRARY})
