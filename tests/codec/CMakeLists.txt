streamd_test(codec SOURCES codec_test.c reference.c LIBRARIES streamd_codec m)

# The same suite on the path that machines without SSE2 take.
get_target_property(sources streamd_codec SOURCES)
list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/codec/")
streamd_test(codec_portable SOURCES codec_test.c reference.c ${sources} LIBRARIES m)
target_compile_definitions(test_codec_portable PRIVATE CODEC_PORTABLE)

streamd_require(sndfile sndfile)
streamd_bench(codec SOURCES codec_bench.c LIBRARIES streamd_codec PkgConfig::sndfile m)
