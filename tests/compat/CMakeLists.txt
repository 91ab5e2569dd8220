# A release's programs have no sanitizer, so they cannot load sanitized libraries.
if(NOT STREAMD_SANITIZE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS releases)
  file(STRINGS releases releases REGEX "^[0-9]")
  foreach(release ${releases})
    separate_arguments(release)
    list(GET release 0 version)
    list(GET release 1 commit)
    add_test(NAME compat_${version}
             COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/compat_test.sh" "${PROJECT_BINARY_DIR}" ${commit})
    set_tests_properties(compat_${version} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
  endforeach()
endif()
