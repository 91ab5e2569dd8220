# What find_package(streamd) finds.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/streamd)
write_basic_package_version_file(streamdConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT streamd NAMESPACE streamd:: FILE streamdConfig.cmake DESTINATION ${package_dir})
install(FILES "${PROJECT_BINARY_DIR}/streamdConfigVersion.cmake" DESTINATION ${package_dir})
