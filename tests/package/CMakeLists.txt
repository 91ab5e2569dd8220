# A sanitized library needs its sanitizer's runtime, so only a plain build is fit to install.
if(NOT STREAMD_SANITIZE)
  add_test(NAME package COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh"
                                "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}")
  set_tests_properties(package PROPERTIES TIMEOUT 600)
endif()
