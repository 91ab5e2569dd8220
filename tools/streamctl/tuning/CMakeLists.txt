target_sources(streamctl PRIVATE
  candidates.c changes.c late_advice.c recordings.c search.c settings_file.c summary.c tester.c
  trial.c)
target_link_libraries(streamctl PRIVATE PkgConfig::uv)
