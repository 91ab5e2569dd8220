streamd_test(replay SOURCES replay_test.c)
