streamd_require(sqlite3 sqlite3)
streamd_require(zip libzip)

streamd_test(faults
  SOURCES client_test.c daemon_test.c disk_test.c exchange_test.c kills_test.c limits_test.c raw.c
  LIBRARIES PkgConfig::sqlite3 PkgConfig::zip)
add_dependencies(test_faults bad_disk)
target_compile_definitions(test_faults PRIVATE BAD_DISK_LIBRARY="$<TARGET_FILE:bad_disk>")

streamd_test_program(record_exchange SOURCES record_exchange.c raw.c)

streamd_test_program(soak SOURCES soak.c)
