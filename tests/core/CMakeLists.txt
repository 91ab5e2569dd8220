streamd_test(core
  SOURCES heap_test.c invariants.c loading_test.c property_test.c rig.c rules_test.c
          variants_test.c
  LIBRARIES streamd_core)
