# Archives are written with libzip, so that the tests do not share a library with the reader.
streamd_require(zip libzip)

streamd_test(assets
  SOURCES archive_test.c cache_test.c compact_test.c device_test.c faults.c fault_test.c fixture.c
          formats_test.c heads_test.c index_test.c limits_test.c mono_test.c names_test.c
          sound_test.c watch_test.c
  LIBRARIES streamd_assets PkgConfig::sndfile PkgConfig::zip)
target_link_options(test_assets PRIVATE
  -Wl,--wrap=preadv,--wrap=preadv2,--wrap=pwrite,--wrap=inotify_add_watch)

streamd_bench(assets
  SOURCES assets_bench.c fixture.c
  LIBRARIES streamd_assets PkgConfig::sndfile PkgConfig::zip)
streamd_bench(decoding SOURCES decoding_bench.c fixture.c
  LIBRARIES streamd_assets PkgConfig::sndfile PkgConfig::zip)
