#include "tools/bake/terrain/progress.h"

#include <stdio.h>
#include <unistd.h>

void progress_show(progress_t *progress, const char *step, uint64_t done, uint64_t total)
{
    unsigned percent = (unsigned)(100 * done / total);
    unsigned before = step == progress->step ? progress->percent : 0;
    if (progress->quiet || percent == before)
        return;
    progress->step = step;
    progress->percent = percent;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%s: %u%%%s", step, percent, percent == 100 ? "\n" : "");
    else if (percent / 25 != before / 25)
        fprintf(stderr, "%s: %u%%\n", step, percent);
}

void progress_break(progress_t *progress)
{
    if (progress->step && progress->percent < 100 && isatty(STDERR_FILENO))
        fputc('\n', stderr);
    progress->step = NULL;
}
