streamd_module(streamd_codec SOURCES analysis.c decode.c encode.c filter.c)

# -O3 turns the plain loops into vector code. A fused multiply-add would make the encoder choose
# differently on arm64. The audio thread decodes, and must never enter the dynamic linker.
target_compile_options(streamd_codec PRIVATE -O3 -ffp-contract=off -fno-plt)
