streamd_require(jansson jansson)

streamd_program(streamctl INSTALL
  SOURCES
    command.c
    database.c
    main.c
    output.c
    progress.c
    table.c
  LIBRARIES
    streamd_trace
    PkgConfig::jansson)
