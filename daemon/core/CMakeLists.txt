streamd_module(streamd_core
  SOURCES
    types/glob_index.c types/profile.c types/vocabulary.c
    heap/heap.c heap/table.c
    storage/compactor.c storage/content.c storage/eviction.c storage/path.c
    scheduler/demand.c scheduler/holds.c scheduler/jobs.c scheduler/pacing.c scheduler/speed.c
    planner/baselines.c planner/contexts.c planner/forecast.c planner/names.c
    planner/planner.c planner/prefetch.c planner/ranking.c planner/siblings.c planner/trust.c planner/worth.c
    activity.c core.c inspect.c
  LIBRARIES streamd_base m)
