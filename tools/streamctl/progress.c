#include "tools/streamctl/progress.h"

#include "base/clock.h"
#include "tools/streamctl/output.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

void progress_show(progress_t *progress, double done, double total)
{
    int64_t now = clock_now_us();
    if (now < progress->next_us)
        return;
    bool terminal = isatty(STDERR_FILENO);
    progress->next_us = now + (terminal ? 200000 : 10000000);
    if (!progress->started_us) {
        progress->started_us = now;
        return;
    }

    double share = done < total ? done / total : 1;
    if (share == 1 && progress->shown_done && !terminal)
        return;
    progress->shown_done = share == 1;
    double spent_s = (double)(now - progress->started_us) / 1e6;
    output_clear_progress();
    fprintf(stderr, "%s: %.0f%%", progress->label, floor(100 * share));
    if (share > 0.02 && share < 1)
        fprintf(stderr, ", %s left", output_duration(spent_s / share - spent_s).text);
    if (!terminal)
        fputc('\n', stderr);
    output_has_progress = terminal;
}

void progress_show_step(const char *step, double done, double total)
{
    static progress_t progress;
    if (progress.label != step && progress.started_us)
        progress.started_us = clock_now_us();
    progress.shown_done &= progress.label == step;
    progress.label = step;
    progress_show(&progress, done, total);
}
