#include "tests/bench/report.h"

#include "tests/support/check.h"

#include <jansson.h>
#include <stdbool.h>

static void append_json(const figure_t *figure, double score, bool bounded, bool met)
{
    const char *path = getenv("STREAMD_BENCH_JSON");
    if (!path)
        return;
    json_t *line =
        json_pack("{ss ss sf}", "name", figure->name, "unit", figure->unit, "value", figure->value);
    if (figure->baseline_name) {
        json_object_set_new(line, "baseline_name", json_string(figure->baseline_name));
        json_object_set_new(line, "baseline", json_real(figure->baseline));
        json_object_set_new(line, "ratio", json_real(score));
    }
    if (figure->at_least)
        json_object_set_new(line, "at_least", json_real(figure->at_least));
    if (figure->at_most)
        json_object_set_new(line, "at_most", json_real(figure->at_most));
    if (bounded)
        json_object_set_new(line, "met", json_boolean(met));
    FILE *file = fopen(path, "a");
    CHECK(file && !json_dumpf(line, file, JSON_REAL_PRECISION(5)));
    fputc('\n', file);
    fclose(file);
    json_decref(line);
}

void report_figure(const figure_t *figure)
{
    double score = figure->baseline_name ? figure->value / figure->baseline : figure->value;
    bool bounded = figure->at_least || figure->at_most;
    bool met = score >= figure->at_least && (!figure->at_most || score <= figure->at_most);

    printf("%-52s %9.5g %s", figure->name, figure->value, figure->unit);
    if (figure->baseline_name)
        printf("; %s %.5g; %.2fx", figure->baseline_name, figure->baseline, score);
    if (bounded)
        printf("  [%s %g%s: %s]", figure->at_most ? "at most" : "at least",
               figure->at_most ? figure->at_most : figure->at_least,
               figure->baseline_name ? "x" : "", met ? "met" : "MISSED");
    putchar('\n');
    fflush(stdout);
    append_json(figure, score, bounded, met);
}

double bench_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare_samples(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double quantile(double *samples, size_t count, double share)
{
    qsort(samples, count, sizeof *samples, compare_samples);
    return samples[(size_t)(share * (double)(count - 1))];
}
