add_test(NAME shell COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/shell_test.sh" "${PROJECT_BINARY_DIR}")
