/* Works out which context followed which, from entries and exits alone.
 *
 * B follows a visit to A if it was entered after A and outlasts it. So a context around A, or a
 * short one within it, never does. If B was entered before A was left, it must go on for as long
 * again as they overlapped, or for long enough to settle. A follower settles once it has lasted a
 * quarter of A's visit, or five seconds; until one has, later entries follow A too. So a short
 * context between two zones does not hide the second.
 *
 * A zeroed succession is ready once `follows` is set. Times never go back. */
#ifndef STREAMD_STATS_SUCCESSION_H
#define STREAMD_STATS_SUCCESSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SUCCESSION_MAX_DEPARTURES 16
#define SUCCESSION_MAX_FOLLOWERS 8

typedef struct open_visit {
    uint64_t context;
    int64_t entered_us;
} open_visit_t;

typedef struct follower {
    open_visit_t visit;
    int64_t counts_at_us;
    bool counted;
    bool gone;
} follower_t;

/* A visit that has ended, and whose followers are not all known yet. */
typedef struct departure {
    uint64_t context;
    int64_t settle_us;
    int64_t closes_at_us; /* no entry after this follows it */
    follower_t followers[SUCCESSION_MAX_FOLLOWERS];
    size_t follower_count;
} departure_t;

typedef struct succession {
    void (*follows)(void *user, uint64_t context, uint64_t next);
    void *user;
    departure_t departures[SUCCESSION_MAX_DEPARTURES]; /* oldest first */
    size_t departure_count;
} succession_t;

void succession_enter(succession_t *succession, uint64_t context, int64_t now_us);

/* `others` are the visits that stay open. */
void succession_leave(succession_t *succession, open_visit_t visit, const open_visit_t *others,
                      size_t other_count, int64_t now_us);

/* Reports what the passing of time has decided. The calls above do so too. */
void succession_advance(succession_t *succession, int64_t now_us);

#endif
