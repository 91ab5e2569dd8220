#include "tests/planner/plot.h"

#include "base/memory.h"
#include "tests/planner/recorded.h"

#include <math.h>
#include <stdio.h>

#define PANEL_WIDTH 270
#define PANEL_STEP 300
#define LEFT 70
#define TOP 64
#define HEIGHT 260
#define MOST_PERCENT 30.0
/* The scale runs from 100% down this many powers of ten, and the floor stands for none. */
#define DECADES 6

static const struct {
    const char *name;
    const char *colour;
} policies[] = {{"learned", "#0b6bcb"},
                {"lru", "#8a8f98"},
                {"gdsf", "#2e9e6b"},
                {"pin", "#d9822b"},
                {"list", "#b457b0"}};

static double y_of(double share)
{
    return TOP + HEIGHT * fmin(-log10(share), DECADES) / DECADES;
}

static void draw_axes(FILE *svg, const char *game, int left, bool labelled)
{
    static const char *const shares[] = {"100%", "10%", "1%", "0.1%", "0.01%", "0.001%", "none"};
    fprintf(svg, "<text x='%d' y='%d' font-weight='bold'>%s</text>\n", left, TOP - 10, game);
    for (int decade = 0; decade <= DECADES; decade++) {
        double y = y_of(pow(10, -decade));
        fprintf(svg, "<path d='M%d %.1fh%d' stroke='#e3e5e8'/>\n", left, y, PANEL_WIDTH);
        if (labelled)
            fprintf(svg, "<text x='%d' y='%.1f' text-anchor='end'>%s</text>\n", left - 8, y + 4,
                    shares[decade]);
    }
    for (int percent = 5; percent <= MOST_PERCENT; percent += 5)
        fprintf(svg, "<text x='%.1f' y='%d' text-anchor='middle'>%d%%</text>\n",
                left + PANEL_WIDTH * percent / MOST_PERCENT, TOP + HEIGHT + 20, percent);
}

static void draw_curves(FILE *svg, const char *game, int left)
{
    static const double budgets[] = {3, 4, 5, 6, 8, 10, 12, 15, 20, 25, MOST_PERCENT};
    for (size_t policy = COUNT_OF(policies); policy-- > 0;) {
        fprintf(svg, "<polyline fill='none' stroke='%s' stroke-width='%g' points='",
                policies[policy].colour, policy ? 1.5 : 3);
        for (size_t i = 0; i < COUNT_OF(budgets); i++) {
            recorded_score_t score = recorded_simulate(&(recorded_case_t){
                game, budgets[i], policies[policy].name, "hdd", .unlearned = false});
            fprintf(svg, "%.1f,%.1f ", left + PANEL_WIDTH * budgets[i] / MOST_PERCENT,
                    y_of(score.late / score.uses));
        }
        fputs("'/>\n", svg);
    }
}

bool plot_lateness(const char *path)
{
    static const char *const games[] = {"openarena", "megaglest", "warzone2100"};
    FILE *svg = fopen(path, "w");
    if (!svg)
        return false;
    fputs(
        "<svg xmlns='http://www.w3.org/2000/svg' width='970' height='384' font-family='sans-serif' "
        "font-size='13' fill='#24292f'>\n<rect width='100%' height='100%' fill='white'/>\n"
        "<text x='12' y='24' font-size='15' font-weight='bold'>Share of uses that are late, on "
        "hdd</text>\n"
        "<text x='505' y='370' text-anchor='middle'>budget, as a share of the game's own "
        "preload</text>\n",
        svg);
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        fprintf(
            svg,
            "<path d='M%zu 20h22' stroke='%s' stroke-width='3'/><text x='%zu' y='24'>%s</text>\n",
            500 + 92 * i, policies[i].colour, 528 + 92 * i, policies[i].name);
    for (int i = 0; i < (int)COUNT_OF(games); i++) {
        draw_axes(svg, games[i], LEFT + i * PANEL_STEP, i == 0);
        draw_curves(svg, games[i], LEFT + i * PANEL_STEP);
    }
    fputs("</svg>\n", svg);
    return !fclose(svg);
}
