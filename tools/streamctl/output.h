/* Results on standard output, other than tables. */
#ifndef STREAMD_STREAMCTL_OUTPUT_H
#define STREAMD_STREAMCTL_OUTPUT_H

#include "base/json.h"

#include <stdbool.h>

/* Whether standard error ends in a line of progress, which is wiped before other output. */
extern bool output_has_progress;
void output_clear_progress(void);

/* Prints the value, and takes over the reference. */
void output_json(json_t *value);

/* Prints a line, with control characters escaped. */
void output_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The shortest decimal that stands for a float: 2.2, and not 2.20000005. */
double output_float(float value);

typedef struct duration_text {
    char text[32];
} duration_text_t;

/* Such as "4.2 s", "5 min 03 s" or "2 h 10 min". */
duration_text_t output_duration(double seconds);

/* The ending of a plural: "s" unless the count is one. */
static inline const char *plural(unsigned long long count)
{
    return count == 1 ? "" : "s";
}

#endif
