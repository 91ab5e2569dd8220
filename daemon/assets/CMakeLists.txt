streamd_require(minizip minizip)
streamd_require(sndfile sndfile)
streamd_require(zlib zlib)

streamd_module(streamd_assets
  SOURCES archive.c assets.c cache.c cache_reader.c cache_writer.c decoder.c device.c disk.c
          folder.c idle_pool.c inflater.c open.c partial.c read.c reader.c roots.c source.c
          stream.c transcoder.c turns.c watch.c watcher.c zip_file.c
  LIBRARIES streamd_codec streamd_core streamd_worker PkgConfig::sndfile
            PkgConfig::zlib Threads::Threads m)
# Private, because minizip's include folder has a zip.h that would hide libzip's.
target_link_libraries(streamd_assets PRIVATE PkgConfig::minizip)
