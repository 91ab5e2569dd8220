#include "daemon/server/jobs.h"

#include "schema/names.h"

#include <malloc.h>
#include <stdlib.h>

/* Copying this much takes less time than waking a loader and being woken by it. */
#define IN_PLACE_BYTES (256U << 10)
#define IN_PLACE_BYTES_PER_TICK (1U << 20)
#define TRIM_AFTER_US 3000000

typedef struct load {
    task_t task;
    server_t *server;
    core_job_t *job;
    char *complaint;
    bool trim_again;
} load_t;

static void run_load(task_t *task)
{
    load_t *load = CONTAINER_OF(task, load_t, task);
    core_job_t *job = load->job;
    assets_t *assets = load->server->assets;
    failure_t failure;
    int64_t start = clock_now_us();
    if (job->kind == JOB_OPEN) {
        source_t *source = NULL;
        job->status =
            assets_open(assets, job->name, job->asset_kind, &source, &job->format, &failure);
        job->source = job->status == STREAMD_OK ? source : NULL;
        job->prepared = job->source && source_is_prepared(source);
    } else if (job->kind == JOB_READ) {
        job->status = assets_read(assets, job->source, job->offset, job->parts,
                                  (int)job->part_count, &failure);
    } else {
        job->status = assets_prepare(assets, job->source, &job->prepared, &failure);
    }
    job->elapsed_us = clock_now_us() - start;
    bool expected = job->status == STREAMD_ERROR_CHANGED ||
                    (job->guessed && job->status == STREAMD_ERROR_NOT_FOUND);
    if (job->status < 0 && !expected)
        load->complaint = text_copy(failure.text);
}

static void finish_job(server_t *server, core_job_t *job)
{
    if (!job->guessed || job->status != STREAMD_ERROR_NOT_FOUND)
        journal_note_job(server->journal, job);
    core_finish_job(server->core, job);
}

static void finish_load(task_t *task)
{
    load_t *load = CONTAINER_OF(task, load_t, task);
    server_t *server = load->server;
    core_job_t *job = load->job;
    if (!server->stopping) {
        core_set_time(server->core, clock_now_us());
        if (load->complaint)
            server_complain(server, "%s", load->complaint);
        if (job->kind == JOB_OPEN && job->status == STREAMD_OK && server->tracked_game_count)
            tally_loaded(server->tally, name_id(job->name), job->name, &job->format);
        finish_job(server, job);
    }
    free(load->complaint);
    free(load);
}

static bool read_in_place(server_t *server, core_job_t *job, int64_t start)
{
    if (job->kind != JOB_READ || job->bytes > IN_PLACE_BYTES ||
        server->read_in_place_bytes >= IN_PLACE_BYTES_PER_TICK ||
        !assets_try_read(server->assets, job->source, job->offset, job->parts,
                         (int)job->part_count))
        return false;
    job->elapsed_us = clock_now_us() - start;
    server->read_in_place_bytes += job->bytes;
    server->read_in_place[server->read_in_place_count++] = job;
    return true;
}

void jobs_start(void *user, core_job_t *job)
{
    server_t *server = user;
    int64_t now = clock_now_us();
    server->trim_at_us = now + TRIM_AFTER_US;
    if (read_in_place(server, job, now))
        return;
    load_t *load = NEW(load_t);
    *load = (load_t){{.run = run_load, .finish = finish_load}, server, .job = job};
    worker_submit(server->loader, &load->task);
}

void jobs_close_source(void *server, void *source)
{
    (void)server;
    source_close(source);
}

bool jobs_finish_in_place(server_t *server)
{
    size_t count = server->read_in_place_count;
    for (size_t i = 0; i < count; i++)
        finish_job(server, server->read_in_place[i]);
    server->read_in_place_count = 0;
    server->read_in_place_bytes = 0;
    return count > 0;
}

static void run_trim(task_t *task)
{
    load_t *load = CONTAINER_OF(task, load_t, task);
    server_t *server = load->server;
    load->trim_again = assets_trim(server->assets);
    /* Without a socket the process is a game's, and its allocator is not ours to stall. */
    if (server->listener.address.sun_family)
        malloc_trim(0);
}

static void finish_trim(task_t *task)
{
    load_t *load = CONTAINER_OF(task, load_t, task);
    if (load->trim_again)
        load->server->trim_at_us = clock_now_us() + TRIM_AFTER_US;
    free(load);
}

int64_t jobs_trim(server_t *server, int64_t now_us)
{
    if (!server->trim_at_us || worker_busy(server->loader))
        return CORE_NEVER;
    if (now_us < server->trim_at_us)
        return server->trim_at_us;
    server->trim_at_us = 0;
    load_t *load = NEW(load_t);
    *load = (load_t){{.run = run_trim, .finish = finish_trim}, .server = server};
    worker_submit(server->loader, &load->task);
    return CORE_NEVER;
}
