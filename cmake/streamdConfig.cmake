# What find_package(streamd) finds. The graphics libraries are installed apart, and may be absent.
include("${CMAKE_CURRENT_LIST_DIR}/streamd-core.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/streamd-graphics.cmake" OPTIONAL)
