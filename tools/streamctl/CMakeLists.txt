streamd_require(jansson jansson)

streamd_program(streamctl INSTALL
  SOURCES
    command.c
    database.c
    main.c
    output.c
    progress.c
    score.c
    table.c
  LIBRARIES
    streamd_trace
    PkgConfig::jansson)
