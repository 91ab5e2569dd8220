# What lets the suites run under qemu-user. The library is built for both processors, into the
# folders that each one's loader takes $LIB for.
set(folder "${PROJECT_BINARY_DIR}/qemu")
configure_file(paths.h.in paths.h @ONLY)

add_library(through_qemu MODULE large_pages.c through_qemu.c)
streamd_test_flags(through_qemu)
target_include_directories(through_qemu PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
set_target_properties(through_qemu PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY "${folder}/lib/${CMAKE_LIBRARY_ARCHITECTURE}")

# Other builds have it only for the linter.
if(NOT STREAMD_QEMU)
  set_target_properties(through_qemu PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

find_program(STREAMD_HOST_COMPILER cc REQUIRED)
execute_process(COMMAND "${STREAMD_HOST_COMPILER}" -print-multiarch
                OUTPUT_VARIABLE host OUTPUT_STRIP_TRAILING_WHITESPACE)
set(for_host "${folder}/lib/${host}/libthrough_qemu.so")
file(MAKE_DIRECTORY "${folder}/lib/${host}")
add_custom_command(OUTPUT "${for_host}" VERBATIM
  DEPENDS through_qemu.c "${CMAKE_CURRENT_BINARY_DIR}/paths.h"
  COMMAND "${STREAMD_HOST_COMPILER}" -D_GNU_SOURCE -I. -shared -fPIC -o "${for_host}"
          "${CMAKE_CURRENT_SOURCE_DIR}/through_qemu.c")
add_custom_target(through_qemu_for_host DEPENDS "${for_host}")
add_dependencies(through_qemu through_qemu_for_host)
