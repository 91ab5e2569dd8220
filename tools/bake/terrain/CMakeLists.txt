streamd_require(gdal gdal>=3.0)
streamd_require(spng spng)
streamd_require(tiff libtiff-4>=4.5)
streamd_require(zip libzip)

streamd_module(streamd_bake_terrain
  SOURCES command.c heightmap.c location.c mosaic.c options.c piece.c progress.c pyramid.c
          read_ascii.c read_gdal.c read_png.c read_raw.c sources.c spool.c survey.c voids.c
  LIBRARIES streamd_bake_output PkgConfig::gdal PkgConfig::jansson PkgConfig::spng PkgConfig::tiff
            PkgConfig::zip m)
