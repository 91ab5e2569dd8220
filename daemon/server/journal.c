#include "daemon/server/journal.h"

#include "base/clock.h"
#include "schema/names.h"

#include <assert.h>
#include <sys/param.h>

#define MOVE_FOLD_US 2000

static_assert(sizeof(journal_event_t) <= 32, "the rings take 64 KiB");

static const struct {
    size_t start;
    size_t size;
} places[JOURNAL_RING_COUNT] = {
    [JOURNAL_LOADS] = {0, JOURNAL_LOAD_EVENTS},
    [JOURNAL_MOVES] = {JOURNAL_LOAD_EVENTS, JOURNAL_OTHER_EVENTS},
    [JOURNAL_LATE] = {JOURNAL_LOAD_EVENTS + JOURNAL_OTHER_EVENTS, JOURNAL_OTHER_EVENTS},
};

void journal_begin_run(journal_t *journal, const core_t *core)
{
    core_status_t status;
    core_get_status(core, &status);
    journal->run.before = status.counters;
    journal->run.worst_count = 0;
}

void journal_forget(journal_t *journal, const core_t *core)
{
    journal->starts[JOURNAL_LOADS] = journal->ends[JOURNAL_LOADS];
    journal->starts[JOURNAL_LATE] = journal->ends[JOURNAL_LATE];
    journal_run_t *run = &journal->run;
    size_t kept = 0;
    for (size_t i = 0; i < run->worst_count; i++)
        if (core_find_asset(core, run->worst[i].id))
            run->worst[kept++] = run->worst[i];
    run->worst_count = kept;
}

static size_t place_of(journal_ring_t ring, uint64_t number)
{
    return places[ring].start + number % places[ring].size;
}

static journal_event_t *append(journal_t *journal, journal_ring_t ring)
{
    journal_event_t *event = &journal->events[place_of(ring, journal->ends[ring]++)];
    event->time_us = clock_now_us();
    return event;
}

void journal_note_job(journal_t *journal, const core_job_t *job)
{
    append(journal, JOURNAL_LOADS)->load =
        (journal_load_t){job->name, (uint32_t)MIN(job->elapsed_us, UINT32_MAX),
                         (uint32_t)job->bytes, (uint8_t)job->kind, (int8_t)job->status};
}

void journal_note_move(journal_t *journal, uint64_t from, uint64_t to, uint32_t bytes)
{
    uint64_t end = journal->ends[JOURNAL_MOVES];
    journal_event_t *last = &journal->events[place_of(JOURNAL_MOVES, end - 1)];
    journal_moves_t *moves = &last->moves;
    if (!end || clock_now_us() - last->time_us > MOVE_FOLD_US || moves->upward != (to > from) ||
        moves->blocks == UINT16_MAX || bytes > UINT32_MAX - moves->bytes) {
        moves = &append(journal, JOURNAL_MOVES)->moves;
        *moves = (journal_moves_t){.lowest = to, .upward = to > from};
    }
    moves->lowest = MIN(moves->lowest, to);
    moves->highest = MAX(moves->highest, to + bytes - 1);
    moves->bytes += bytes;
    moves->blocks++;
}

static void count_late(journal_run_t *run, const journal_late_t *use)
{
    late_asset_t *worst = run->worst;
    size_t at = 0;
    while (at < run->worst_count &&
           (worst[at].use.name != use->name || worst[at].use.cause != use->cause))
        at++;
    late_asset_t asset = {*use, at < run->worst_count ? worst[at].count + 1 : 1,
                          name_id(use->name)};
    at = MIN(at, JOURNAL_WORST_ASSETS - 1);
    run->worst_count = MAX(run->worst_count, at + 1);
    for (; at && worst[at - 1].count < asset.count; at--)
        worst[at] = worst[at - 1];
    worst[at] = asset;
}

void journal_note_late(journal_t *journal, const journal_late_t *use)
{
    append(journal, JOURNAL_LATE)->late = *use;
    count_late(&journal->run, use);
}

uint64_t journal_first(const journal_t *journal, journal_ring_t ring)
{
    return journal->ends[ring] -
           MIN(journal->ends[ring] - journal->starts[ring], places[ring].size);
}

const journal_event_t *journal_event(const journal_t *journal, journal_ring_t ring, uint64_t number)
{
    assert(number >= journal_first(journal, ring) && number < journal->ends[ring]);
    return &journal->events[place_of(ring, number)];
}
