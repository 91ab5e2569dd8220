streamd_test(client
  SOURCES api_test.c churn.c compact_test.c contents_test.c describe_test.c host_process.c
          mishaps_test.c moves_test.c paged_test.c threads_test.c
  LIBRARIES streamd_codec)
streamd_test(ranges SOURCES ktx2_test.c ranges_test.c)
add_dependencies(test_ranges example-ktx2)
streamd_test(client_embedded
  SOURCES api_test.c churn.c host_embedded.c threads_test.c
  LIBRARIES streamd_embed)
streamd_bench(client SOURCES churn.c client_bench.c)
if(TARGET streamd_miniaudio)
  target_link_libraries(bench_client PRIVATE streamd_miniaudio)
  target_compile_definitions(bench_client PRIVATE WITH_MINIAUDIO)
endif()
