/* A handle gives out the content that was asked for, and only ever one. */
#include "base/memory.h"
#include "client/view.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#define FILE_BYTES 4096
#define UNWATCHED ARGS("--budget", "1M", "--watch", "off")

typedef enum way {
    BY_READ,
    BY_PIN,
    BY_CURSOR_READ,
    BY_INFO,
    WAYS
} way_t;

/* Which pattern the handle gives in that way. The second file is the longer. */
static unsigned seed_given(streamd_client *client, streamd_handle handle, way_t way)
{
    uint8_t bytes[16];
    uint64_t offset = 0;
    streamd_span span;
    streamd_info info = {0};
    if (way == BY_INFO) {
        cr_assert_eq(streamd_get_info(client, handle, &info), STREAMD_OK);
        return (unsigned)(info.bytes / FILE_BYTES);
    }
    if (way == BY_PIN) {
        WAIT_UNTIL(streamd_pin(client, handle, 0, &span) == STREAMD_OK);
        memcpy(bytes, span.data, sizeof bytes);
        streamd_unpin(client, handle);
    } else if (way == BY_READ) {
        cr_assert_eq(streamd_read(client, handle, 0, bytes, sizeof bytes, NULL), STREAMD_OK);
    } else {
        streamd_cursor_tell(client, handle, &offset);
        cr_assert_eq(streamd_cursor_read(client, handle, bytes, sizeof bytes, NULL), STREAMD_OK);
    }
    return matches_pattern(bytes, 1, offset, sizeof bytes)   ? 1
           : matches_pattern(bytes, 2, offset, sizeof bytes) ? 2
                                                             : 0;
}

static streamd_handle ready_cursor(streamd_client *client, const char *name)
{
    streamd_handle cursor;
    streamd_use use = {.asset = client_asset(client, name, STREAMD_KIND_AUTO)};
    cr_assert_geq(streamd_open_cursor(client, &use, NULL, 0, &cursor), STREAMD_OK);
    cr_assert_eq(client_await(client, cursor), STREAMD_OK);
    return cursor;
}

static void restart(daemon_t *daemon, streamd_client *client)
{
    daemon_kill(daemon);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_DISCONNECTED);
    *daemon = daemon_start(UNWATCHED);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK);
}

Test(contents, a_handle_keeps_its_first_content_when_a_new_daemon_has_another)
{
    scratch_write_blob("assets/a", 1, FILE_BYTES);
    daemon_t daemon = daemon_start(UNWATCHED);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle cursors[WAYS], reference, fresh, unread = ready_cursor(client, "a");
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_AUTO, &reference), STREAMD_OK);
    for (way_t first = 0; first < WAYS; first++) {
        cursors[first] = ready_cursor(client, "a");
        cr_assert_eq(seed_given(client, cursors[first], first), 1);
    }

    scratch_write_blob("assets/a", 2, 2 * FILE_BYTES);
    for (int life = 0; life < 2; life++) {
        restart(&daemon, client);
        cr_assert_eq(load_named(client, "a", STREAMD_KIND_AUTO, &fresh), STREAMD_OK);
        cr_assert(holds_pattern(client, fresh, 2, 2 * FILE_BYTES));
        streamd_flush(client);
        for (way_t first = 0; first < WAYS; first++)
            for (way_t then = 0; then < WAYS; then++)
                cr_expect_eq(seed_given(client, cursors[first], then), 1, "%d, %d", first, then);
        cr_expect(holds_pattern(client, reference, 1, FILE_BYTES));
        cr_expect_eq(seed_given(client, unread, BY_READ), 2);
    }
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(contents, a_cursor_that_runs_out_of_its_first_content_says_that_the_file_changed)
{
    scratch_write_wav("assets/long.wav", 1, 2000000, 1, 44100);
    daemon_t daemon = daemon_start(UNWATCHED);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle cursor = ready_cursor(client, "long.wav");
    cr_assert_eq(seed_given(client, cursor, BY_READ), 1);
    scratch_write_wav("assets/long.wav", 2, 2000001, 1, 44100);
    restart(&daemon, client);
    streamd_cursor_seek(client, cursor, 1500000);
    cr_expect_eq(client_await(client, cursor), STREAMD_ERROR_CHANGED);
    cr_expect_eq(streamd_read(client, cursor, 3000000, (char[2]){0}, 2, NULL),
                 STREAMD_ERROR_CHANGED);
    streamd_close(client);
    daemon_stop(&daemon);
}

static bool is_the_file_itself(streamd_client *client, streamd_handle handle)
{
    char start[4];
    return !streamd_read(client, handle, 0, start, 4, NULL) && !memcmp(start, "RIFF", 4);
}

Test(contents, a_kind_that_is_named_wins_over_auto_in_either_order)
{
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    const char *names[] = {"auto-first.wav", "blob-first.wav", "loaded-first.wav"};
    for (int i = 0; i < 3; i++)
        scratch_write_wav(scratch_keep(text_format("assets/%s", names[i])), 1, 1000, 1, 44100);
    client_asset(client, names[0], STREAMD_KIND_AUTO);
    cr_assert_eq(load_named(client, names[2], STREAMD_KIND_AUTO, NULL), STREAMD_OK);
    WAIT_UNTIL(!daemon_number(&daemon, "holds"));
    for (int i = 0; i < 3; i++) {
        streamd_handle handle;
        client_asset(client, names[i], STREAMD_KIND_BLOB);
        cr_assert_eq(load_named(client, names[i], STREAMD_KIND_AUTO, &handle), STREAMD_OK);
        cr_expect(is_the_file_itself(client, handle), "%s", names[i]);
        cr_expect_eq(
            streamd_register_asset(client, names[i], STREAMD_KIND_SOUND, &(streamd_asset){0}),
            STREAMD_ERROR_WRONG_KIND);
    }

    scratch_write_text("assets/text", "not a sound");
    cr_assert_eq(load_named(client, "text", STREAMD_KIND_AUTO, NULL), STREAMD_OK);
    WAIT_UNTIL(daemon_number(&daemon, "holds") == 3);
    cr_expect_eq(load_named(client, "text", STREAMD_KIND_SOUND, NULL), STREAMD_ERROR_BAD_FILE);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(contents, a_file_that_is_held_as_a_sound_is_never_served_as_its_own_bytes)
{
    scratch_write_wav("assets/a.wav", 1, 1000, 1, 44100);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *clients[] = {daemon_client(&daemon, NULL), daemon_client(&daemon, NULL)};
    streamd_handle sound, file;
    cr_assert_eq(load_named(clients[0], "a.wav", STREAMD_KIND_AUTO, &sound), STREAMD_OK);
    for (int i = 0; i < 2; i++) {
        client_asset(clients[i], "a.wav", STREAMD_KIND_AUTO);
        cr_expect_eq(load_named(clients[i], "a.wav", STREAMD_KIND_BLOB, NULL),
                     STREAMD_ERROR_WRONG_KIND);
    }
    cr_expect(holds_pattern(clients[0], sound, 1, 2000));
    streamd_release(clients[0], sound);
    WAIT_UNTIL(!daemon_number(&daemon, "holds"));
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(load_named(clients[i], "a.wav", STREAMD_KIND_BLOB, &file), STREAMD_OK);
        cr_expect(is_the_file_itself(clients[i], file));
        streamd_close(clients[i]);
    }
    daemon_stop(&daemon);
}

static view_t interrupted;
static known_name_t *guarded_name;

static void refuse_and_go_on(int signal)
{
    (void)signal;
    atomic_store(&interrupted.hold->error,
                 hold_error_word(interrupted.state, STREAMD_ERROR_NO_ROOM));
    mprotect(guarded_name, sizeof *guarded_name, PROT_READ | PROT_WRITE);
}

/* The search for an entry begins with the name's ID. That is put on a page that cannot be read, so
 * the fault stands for a thread that is preempted there while the daemon refuses its hold. */
Test(contents, a_reference_that_is_refused_in_the_middle_of_a_poll_does_not_become_ready)
{
    scratch_write_blob("assets/a", 1, FILE_BYTES);
    daemon_t daemon = daemon_start(UNWATCHED);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle handle;
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_AUTO, &handle), STREAMD_OK);
    cr_assert(view_open(client, handle, &interrupted) && hold_name(interrupted.state) == 0);
    atomic_store(&interrupted.hold->binding, 0);

    known_name_t *known = client->names.known;
    guarded_name =
        mmap(NULL, sizeof *known, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(guarded_name, MAP_FAILED);
    guarded_name->id = known->id;
    mprotect(guarded_name, sizeof *known, PROT_NONE);
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = refuse_and_go_on}, &before);
    client->names.known = guarded_name;
    streamd_status status = streamd_poll(client, handle);
    client->names.known = known;
    sigaction(SIGSEGV, &before, NULL);
    munmap(guarded_name, sizeof *known);

    cr_expect_eq(status, STREAMD_ERROR_NO_ROOM);
    cr_expect_eq(streamd_poll(client, handle), STREAMD_ERROR_NO_ROOM);
    streamd_close(client);
    daemon_stop(&daemon);
}
