#include "daemon/stats/succession.h"

#include <string.h>
#include <sys/param.h>

#define SETTLE_US 5000000

static void remove_departure(succession_t *succession, size_t index)
{
    departure_t *departure = &succession->departures[index];
    memmove(departure, departure + 1, (--succession->departure_count - index) * sizeof *departure);
}

static void count_follower(succession_t *succession, const departure_t *departure,
                           follower_t *follower)
{
    follower->counted = true;
    succession->follows(succession->user, departure->context, follower->visit.context);
}

/* Returns whether anything about it is still undecided. */
static bool advance_departure(succession_t *succession, departure_t *departure, int64_t now_us)
{
    bool undecided = false;
    for (size_t i = 0; i < departure->follower_count; i++) {
        follower_t *follower = &departure->followers[i];
        if (follower->gone)
            continue;
        if (!follower->counted && now_us >= follower->counts_at_us)
            count_follower(succession, departure, follower);
        if (follower->counted && now_us > follower->visit.entered_us + departure->settle_us)
            departure->closes_at_us = INT64_MIN;
        undecided |= !follower->counted;
    }
    return undecided || now_us <= departure->closes_at_us;
}

void succession_advance(succession_t *succession, int64_t now_us)
{
    for (size_t i = succession->departure_count; i-- > 0;)
        if (!advance_departure(succession, &succession->departures[i], now_us))
            remove_departure(succession, i);
}

static follower_t *find_follower(departure_t *departure, uint64_t context)
{
    for (size_t i = 0; i < departure->follower_count; i++)
        if (departure->followers[i].visit.context == context)
            return &departure->followers[i];
    return NULL;
}

void succession_enter(succession_t *succession, uint64_t context, int64_t now_us)
{
    succession_advance(succession, now_us);
    for (size_t i = succession->departure_count; i-- > 0;) {
        departure_t *departure = &succession->departures[i];
        if (departure->context == context) {
            remove_departure(succession, i);
            continue;
        }
        if (now_us > departure->closes_at_us)
            continue;
        follower_t *follower = find_follower(departure, context);
        if (!follower && departure->follower_count < SUCCESSION_MAX_FOLLOWERS)
            follower = &departure->followers[departure->follower_count++];
        if (!follower)
            continue;
        follower->visit = (open_visit_t){context, now_us};
        follower->gone = false;
        if (!follower->counted)
            count_follower(succession, departure, follower);
    }
}

void succession_leave(succession_t *succession, open_visit_t visit, const open_visit_t *others,
                      size_t other_count, int64_t now_us)
{
    succession_advance(succession, now_us);
    for (size_t i = 0; i < succession->departure_count; i++) {
        follower_t *follower = find_follower(&succession->departures[i], visit.context);
        if (follower)
            follower->gone = true;
    }

    if (succession->departure_count == SUCCESSION_MAX_DEPARTURES)
        remove_departure(succession, 0);
    int64_t length_us = now_us - visit.entered_us;
    departure_t *departure = &succession->departures[succession->departure_count++];
    *departure = (departure_t){.context = visit.context,
                               .settle_us = MIN(SETTLE_US, length_us / 4),
                               .closes_at_us = INT64_MAX};
    for (size_t i = other_count; i-- > 0;) {
        /* A loading screen may take any time, but within another context play goes on. */
        if (others[i].entered_us <= visit.entered_us) {
            departure->closes_at_us = now_us + MAX(SETTLE_US, length_us);
        } else if (departure->follower_count < SUCCESSION_MAX_FOLLOWERS) {
            int64_t wait_us = MIN(departure->settle_us, now_us - others[i].entered_us);
            departure->followers[departure->follower_count++] =
                (follower_t){.visit = others[i], .counts_at_us = now_us + wait_us};
        }
    }
}
