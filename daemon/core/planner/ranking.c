#include "daemon/core/planner/ranking.h"

#include <math.h>

unsigned ranking_bin(double worth)
{
    int power;
    double fraction = frexp(worth, &power);
    int bin = WORTH_BINS / 2 + 2 * power + (fraction > M_SQRT1_2);
    return bin < 1 ? 1 : bin >= WORTH_BINS ? WORTH_BINS - 1 : (unsigned)bin;
}

void ranking_move(ranking_t *ranking, ranked_t from, ranked_t to)
{
    ranking->bytes[from.bin] -= from.bytes;
    ranking->items[from.bin] -= from.bytes > 0;
    ranking->bytes[to.bin] += to.bytes;
    ranking->items[to.bin] += to.bytes > 0;
}

uint64_t ranking_cut(ranking_t *ranking, double room)
{
    uint64_t items = 0;
    for (ranking->cut = WORTH_BINS; ranking->cut > 0 && room > 0;) {
        room -= (double)ranking->bytes[--ranking->cut];
        items += ranking->items[ranking->cut];
    }
    return items;
}
