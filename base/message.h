/* Messages for people: a failure handed back to the caller, or a line for a log. Each names the
 * cause and the fix. */
#ifndef STREAMD_BASE_MESSAGE_H
#define STREAMD_BASE_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct failure {
    char text[1536];
} failure_t;

void failure_set(failure_t *failure, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Describes a failure and yields false, for `return FAIL(failure, "...")`. */
#define FAIL(...) (failure_set(__VA_ARGS__), false)

/* `write` may be called from any thread. Without one, lines go to standard error. */
typedef struct logger {
    void (*write)(void *user, const char *line);
    void *user;
} logger_t;

/* Control characters are escaped, so names are safe to include. `logger` may be NULL. */
void log_line(const logger_t *logger, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For what a client or a file can cause again and again: at most 20 lines in 10 seconds. */
typedef struct limited_log {
    logger_t logger;
    int64_t since_us;
    unsigned lines;
} limited_log_t;

void log_limited(limited_log_t *log, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
