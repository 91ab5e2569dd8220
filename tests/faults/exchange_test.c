/* Each side of a recorded exchange of version 1 is played to this build's other side. The numbers
 * here are that version's, and must not follow the headers in schema/. */
#include "tests/faults/exchange.h"
#include "tests/faults/raw.h"

#include <criterion/criterion.h>
#include <sys/eventfd.h>

#define RECORDED(name) STREAMD_SOURCE_DIR "/tests/faults/version1/" name
#define HEADER_BYTES 8
#define HELLO_BYTES 24
#define FIRST_VISIT_COMPLETE_OFFSET 312

static int recorded_memory(const char *path)
{
    size_t size;
    const char *bytes = scratch_keep(file_read(path, &size));
    return raw_memory(bytes, size);
}

static uint32_t word_at(int fd, off_t offset)
{
    uint32_t word = 0;
    CHECK(pread(fd, &word, sizeof word, offset) == sizeof word);
    return word;
}

Test(exchange, a_client_of_version_1_is_served_and_learned_from)
{
    daemon_t daemon = exchange_start_daemon();
    size_t size;
    const char *sent = scratch_keep(file_read(RECORDED("client"), &size));
    int socket = raw_connect(daemon.socket), region = recorded_memory(RECORDED("region"));
    cr_assert(socket_send_greeting(socket, 1, sent + HEADER_BYTES, HELLO_BYTES,
                                   (int[]){region, eventfd(0, EFD_NONBLOCK)}));
    int fds[SOCKET_PASSED_FDS];
    cr_assert_eq(raw_await_welcome(socket, fds), 1);
    WAIT_UNTIL(daemon_number(&daemon, "bytes_read") == EXCHANGE_BLOB_BYTES + 4 * EXCHANGE_FRAMES);
    cr_assert_eq(daemon_number(&daemon, "holds"), 2);
    WAIT_UNTIL(word_at(region, FIRST_VISIT_COMPLETE_OFFSET) == 1);

    size_t greeted = HEADER_BYTES + HELLO_BYTES;
    cr_assert_eq(write(socket, sent + greeted, size - greeted), (ssize_t)(size - greeted));
    json_t *used = daemon_ctl_json(&daemon, ARGS("stats", "level"));
    cr_assert_eq(json_array_size(used), 2);
    for (size_t i = 0; i < 2; i++) {
        const char *asset, *latency;
        json_t *box;
        cr_assert(!json_unpack(json_array_get(used, i), "{ss ss so}", "asset", &asset, "latency",
                               &latency, "box", &box));
        bool sound = !strcmp(asset, "boom.wav");
        cr_assert_str_eq(latency, sound ? "low" : "high");
        cr_assert_eq(json_number_value(json_array_get(box, 5)), sound ? 6 : 0);
    }
    json_decref(used);
    daemon_stop(&daemon);
}

Test(exchange, a_daemon_of_version_1_is_read_from)
{
    int listener = raw_listen(scratch_path("old.sock"));
    streamd_client *client = exchange_open_client(scratch_path("old.sock"));
    size_t size;
    const char *sent = scratch_keep(file_read(RECORDED("daemon"), &size));
    int memories[] = {recorded_memory(RECORDED("table")), recorded_memory(RECORDED("heap"))};
    cr_assert(socket_send_greeting(accept(listener, NULL, NULL), 2, sent + HEADER_BYTES,
                                   size - HEADER_BYTES, memories));
    cr_assert_eq(streamd_flush(client), STREAMD_OK);

    exchange_t asked = exchange_ask(client);
    uint8_t blob[EXCHANGE_BLOB_BYTES], sound[4 * EXCHANGE_FRAMES];
    streamd_info info = {0};
    cr_assert_eq(streamd_read(client, asked.blob, 0, blob, sizeof blob, NULL), STREAMD_OK);
    cr_assert_eq(streamd_get_info(client, asked.sound, &info), STREAMD_OK);
    cr_assert(info.frames == EXCHANGE_FRAMES && info.channels == 2 && info.sample_rate == 22050);
    cr_assert_eq(streamd_cursor_read(client, asked.sound, sound, EXCHANGE_FRAMES, NULL),
                 STREAMD_OK);
    for (size_t i = 0; i < sizeof sound; i++)
        cr_assert(sound[i] == pattern_byte(2, i) &&
                  (i >= sizeof blob || blob[i] == pattern_byte(1, i)));
    streamd_close(client);
}
