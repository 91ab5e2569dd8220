#include "daemon/server/game.h"

#include "daemon/server/connection.h"
#include "daemon/server/game_holds.h"
#include "daemon/server/recorder.h"
#include "schema/names.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAX_WAITING_PROFILES 64
#define LARGEST_PENDING_FRACTION 0.99F

static void on_doorbell(uv_poll_t *poll, int status, int events)
{
    (void)events;
    game_t *game = poll->data;
    uint64_t rings;
    struct iovec into = {&rings, sizeof rings};
    /* The game shares this descriptor's flags, so its being non-blocking cannot be relied on. */
    ssize_t got = preadv2(game->doorbell_fd, &into, 1, -1, RWF_NOWAIT);
    if (got < 0 && errno == EOPNOTSUPP)
        got = read(game->doorbell_fd, &rings, sizeof rings);
    if (status < 0 || (got != sizeof rings && (got >= 0 || errno != EAGAIN)))
        connection_close(game->connection, "its doorbell is not an eventfd");
}

static void *map_region(int fd, size_t bytes)
{
    struct stat info;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &info) || (size_t)info.st_size < bytes)
        return MAP_FAILED;
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

game_t *game_open(connection_t *connection, const wire_hello_t *hello, failure_t *failure)
{
    server_t *server = connection->server;
    size_t bytes = region_bytes(hello->max_handles, hello->max_names);
    void *memory = map_region(connection->passed[0], bytes);
    game_t *game = NEW(game_t);
    if (memory == MAP_FAILED || connection->passed[1] < 0 ||
        uv_poll_init(server->loop, &game->doorbell, connection->passed[1])) {
        if (memory != MAP_FAILED)
            munmap(memory, bytes);
        free(game);
        failure_set(failure, "its region and doorbell are missing, or cannot be used");
        return NULL;
    }
    game->server = server;
    game->connection = connection;
    game->region = region_at(memory, hello->max_handles, hello->max_names);
    game->region_fd = connection->passed[0];
    game->doorbell_fd = connection->passed[1];
    connection->passed[0] = connection->passed[1] = -1;
    game->connected_us = clock_now_us();
    game->tracked = !(hello->flags & HELLO_UNTRACKED);
    game->doorbell.data = game;
    uv_poll_start(&game->doorbell, UV_READABLE, on_doorbell);

    LIST_INSERT_HEAD(&server->games, game, link);
    server->game_count++;
    server->tracked_game_count += game->tracked;
    if (game->tracked && server->tracked_game_count == 1)
        journal_begin_run(server->journal, server->core);
    recorder_add_game(game);
    core_set_audience(server->core, server->tracked_game_count > 0);
    return game;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void game_close(game_t *game)
{
    server_t *server = game->server;
    recorder_remove_game(game);
    game_holds_close_all(game);
    for (size_t i = 0; i < REGION_VISITS; i++)
        if (game->visits[i].context)
            core_leave(server->core, game->visits[i].context);
    for (size_t i = 0; i < game->name_capacity; i++)
        if (game->names[i].asset)
            core_drop_asset(server->core, game->names[i].asset);
        else if (game->names[i].kind == NAME_KIND_CONTEXT)
            free((char *)game->names[i].text);
    free(game->names);

    LIST_REMOVE(game, link);
    server->game_count--;
    server->tracked_game_count -= game->tracked;
    core_set_audience(server->core, server->tracked_game_count > 0);
    if (game->tracked && !server->tracked_game_count)
        stats_service_end_run(server->stats);
    server->trim_at_us = server->trim_at_us ? server->trim_at_us : clock_now_us();

    munmap(game->region.header, region_bytes(game->region.max_handles, game->region.max_names));
    uv_close((uv_handle_t *)&game->doorbell, on_closed);
    close(game->region_fd);
    close(game->doorbell_fd);
}

int64_t game_time(const game_t *game, int64_t when_us)
{
    int64_t now = clock_now_us();
    return when_us < game->connected_us ? game->connected_us : when_us > now ? now : when_us;
}

static bool copy_name(const region_t *region, uint32_t number, char text[NAME_MAX_BYTES + 1],
                      uint8_t *kind)
{
    if (number >= region->max_names)
        return false;
    region_name_t name = *(const volatile region_name_t *)&region->names[number];
    if (name.text_bytes > NAME_MAX_BYTES || name.text_offset > region->text_bytes - name.text_bytes)
        return false;
    memcpy(text, region->text + name.text_offset, name.text_bytes);
    text[name.text_bytes] = '\0';
    *kind = name.kind;
    return name.kind == NAME_KIND_CONTEXT
               ? name_is_valid_context(text)
               : name.kind <= STREAMD_KIND_BLOB && name_is_valid_asset(text);
}

uint64_t game_peek_asset_id(const game_t *game, uint32_t number)
{
    if (number < game->name_capacity && game->names[number].text)
        return game->names[number].id;
    char text[NAME_MAX_BYTES + 1];
    uint8_t kind;
    return copy_name(&game->region, number, text, &kind) ? name_id(text) : 0;
}

static bool resolve_name(game_t *game, uint32_t number)
{
    char text[NAME_MAX_BYTES + 1];
    game_name_t name = {0};
    if (!copy_name(&game->region, number, text, &name.kind))
        return false;
    name.id = name_id(text);
    if (name.kind != NAME_KIND_CONTEXT &&
        !(name.asset = core_asset(game->server->core, text, &name.refusal)))
        server_complain(game->server, "%s: %s", text,
                        name.refusal == STREAMD_ERROR_TOO_MANY_NAMES
                            ? "the daemon knows too many names: close the game that makes them up"
                            : streamd_status_text(name.refusal));
    if (name.asset)
        core_keep_asset(name.asset);
    name.text = name.asset ? core_asset_name(name.asset) : name.refusal ? "" : text_copy(text);

    size_t before = game->name_capacity;
    RESERVE(game->names, game->name_capacity, (size_t)number + 1);
    memset(game->names + before, 0, (game->name_capacity - before) * sizeof *game->names);
    game->names[number] = name;
    return true;
}

const game_name_t *game_name(game_t *game, uint32_t number, bool is_context)
{
    bool known =
        (number < game->name_capacity && game->names[number].text) || resolve_name(game, number);
    if (known && (game->names[number].kind == NAME_KIND_CONTEXT) == is_context)
        return &game->names[number];
    game->damaged = true;
    return NULL;
}

core_asset_t *game_held_asset(const game_t *game, size_t place)
{
    return game->holds[place] ? game->names[hold_name(game->states[place])].asset : NULL;
}

static void sync_visit(game_t *game, game_visit_t *mirror, region_visit_t *visit)
{
    core_t *core = game->server->core;
    uint64_t state = atomic_load(&visit->state);
    if (state == mirror->state)
        return;
    core_context_t *left = mirror->context;
    *mirror = (game_visit_t){.state = state};
    unsigned phase = visit_phase(state);
    const game_name_t *name = phase == VISIT_ENTERED || phase == VISIT_EXPECTED
                                  ? game_name(game, hold_name(state), true)
                                  : NULL;
    if (name && phase == VISIT_ENTERED) {
        mirror->context = core_enter(core, name->id);
    } else if (name) {
        int64_t due_us = PEEK(visit->left_us) & INT64_MAX / 2;
        core_hint(core, name->id, due_us);
        recorder_note_hint(game, name->text, due_us);
    }
    if (left)
        core_leave(core, left);
}

static uint32_t visits_in_use(const game_t *game)
{
    uint32_t in_use = atomic_load(&game->region.header->visits_in_use);
    return in_use < REGION_VISITS ? in_use : REGION_VISITS;
}

/* A game that enters contexts faster than their profiles can be read waits for the reader. Visits
 * are state, so it misses only those that are over by then. */
static void sync_visits(game_t *game)
{
    server_t *server = game->server;
    uint64_t asked_before = server->profiles_asked;
    if (game->last_profile > server->profiles_given + MAX_WAITING_PROFILES)
        return;
    for (uint32_t i = 0, end = visits_in_use(game); i < end; i++)
        sync_visit(game, &game->visits[i], &game->region.header->visits[i]);
    if (server->profiles_asked != asked_before)
        game->last_profile = server->profiles_asked;
}

void game_sync(game_t *game, bool *has_viewer)
{
    region_header_t *header = game->region.header;
    bool rung = PEEK(header->doorbell_rung) && atomic_exchange(&header->doorbell_rung, 0);
    if (!*has_viewer && atomic_load(&header->has_viewer)) {
        float at[3] = {PEEK(header->viewer[0]), PEEK(header->viewer[1]), PEEK(header->viewer[2])};
        if (isfinite(at[0] + at[1] + at[2]))
            core_set_viewer(game->server->core, at);
        *has_viewer = true;
    }
    sync_visits(game);
    game_holds_sync(game, rung);
    game->synced = true;
}

void game_publish_progress(game_t *game)
{
    for (uint32_t i = 0, end = visits_in_use(game); i < end; i++) {
        game_visit_t *mirror = &game->visits[i];
        region_visit_t *visit = &game->region.header->visits[i];
        if (!mirror->context || mirror->complete)
            continue;
        core_progress_t progress = core_get_progress(game->server->core, mirror->context);
        /* The planner loads nothing ahead for a client that it does not learn from. */
        mirror->complete = progress.complete || !game->server->tracked_game_count;
        uint32_t serial = (uint32_t)(mirror->state >> 32);
        float shown = PEEK(visit->progress_serial) == serial ? PEEK(visit->fraction) : 0;
        float loaded = (float)progress.loaded_bytes / ((float)progress.total_bytes + 1);
        POKE(visit->fraction, fminf(fmaxf(shown, loaded), LARGEST_PENDING_FRACTION));
        POKE(visit->loaded_bytes, progress.loaded_bytes);
        POKE(visit->total_bytes, progress.total_bytes);
        POKE(visit->remaining_ms, progress.remaining_ms);
        atomic_store(&visit->complete, mirror->complete);
        atomic_store(&visit->progress_serial, serial);
    }
}
