# A sanitized library needs its sanitizer's runtime, so only a plain build is fit to install.
if(NOT STREAMD_SANITIZE)
  add_test(NAME package COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh"
                                "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}")
  add_test(NAME package_deb
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/deb_test.sh" "${PROJECT_BINARY_DIR}")
  add_test(NAME package_fetch COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/fetch_test.sh")
  add_test(NAME package_run COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run_test.sh")
  set_tests_properties(package package_deb package_fetch
                       PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endif()
