# A game that gets streamd by its git URL if it is given one, and otherwise from the system.
cmake_minimum_required(VERSION 3.18)
project(game LANGUAGES C)

if(STREAMD_URL)
  include(FetchContent)
  FetchContent_Declare(streamd GIT_REPOSITORY "${STREAMD_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(streamd)
else()
  find_package(streamd 1.0 REQUIRED)
endif()

add_executable(beside minimal.c)
target_link_libraries(beside PRIVATE streamd::client)
add_executable(embedded embedded.c)
target_link_libraries(embedded PRIVATE streamd::embed)
