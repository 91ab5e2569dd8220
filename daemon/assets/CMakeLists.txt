streamd_require(flac flac)
streamd_require(mpg123 libmpg123)
streamd_require(ogg ogg)
streamd_require(opus opus)
streamd_require(sndfile sndfile)
streamd_require(vorbis vorbis)
streamd_require(zlib zlib)

streamd_module(streamd_assets
  SOURCES asset_file.c assets.c cache.c cache_reader.c cache_writer.c decoder.c device.c disk.c
          heads.c heads_update.c idle_pool.c inflater.c links.c mono_rules.c open.c open_cached.c
          opening.c partial.c read.c
          reader.c source.c stream.c transcoder.c turns.c watch.c watcher.c
  LIBRARIES streamd_codec streamd_core streamd_sheets streamd_worker PkgConfig::zlib
            Threads::Threads m)
target_sources(streamd_assets PRIVATE
  roots/archive.c roots/callbacks.c roots/folder.c roots/index.c roots/index_table.c roots/packs.c
  roots/roots.c roots/zip_file.c)
target_sources(streamd_assets PRIVATE
  sound/flac.c sound/mp3.c sound/ogg.c sound/ogg_links.c sound/ogg_packets.c sound/ogg_pages.c
  sound/opus.c sound/sndfile.c sound/sound.c sound/undecoded.c sound/vorbis.c sound/wav.c)
# libsndfile is loaded when it is needed.
target_include_directories(streamd_assets PRIVATE ${sndfile_INCLUDE_DIRS})
target_link_libraries(streamd_assets PRIVATE PkgConfig::flac PkgConfig::mpg123 PkgConfig::opus
                      PkgConfig::vorbis PkgConfig::ogg)
