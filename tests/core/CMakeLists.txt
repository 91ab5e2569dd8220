streamd_test(core
  SOURCES heap_test.c loading_test.c property_test.c rig.c
  LIBRARIES streamd_core)
