# The checker answers the calls that gcc's -fsanitize=thread makes, so no real sanitizer can be on.
if(STREAMD_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT CMAKE_C_COMPILER_ID STREQUAL GNU)
  return()
endif()

get_target_property(client streamd_client SOURCES)
list(REMOVE_ITEM client telemetry.c) # lanes_test.c includes it
list(TRANSFORM client PREPEND "${PROJECT_SOURCE_DIR}/client/")
set(checked client/holds.c client/read.c client/view.c daemon/core/heap/table.c
            daemon/server/game/region.c)
list(TRANSFORM checked PREPEND "${PROJECT_SOURCE_DIR}/")
list(APPEND checked checker_test.c holds_test.c lanes_test.c moves_test.c world.c)

streamd_test(orderings
  SOURCES checker.c graph.c ${checked} ${client}
  LIBRARIES streamd_codec streamd_platform streamd_server)
set_source_files_properties(${checked} PROPERTIES COMPILE_OPTIONS
  "-O0;-fsanitize=thread;-include;${CMAKE_CURRENT_SOURCE_DIR}/instrument.h")
