streamd_module(streamd_platform
  SOURCES
    linux/file.c
    linux/file_watch.c
    linux/fork.c
    linux/handle.c
    linux/library.c
    linux/process.c
    linux/shared_memory.c
    linux/transport.c
    linux/volume.c
    linux/wakeup.c
  LIBRARIES Threads::Threads)

# libstreamd's real-time calls come here, and must never enter the dynamic linker.
target_compile_options(streamd_platform PRIVATE -fno-plt)
