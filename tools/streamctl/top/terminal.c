#include "tools/streamctl/top/terminal.h"

#include "base/clock.h"
#include "tools/streamctl/top/view.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* A daemon that is stopped in a debugger must not make the keys deaf for long. */
#define PATIENCE_MS 700
#define NO_COLOUR (-1)

static const struct {
    attr_t attributes;
    short colour;
} looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {A_NORMAL, NO_COLOUR},    [STYLE_STRONG] = {A_BOLD, NO_COLOUR},
    [STYLE_HEADING] = {A_REVERSE, NO_COLOUR}, [STYLE_FAINT] = {A_DIM, NO_COLOUR},
    [STYLE_LOW] = {A_NORMAL, COLOR_GREEN},    [STYLE_HIGH] = {A_NORMAL, COLOR_CYAN},
    [STYLE_MOVE] = {A_BOLD, COLOR_YELLOW},    [STYLE_PIN] = {A_BOLD, COLOR_MAGENTA},
    [STYLE_LATE] = {A_BOLD, COLOR_RED},
};

static void choose_colours(void)
{
    const char *unwanted = getenv("NO_COLOR");
    if ((unwanted && *unwanted) || !has_colors() || start_color() != OK ||
        use_default_colors() != OK)
        return;
    for (int style = 1; style < STYLE_COUNT; style++)
        init_pair((short)style, looks[style].colour, NO_COLOUR);
}

static void show(const view_t *view, bool paused)
{
    page_t page = page_create(COLS, LINES);
    view_draw(view, &page, paused ? "q quit   space go on (paused)" : "q quit   space pause");
    erase();
    for (int i = 0; i < page.rows * page.columns; i++) {
        const glyph_t *glyph = &page.glyphs[i];
        attr_set(looks[glyph->style].attributes, (short)(COLOR_PAIRS ? glyph->style : 0), NULL);
        if (glyph->character)
            mvaddnwstr(i / page.columns, i % page.columns, &glyph->character, 1);
    }
    refresh();
    page_free(&page);
}

static bool has_hung_up(void)
{
    return poll(&(struct pollfd){STDIN_FILENO, 0, 0}, 1, 0) > 0;
}

static void watch(const invocation_t *call, int interval_ms)
{
    view_t view = {0};
    bool paused = false;
    int64_t due_us = 0;
    for (int key = ERR; key != 'q' && key != 'Q' && !has_hung_up(); key = getch()) {
        paused ^= key == ' ';
        if (!paused && (key == KEY_RESIZE || clock_now_us() >= due_us)) {
            view_update(&view, call, COLS, LINES / 3, PATIENCE_MS);
            due_us = clock_now_us() + interval_ms * 1000;
        }
        clearok(curscr, key == KEY_RESIZE || key == '\f');
        show(&view, paused);
        timeout(paused ? interval_ms : (int)MAX((due_us - clock_now_us()) / 1000 + 1, 0));
    }
    json_decref(view.snapshot);
}

bool terminal_run(const invocation_t *call, int interval_ms, failure_t *failure)
{
    SCREEN *screen = newterm(NULL, stdout, stdin);
    bool usable = screen && tigetstr("cup");
    if (usable) {
        cbreak();
        noecho();
        keypad(stdscr, true);
        curs_set(0);
        choose_colours();
        watch(call, interval_ms);
    }
    if (screen) {
        endwin();
        delscreen(screen);
    }
    return usable ||
           FAIL(failure, "this terminal cannot show a live view: set TERM, or use --once");
}
