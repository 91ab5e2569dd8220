/* record_exchange DIR: stands between this build's client and daemon, and saves what passes. Run it
 * once for each new version of the protocol, and never again for an old one. */
#include "tests/faults/exchange.h"
#include "tests/faults/raw.h"

#include "base/memory.h"

#include <sys/stat.h>

static FILE *create(const char *folder, const char *name)
{
    FILE *file = fopen(scratch_keep(text_format("%s/%s", folder, name)), "we");
    CHECK(file);
    return file;
}

static void save_memory(const char *folder, const char *name, int fd)
{
    struct stat info;
    CHECK(!fstat(fd, &info));
    char *bytes = scratch_keep(NEW_ARRAY(char, info.st_size));
    FILE *file = create(folder, name);
    CHECK(pread(fd, bytes, info.st_size, 0) == info.st_size);
    CHECK(fwrite(bytes, info.st_size, 1, file) && !fclose(file));
}

typedef struct greeting {
    wire_header_t header;
    char payload[WIRE_MAX_HELLO_BYTES];
    int fds[SOCKET_PASSED_FDS];
} greeting_t;

static greeting_t intercept(int socket, FILE *record)
{
    greeting_t greeting = {.fds = {-1, -1}};
    ssize_t got;
    WAIT_UNTIL((got = socket_receive(socket, &greeting, offsetof(greeting_t, fds), greeting.fds)) >
               0);
    CHECK(fwrite(&greeting, got, 1, record));
    return greeting;
}

static void pass_on(int socket, const greeting_t *greeting)
{
    CHECK(socket_send_greeting(socket, greeting->header.type, greeting->payload,
                               greeting->header.payload_bytes, greeting->fds));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    const char *folder = argv[1];
    FILE *from_client = create(folder, "client"), *from_daemon = create(folder, "daemon");
    daemon_t daemon = exchange_start_daemon();
    int listener = raw_listen(scratch_path("between.sock"));
    streamd_client *client = exchange_open_client(scratch_path("between.sock"));
    exchange_t asked = exchange_ask(client);

    int near = accept(listener, NULL, NULL), far = raw_connect(daemon.socket);
    greeting_t hello = intercept(near, from_client);
    save_memory(folder, "region", hello.fds[0]);
    pass_on(far, &hello);
    greeting_t welcome = intercept(far, from_daemon);
    pass_on(near, &welcome);
    CHECK(client_await(client, asked.blob) == STREAMD_OK);
    WAIT_UNTIL(streamd_cursor_available(client, asked.sound, EXCHANGE_FRAMES, NULL) == STREAMD_OK);
    save_memory(folder, "table", welcome.fds[0]);
    save_memory(folder, "heap", welcome.fds[1]);

    streamd_leave(client, asked.level);
    streamd_close(client);
    char bytes[4096];
    for (ssize_t got; (got = read(near, bytes, sizeof bytes)) > 0;)
        CHECK(fwrite(bytes, got, 1, from_client));
    CHECK(!fclose(from_client) && !fclose(from_daemon));
    daemon_stop(&daemon);
    return 0;
}
