streamd_bench(rival SOURCES rival_bench.c)
add_dependencies(bench_rival rival-meter rival-silent rival-streamd rival-vorbis)

streamd_test(rival SOURCES rival_test.c LIBRARIES PkgConfig::sndfile)
add_dependencies(test_rival rival-meter rival-silent rival-streamd rival-vorbis)
