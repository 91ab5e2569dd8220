#include "base/message.h"

#include "base/clock.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LINES_PER_PERIOD 20
#define PREFIX_BYTES 128
#define PERIOD_US 10000000

void failure_set(failure_t *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
}

void log_line(const logger_t *logger, const char *format, ...)
{
    char raw[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    char line[PREFIX_BYTES + TEXT_ESCAPED_BYTES(sizeof raw) + 1];
    if (logger && logger->write) {
        logger->write(logger->user, text_escape(line, raw));
        return;
    }
    /* In one piece: on Windows, fprintf writes a byte at a time. */
    snprintf(line, PREFIX_BYTES, "%s: ", program_invocation_short_name);
    text_escape(line + strlen(line), raw);
    memcpy(line + strlen(line), "\n", sizeof "\n");
    fputs(line, stderr);
}

void log_limited(limited_log_t *log, const char *format, ...)
{
    int64_t now = clock_now_us();
    if (now - log->since_us > PERIOD_US) {
        log->since_us = now;
        log->lines = 0;
    }
    if (++log->lines > LINES_PER_PERIOD)
        return;
    failure_t line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    log_line(&log->logger, "%s%s", line.text,
             log->lines == LINES_PER_PERIOD ? " (leaving out more for a while)" : "");
}
