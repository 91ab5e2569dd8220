#include "base/message.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

    char *line = text_for_terminal(raw);
    if (logger && logger->write)
        logger->write(logger->user, line);
    else
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
    free(line);
}
