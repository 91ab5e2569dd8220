streamd_test(client SOURCES api_test.c churn.c host_process.c moves_test.c threads_test.c)
