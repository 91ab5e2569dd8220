#include "client/connection.h"

#include "client/holds.h"
#include "schema/socket.h"

#include <sys/mman.h>
#include <sys/stat.h>

#define BLANK_BYTES_PER_FLUSH (4U << 20)
#define RETRY_US 100000
#define RETRY_AFTER_REFUSAL_US 5000000

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

static void unmap_link(link_t *link)
{
    if (link->table.header)
        munmap(link->table.header, link->table_bytes);
    if (link->heap)
        munmap((void *)link->heap, link->heap_bytes);
    if (link->mapped)
        socket_close_passed(link->fds);
    *link = (link_t){0};
}

static void *map_shared(int fd, size_t *bytes)
{
    struct stat info;
    if (fstat(fd, &info))
        return NULL;
    *bytes = (size_t)info.st_size;
    void *memory = mmap(NULL, *bytes, PROT_READ, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Link zero is never used, and the one after the newest is the longest out of use. */
static uint32_t find_free_link(streamd_client *client)
{
    for (uint32_t i = 0; i < LINKS - 1; i++) {
        uint32_t number = (PEEK(client->link) + i) % (LINKS - 1) + 1;
        if (!client->links[number].mapped)
            return number;
    }
    return 0;
}

/* Takes over the descriptors. */
static bool add_link(streamd_client *client, int fds[SOCKET_PASSED_FDS])
{
    link_t link = {.mapped = true, .fds = {fds[0], fds[1]}};
    fds[0] = fds[1] = -1;
    link.table.header = map_shared(link.fds[0], &link.table_bytes);
    link.heap = map_shared(link.fds[1], &link.heap_bytes);
    uint32_t number = find_free_link(client);
    if (!number || !link.table.header || !link.heap) {
        unmap_link(&link);
        return false;
    }
    link.table = table_at(link.table.header);
    unmap_link(&client->links[number]);
    client->links[number] = link;
    atomic_store(&client->link, number);
    return true;
}

static void blank(const void *memory, size_t bytes)
{
    (void)mmap((void *)memory, bytes, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Whoever lets go of a heap last waits while the kernel frees every page of it. So a flush unmaps
 * only a slice, and the last reference goes to the new daemon. */
static void retire_link(streamd_client *client, link_t *link)
{
    /* The table first: a reader that then copies zeros also fails its version check. */
    if (!link->blanked_bytes)
        blank(link->table.header, link->table_bytes);
    size_t left = link->heap_bytes - link->blanked_bytes;
    size_t slice = left < BLANK_BYTES_PER_FLUSH ? left : BLANK_BYTES_PER_FLUSH;
    if (slice)
        blank(link->heap + link->blanked_bytes, slice);
    link->blanked_bytes += slice;
    if (slice < left)
        return;
    bool handed_over = PEEK(client->connected) && !client->outbox_bytes &&
                       socket_send_greeting(client->socket, WIRE_REMAINS, NULL, 0, link->fds);
    /* With no link free, there could never be a daemon to hand it to. */
    if (!handed_over && find_free_link(client))
        return;
    socket_close_passed(link->fds);
    link->mapped = false;
}

static void retire_unused_links(streamd_client *client)
{
    uint32_t old = 0;
    for (uint32_t number = 1; number < LINKS; number++)
        if (client->links[number].mapped && number != PEEK(client->link))
            old |= 1U << number;
    uint32_t unused = old ? old & ~holds_migrate(client) : 0;
    for (uint32_t number = 1; number < LINKS; number++)
        if (unused & 1U << number)
            retire_link(client, &client->links[number]);
}

void connection_drop(streamd_client *client)
{
    if (client->socket >= 0)
        close(client->socket);
    client->socket = -1;
    atomic_store(&client->connected, false);
}

static void note_refusal(streamd_client *client, int64_t now_us)
{
    atomic_store(&client->refused, true);
    client->next_attempt_us = now_us + RETRY_AFTER_REFUSAL_US;
}

static void say_hello(streamd_client *client, int64_t now_us)
{
    client->next_attempt_us = now_us + RETRY_US;
    atomic_store(&client->refused, false);
    client->socket = client->transport.connect ? client->transport.connect(client->transport.user)
                                               : socket_connect(&client->address);
    if (client->socket < 0) {
        if (errno == EPERM || errno == EACCES)
            note_refusal(client, now_us);
        return;
    }
    wire_hello_t hello = {WIRE_MAGIC,
                          WIRE_VERSION,
                          WIRE_VERSION,
                          ROLE_GAME,
                          client->region.max_handles,
                          client->region.max_names,
                          client->untracked ? HELLO_UNTRACKED : 0};
    /* If this fails, the next receive finds the refusal or the hang-up. */
    if (!socket_send_greeting(client->socket, WIRE_HELLO, &hello, sizeof hello,
                              (int[]){client->region_fd, client->doorbell}))
        shutdown(client->socket, SHUT_WR);
}

/* The daemon sends a game nothing but the welcome, in one piece. */
static void receive(streamd_client *client, int64_t now_us)
{
    struct {
        wire_header_t header;
        wire_welcome_t welcome;
        uint8_t later_fields[WIRE_MAX_HELLO_BYTES];
    } message;
    int fds[SOCKET_PASSED_FDS] = {-1, -1};
    ssize_t got = socket_receive(client->socket, &message, sizeof message, fds);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0) {
        connection_drop(client);
    } else if (!PEEK(client->connected)) {
        bool welcome = (size_t)got >= sizeof message.header + sizeof message.welcome &&
                       message.header.type == WIRE_WELCOME && message.welcome.magic == WIRE_MAGIC &&
                       message.welcome.version == WIRE_VERSION;
        if (welcome && add_link(client, fds)) {
            atomic_fetch_add(&client->connections, 1);
            atomic_store(&client->connected, true);
        } else {
            connection_drop(client);
            note_refusal(client, now_us);
        }
    }
    socket_close_passed(fds);
}

void connection_advance(streamd_client *client, int64_t now_us)
{
    if (client->socket < 0 && now_us >= client->next_attempt_us)
        say_hello(client, now_us);
    if (client->socket >= 0)
        receive(client, now_us);
    retire_unused_links(client);
}

void connection_populate(streamd_client *client, size_t bytes)
{
    link_t *link = &client->links[PEEK(client->link)];
    size_t left = link->heap_bytes - link->populated_bytes;
    bytes = bytes < left ? bytes : left;
    if (bytes)
        madvise((void *)(link->heap + link->populated_bytes), bytes, MADV_POPULATE_READ);
    link->populated_bytes += bytes;
}

void connection_unmap_all(streamd_client *client)
{
    for (uint32_t number = 1; number < LINKS; number++)
        unmap_link(&client->links[number]);
}
