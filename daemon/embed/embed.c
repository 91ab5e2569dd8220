/* Runs the server on a thread, and is the transport of its one client. The game's threads touch
 * only `arriving`, `stopping` and `wake`, and the last only while the client exists. */
#include "daemon/embed/options.h"

#include "base/memory.h"
#include "base/worker.h"
#include "client/allocate.h"
#include "client/embedded.h"
#include "daemon/server/server.h"
#include "platform/library.h"
#include "platform/process.h"
#include "platform/thread.h"
#include "platform/transport.h"
#include "schema/sized.h"

#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define LOOP_STACK_BYTES (2U << 20)

typedef struct embedded {
    streamd_embed_options options; /* its strings last only until `started` */
    memory_source_t memory;
    settings_t settings;
    pthread_mutex_t log_lock;

    pthread_t thread;
    uv_sem_t started;
    uv_loop_t loop;
    server_t *server;
    uv_async_t wake;
    _Atomic os_handle_t arriving; /* the daemon's end of a new connection, or none */
    uv_sem_t let_go; /* the closing thread has finished with `wake`, and later with all of this */
    uv_sem_t stopped;

    streamd_status start_status;
    bool has_loop;
    bool borrows;  /* as server_borrows_from_game */
    bool silenced; /* under `log_lock` */
    atomic_bool stopping;
    bool lingers; /* for a load that is stuck, so the thread frees this itself */
} embedded_t;

static void deliver_line(const streamd_embed_options *options, const char *line)
{
    if (options->log)
        options->log(options->log_user, line);
    else
        fprintf(stderr, "streamd: %s\n", line);
}

static void write_log(void *user, const char *line)
{
    embedded_t *embedded = user;
    pthread_mutex_lock(&embedded->log_lock);
    if (!embedded->silenced)
        deliver_line(&embedded->options, line);
    pthread_mutex_unlock(&embedded->log_lock);
}

static void on_wake(uv_async_t *wake)
{
    embedded_t *embedded = wake->data;
    bool stopping = atomic_load(&embedded->stopping);
    os_handle_t connection = atomic_exchange(&embedded->arriving, (os_handle_t){0});
    if (os_handle_is_open(connection))
        server_adopt(embedded->server, connection);
    if (!stopping)
        return;
    uv_sem_wait(&embedded->let_go);
    server_stop(embedded->server);
    uv_close((uv_handle_t *)wake, NULL);
}

static streamd_status start_server(embedded_t *embedded, logger_t logger, failure_t *failure)
{
    if (!options_to_settings(&embedded->options, &embedded->settings, failure))
        return STREAMD_ERROR_ARGUMENT;
    if (!server_open_loop(&embedded->loop, false, failure))
        return STREAMD_ERROR_START;
    embedded->has_loop = true;
    server_options_t options = {&embedded->settings, logger, .listen = embedded->options.listen,
                                .heap = embedded->options.heap};
    embedded->server = server_start(&embedded->loop, &options, failure);
    if (!embedded->server)
        return STREAMD_ERROR_START;
    embedded->borrows = server_borrows_from_game(embedded->server);
    uv_async_init(&embedded->loop, &embedded->wake, on_wake);
    embedded->wake.data = embedded;
    return STREAMD_OK;
}

static void destroy(embedded_t *embedded)
{
    memory_source_t *before = memory_use(&embedded->memory);
    settings_free(&embedded->settings);
    memory_use(before == &embedded->memory ? NULL : before);
    pthread_mutex_destroy(&embedded->log_lock);
    uv_sem_destroy(&embedded->started);
    uv_sem_destroy(&embedded->let_go);
    uv_sem_destroy(&embedded->stopped);
    allocate_free(&embedded->memory.allocator, embedded);
}

static void keep_waiting_for(uv_handle_t *handle, void *unused)
{
    (void)unused;
    uv_ref(handle);
}

static void await_stuck_load(uv_loop_t *loop)
{
    uv_walk(loop, keep_waiting_for, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

static void run_loop(embedded_t *embedded)
{
    uv_loop_t *loop = &embedded->loop;
    if (embedded->has_loop)
        uv_run(loop, UV_RUN_DEFAULT);
    bool lingers = embedded->has_loop && uv_loop_close(loop);
    /* After the close, the game may free whatever it has lent. */
    if (lingers && embedded->borrows) {
        await_stuck_load(loop);
        lingers = false;
    }
    embedded->lingers = lingers;
    uv_sem_post(&embedded->stopped);
    if (!lingers)
        return;
    await_stuck_load(loop);
    uv_sem_wait(&embedded->let_go);
    destroy(embedded);
}

static void *serve(void *user)
{
    embedded_t *embedded = user;
    memory_use(&embedded->memory);
    thread_set_name("streamd");
    /* The game may trap on infinities, or be in a locale where 'I' is not the capital of 'i'. */
    fesetenv(FE_DFL_ENV);
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    uselocale(plain);

    logger_t logger = {write_log, embedded};
    failure_t failure;
    memory_mark_t mark = memory_mark();
    embedded->start_status = start_server(embedded, logger, &failure);
    if (memory_failed_since(mark))
        embedded->start_status = STREAMD_ERROR_NO_MEMORY;
    if (embedded->start_status < 0)
        log_line(&logger, "%s", failure.text);
    uv_sem_post(&embedded->started);
    run_loop(embedded);
    uselocale(LC_GLOBAL_LOCALE);
    freelocale(plain);
    return NULL;
}

static void await_stop(embedded_t *embedded)
{
    uv_sem_wait(&embedded->stopped);
    if (!embedded->lingers) {
        pthread_join(embedded->thread, NULL);
        destroy(embedded);
        return;
    }
    pthread_mutex_lock(&embedded->log_lock);
    embedded->silenced = true;
    pthread_mutex_unlock(&embedded->log_lock);
    library_stay_loaded();
    pthread_detach(embedded->thread);
    uv_sem_post(&embedded->let_go);
}

static os_handle_t connect_to_server(void *user)
{
    embedded_t *embedded = user;
    os_handle_t ends[2];
    if (!transport_pair(ends))
        return (os_handle_t){0};
    os_handle_t abandoned = atomic_exchange(&embedded->arriving, ends[1]);
    os_handle_close(&abandoned);
    uv_async_send(&embedded->wake);
    return ends[0];
}

static void stop_server(void *user)
{
    embedded_t *embedded = user;
    atomic_store(&embedded->stopping, true);
    uv_async_send(&embedded->wake);
    uv_sem_post(&embedded->let_go);
    await_stop(embedded);
}

/* A failure stops the server, and frees `embedded`. */
static streamd_status open_client(embedded_t *embedded, streamd_client **client)
{
    const streamd_embed_options own = embedded->options;
    streamd_options options;
    sized_take(&options, sizeof options, own.client, SIZE_THROUGH(streamd_options, game));
    options.size = sizeof options;
    if (!options.allocator.allocate && !options.allocator.free)
        options.allocator = own.allocator;
    streamd_status status = streamd_internal_open_with_heap(
        &options, &(connector_t){connect_to_server, stop_server, embedded}, own.heap, client);
    int cause = errno;
    logger_t logger = {own.log, own.log_user};
    if (status == STREAMD_ERROR_SYSTEM && cause == ENOMEM && own.allocator.allocate)
        status = STREAMD_ERROR_NO_MEMORY;
    if (status == STREAMD_ERROR_NO_MEMORY)
        log_line(&logger, "cannot open streamd's client: " OUT_OF_MEMORY);
    if (status == STREAMD_ERROR_SYSTEM)
        log_line(&logger, "cannot open streamd's client: %s; raise the limit on %s",
                 strerror(cause), process_limit_behind(cause));
    errno = cause;
    return status;
}

streamd_status streamd_embed_open(const streamd_embed_options *options, streamd_client **client)
{
    if (!client)
        return STREAMD_ERROR_ARGUMENT;
    *client = NULL;
    streamd_embed_options own;
    sized_take(&own, sizeof own, options, SIZE_THROUGH(streamd_embed_options, log_user));
    if (!allocator_is_valid(&own.allocator)) {
        deliver_line(&own, "allocator lacks a function: give both allocate and free");
        return STREAMD_ERROR_ARGUMENT;
    }
    embedded_t *embedded = allocate_zeroed(&own.allocator, 1, sizeof *embedded);
    if (!embedded) {
        deliver_line(&own, OUT_OF_MEMORY);
        return STREAMD_ERROR_NO_MEMORY;
    }
    embedded->options = own;
    embedded->memory.allocator = own.allocator;
    pthread_mutex_init(&embedded->log_lock, NULL);
    uv_sem_init(&embedded->started, 0);
    uv_sem_init(&embedded->let_go, 0);
    uv_sem_init(&embedded->stopped, 0);
    if (thread_create_for_game(&embedded->thread, LOOP_STACK_BYTES, serve, embedded)) {
        write_log(embedded, worker_refusal());
        destroy(embedded);
        return STREAMD_ERROR_START;
    }
    uv_sem_wait(&embedded->started);
    streamd_status status = embedded->start_status;
    if (status == STREAMD_OK)
        return open_client(embedded, client);
    await_stop(embedded);
    return status;
}
