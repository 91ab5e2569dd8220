/* Does the core's jobs with the asset library: on loader threads, or at once where the bytes are
 * known to be in the kernel's page cache. */
#ifndef STREAMD_SERVER_JOBS_H
#define STREAMD_SERVER_JOBS_H

#include "daemon/server/state.h"

/* For core_host_t, whose `user` is the server. */
void jobs_start(void *user, core_job_t *job);
void jobs_close_source(void *server, void *source);

/* Gives the core the jobs that were done at once. False if there were none. */
bool jobs_finish_in_place(server_t *server);

/* Gives back idle memory and descriptors once loading is quiet. Returns when it is next due. */
int64_t jobs_trim(server_t *server, int64_t now_us);

#endif
