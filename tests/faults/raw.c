#include "tests/faults/raw.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#define PATIENCE_MS 60000

int raw_connect(const char *path)
{
    int fd = socket_connect(path);
    CHECK(fd < 0 || !fcntl(fd, F_SETFL, 0));
    return fd;
}

int raw_listen(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(snprintf(address.sun_path, sizeof address.sun_path, "%s", path) <=
          TRANSPORT_MAX_PATH_BYTES);
    CHECK(!bind(fd, (struct sockaddr *)&address, sizeof address) && !listen(fd, 4));
    return fd;
}

int raw_memory(const void *bytes, size_t size)
{
    int fd = memfd_create("raw", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    CHECK(!ftruncate(fd, (off_t)size) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
    CHECK(!bytes || write(fd, bytes, size) == (ssize_t)size);
    return fd;
}

bool raw_send(int socket, uint32_t type, const void *payload, size_t bytes)
{
    wire_header_t header = {(uint32_t)bytes, type};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)payload, bytes}};
    return sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) ==
           (ssize_t)(sizeof header + bytes);
}

uint32_t raw_await_welcome(int socket, int fds[SOCKET_PASSED_FDS])
{
    struct {
        wire_header_t header;
        wire_welcome_t welcome;
    } message;
    fds[0] = fds[1] = -1;
    CHECK(poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE_MS) == 1);
    CHECK(socket_receive(socket, &message, sizeof message, fds) == sizeof message);
    CHECK(message.header.type == WIRE_WELCOME && message.welcome.magic == WIRE_MAGIC);
    return message.welcome.version;
}

void raw_await_hang_up(int socket)
{
    CHECK(poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, PATIENCE_MS) == 1);
}

static int greet(const char *path, wire_hello_t hello, const int *passed)
{
    hello.magic = WIRE_MAGIC;
    hello.oldest_version = hello.newest_version = WIRE_VERSION;
    int fd = raw_connect(path);
    CHECK(fd >= 0);
    socket_send_greeting(fd, WIRE_HELLO, &hello, sizeof hello, passed);
    int fds[SOCKET_PASSED_FDS];
    uint32_t version = raw_await_welcome(fd, fds);
    socket_close_passed(fds);
    if (!version)
        close(fd);
    return version ? fd : -1;
}

int raw_tool(const char *path)
{
    return greet(path, (wire_hello_t){.role = ROLE_TOOL}, NULL);
}

raw_game_t raw_game(const char *path, uint32_t max_handles, uint32_t max_names)
{
    size_t bytes = region_bytes(max_handles, max_names);
    int memory = raw_memory(NULL, bytes);
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    CHECK(mapped != MAP_FAILED);
    raw_game_t game = {.doorbell = eventfd(0, EFD_CLOEXEC),
                       .region = region_at(mapped, max_handles, max_names)};
    wire_hello_t hello = {.role = ROLE_GAME, .max_handles = max_handles, .max_names = max_names};
    game.socket = greet(path, hello, (int[]){memory, game.doorbell});
    close(memory);
    return game;
}

uint32_t raw_add_name(raw_game_t *game, const char *name, uint8_t kind)
{
    size_t bytes = strlen(name);
    memcpy(game->region.text + game->text_used, name, bytes + 1);
    game->region.names[game->name_count] = (region_name_t){game->text_used, bytes, kind, 0};
    game->text_used += bytes + 1;
    return game->name_count++;
}
