streamd_module(streamd_simulator
  SOURCES library.c machine.c pins.c precache.c simulation.c
  LIBRARIES streamd_assets streamd_core streamd_stats streamd_trace)
