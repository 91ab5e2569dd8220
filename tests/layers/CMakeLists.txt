if(NOT STREAMD_SANITIZE)
  add_test(NAME layers COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/layers_test.sh"
                               "${PROJECT_SOURCE_DIR}/scripts/layers.sh")
endif()
