# A game's build, which knows only the installed package.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES C CXX)
find_package(streamd 1.0 REQUIRED)

add_executable(from_c main.c)
add_executable(from_cpp main.cpp)
target_link_libraries(from_c PRIVATE streamd::client)
target_link_libraries(from_cpp PRIVATE streamd::client)

if(TARGET streamd::openal)
  find_package(OpenAL REQUIRED)
  add_executable(fly_by ../../../examples/fly_by.c)
  target_link_libraries(fly_by PRIVATE streamd::openal ${OPENAL_LIBRARY})
endif()
