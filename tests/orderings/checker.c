/* The threads are coroutines, and one runs until it ends or waits. A load takes any store that it
 * may see, or waits for a store that another thread has yet to make. A store takes any rank that it
 * may have. The scenario is run again for each way of making those choices.
 *
 * Which threads write to a location is learned from running them, and the search starts again
 * whenever that grows. A location that nobody writes needs no events. */
#include "tests/orderings/checker.h"

#include "tests/orderings/graph.h"
#include "tests/support/check.h"

#include <string.h>
#include <ucontext.h>

#define STACK_BYTES (256U << 10)
#define LOCATIONS 4096
#define STORES_PER_LOCATION 24
#define ACCESSES_PER_WORD 24
#define MOST_RACY_CELLS 8
#define AFTERWARDS CHECKER_THREADS

typedef struct plain_access {
    uint8_t thread, bytes; /* a bit for each byte of the word */
    bool writes;
    uint16_t next_event;
} plain_access_t;

/* An atomic object, a racy cell, or an aligned word of plain memory. */
typedef struct location {
    uint8_t *address;
    size_t bytes;
    store_t initial;
    bool is_plain;
    uint8_t writers; /* a bit for each thread */
    uint16_t count;  /* of `stores` or `accesses`, in `execution` */
    uint64_t execution;
    union {
        store_t *stores[STORES_PER_LOCATION]; /* as they were made */
        plain_access_t accesses[ACCESSES_PER_WORD];
    };
} location_t;

typedef struct thread {
    ucontext_t context;
    history_t history;
    history_t loaded; /* what an acquire fence would add */
    history_t fenced; /* at the last release fence */
    const location_t *awaited;
    unsigned awaited_count;
} thread_t;

static const scenario_t *scenario; /* NULL outside checker_run */
static const weakening_t *weakening;
static verdict_t verdict;
static uint64_t execution;
static bool learned;

static location_t locations[LOCATIONS];
static location_t *written[LOCATIONS];
static unsigned location_count, written_count;

static struct {
    uint8_t taken, count;
} choices[2 * GRAPH_EVENTS];
static unsigned choice_count, depth;
static unsigned depths[GRAPH_EVENTS]; /* how many choices led to each event */

static graph_t graph;
static store_t stores[GRAPH_EVENTS];
static thread_t threads[GRAPH_THREADS];
static char stacks[GRAPH_THREADS][STACK_BYTES];
static ucontext_t scheduler;
static unsigned self, unfinished;
static bool abandoned;
static uint32_t outcomes;

/* Racy cells that the thread was about to write at its last call. */
static location_t *unsettled[MOST_RACY_CELLS];
static unsigned unsettled_count;

/* ---- The search ---- */

static unsigned choose(unsigned count)
{
    if (count == 1)
        return 0;
    if (depth == choice_count) {
        CHECK(choice_count < sizeof choices / sizeof *choices);
        choices[choice_count].taken = 0;
        choices[choice_count++].count = count;
    }
    CHECK(choices[depth].count == count);
    return choices[depth++].taken;
}

static bool next_choices(void)
{
    while (choice_count && ++choices[choice_count - 1].taken == choices[choice_count - 1].count)
        choice_count--;
    return choice_count;
}

static _Noreturn void abandon(void)
{
    abandoned = true;
    setcontext(&scheduler);
    abort();
}

/* Forgets the choices after the first event that made the execution one that is not allowed, since
 * no way of going on from there is. */
static void skip_disallowed(void)
{
    unsigned allowed = 0, disallowed = graph.count;
    while (disallowed - allowed > 1) {
        graph.count = (allowed + disallowed) / 2;
        *(graph_is_allowed(&graph) ? &allowed : &disallowed) = graph.count;
    }
    choice_count = depths[disallowed - 1];
}

void checker_fail(const char *what)
{
    CHECK(scenario);
    if (!learned && graph_is_allowed(&graph))
        verdict.failure = graph_describe(&graph, what);
    else if (!learned)
        skip_disallowed();
    abandon();
}

void checker_reach(uint32_t outcome)
{
    outcomes |= outcome;
}

uintptr_t checker_thread(void)
{
    return scenario ? self + 1 : 1;
}

/* ---- Locations ---- */

static location_t *locate(const volatile void *address, size_t bytes, bool is_plain)
{
    location_t *at = &locations[((uintptr_t)address * 0x9e3779b97f4a7c15U >> 32) % LOCATIONS];
    while (at->address && (at->address != address || at->is_plain != is_plain))
        at = at + 1 < locations + LOCATIONS ? at + 1 : locations;
    if (!at->address) {
        CHECK(++location_count < LOCATIONS && bytes <= GRAPH_VALUE_BYTES);
        *at = (location_t){(uint8_t *)address, bytes, .is_plain = is_plain};
        memcpy(at->initial.value, at->address, bytes);
    }
    if (at->execution != execution) {
        at->execution = execution;
        at->count = 0;
        at->initial.exchanged = false;
        if (!is_plain)
            at->stores[at->count++] = &at->initial;
    }
    return at;
}

static void note_writer(location_t *at)
{
    if (!at->writers)
        written[written_count++] = at;
    learned |= !(at->writers >> self & 1);
    at->writers |= 1U << self;
}

/* ---- Atomic operations ---- */

static void merge(history_t *into, history_t other)
{
    for (unsigned i = 0; i < GRAPH_THREADS; i++)
        into->of[i] = other.of[i] > into->of[i] ? other.of[i] : into->of[i];
}

static bool acquires(memory_order order)
{
    return order != memory_order_relaxed && order != memory_order_release;
}

static bool releases(memory_order order)
{
    return order >= memory_order_release;
}

static site_t weakened(site_t site)
{
    if (weakening && !strcmp(site.function, weakening->function) &&
        strstr(site.text, weakening->text)) {
        verdict.weakened |= site.order != weakening->order;
        site.order = weakening->order;
    }
    return site;
}

/* The thread can no longer see a store of lower rank than this. */
static unsigned oldest_rank(const location_t *at)
{
    unsigned rank = 0;
    for (const event_t *event = graph.events; event < graph.events + graph.count; event++)
        if (event->location == at && history_has(threads[self].history, event)) {
            const store_t *store = event->written ? event->written : event->read;
            rank = store && store->rank > rank ? store->rank : rank;
        }
    return rank;
}

static void limit_spins(site_t site, const store_t *read)
{
    unsigned spins = 0;
    for (const event_t *event = graph.events; event < graph.events + graph.count; event++)
        spins += event->thread == self && event->read == read && event->site.text == site.text &&
                 event->site.function == site.function;
    if (spins >= scenario->most_spins)
        abandon();
}

/* Adds an event that reads `read` and writes `value` at `rank`. Either may be NULL. */
static void add_event(site_t site, location_t *at, store_t *read, const void *value, unsigned rank)
{
    thread_t *thread = &threads[self];
    CHECK(graph.count < GRAPH_EVENTS);
    thread->history.of[self]++;
    if (read && scenario->most_spins)
        limit_spins(site, read);
    if (read)
        merge(acquires(site.order) ? &thread->history : &thread->loaded, read->released);
    store_t *store = value ? &stores[graph.count] : NULL;
    depths[graph.count] = depth;
    graph.events[graph.count++] = (event_t){site, self, thread->history, at, read, store};
    if (!store)
        return;
    *store = (store_t){.released = releases(site.order) ? thread->history : thread->fenced,
                       .rank = rank};
    memcpy(store->value, value, at->bytes);
    if (read) {
        read->exchanged = true;
        merge(&store->released, read->released);
    }
    for (unsigned i = 0; i < at->count; i++)
        at->stores[i]->rank += at->stores[i]->rank >= rank;
    CHECK(at->count < STORES_PER_LOCATION);
    at->stores[at->count++] = store;
    note_writer(at);
}

static void add_store(site_t site, location_t *at, const void *value)
{
    unsigned ranks[STORES_PER_LOCATION], count = 0, oldest = oldest_rank(at);
    for (unsigned i = at->count; i--;)
        if (at->stores[i]->rank >= oldest && !at->stores[i]->exchanged)
            ranks[count++] = at->stores[i]->rank + 1;
    CHECK(count);
    add_event(site, at, NULL, value, ranks[choose(count)]);
}

/* A store that another exchange has read will do only if this thread stores nothing after it: that
 * is, for a load, or if it differs from `expected`. */
static store_t *choose_store(location_t *at, bool exchanges, const void *expected)
{
    unsigned oldest = oldest_rank(at);
    for (unsigned passed = 0;;) {
        store_t *options[STORES_PER_LOCATION];
        unsigned count = 0;
        for (; passed < at->count; passed++) {
            store_t *store = at->stores[passed];
            bool differs = expected && memcmp(store->value, expected, at->bytes) != 0;
            if (store->rank >= oldest && (!exchanges || differs || !store->exchanged))
                options[count++] = store;
        }
        bool may_wait = at->writers & unfinished & ~(1U << self | 1U << AFTERWARDS);
        if (!count && !may_wait)
            abandon();
        unsigned taken = choose(count + may_wait);
        if (taken < count)
            return options[taken];
        threads[self].awaited = at;
        threads[self].awaited_count = passed;
        swapcontext(&threads[self].context, &scheduler);
        oldest = oldest_rank(at);
    }
}

static const store_t *add_load(site_t site, location_t *at)
{
    if (!at->writers)
        return &at->initial;
    store_t *store = choose_store(at, false, NULL);
    add_event(site, at, store, NULL, 0);
    return store;
}

static void settle(void)
{
    for (unsigned i = 0; i < unsettled_count; i++)
        add_store((site_t){"racy memory", "store", memory_order_relaxed}, unsettled[i],
                  unsettled[i]->address);
    unsettled_count = 0;
}

void checker_load(site_t site, const volatile void *object, void *value, size_t bytes)
{
    settle();
    memcpy(value,
           scenario ? add_load(weakened(site), locate(object, bytes, false))->value
                    : (const void *)object,
           bytes);
}

void checker_store(site_t site, volatile void *object, const void *value, size_t bytes)
{
    settle();
    if (scenario)
        add_store(weakened(site), locate(object, bytes, false), value);
    else
        memcpy((void *)object, value, bytes);
}

bool checker_exchange(site_t site, exchange_t kind, volatile void *object, void *old,
                      const void *value, size_t bytes)
{
    settle();
    location_t *at = scenario ? locate(object, bytes, false) : NULL;
    store_t *read = at ? choose_store(at, true, kind == EXCHANGE_IF_EQUAL ? old : NULL) : NULL;
    uint64_t found = 0, result = 0;
    memcpy(&found, read ? read->value : (void *)object, bytes);
    memcpy(&result, value, bytes);
    result += kind == EXCHANGE_ADD ? found : 0;
    bool writes = kind != EXCHANGE_IF_EQUAL || !memcmp(old, &found, bytes);
    memcpy(old, &found, bytes);
    if (read)
        add_event(weakened(site), at, read, writes ? &result : NULL, read->rank + 1);
    else if (writes)
        memcpy((void *)object, &result, bytes);
    return writes;
}

void checker_fence(site_t site)
{
    if (!scenario)
        return;
    settle();
    site = weakened(site);
    thread_t *thread = &threads[self];
    if (acquires(site.order))
        merge(&thread->history, thread->loaded);
    add_event(site, NULL, NULL, NULL, 0);
    if (releases(site.order))
        thread->fenced = thread->history;
}

int checker_compare_words(const void *atomics, const void *words, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t word;
        checker_load((site_t){"memcmp", "load", memory_order_relaxed}, (const char *)atomics + at,
                     &word, sizeof word);
        if (memcmp(&word, (const char *)words + at, sizeof word) != 0)
            return 1;
    }
    return 0;
}

/* ---- Plain memory. The access itself follows the call, so a value is put in its place first. ----
 */

static void access_racy(size_t offset, size_t bytes, bool writes)
{
    size_t size = scenario->racy_cell_bytes;
    location_t *cells[MOST_RACY_CELLS];
    const store_t *values[MOST_RACY_CELLS];
    unsigned count = 0;
    settle();
    for (size_t at = offset / size * size; at < offset + bytes; at += size, count++) {
        CHECK(count < MOST_RACY_CELLS);
        location_t *cell = cells[count] = locate((char *)scenario->racy + at, size, false);
        values[count] = writes
                            ? cell->stores[cell->count - 1]
                            : add_load((site_t){"racy memory", "load", memory_order_relaxed}, cell);
    }
    for (unsigned i = 0; i < count; i++) {
        memcpy(cells[i]->address, values[i]->value, size);
        if (writes) {
            note_writer(cells[i]);
            unsettled[unsettled_count++] = cells[i];
        }
    }
}

static void access_word(location_t *at, uint8_t bytes, bool writes)
{
    if (writes)
        note_writer(at);
    if (!at->writers)
        return;
    const history_t *history = &threads[self].history;
    plain_access_t *own = at->accesses + at->count;
    for (plain_access_t *other = at->accesses; other < at->accesses + at->count; other++)
        if (other->thread == self && other->bytes == bytes && other->writes == writes)
            own = other;
        else if (other->thread != self && (other->bytes & bytes) && (other->writes || writes) &&
                 history->of[other->thread] < other->next_event)
            checker_fail(writes ? "a plain write is in a data race"
                                : "a plain read is in a data race");
    at->count += own == at->accesses + at->count;
    CHECK(at->count <= ACCESSES_PER_WORD);
    *own = (plain_access_t){self, bytes, writes, history->of[self] + 1};
}

static void access_plain(const void *address, size_t bytes, bool writes)
{
    if (!scenario || (uintptr_t)address - (uintptr_t)stacks < sizeof stacks)
        return;
    size_t offset = (uintptr_t)address - (uintptr_t)scenario->racy;
    if (offset < scenario->racy_bytes) {
        access_racy(offset, bytes, writes);
        return;
    }
    for (const char *at = address; bytes;) {
        size_t skipped = (uintptr_t)at % 8, part = bytes < 8 - skipped ? bytes : 8 - skipped;
        access_word(locate(at - skipped, 8, true), ((1U << part) - 1) << skipped, writes);
        at += part;
        bytes -= part;
    }
}

void *checker_copy(void *to, const void *from, size_t bytes)
{
    access_plain(from, bytes, false);
    access_plain(to, bytes, true);
    return memmove(to, from, bytes);
}

#define ANSWER(suffix, bytes, parameters)                                                          \
    void __tsan_read##suffix parameters                                                            \
    {                                                                                              \
        access_plain(address, bytes, false);                                                       \
    }                                                                                              \
    void __tsan_write##suffix parameters                                                           \
    {                                                                                              \
        access_plain(address, bytes, true);                                                        \
    }

ANSWER(1, 1, (void *address))
ANSWER(2, 2, (void *address))
ANSWER(4, 4, (void *address))
ANSWER(8, 8, (void *address))
ANSWER(16, 16, (void *address))
ANSWER(_range, bytes, (void *address, size_t bytes))

void __tsan_init(void)
{
}

void __tsan_func_entry(void *caller)
{
    (void)caller;
}

void __tsan_func_exit(void)
{
}

/* ---- Executions ---- */

static void run_thread(void)
{
    (self == AFTERWARDS ? scenario->afterwards : scenario->threads[self])();
    settle();
    threads[self].history.of[self]++; /* for the plain accesses after its last event */
    unfinished &= ~(1U << self);
}

static void start_thread(unsigned number)
{
    thread_t *thread = &threads[number];
    thread->history = thread->loaded = thread->fenced = (history_t){0};
    thread->awaited = NULL;
    getcontext(&thread->context);
    thread->context.uc_stack = (stack_t){.ss_sp = stacks[number], .ss_size = STACK_BYTES};
    thread->context.uc_link = &scheduler;
    makecontext(&thread->context, run_thread, 0);
    unfinished |= 1U << number;
}

/* If all of them wait, the execution is one that other choices cover. */
static void run_threads(void)
{
    while (unfinished && !abandoned) {
        for (self = 0; self < GRAPH_THREADS; self++) {
            const thread_t *thread = &threads[self];
            if ((unfinished >> self & 1) &&
                (!thread->awaited || thread->awaited->count > thread->awaited_count))
                break;
        }
        if (self == GRAPH_THREADS)
            abandoned = true;
        else
            swapcontext(&scheduler, &threads[self].context);
    }
}

static void run_once(void)
{
    execution++;
    graph.count = depth = unfinished = unsettled_count = outcomes = 0;
    abandoned = learned = false;
    unsigned count = 0;
    for (; count < CHECKER_THREADS && scenario->threads[count]; count++)
        start_thread(count);
    run_threads();
    if (!abandoned && scenario->afterwards) {
        start_thread(AFTERWARDS);
        for (unsigned i = 0; i < count; i++)
            merge(&threads[AFTERWARDS].history, threads[i].history);
        run_threads();
    }
    verdict.executions += !abandoned;
    if (!abandoned && !learned && (outcomes & ~verdict.outcomes) && graph_is_allowed(&graph))
        verdict.outcomes |= outcomes;
    for (unsigned i = 0; i < written_count; i++)
        memcpy(written[i]->address, written[i]->initial.value, written[i]->bytes);
}

verdict_t checker_run(const scenario_t *to_run, const weakening_t *to_weaken)
{
    scenario = to_run;
    weakening = to_weaken;
    verdict = (verdict_t){0};
    for (unsigned i = 0; i < LOCATIONS; i++)
        locations[i].address = NULL;
    location_count = written_count = choice_count = 0;
    do {
        run_once();
        if (learned)
            verdict.executions = choice_count = 0;
    } while (!verdict.failure && (learned || next_choices()));
    scenario = NULL;
    return verdict;
}
