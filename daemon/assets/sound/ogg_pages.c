#include "daemon/assets/sound/ogg_pages.h"

#include "base/memory.h"

#define READ_BYTES 4096

void pages_go_to(pages_t *pages, uint64_t offset)
{
    ogg_sync_reset(&pages->sync);
    pages->span.cursor->offset = pages->page_end = offset;
}

bool pages_next(pages_t *pages)
{
    for (;;) {
        long bytes = ogg_sync_pageseek(&pages->sync, &pages->page);
        pages->page_start = pages->page_end;
        pages->page_end += (uint64_t)(bytes < 0 ? -bytes : bytes);
        if (bytes > 0)
            return true;
        if (bytes < 0)
            continue;
        char *buffer = ogg_sync_buffer(&pages->sync, READ_BYTES);
        if (!buffer)
            memory_note_failure();
        size_t got = buffer ? span_read(&pages->span, buffer, READ_BYTES) : 0;
        if (!got)
            return false;
        ogg_sync_wrote(&pages->sync, (long)got);
    }
}

void pages_free(pages_t *pages)
{
    ogg_sync_clear(&pages->sync);
}

int64_t pages_next_granule(pages_t *pages, int serial, uint64_t limit)
{
    while (pages_next(pages) && pages->page_start < limit)
        if (pages_granule(pages, serial) >= 0)
            return pages_granule(pages, serial);
    return -1;
}
