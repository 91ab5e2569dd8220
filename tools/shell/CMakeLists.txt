# Manual pages and bash completion. Both come from the programs' own --help, so neither can drift.
set(manual_script "${CMAKE_CURRENT_SOURCE_DIR}/manual.sh")
foreach(program IN ITEMS streamd streamctl streamd-bake)
  if(NOT TARGET ${program})
    continue()
  endif()
  install(FILES completion.sh RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  # A program that was built for another machine can be asked only through an emulator.
  if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    set(page "${PROJECT_BINARY_DIR}/man/man1/${program}.1")
    add_custom_command(OUTPUT "${page}" VERBATIM
      DEPENDS ${program} "${manual_script}" manual.awk
      COMMAND sh "${manual_script}" "$<TARGET_FILE:${program}>" ${PROJECT_VERSION} "${page}"
              ${CMAKE_CROSSCOMPILING_EMULATOR})
    add_custom_target(${program}-manual ALL DEPENDS "${page}")
    install(FILES "${page}" DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endforeach()
