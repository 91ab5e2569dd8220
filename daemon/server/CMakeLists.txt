streamd_require(jansson jansson)
streamd_require(uv libuv)
streamd_module(streamd_server
  SOURCES
    chores.c
    commands.c
    connection.c
    game.c
    game_holds.c
    jobs.c
    journal.c
    listener.c
    messages.c
    monitor.c
    recorder.c
    remains.c
    server.c
    shared_memory.c
    status.c
    telemetry.c
    trace_writer.c
  LIBRARIES
    streamd_assets
    streamd_client
    streamd_settings
    streamd_stats
    PkgConfig::jansson
    PkgConfig::uv)
