#include "tests/support/workload.h"

#include "tests/support/daemon.h"

#define FRAME_BYTES 4
#define CHUNK_BYTES 32768

static bool is_sound(unsigned number)
{
    return number % 2;
}

static size_t asset_bytes(unsigned number)
{
    size_t frames = is_sound(number) ? 1000 + 107 * number * number : 300 + 701 * number;
    return frames * FRAME_BYTES;
}

static void asset_name(unsigned number, char name[32])
{
    snprintf(name, 32, is_sound(number) ? "sound/%c%c.wav" : "data/%c%c.bin", 'a' + number / 26,
             'a' + number % 26);
}

const char *workload_write_assets(void)
{
    for (unsigned number = 0; number < WORKLOAD_ASSETS; number++) {
        char path[40] = "assets/";
        asset_name(number, path + sizeof "assets");
        if (is_sound(number))
            scratch_write_wav(path, number, asset_bytes(number) / FRAME_BYTES, 2, 44100);
        else
            scratch_write_blob(path, number, asset_bytes(number));
    }
    return scratch_path("assets/");
}

streamd_asset workload_asset(streamd_client *client, unsigned number)
{
    char name[32];
    asset_name(number, name);
    return client_asset(client, name, is_sound(number) ? STREAMD_KIND_SOUND : STREAMD_KIND_BLOB);
}

static void check_bytes(unsigned number, uint64_t offset, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        CHECK(bytes[i] == pattern_byte(number, offset + i));
}

void workload_verify(streamd_client *client, streamd_handle handle, unsigned number)
{
    uint8_t chunk[CHUNK_BYTES];
    size_t offset = 0;
    for (streamd_status status = STREAMD_OK; status != STREAMD_END;) {
        size_t got;
        status = streamd_read(client, handle, offset, chunk, sizeof chunk, &got);
        CHECK(status == STREAMD_OK || status == STREAMD_END);
        check_bytes(number, offset, chunk, got);
        offset += got;
    }
    CHECK(offset == asset_bytes(number));
}

streamd_handle workload_hold(streamd_client *client, unsigned number)
{
    streamd_handle handle;
    streamd_use use = {.asset = workload_asset(client, number), .latency_ms = 60000};
    CHECK(streamd_acquire(client, &use, &handle) >= 0);
    CHECK(client_await(client, handle) == STREAMD_OK);
    workload_verify(client, handle, number);
    return handle;
}

static void begin_hold(workload_t *workload, workload_hold_t *hold)
{
    streamd_client *client = workload->client;
    *hold = (workload_hold_t){.asset = random_below(&workload->random, WORKLOAD_ASSETS)};
    float x = (float)hold->asset;
    streamd_use use = {.asset = workload_asset(client, hold->asset),
                       .latency = hold->asset % 3 + STREAMD_LATENCY_LOW,
                       .box = &(streamd_box){{x, 0, 0}, {x + 1, 1, 1}}};
    streamd_motion motion = {.unpaced = true};
    CHECK((is_sound(hold->asset) ? streamd_open_cursor(client, &use, &motion, 0, &hold->handle)
                                 : streamd_acquire(client, &use, &hold->handle)) >= 0);
}

static streamd_status advance_cursor(workload_t *workload, workload_hold_t *hold)
{
    if (!random_below(&workload->random, 32)) {
        uint64_t frame = random_below(&workload->random, asset_bytes(hold->asset) / FRAME_BYTES);
        CHECK(streamd_cursor_seek(workload->client, hold->handle, frame) == STREAMD_OK);
        hold->offset = frame * FRAME_BYTES;
    }
    uint8_t chunk[CHUNK_BYTES];
    size_t got;
    streamd_status status = streamd_cursor_read(workload->client, hold->handle, chunk,
                                                sizeof chunk / FRAME_BYTES, &got);
    check_bytes(hold->asset, hold->offset, chunk, got * FRAME_BYTES);
    hold->offset += got * FRAME_BYTES;
    workload->verified_bytes += got * FRAME_BYTES;
    CHECK(status != STREAMD_END || hold->offset == asset_bytes(hold->asset));
    return status;
}

static streamd_status advance_reference(workload_t *workload, workload_hold_t *hold)
{
    streamd_status status = streamd_poll(workload->client, hold->handle);
    if (status != STREAMD_OK)
        return status;
    streamd_span span;
    if (random_below(&workload->random, 2) &&
        streamd_pin(workload->client, hold->handle, 0, &span) == STREAMD_OK) {
        CHECK(span.bytes == asset_bytes(hold->asset));
        check_bytes(hold->asset, 0, span.data, span.bytes);
    } else {
        workload_verify(workload->client, hold->handle, hold->asset);
    }
    workload->verified_bytes += asset_bytes(hold->asset);
    return STREAMD_END;
}

static void end_hold(workload_t *workload, workload_hold_t *hold)
{
    CHECK(!hold->handle.id || streamd_release(workload->client, hold->handle) == STREAMD_OK);
    hold->handle.id = 0;
}

static void advance_hold(workload_t *workload, workload_hold_t *hold)
{
    streamd_status status =
        is_sound(hold->asset) ? advance_cursor(workload, hold) : advance_reference(workload, hold);
    bool excused = status == STREAMD_ERROR_NO_ROOM ||
                   (workload->disk_may_fail && status == STREAMD_ERROR_READ);
    if (status < 0 && !excused)
        fprintf(stderr, "asset %u: %s\n", hold->asset, streamd_status_text(status));
    CHECK(status >= 0 || excused);
    workload->finished += status == STREAMD_END;
    workload->failed += excused;
    if (status == STREAMD_END || excused || !random_below(&workload->random, 200))
        end_hold(workload, hold);
}

static void leave_zone(workload_t *workload)
{
    CHECK(!workload->zone.id || streamd_leave(workload->client, workload->zone) == STREAMD_OK);
    workload->zone.id = 0;
}

static void change_zone(workload_t *workload)
{
    char name[] = "zone 0";
    name[5] = (char)('0' + random_below(&workload->random, 4));
    leave_zone(workload);
    CHECK(streamd_register_context(workload->client, name, &workload->zone) == STREAMD_OK);
    CHECK(streamd_enter(workload->client, workload->zone) == STREAMD_OK);
    streamd_set_viewer(workload->client, (float)random_below(&workload->random, 32), 0, 0);
}

void workload_step(workload_t *workload)
{
    if (!workload->zone.id || !random_below(&workload->random, 300))
        change_zone(workload);
    for (workload_hold_t *hold = workload->holds; hold < workload->holds + WORKLOAD_HOLDS; hold++)
        if (hold->handle.id)
            advance_hold(workload, hold);
        else
            begin_hold(workload, hold);
    CHECK(streamd_flush(workload->client) >= 0);
}

void workload_run(workload_t *workload, unsigned holds)
{
    uint64_t goal = workload->finished + holds;
    WAIT_UNTIL((workload_step(workload), workload->finished >= goal));
}

void workload_end(workload_t *workload)
{
    for (size_t i = 0; i < WORKLOAD_HOLDS; i++)
        end_hold(workload, &workload->holds[i]);
    leave_zone(workload);
}
