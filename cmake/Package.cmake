# The CMake package, and a .deb for each component: core, and graphics if that is built. For
# Windows there is one zip, with the DLLs that ours need.
include(CMakePackageConfigHelpers)

set(components core)
if(STREAMD_GRAPHICS)
  list(APPEND components graphics)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/streamd)
write_basic_package_version_file(streamdConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/streamdConfig.cmake "${PROJECT_BINARY_DIR}/streamdConfigVersion.cmake"
        DESTINATION ${package_dir})
foreach(component ${components})
  install(EXPORT streamd-${component} NAMESPACE streamd:: DESTINATION ${package_dir}
          COMPONENT ${component})
endforeach()

# CPack's settings are global, so inside another project they are that project's.
if(NOT STREAMD_TOP_LEVEL)
  return()
endif()
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN *.md EXCLUDE)
streamd_at_install(streamd_install_pages ${CMAKE_INSTALL_DOCDIR})

if(WIN32)
  file(GLOB libraries "${STREAMD_SYSROOT}/bin/*.dll")
  file(COPY ${libraries} DESTINATION "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  install(FILES ${libraries} TYPE BIN)
  install(DIRECTORY "${STREAMD_SYSROOT}/licenses" DESTINATION ${CMAKE_INSTALL_DOCDIR})
  set(CPACK_GENERATOR ZIP)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_FILE_NAME streamd-${PROJECT_VERSION}-windows-x64)
  include(CPack)
  return()
endif()

set(CPACK_PACKAGE_CONTACT "streamd project" CACHE STRING "The Maintainer field of the packages")
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL ${components})
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
if(CMAKE_SYSROOT)
  list(APPEND CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS
       "${CMAKE_SYSROOT}/lib/${CMAKE_LIBRARY_ARCHITECTURE}"
       "${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_CORE_PACKAGE_NAME streamd)
set(CPACK_DEBIAN_CORE_DESCRIPTION
    "The daemon, streamctl, and the client, embedding and OpenAL libraries with their headers.")
set(CPACK_DEBIAN_CORE_PACKAGE_DEPENDS libsndfile1) # loaded when a rare format turns up
set(CPACK_DEBIAN_CORE_PACKAGE_SUGGESTS libopenal-dev)
set(CPACK_DEBIAN_GRAPHICS_PACKAGE_NAME streamd-graphics)
set(CPACK_DEBIAN_GRAPHICS_DESCRIPTION
    "streamd-bake, and the crowd and terrain libraries with their headers.")
set(CPACK_DEBIAN_GRAPHICS_PACKAGE_DEPENDS "streamd (= ${PROJECT_VERSION})")

# The list of libraries that CPack can make would offer the drop-in to other packages as libopenal.
foreach(component ${components})
  string(TOUPPER ${component} upper)
  set(control "${PROJECT_BINARY_DIR}/control/${component}")
  get_property(lines GLOBAL PROPERTY streamd_libraries_${component})
  list(TRANSFORM lines APPEND
       " ${PROJECT_VERSION_MAJOR} ${CPACK_DEBIAN_${upper}_PACKAGE_NAME} (>= ${PROJECT_VERSION})\n")
  file(WRITE "${control}/shlibs" ${lines})
  set(CPACK_DEBIAN_${upper}_PACKAGE_CONTROL_EXTRA "${control}/shlibs")
endforeach()
include(CPack)
