/* How a benchmark prints a figure: beside its baseline from the same run, with its target. Each
 * figure is also appended as a line of JSON to the file that $STREAMD_BENCH_JSON names. */
#ifndef STREAMD_BENCH_REPORT_H
#define STREAMD_BENCH_REPORT_H

#include <stddef.h>

/* The target bounds value / baseline, or the value itself if there is no baseline. */
typedef struct figure {
    const char *name;
    const char *unit;
    double value;
    const char *baseline_name; /* NULL for none */
    double baseline;
    double at_least; /* zero for no bound */
    double at_most;
} figure_t;

void report_figure(const figure_t *figure);

/* Monotonic, and finer than clock_now_us. */
double bench_now_ns(void);

/* Sorts the samples. `share` is 0.5 for the median. */
double quantile(double *samples, size_t count, double share);

#endif
