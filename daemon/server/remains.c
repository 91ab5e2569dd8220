#include "daemon/server/remains.h"

#define MAX_WAITING 16
#define DELAY_US 250000

typedef struct remains {
    task_t task;
    server_t *server;
    int64_t due_us;
    bool closing;
    size_t count;
    int fds[MAX_WAITING][SOCKET_PASSED_FDS];
} remains_t;

static void close_all(task_t *task)
{
    remains_t *remains = CONTAINER_OF(task, remains_t, task);
    while (remains->count)
        socket_close_passed(remains->fds[--remains->count]);
}

static void finish(task_t *task)
{
    remains_free(CONTAINER_OF(task, remains_t, task)->server);
}

void remains_take(server_t *server, int fds[SOCKET_PASSED_FDS])
{
    remains_t *remains = server->remains;
    if (!remains) {
        remains = server->remains = NEW(remains_t);
        *remains = (remains_t){
            {.run = close_all, .finish = finish}, server, .due_us = clock_now_us() + DELAY_US};
    }
    if (remains->closing || remains->count == MAX_WAITING) {
        socket_close_passed(fds);
        return;
    }
    memcpy(remains->fds[remains->count++], fds, sizeof remains->fds[0]);
    fds[0] = fds[1] = -1;
}

int64_t remains_tick(server_t *server, int64_t now_us)
{
    remains_t *remains = server->remains;
    if (!remains || remains->closing)
        return CORE_NEVER;
    if (now_us < remains->due_us)
        return remains->due_us;
    remains->closing = true;
    worker_submit(server->loader, &remains->task);
    return CORE_NEVER;
}

void remains_free(server_t *server)
{
    if (server->remains)
        close_all(&server->remains->task);
    free(server->remains);
    server->remains = NULL;
}
