#include "daemon/assets/sound/ogg_links.h"

#include "base/memory.h"
#include "daemon/assets/sound/ogg_pages.h"

#include <stdlib.h>

#define TAIL_BYTES 8192
#define MAX_TAIL_BYTES (128 << 10)

/* Reading this much through is quicker than a seek. */
#define SMALL_FILE_BYTES (64 << 10)

static bool body_starts_with(const ogg_page *page, const char *signature)
{
    size_t length = strlen(signature);
    return (size_t)page->body_len >= length && memcmp(page->body, signature, length) == 0;
}

static void add_stream(ogg_link_t *link, const ogg_page *first_page)
{
    if (link->codec)
        return;
    link->serial = ogg_page_serialno(first_page);
    link->codec = body_starts_with(first_page, "\001vorbis") ? OGG_VORBIS
                  : body_starts_with(first_page, "OpusHead") ? OGG_OPUS
                  : body_starts_with(first_page, "\177FLAC") ? OGG_FLAC
                                                             : OGG_NO_SOUND;
    link->behind_picture |= !link->codec && !body_starts_with(first_page, "fishead");
}

/* Whether the first link runs to the end of the file; if so, it gets its last granule. A later link
 * normally shows by its serial number. One that repeats the number, as when a file is joined to
 * itself, shows because the middle of the file is then far from the middle of the sound. */
static bool is_only_link(pages_t *pages, ogg_link_t *link)
{
    const span_t *span = &pages->span;
    int64_t last = -1;
    for (uint64_t tail = TAIL_BYTES; last < 0 && tail <= MAX_TAIL_BYTES; tail *= 4)
        for (pages_go_to(pages, span->end - MIN(tail, span->end - link->end)); pages_next(pages);) {
            if (ogg_page_bos(&pages->page))
                return false;
            last = MAX(last, pages_granule(pages, link->serial));
        }
    uint64_t half = span->start + (span->end - span->start) / 2;
    pages_go_to(pages, half);
    int64_t middle = pages_next_granule(pages, link->serial, half + MAX_TAIL_BYTES);
    link->last_granule = MAX(0, last);
    return middle > 0 && llabs(middle - last / 2) < last / 8;
}

ogg_link_t *ogg_find_links(const span_t *span, size_t *count)
{
    pages_t pages = {.span = *span};
    ogg_link_t *links = NULL;
    size_t capacity = 0;
    bool in_first_pages = false, look_ahead = span->end - span->start > SMALL_FILE_BYTES;
    *count = 0;
    for (pages_go_to(&pages, span->start); *count <= OGG_MAX_LINKS && pages_next(&pages);) {
        bool first_page = ogg_page_bos(&pages.page);
        if (first_page && !in_first_pages) {
            if (!RESERVE(links, capacity, *count + 1))
                break;
            links[(*count)++] = (ogg_link_t){.start = pages.page_start};
        }
        in_first_pages = first_page;
        if (!*count)
            break;
        ogg_link_t *link = &links[*count - 1];
        link->end = pages.page_end;
        int64_t granule = pages_granule(&pages, link->serial);
        if (first_page) {
            add_stream(link, &pages.page);
        } else if (look_ahead && (!link->codec || granule > 0)) {
            look_ahead = false;
            if (!link->codec || is_only_link(&pages, link)) {
                link->end = span->end;
                break;
            }
            link->last_granule = granule;
            pages_go_to(&pages, link->end);
        } else if (granule >= 0) {
            link->last_granule = granule;
        }
    }
    pages_free(&pages);
    return links;
}
