add_subdirectory(core)
add_subdirectory(assets)
add_subdirectory(stats)
add_subdirectory(settings)
add_subdirectory(server)
add_subdirectory(embed)

streamd_program(streamd INSTALL SOURCES main.c LIBRARIES streamd_server)
install(FILES "${PROJECT_SOURCE_DIR}/config/streamd.ini" DESTINATION ${CMAKE_INSTALL_DOCDIR})
