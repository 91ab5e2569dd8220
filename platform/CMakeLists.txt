string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
set(sources file.c file_watch.c fork.c library.c path.c process.c shared_memory.c thread.c
            transport.c volume.c wakeup.c)
if(WIN32)
  list(APPEND sources connection.c start.c system.c posix/descriptors.c posix/dirent.c
                      posix/fnmatch.c posix/paths.c posix/semaphore.c posix/text.c)
else()
  list(APPEND sources handle.c)
endif()
list(TRANSFORM sources PREPEND ${system}/)
streamd_module(streamd_platform SOURCES ${sources} LIBRARIES Threads::Threads)
if(WIN32)
  target_link_libraries(streamd_platform PUBLIC winmm)
  # See plain_localeconv.
  target_link_options(streamd_platform INTERFACE
                      -Wl,--wrap=localeconv,--wrap=__imp_localeconv,-u,__wrap_localeconv)
endif()

# libstreamd's real-time calls come here, and must never enter the dynamic linker.
target_compile_options(streamd_platform PRIVATE -fno-plt)

if(STREAMD_DAEMON)
  streamd_require(uv libuv)
  streamd_module(streamd_platform_daemon
    SOURCES ${system}/poll.c ${system}/supervisor.c
    LIBRARIES streamd_platform PkgConfig::uv)
endif()
