#include "tools/streamctl/top/heap_map.h"

#include "base/memory.h"
#include "tools/streamctl/control.h"

#include <sys/param.h>

/* Each end has its own shapes, so that the map can be read without colour. */
#define LOW_FULL L'█'
#define LOW_PART L'▄'
#define HIGH_FULL L'▒'
#define HIGH_PART L'░'
#define FREE L'·'
#define FULL_SHARE 0.75

static void draw_bar(page_t *page, const json_t *map)
{
    const json_t *lows = json_object_get(map, "low_bytes");
    const json_t *highs = json_object_get(map, "high_bytes");
    for (size_t i = 0; i < json_array_size(lows); i++) {
        double low = json_number_value(json_array_get(lows, i));
        double high = json_number_value(json_array_get(highs, i));
        bool full = (low + high) * (double)json_array_size(lows) >=
                    FULL_SHARE * (double)control_number(map, "bytes");
        if (low > high)
            page_put(page, STYLE_LOW, full ? LOW_FULL : LOW_PART);
        else if (high > 0)
            page_put(page, STYLE_HIGH, full ? HIGH_FULL : HIGH_PART);
        else
            page_put(page, STYLE_FAINT, FREE);
    }
    page_end_row(page, STYLE_PLAIN);
}

static void mark(page_t *page, const json_t *map, uint64_t first, uint64_t last, glyph_t glyph)
{
    uint64_t cells = json_array_size(json_object_get(map, "low_bytes"));
    uint64_t bytes = MAX(control_number(map, "bytes"), 1);
    for (uint64_t cell = first * cells / bytes; cell <= last * cells / bytes && cell < cells;
         cell++) {
        page->column = (int)cell;
        page_put(page, glyph.style, glyph.character);
    }
}

static void draw_marks(page_t *page, const json_t *snapshot)
{
    const json_t *map = json_object_get(snapshot, "map");
    const json_t *moves = json_object_get(snapshot, "moves");
    const json_t *pins = json_object_get(snapshot, "pins");
    for (size_t i = 0; i < json_array_size(moves); i++) {
        const json_t *each = json_array_get(moves, i);
        const char *direction = control_text(each, "direction");
        mark(page, map, control_number(each, "lowest"), control_number(each, "highest"),
             (glyph_t){direction && *direction == 'u' ? L'>' : L'<', STYLE_MOVE});
    }
    for (size_t i = 0; i < json_array_size(pins); i++) {
        const json_t *each = json_array_get(pins, i);
        uint64_t offset = control_number(each, "offset");
        mark(page, map, offset, offset + control_number(each, "bytes") - 1,
             (glyph_t){L'P', STYLE_PIN});
    }
    page->column = 0;
    page->row++;
}

static void draw_legend(page_t *page, size_t pins)
{
    static const struct {
        style_t style;
        wchar_t glyphs[3];
        const char *meaning;
    } keys[] = {{STYLE_LOW, {LOW_FULL, LOW_PART}, "low latency"},
                {STYLE_HIGH, {HIGH_FULL, HIGH_PART}, "other"},
                {STYLE_FAINT, {FREE}, "free"},
                {STYLE_MOVE, L"<>", "just moved"},
                {STYLE_PIN, L"P", "pinned"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        page_print(page, keys[i].style, "%s%ls", i ? "   " : "", keys[i].glyphs);
        page_print(page, STYLE_FAINT, " %s", keys[i].meaning);
    }
    page_print(page, STYLE_FAINT, " (%zu)", pins);
    page_end_row(page, STYLE_PLAIN);
}

void heap_map_draw(page_t *page, const json_t *snapshot)
{
    draw_bar(page, json_object_get(snapshot, "map"));
    draw_marks(page, snapshot);
    draw_legend(page, json_array_size(json_object_get(snapshot, "pins")));
}
