streamd_require(jansson jansson)

streamd_module(streamd_control
  SOURCES control.c
  LIBRARIES streamd_base streamd_client PkgConfig::jansson)

streamd_program(streamctl INSTALL
  SOURCES
    chrome_trace.c
    command.c
    commands/advise.c
    commands/cache.c
    commands/contexts.c
    commands/export.c
    commands/forget.c
    commands/get.c
    commands/import.c
    commands/late.c
    commands/list.c
    commands/merge.c
    commands/replay.c
    commands/report.c
    commands/runs.c
    commands/set.c
    commands/ship.c
    commands/simulate.c
    commands/stats.c
    commands/status.c
    commands/tune.c
    database.c
    main.c
    output.c
    progress.c
    replay/plays.c
    replay/replay.c
    rules_csv.c
    scenario.c
    score.c
    stats_csv.c
    stats_csv_read.c
    table.c
  LIBRARIES
    streamd_control
    streamd_settings
    streamd_simulator
    streamd_stats
    streamd_trace
    PkgConfig::jansson)

add_subdirectory(report)
add_subdirectory(tuning)

if(WIN32)
  target_sources(streamctl PRIVATE without_top.c)
else()
  streamd_require(ncursesw ncursesw)
  target_sources(streamctl PRIVATE commands/top.c top/heap_map.c top/page.c top/terminal.c top/view.c)
  target_link_libraries(streamctl PRIVATE PkgConfig::ncursesw)
endif()

if(STREAMD_OPENAL)
  streamd_require(sndfile sndfile)
  target_sources(streamctl PRIVATE commands/play.c replay/mixer.c)
  target_link_libraries(streamctl PRIVATE streamd::openal PkgConfig::openal PkgConfig::sndfile)
else()
  target_sources(streamctl PRIVATE without_openal.c)
endif()
