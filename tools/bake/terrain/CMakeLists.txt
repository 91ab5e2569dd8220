streamd_require(spng spng)
streamd_require(tiff libtiff-4>=4.5)
streamd_require(zip libzip)

streamd_module(streamd_bake_terrain
  SOURCES command.c heightmap.c options.c progress.c pyramid.c read_png.c read_raw.c read_tiff.c
          spool.c survey.c tiff_band.c voids.c
  LIBRARIES streamd_bake_output PkgConfig::jansson PkgConfig::spng PkgConfig::tiff PkgConfig::zip m)
