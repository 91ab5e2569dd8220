/* The writer's thread owns the saver. It gets one batch at a time, and while it is stuck the tally
 * goes on adding to the next, so memory does not grow with the wait. */
#include "daemon/stats/service.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/worker.h"
#include "daemon/stats/saver.h"
#include "daemon/stats/snapshot.h"

#include <stdlib.h>
#include <sys/param.h>

#define FLUSH_MS 400
/* IDs are hashes, so in a flood of new names a commit rewrites most of the file. The next then
 * waits for this many times the CPU time that it took, and its rows share pages. */
#define PAUSE_PER_COMMIT_TIME 5
#define LONGEST_PAUSE_US 1000000
#define FIRST_RETRY_MS 500
#define LAST_RETRY_MS 60000
#define MAX_WAITING_RUNS 8 /* behind a stuck disk; later ones are joined into one */

struct stats_service {
    char *database;
    char *shipped;
    logger_t logger;
    tally_t *tally;
    worker_t *writer;
    worker_t *reader;
    worker_t *slow_reader;
    uv_timer_t flush_timer;
    uv_timer_t retry_timer;
    uint64_t retry_ms;

    saver_t saver;
    saver_state_t state; /* as of the last write that finished */
    bool shipped_reported;
    bool in_run; /* play has been saved since the last run ended */
    bool flushing;
    int64_t next_flush_us;
    size_t waiting_runs;
    int64_t declared_ms; /* when this run first declared something; zero if it has not */

    atomic_bool stopping;
    /* Made at the start, so that stopping needs no memory. Held back until the readers are done. */
    struct write *last_write;
};

typedef enum write_type {
    WRITE_CONNECT,
    WRITE_FLUSH,
    WRITE_END_RUN,
    WRITE_SYNC,
    WRITE_LOAD_RULES,
    WRITE_RULE,
    WRITE_DECLARATIONS,
    WRITE_MARK_DAMAGED,
    WRITE_CLOSE
} write_type_t;

typedef struct write {
    task_t task;
    stats_service_t *service;
    write_type_t type;
    batch_t batch;
    rule_t rule;
    declaration_rows_t declarations;
    int64_t declared_ms;
    uint64_t stamp; /* of a damaged file */
    bool between_runs;

    int64_t cpu_us;
    bool ok;
    bool has_rules;
    failure_t failure;
    saver_state_t state;
    snapshot_t snapshot;
    rule_list_t rules;
    stats_done_fn *done;
    stats_rules_fn *rules_done;
    void *user;
} write_t;

typedef struct read {
    task_t task;
    stats_service_t *service;
    uint64_t context;
    saver_state_t state;
    snapshot_t snapshot;
    profile_t *profile;
    stats_profile_fn *done;
    void *user;
} read_t;

static write_t *new_write(stats_service_t *service, write_type_t type, void *user);

/* False for NULL. */
static bool submit(write_t *write)
{
    if (write)
        worker_submit(write->service->writer, &write->task);
    return write;
}

static snapshot_t snapshot_of(stats_service_t *service, const saver_state_t *state)
{
    return (snapshot_t){.unsaved.path = *state->unsaved ? state->unsaved : NULL,
                        .local.path = service->database,
                        .shipped.path = service->shipped,
                        .cancel = &service->stopping};
}

static void report_reading(stats_service_t *service, const snapshot_t *snapshot)
{
    if (snapshot->shipped.trouble && !service->shipped_reported) {
        service->shipped_reported = true;
        log_line(&service->logger, "going on without the shipped profile: %s",
                 snapshot->shipped.why.text);
    }
    if (snapshot->local.trouble == STORE_UNUSABLE && !service->state.trouble &&
        !service->stopping) {
        write_t *write = new_write(service, WRITE_MARK_DAMAGED, NULL);
        if (!write)
            return;
        write->failure = snapshot->local.why;
        write->stamp = snapshot->local.stamp;
        submit(write);
    }
}

static void on_retry(uv_timer_t *timer)
{
    if (!submit(new_write(timer->data, WRITE_CONNECT, NULL)))
        uv_timer_start(timer, on_retry, FIRST_RETRY_MS, 0);
}

static void adopt_state(stats_service_t *service, const write_t *write)
{
    const saver_state_t *state = &write->state;
    if (state->replacements != service->state.replacements)
        log_line(&service->logger, "%s was replaced or deleted; new statistics go to the new file",
                 service->database);
    if (state->trouble && !service->state.trouble)
        log_line(&service->logger, "%s. Until then, what is learned is kept only in memory",
                 state->why.text);
    if (!state->trouble && service->state.trouble && write->type != WRITE_CLOSE)
        log_line(&service->logger, "statistics are being saved to %s again", service->database);
    service->state = *state;

    if (!state->trouble)
        service->retry_ms = FIRST_RETRY_MS;
    if (state->trouble == STORE_PASSING && *state->unsaved && !service->stopping &&
        !uv_is_active((uv_handle_t *)&service->retry_timer)) {
        uv_timer_start(&service->retry_timer, on_retry, service->retry_ms, 0);
        service->retry_ms = MIN(2 * service->retry_ms, LAST_RETRY_MS);
    }
}

static void prepare_write(task_t *task)
{
    write_t *write = CONTAINER_OF(task, write_t, task);
    stats_service_t *service = write->service;
    if (write->type == WRITE_FLUSH || write->type == WRITE_SYNC || write->type == WRITE_CLOSE)
        write->batch = tally_take(service->tally, clock_now_us());
    service->in_run = write->type != WRITE_END_RUN && (service->in_run || write->batch.stay_count);
    write->between_runs = !service->in_run;
}

static void run_write(task_t *task)
{
    write_t *write = CONTAINER_OF(task, write_t, task);
    saver_t *saver = &write->service->saver;
    write_type_t type = write->type;
    bool had_trouble = !saver->file;
    int64_t start_us = clock_thread_cpu_us();
    saver_add(saver, &write->batch);
    write->cpu_us = clock_thread_cpu_us() - start_us;
    batch_clear(&write->batch);
    if (had_trouble && (type == WRITE_CONNECT || type == WRITE_SYNC || type == WRITE_RULE ||
                        (type == WRITE_CLOSE && saver->memory)))
        saver_connect(saver);

    write->ok = true;
    if (type == WRITE_SYNC || (type == WRITE_CLOSE && saver->path))
        write->ok = saver_saved(saver, &write->failure);
    else if (type == WRITE_RULE)
        write->ok = saver_override(saver, &write->rule, &write->failure);
    else if (type == WRITE_DECLARATIONS)
        saver_declare(saver, &write->declarations, write->declared_ms);
    else if (type == WRITE_MARK_DAMAGED)
        saver_mark_damaged(saver, write->stamp, &write->failure);

    write->state = saver->state;
    write->snapshot = snapshot_of(write->service, &write->state);
    write->has_rules = write->rules_done && snapshot_overrides(&write->snapshot, &write->rules);
    if (write->rules_done && !write->has_rules)
        write->ok = FAIL(&write->failure, OUT_OF_MEMORY);
    if (type == WRITE_CLOSE)
        saver_close(saver);
    else if (write->between_runs && type != WRITE_DECLARATIONS)
        saver_release(saver);
}

static void answer(write_t *write)
{
    const failure_t *failure = write->ok ? NULL : &write->failure;
    if (write->done)
        write->done(write->user, failure);
    if (write->rules_done)
        write->rules_done(write->user, write->has_rules ? &write->rules : NULL, failure);
    rule_list_clear(&write->rules);
    declaration_rows_clear(&write->declarations);
    memory_free(write->rule.glob);
    memory_free(write);
}

static void free_service(stats_service_t *service)
{
    if (service->tally)
        tally_destroy(service->tally);
    memory_free(service->database);
    memory_free(service->shipped);
    memory_free(service);
}

static void on_closed(uv_handle_t *timer)
{
    stats_service_t *service = timer->data;
    if (timer == (uv_handle_t *)&service->flush_timer) {
        uv_close((uv_handle_t *)&service->retry_timer, on_closed);
        return;
    }
    write_t *write = service->last_write;
    free_service(service);
    answer(write);
}

static void stop_workers(stats_service_t *service)
{
    worker_stop(service->writer);
    worker_stop(service->reader);
    worker_stop(service->slow_reader);
}

static void finish_write(task_t *task)
{
    write_t *write = CONTAINER_OF(task, write_t, task);
    stats_service_t *service = write->service;
    service->waiting_runs -= write->type == WRITE_END_RUN;
    service->flushing &= write->type != WRITE_FLUSH;
    service->next_flush_us =
        clock_now_us() + MIN(PAUSE_PER_COMMIT_TIME * write->cpu_us, LONGEST_PAUSE_US);
    adopt_state(service, write);
    report_reading(service, &write->snapshot);
    if (write->type != WRITE_CLOSE) {
        answer(write);
        return;
    }
    service->last_write = write;
    stop_workers(service);
    uv_close((uv_handle_t *)&service->flush_timer, on_closed);
}

static write_t *new_write(stats_service_t *service, write_type_t type, void *user)
{
    write_t *write = NEW(write_t);
    if (!write)
        return NULL;
    write->task = (task_t){.prepare = prepare_write, .run = run_write, .finish = finish_write};
    write->service = service;
    write->type = type;
    write->user = user;
    return write;
}

static void on_flush(uv_timer_t *timer)
{
    stats_service_t *service = timer->data;
    bool due = !service->flushing && clock_now_us() >= service->next_flush_us;
    write_t *write =
        due && tally_busy(service->tally) ? new_write(service, WRITE_FLUSH, NULL) : NULL;
    service->flushing |= write != NULL;
    submit(write);
    if (!tally_busy(service->tally))
        uv_timer_stop(timer);
}

static void on_tally_busy(void *user)
{
    stats_service_t *service = user;
    if (!uv_is_active((uv_handle_t *)&service->flush_timer))
        uv_timer_start(&service->flush_timer, on_flush, FLUSH_MS, FLUSH_MS);
}

stats_service_t *stats_service_start(uv_loop_t *loop, const stats_options_t *options,
                                     failure_t *failure)
{
    memory_mark_t mark = memory_mark();
    stats_service_t *service = NEW(stats_service_t);
    if (!service) {
        failure_set(failure, OUT_OF_MEMORY);
        return NULL;
    }
    service->last_write = new_write(service, WRITE_CLOSE, NULL);
    service->database = options->database ? text_copy(options->database) : NULL;
    service->shipped = options->profile ? text_copy(options->profile) : NULL;
    service->logger = options->logger;
    service->retry_ms = FIRST_RETRY_MS;
    service->tally = tally_create(on_tally_busy, service);
    service->saver.path = service->database;
    service->saver.lock_wait_ms = options->lock_wait_ms ? options->lock_wait_ms : 2000;
    service->writer = worker_start(loop, "stats-write", 1);
    service->reader = worker_start(loop, "stats-read", 1);
    service->slow_reader = worker_start(loop, "stats-read-all", 1);
    if (!service->writer || !service->reader || !service->slow_reader ||
        memory_failed_since(mark)) {
        failure_set(failure, "%s", memory_failed_since(mark) ? OUT_OF_MEMORY : worker_refusal());
        stop_workers(service);
        memory_free(service->last_write);
        free_service(service);
        return NULL;
    }
    uv_timer_init(loop, &service->flush_timer);
    uv_timer_init(loop, &service->retry_timer);
    service->flush_timer.data = service->retry_timer.data = service;
    submit(new_write(service, WRITE_CONNECT, NULL));
    return service;
}

/* The writer closes last, so that it is the one to tidy the log into the file. */
static void close_when_read(stats_service_t *service)
{
    if (!service->stopping || !service->last_write || worker_busy(service->reader) ||
        worker_busy(service->slow_reader))
        return;
    write_t *write = service->last_write;
    service->last_write = NULL;
    submit(write);
}

void stats_service_stop(stats_service_t *service, stats_done_fn *done, void *user)
{
    service->stopping = true;
    uv_timer_stop(&service->flush_timer);
    uv_timer_stop(&service->retry_timer);
    service->last_write->user = user;
    service->last_write->done = done;
    close_when_read(service);
}

tally_t *stats_service_tally(stats_service_t *service)
{
    return service->tally;
}

void stats_service_end_run(stats_service_t *service)
{
    service->declared_ms = 0;
    write_t *write =
        service->waiting_runs < MAX_WAITING_RUNS ? new_write(service, WRITE_END_RUN, NULL) : NULL;
    if (!write)
        return;
    service->waiting_runs++;
    write->batch = tally_end_run(service->tally, clock_now_us());
    submit(write);
}

static void prepare_read(task_t *task)
{
    read_t *read = CONTAINER_OF(task, read_t, task);
    read->state = read->service->state;
    read->snapshot = snapshot_of(read->service, &read->state);
}

static void run_read(task_t *task)
{
    read_t *read = CONTAINER_OF(task, read_t, task);
    read->profile = snapshot_profile(&read->snapshot, read->context);
}

static void finish_read(task_t *task)
{
    read_t *read = CONTAINER_OF(task, read_t, task);
    report_reading(read->service, &read->snapshot);
    read->done(read->user, read->profile);
    close_when_read(read->service);
    memory_free(read);
}

void stats_service_profile(stats_service_t *service, uint64_t context, stats_profile_fn *done,
                           void *user)
{
    read_t *read = NEW(read_t);
    if (!read) {
        done(user, NULL);
        return;
    }
    read->task = (task_t){.prepare = prepare_read, .run = run_read, .finish = finish_read};
    read->service = service;
    read->context = context;
    read->done = done;
    read->user = user;
    worker_submit(context ? service->reader : service->slow_reader, &read->task);
}

void stats_service_sync(stats_service_t *service, stats_done_fn *done, void *user)
{
    write_t *write = new_write(service, WRITE_SYNC, user);
    if (write)
        write->done = done;
    if (!submit(write))
        done(user, &(failure_t){OUT_OF_MEMORY});
}

static void write_rule(stats_service_t *service, write_type_t type, rule_t rule,
                       stats_rules_fn *done, void *user)
{
    write_t *write = new_write(service, type, user);
    if (!write || (rule.glob && !(rule.glob = text_copy(rule.glob)))) {
        memory_free(write);
        done(user, NULL, &(failure_t){OUT_OF_MEMORY});
        return;
    }
    write->rule = rule;
    write->rules_done = done;
    submit(write);
}

void stats_service_load_overrides(stats_service_t *service, stats_rules_fn *done, void *user)
{
    write_rule(service, WRITE_LOAD_RULES, (rule_t){0}, done, user);
}

void stats_service_set_override(stats_service_t *service, const rule_t *rule, stats_rules_fn *done,
                                void *user)
{
    write_rule(service, rule_sets_any(rule) ? WRITE_RULE : WRITE_LOAD_RULES, *rule, done, user);
}

void stats_service_clear_override(stats_service_t *service, const char *glob, stats_rules_fn *done,
                                  void *user)
{
    write_rule(service, WRITE_RULE, (rule_t){.glob = (char *)glob}, done, user);
}

void stats_service_save_declarations(stats_service_t *service, declaration_rows_t *rows)
{
    if (!service->declared_ms)
        service->declared_ms = batch_clock_ms();
    write_t *write = new_write(service, WRITE_DECLARATIONS, NULL);
    if (!write) {
        declaration_rows_clear(rows);
        return;
    }
    write->declarations = *rows;
    write->declared_ms = service->declared_ms;
    *rows = (declaration_rows_t){0};
    submit(write);
}

const char *stats_service_trouble(const stats_service_t *service)
{
    return service->state.trouble ? service->state.why.text : NULL;
}
