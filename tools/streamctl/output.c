#include "tools/streamctl/output.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdlib.h>

bool output_has_progress;

void output_clear_progress(void)
{
    if (output_has_progress)
        fputs("\r\033[K", stderr);
    output_has_progress = false;
}

void output_json(json_t *value)
{
    output_clear_progress();
    json_dumpf(value, stdout,
               JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(value);
}

void output_line(const char *format, ...)
{
    char raw[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    output_clear_progress();
    char *line = text_for_terminal(raw);
    puts(line);
    free(line);
}

double output_float(float value)
{
    char text[32];
    int digits = 6;
    do
        snprintf(text, sizeof text, "%.*g", digits++, (double)value);
    while (digits <= 9 && strtof(text, NULL) != value);
    return strtod(text, NULL);
}

duration_text_t output_duration(double seconds)
{
    duration_text_t result;
    long long whole = (long long)(seconds + 0.5);
    if (whole < 60)
        snprintf(result.text, sizeof result.text, "%.1f s", seconds);
    else if (whole < 3600)
        snprintf(result.text, sizeof result.text, "%lld min %02lld s", whole / 60, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%lld h %02lld min", whole / 3600,
                 whole / 60 % 60);
    return result;
}
