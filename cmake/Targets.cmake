# The kinds of target in this project, and the flags that they share.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
# Each component is one package. A folder that needs GL or Assimp sets this to "graphics".
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)
# Assertions guard our own invariants and are cheap, so only a Release build drops them.
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELWITHDEBINFO "${CMAKE_C_FLAGS_RELWITHDEBINFO}")

find_package(Threads REQUIRED)

if(STREAMD_SANITIZE)
  add_compile_options(-fsanitize=${STREAMD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${STREAMD_SANITIZE})
endif()

# streamd_require(NAME MODULE) makes the target PkgConfig::NAME from a pkg-config module.
macro(streamd_require name module)
  if(NOT TARGET PkgConfig::${name})
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${module})
  endif()
endmacro()

# Internal headers are included by their path from the top of the repository.
function(streamd_common_flags target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}"
                                               "${PROJECT_SOURCE_DIR}/include")
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE STREAMD_VERSION="${PROJECT_VERSION}")
  target_compile_options(${target} PRIVATE -Wall -Wextra)
  if(WIN32)
    set(posix "${PROJECT_SOURCE_DIR}/platform/windows/posix")
    target_include_directories(${target} BEFORE PRIVATE "${posix}")
    target_include_directories(${target} SYSTEM PRIVATE "${STREAMD_SYSROOT}/include")
    target_compile_definitions(${target} PRIVATE _FILE_OFFSET_BITS=64 _POSIX_THREAD_SAFE_FUNCTIONS
                               _WIN32_WINNT=0x0a00 WIN32_LEAN_AND_MEAN NOGDI NOMINMAX)
    # The compiler checks our formats as Microsoft's printf would take them, but it is not used.
    target_compile_options(${target} PRIVATE "-include${posix}/posix.h" -Wno-format)
    target_link_libraries(${target} PRIVATE $<$<NOT:$<STREQUAL:${target},streamd_platform>>:streamd_platform>)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      target_link_options(${target} PRIVATE -municode -Wl,--stack,8388608)
    endif()
  endif()
endfunction()

function(streamd_source_flags target)
  streamd_common_flags(${target})
  target_compile_options(${target} PRIVATE -Wconversion -Wshadow
                                           $<$<BOOL:${STREAMD_WERROR}>:-Werror>)
endfunction()

# streamd_module(TARGET SOURCES ... LIBRARIES ...): an internal static library.
function(streamd_module target)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(${target} STATIC ${ARG_SOURCES})
  streamd_source_flags(${target})
  target_link_libraries(${target} PUBLIC ${ARG_LIBRARIES})
endfunction()

# streamd_program(TARGET [INSTALL] SOURCES ... LIBRARIES ...)
function(streamd_program target)
  cmake_parse_arguments(ARG "INSTALL" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${target} ${ARG_SOURCES})
  streamd_source_flags(${target})
  target_link_libraries(${target} PRIVATE ${ARG_LIBRARIES})
  if(ARG_INSTALL)
    install(TARGETS ${target} EXPORT streamd-${CMAKE_INSTALL_DEFAULT_COMPONENT_NAME})
  endif()
endfunction()

# streamd_library(NAME FILE DESCRIPTION HEADERS ... SOURCES ... LIBRARIES ... [REQUIRES ...]):
# the installed shared library libFILE, known to CMake as streamd::NAME and to pkg-config as FILE.
# HEADERS are under include/streamd; REQUIRES lists the pkg-config modules that its users need.
function(streamd_library name file description)
  cmake_parse_arguments(ARG "" "" "HEADERS;SOURCES;LIBRARIES;REQUIRES" ${ARGN})
  set(target streamd_${name})
  add_library(${target} SHARED ${ARG_SOURCES})
  add_library(streamd::${name} ALIAS ${target})
  streamd_source_flags(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${name}
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  if(WIN32)
    target_compile_definitions(${target} PRIVATE STREAMD_BUILDING_DLL)
    # Microsoft's lib.exe makes an import library of its own kind from this.
    set(exports "${CMAKE_CURRENT_BINARY_DIR}/lib${file}.def")
    target_link_options(${target} PRIVATE "-Wl,--output-def,${exports}")
    install(FILES "${exports}" TYPE LIB)
  endif()
  target_include_directories(${target} INTERFACE
                             "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                             "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(${target} PRIVATE ${ARG_LIBRARIES})
  if(NOT name STREQUAL "client")
    target_link_libraries(${target} PUBLIC streamd_client)
    list(PREPEND ARG_REQUIRES streamd)
  endif()

  set_property(GLOBAL APPEND PROPERTY streamd_libraries_${CMAKE_INSTALL_DEFAULT_COMPONENT_NAME}
               lib${file})
  list(JOIN ARG_REQUIRES " " requires)
  file(RELATIVE_PATH up_to_prefix "/${CMAKE_INSTALL_LIBDIR}/pkgconfig" "/")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/library.pc.in" ${file}.pc @ONLY)
  list(TRANSFORM ARG_HEADERS PREPEND "${PROJECT_SOURCE_DIR}/include/streamd/")
  install(TARGETS ${target} EXPORT streamd-${CMAKE_INSTALL_DEFAULT_COMPONENT_NAME})
  install(FILES ${ARG_HEADERS} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/streamd)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${file}.pc"
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# streamd_at_install(STEP ARGUMENT...) runs a step of Install.cmake.
function(streamd_at_install step)
  string(JOIN "]] [[" arguments "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" ${ARGN})
  install(CODE "include([[${PROJECT_SOURCE_DIR}/cmake/Install.cmake]])\n${step}([[${arguments}]])")
endfunction()

# streamd_embed_text(TARGET SYMBOL FILE) compiles FILE into TARGET as `const char SYMBOL[]`.
function(streamd_embed_text target symbol file)
  get_filename_component(input "${file}" ABSOLUTE)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded/${target}_${symbol}.c")
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake")
  add_custom_command(OUTPUT "${output}" DEPENDS "${input}" "${script}" VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output} -DSYMBOL=${symbol} -P ${script})
  target_sources(${target} PRIVATE "${output}")
endfunction()
