streamd_test(server SOURCES clients_test.c process_test.c)
streamd_bench(loading SOURCES loading_bench.c)
streamd_bench(scale SOURCES growth.c scale_bench.c LIBRARIES streamd_bench_large_database)
streamd_bench(game SOURCES game_bench.c LIBRARIES streamd_embed streamd_trace)
