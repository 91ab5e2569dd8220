# One game with three ways to play its sounds, which scripts/rival.sh compares. Each program loads
# only the libraries that it calls, since their memory is counted.
streamd_require(vorbisfile vorbisfile)
add_link_options(-Wl,--as-needed)
set(game streamd_trace PkgConfig::openal)

streamd_program(rival-silent SOURCES walk.c silent.c LIBRARIES ${game})
streamd_program(rival-streamd SOURCES walk.c streamed.c LIBRARIES ${game} streamd::openal)
streamd_module(streamd_vorbis_player
  SOURCES vorbis.c files.c
  LIBRARIES ${game} streamd_assets PkgConfig::vorbisfile)
streamd_program(rival-vorbis SOURCES walk.c LIBRARIES streamd_vorbis_player)
streamd_program(rival-meter SOURCES meter.c)
