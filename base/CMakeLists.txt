streamd_module(streamd_base
  SOURCES arguments.c bytes.c flags.c id_map.c memory.c message.c nearest.c paths.c queue.c text.c
          text_builder.c
  LIBRARIES streamd_platform)

if(STREAMD_DAEMON)
  streamd_require(ck ck)
  streamd_require(uv libuv)
  streamd_module(streamd_worker
    SOURCES channel.c worker.c
    LIBRARIES streamd_base streamd_platform_daemon PkgConfig::ck PkgConfig::uv)
  if(STREAMD_SANITIZE MATCHES thread)
    set_source_files_properties(channel.c PROPERTIES COMPILE_OPTIONS
                                "-fno-sanitize=thread;-DSTREAMD_UNDER_TSAN")
  endif()
endif()
