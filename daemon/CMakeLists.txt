add_subdirectory(core)
add_subdirectory(assets)
add_subdirectory(stats)
