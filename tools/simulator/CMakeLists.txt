streamd_module(streamd_simulator
  SOURCES device.c heads.c library.c machine.c pins.c precache.c simulation.c
  LIBRARIES streamd_assets streamd_declarations streamd_stats streamd_trace)
