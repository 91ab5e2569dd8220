# What find_package(streamd) finds. The graphics libraries are installed apart, and may be absent.
include("${CMAKE_CURRENT_LIST_DIR}/streamd-core.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/streamd-graphics.cmake" OPTIONAL)

# A component is a target's name, such as "embed", or a package's: "core" or "graphics".
set(streamd_core_FOUND TRUE)
if(TARGET streamd::crowd_gl)
  set(streamd_graphics_FOUND TRUE)
endif()
foreach(streamd_component IN LISTS streamd_FIND_COMPONENTS)
  if(TARGET streamd::${streamd_component})
    set(streamd_${streamd_component}_FOUND TRUE)
  elseif(NOT streamd_${streamd_component}_FOUND AND streamd_FIND_REQUIRED_${streamd_component})
    set(streamd_FOUND FALSE)
    string(CONCAT streamd_NOT_FOUND_MESSAGE "This streamd has no component '${streamd_component}'. "
           "A full one has client, embed and openal, and with its graphics package also crowd, "
           "crowd_gl, terrain and terrain_gl.")
  endif()
endforeach()
unset(streamd_component)
