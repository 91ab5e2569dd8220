#include "tests/fuzz/host.h"

#include "daemon/server/server.h"
#include "tests/support/socket.h"

#include <fcntl.h>
#include <sys/eventfd.h>

static uv_loop_t loop;
static settings_t settings;
static server_t *server;
static const char *recorded_region;

static void stop(void)
{
    server_stop(server);
    uv_run(&loop, UV_RUN_DEFAULT);
}

static void start(void)
{
    scratch_write_blob("assets/map.bin", 1, 40000);
    scratch_write_wav("assets/boom.wav", 2, 50000, 2, 22050);
    recorded_region = scratch_keep(file_read(FIXTURE("faults/version1/region"), NULL));
    failure_t failure;
    settings = settings_default();
    settings.budget = 128 << 10;
    settings.watch = false;
    settings.read_only = true;
    CHECK(settings_set(&settings, "assets", scratch_path("assets/"), NULL, &failure));
    CHECK(!uv_loop_init(&loop));
    server = server_start(&loop, &(server_options_t){&settings, .logger = FUZZ_LOGGER}, &failure);
    CHECK(server);
    atexit(stop);
}

visitor_t host_visit(const void *bytes, size_t size)
{
    if (!server)
        start();
    size_t region_size = region_bytes(HOST_HANDLES, HOST_NAMES);
    int ends[2];
    int passed[] = {fuzz_memory_file(recorded_region, region_size), eventfd(0, EFD_NONBLOCK)};
    void *memory = mmap(NULL, region_size, PROT_READ | PROT_WRITE, MAP_SHARED, passed[0], 0);
    CHECK(!fcntl(passed[0], F_ADD_SEALS, F_SEAL_SHRINK));
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));

    /* The descriptors ride on the first header, whatever that says. */
    socket_control_t control = {.header = {CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), passed, sizeof passed);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    CHECK(sendmsg(ends[0], &message, 0) >= 0);
    socket_close_passed(passed);
    server_adopt(server, os_handle_from_native(ends[1]));
    return (visitor_t){ends[0], region_at(memory, HOST_HANDLES, HOST_NAMES)};
}

void host_turn(void)
{
    uv_run(&loop, UV_RUN_NOWAIT);
}

void host_leave(visitor_t visitor)
{
    close(visitor.socket);
    munmap(visitor.region.header, region_bytes(HOST_HANDLES, HOST_NAMES));
    host_turn();
    host_turn();
}
